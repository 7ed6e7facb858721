//! A configured server and its tools. It is started when an agent may first need it.

use std::sync::{Arc, Once, OnceLock};
use std::time::Duration;

use depute_log::{AgentId, Event};
use parking_lot::Mutex;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::connection::Connection;
use super::names::Names;
use super::{Client, ServerTool};

const MAX_LABEL_BYTES: usize = 40;
/// How long a late server may still take. Its first start often has a package to download.
const LATE_START: Duration = Duration::from_secs(120);

pub struct Server {
    connection: Arc<Connection>,
    started: Once,
    /// Fires when nobody should wait any longer: it is ready, has failed or is late.
    settled: CancellationToken,
    tools: OnceLock<Vec<Arc<ServerTool>>>,
    /// Why it has no tools. The user is told when an agent first goes without them.
    trouble: Mutex<Option<String>>,
}

impl Server {
    /// Every server of the configuration, none of them started. They end with `lifetime`.
    pub fn configured(client: &Arc<Client>, lifetime: &CancellationToken) -> Vec<Arc<Self>> {
        let mut labels = Names::default();
        let servers = client.config.mcp_servers.iter().map(|(name, config)| {
            // Two underscores part a server's name from its tool's.
            let words: Vec<_> = name.split(|c: char| !c.is_alphanumeric() && c != '-').collect();
            let words: Vec<_> = words.into_iter().filter(|word| !word.is_empty()).collect();
            let label = labels.give(&words.join("_"), MAX_LABEL_BYTES);
            Arc::new(Self {
                connection: Arc::new(Connection::new(name, label, config, client, lifetime)),
                started: Once::new(),
                settled: lifetime.child_token(),
                tools: OnceLock::new(),
                trouble: Mutex::default(),
            })
        });
        servers.collect()
    }

    /// Its name as configured, and as it stands in the names of its tools.
    pub fn names(&self) -> [&str; 2] {
        [&self.connection.name, &self.connection.label]
    }

    /// Whether the configuration gives it to agents of this type.
    pub fn is_for(&self, agent_type: Option<&str>) -> bool {
        let only_for = &self.connection.config.only_for;
        only_for.is_empty() || only_for.iter().any(|name| Some(name.as_str()) == agent_type)
    }

    /// Whether `tool` is named like one of its tools.
    pub fn may_have(&self, tool: &str) -> bool {
        tool.starts_with(&self.connection.prefix())
    }

    /// Starts it in the background, unless that has been done.
    pub fn start(self: &Arc<Self>) {
        self.started.call_once(|| {
            let server = self.clone();
            self.connection.client.tasks.spawn(async move {
                server.connection.lifetime.run_until_cancelled(server.discover()).await;
                server.settled.cancel();
            });
        });
    }

    /// Starts it, and waits until its time to start is over. A server that is not ready by then has no tools.
    pub async fn tools(self: &Arc<Self>) -> &[Arc<ServerTool>] {
        self.start();
        self.settled.cancelled().await;
        if let Some(trouble) = self.trouble.lock().take() {
            let text = self.connection.describe(&trouble);
            // A failed log ends the agents too, and they report it.
            let _ = self.connection.client.log.append(AgentId::MAIN, Event::Notice { text });
        }
        self.tools.get().map_or(&[], Vec::as_slice)
    }

    async fn discover(&self) {
        let patience = self.connection.config.startup_timeout;
        let mut listing = Box::pin(self.connection.list_tools());
        let listed = match timeout(patience, &mut listing).await {
            Ok(listed) => listed,
            Err(_) => {
                *self.trouble.lock() = Some(format!(
                    "is not ready after {patience:?}, so agents start without its tools until it \
                     is. `startup_timeout_sec` sets the wait"
                ));
                self.settled.cancel();
                timeout(LATE_START, listing).await.unwrap_or_else(|_| Err("never answered".into()))
            }
        };
        match listed {
            Ok(tools) => {
                let mut names = Names::default();
                let adopt =
                    |tool| Arc::new(ServerTool::new(self.connection.clone(), tool, &mut names));
                self.tools.get_or_init(|| tools.into_iter().map(adopt).collect());
                *self.trouble.lock() = None;
            }
            Err(cause) => {
                self.connection.disconnect().await;
                *self.trouble.lock() = Some(format!("{cause}, so its tools are left out"));
            }
        }
    }
}
