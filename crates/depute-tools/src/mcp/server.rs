//! A configured server and its tools. It is started when an agent may first need it.

use std::sync::{Arc, Once, OnceLock};
use std::time::Duration;

use depute_log::{AgentId, Event};
use parking_lot::Mutex;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::connection::{Connection, ServerError};
use super::names::Names;
use super::{Client, ServerTool};

const MAX_LABEL_BYTES: usize = 40;
/// How much longer a server may take after its startup timeout. A first start often downloads a package.
const LATE_START: Duration = Duration::from_secs(120);

pub struct Server {
    connection: Arc<Connection>,
    started: Once,
    /// Fires when agents should stop waiting, because the server is ready, has failed or has timed out.
    settled: CancellationToken,
    tools: OnceLock<Vec<Arc<ServerTool>>>,
    /// Why the server has no tools. The user is told when the first agent starts without them.
    problem: Mutex<Option<String>>,
}

impl Server {
    /// Returns all configured servers without starting them. They end with `lifetime`.
    pub fn configured(client: &Arc<Client>, lifetime: &CancellationToken) -> Vec<Arc<Self>> {
        let mut labels = Names::default();
        let servers = client.config.mcp_servers.iter().map(|(name, config)| {
            // Two underscores separate the server's name from the tool's, so the label must not contain them.
            let words: Vec<_> = name.split(|c: char| !c.is_alphanumeric() && c != '-').collect();
            let words: Vec<_> = words.into_iter().filter(|word| !word.is_empty()).collect();
            let label = labels.allocate(&words.join("_"), MAX_LABEL_BYTES);
            Arc::new(Self {
                connection: Arc::new(Connection::new(name, label, config, client, lifetime)),
                started: Once::new(),
                settled: lifetime.child_token(),
                tools: OnceLock::new(),
                problem: Mutex::default(),
            })
        });
        servers.collect()
    }

    /// Returns the server's name as configured, and as it appears in tool names.
    pub fn names(&self) -> [&str; 2] {
        [&self.connection.name, &self.connection.label]
    }

    /// Whether the configuration gives the server to agents of this type.
    pub fn is_for(&self, agent_type: Option<&str>) -> bool {
        let only_for = &self.connection.config.only_for;
        only_for.is_empty() || only_for.iter().any(|name| Some(name.as_str()) == agent_type)
    }

    /// Whether `tool` has this server's prefix.
    pub fn may_have(&self, tool: &str) -> bool {
        tool.starts_with(&self.connection.prefix())
    }

    /// Starts the server in the background, unless it has been started.
    pub fn start(self: &Arc<Self>) {
        self.started.call_once(|| {
            let server = self.clone();
            self.connection.client.tasks.spawn(async move {
                server.connection.lifetime.run_until_cancelled(server.discover()).await;
                server.settled.cancel();
            });
        });
    }

    /// Starts the server and returns its tools, or none if it is not ready within its startup timeout.
    pub async fn tools(self: &Arc<Self>) -> &[Arc<ServerTool>] {
        self.start();
        self.settled.cancelled().await;
        if let Some(problem) = self.problem.lock().take() {
            let text = self.connection.describe(&problem);
            // A failed log ends the agents too, and they report it.
            let _ = self.connection.client.log.append(AgentId::MAIN, Event::Notice { text });
        }
        self.tools.get().map_or(&[], Vec::as_slice)
    }

    async fn discover(&self) {
        let limit = self.connection.config.startup_timeout;
        let mut listing = Box::pin(self.connection.list_tools());
        let listed = match timeout(limit, &mut listing).await {
            Ok(listed) => listed,
            Err(_) => {
                *self.problem.lock() = Some(format!(
                    "is not ready after {limit:?}, so agents start without its tools until it \
                     is. `startup_timeout_sec` sets the wait"
                ));
                self.settled.cancel();
                timeout(LATE_START, listing).await.unwrap_or(Err(ServerError::NeverReady))
            }
        };
        match listed {
            Ok(tools) => {
                let mut names = Names::default();
                let wrap =
                    |tool| Arc::new(ServerTool::new(self.connection.clone(), tool, &mut names));
                self.tools.get_or_init(|| tools.into_iter().map(wrap).collect());
                *self.problem.lock() = None;
            }
            Err(cause) => {
                self.connection.disconnect().await;
                *self.problem.lock() = Some(format!("{cause}, so its tools are left out"));
            }
        }
    }
}
