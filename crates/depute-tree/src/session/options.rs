//! What a front end asks for, and how that combines with a stored session and the configuration.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use depute_config::{Config, McpServer, Settings};
use depute_log::{Log, RunOptions, StoredRule};
use depute_model::Selection;
use depute_policy::Rule;

use crate::{Experiment, RemoteRunner, SessionError};

/// Checks the address of the workers' server, and what the environment adds to it, without connecting to it.
pub type Connector = Arc<
    dyn Fn(&str, &BTreeMap<String, String>) -> Result<Arc<dyn RemoteRunner>, SessionError>
        + Send
        + Sync,
>;

#[derive(Clone, Default)]
pub struct Options {
    /// The process's environment.
    pub env: BTreeMap<String, String>,
    /// An absolute path. A resumed session stays in its own.
    pub workspace: PathBuf,
    /// A session's id, or `last`.
    pub resume: Option<String>,
    /// Settings given as flags. They beat a resumed session's, which beat the configuration.
    pub flags: Settings,
    pub allow: Vec<String>,
    pub deny: Vec<String>,
    pub trust: bool,
    /// The type to run the root as.
    pub agent_type: Option<String>,
    pub check: Option<String>,
    pub review: bool,
    /// An editor's servers. One of the same name in the configuration wins.
    pub mcp_servers: Vec<(String, McpServer)>,
    /// Someone is there to answer questions and to say more.
    pub interactive: bool,
    /// The way to workers. It is used only if an address for them is set.
    pub connector: Option<Connector>,
    pub experiment: Experiment,
    /// Called once the session is open, before anything happens in it.
    pub on_open: Option<fn(&Log, &Self)>,
}

impl Options {
    /// The way to workers, if an address for them is set.
    pub fn remote_runner(
        &self,
        config: &Config,
    ) -> Result<Option<Arc<dyn RemoteRunner>>, SessionError> {
        let address = self.flags.nats.as_ref().or(config.settings.nats.as_ref());
        address
            .zip(self.connector.as_ref())
            .map(|(address, connect)| connect(address, &config.env))
            .transpose()
    }

    /// The model to use. `stored` is what a resumed session ran with.
    pub fn selection(&self, stored: Option<&RunOptions>, configured: &Settings) -> Selection {
        let flags = &self.flags;
        let names_provider = flags.model.as_ref().is_some_and(|model| model.contains('/'));
        let (api, base_url) = match stored {
            Some(stored) if flags.base_url.is_some() && flags.base_url == stored.base_url => {
                (stored.api, None)
            }
            _ if flags.base_url.is_some() => (None, None),
            Some(stored) if !names_provider => (stored.api, stored.base_url.clone()),
            _ => (configured.api, configured.base_url.clone()),
        };
        let same_model = stored.filter(|_| flags.model.is_none());
        Selection {
            model: flags
                .model
                .clone()
                .or(same_model.map(|stored| stored.model.clone()))
                .or(configured.model.clone()),
            api: flags.api.or(api).or(configured.api),
            base_url: flags.base_url.clone().or(base_url),
            context_window: flags
                .context_window
                .or(same_model.and_then(|stored| stored.context_window))
                .or(configured.context_window),
            max_output_tokens: flags
                .max_output_tokens
                .or(same_model.and_then(|stored| stored.max_output_tokens))
                .or(configured.max_output_tokens),
            stall_timeout: flags
                .stall_timeout
                .or(configured.stall_timeout)
                .map(Duration::from_secs),
        }
    }

    /// The options in force, apart from the model. A resumed session keeps its limits, and never gains a right
    /// without a flag.
    pub(crate) fn resolve(
        &self,
        stored: Option<&RunOptions>,
        configured: &Settings,
        deny: &[Rule],
    ) -> RunOptions {
        let mut deny: Vec<_> = deny.iter().map(StoredRule::from).collect();
        let flags = &self.flags;
        let configured_mode = configured.mode.unwrap_or_default();
        let mut add_dirs = flags.add_dirs.clone();
        if let Some(stored) = stored {
            deny.extend(
                stored.deny.iter().filter(|rule| !deny.contains(rule)).cloned().collect::<Vec<_>>(),
            );
            add_dirs.extend(
                stored
                    .add_dirs
                    .iter()
                    .filter(|dir| dir.is_dir() && !flags.add_dirs.contains(dir))
                    .cloned(),
            );
        }
        RunOptions {
            effort: flags
                .effort
                .clone()
                .or(stored.and_then(|stored| stored.effort.clone()))
                .or(configured.effort.clone()),
            agent_type: self
                .agent_type
                .clone()
                .or(stored.and_then(|stored| stored.agent_type.clone())),
            mode: flags.mode.unwrap_or(
                stored.map_or(configured_mode, |stored| stored.mode.min(configured_mode)),
            ),
            deny,
            add_dirs,
            budget_tokens: flags
                .budget_tokens
                .or(stored.and_then(|stored| stored.budget_tokens))
                .or(configured.budget_tokens),
            budget_usd: flags
                .budget_usd
                .or(stored.and_then(|stored| stored.budget_usd))
                .or(configured.budget_usd),
            max_depth: flags
                .max_depth
                .or(stored.map(|stored| stored.max_depth))
                .or(configured.max_depth)
                .unwrap_or(depute_config::DEFAULT_MAX_DEPTH),
            ..RunOptions::default()
        }
    }
}

/// `options`, running on `selection`.
pub(crate) fn with_model(options: RunOptions, selection: &Selection) -> RunOptions {
    RunOptions {
        model: selection.model.clone().unwrap_or_default(),
        api: selection.api,
        base_url: selection.base_url.clone(),
        context_window: selection.context_window,
        max_output_tokens: selection.max_output_tokens,
        ..options
    }
}
