//! What a front end asks for, and how that combines with a stored session and the configuration.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use depute_config::{Config, McpServer, Settings};
use depute_log::{Attempts, Log, RunOptions, StoredRule};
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
    /// The workspace's absolute path. A resumed session stays in its own workspace.
    pub workspace: PathBuf,
    /// The id of the session to resume, or `last`.
    pub resume: Option<String>,
    /// The settings from flags. They override a resumed session's settings, which override the configuration.
    pub flags: Settings,
    pub allow: Vec<String>,
    pub deny: Vec<String>,
    pub trust: bool,
    /// The type to run the root as.
    pub agent_type: Option<String>,
    pub check: Option<String>,
    pub review: bool,
    /// Has tries do the first request in the root's place.
    pub attempts: Option<Attempts>,
    /// An editor's MCP servers. A configured server with the same name takes precedence.
    pub mcp_servers: Vec<(String, McpServer)>,
    /// Whether a user is there to answer questions and to send more messages.
    pub interactive: bool,
    /// The front end can show approvals, but not a question that is answered in words.
    pub approvals_only: bool,
    /// The connector to workers, which is used only if their server's address is set.
    pub connector: Option<Connector>,
    pub experiment: Experiment,
    /// This is called once the session is open, before anything happens in it.
    pub on_open: Option<fn(&Log, &Self)>,
}

impl Options {
    /// Returns the runner of remote children, if the address of the workers' server is set.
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

    /// Returns the model to use. `stored` holds the options that a resumed session ran with.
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
        let stored_model = same_model.map(|stored| stored.model.clone());
        let stored_window = same_model.and_then(|stored| stored.context_window);
        let stored_output = same_model.and_then(|stored| stored.max_output_tokens);
        let stall_seconds = flags.stall_timeout.or(configured.stall_timeout);
        Selection {
            model: flags.model.clone().or(stored_model).or(configured.model.clone()),
            api: flags.api.or(api).or(configured.api),
            base_url: flags.base_url.clone().or(base_url),
            context_window: flags.context_window.or(stored_window).or(configured.context_window),
            max_output_tokens: flags
                .max_output_tokens
                .or(stored_output)
                .or(configured.max_output_tokens),
            stall_timeout: stall_seconds.map(Duration::from_secs),
        }
    }

    /// Returns the options in force, apart from the model. A resumed session keeps its limits, and never gains a right
    /// without a flag.
    pub(crate) fn resolve(
        &self,
        stored: Option<&RunOptions>,
        configured: &Settings,
        deny: &[Rule],
    ) -> RunOptions {
        let (flags, configured_mode) = (&self.flags, configured.mode.unwrap_or_default());
        let mode = stored.map_or(configured_mode, |stored| stored.mode.min(configured_mode));
        let max_depth = stored.map(|stored| stored.max_depth).or(configured.max_depth);
        let stored = stored.cloned().unwrap_or_default();
        let deny: Vec<_> = deny.iter().map(StoredRule::from).collect();
        let stored_deny = stored.deny.into_iter().filter(|rule| !deny.contains(rule));
        let is_further_dir = |dir: &PathBuf| dir.is_dir() && !flags.add_dirs.contains(dir);
        let stored_dirs = stored.add_dirs.into_iter().filter(is_further_dir);
        RunOptions {
            effort: flags.effort.clone().or(stored.effort).or(configured.effort.clone()),
            agent_type: self.agent_type.clone().or(stored.agent_type),
            mode: flags.mode.unwrap_or(mode),
            deny: deny.iter().cloned().chain(stored_deny).collect(),
            add_dirs: flags.add_dirs.iter().cloned().chain(stored_dirs).collect(),
            budget_tokens: flags
                .budget_tokens
                .or(stored.budget_tokens)
                .or(configured.budget_tokens),
            budget_usd: flags.budget_usd.or(stored.budget_usd).or(configured.budget_usd),
            max_depth: flags.max_depth.or(max_depth).unwrap_or(depute_config::DEFAULT_MAX_DEPTH),
            ..RunOptions::default()
        }
    }
}

/// Returns `options` with the model and the endpoint of `selection`.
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
