//! One agent's view of its session. This is all that a tool is given.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use depute_config::{Config, Dirs};
use depute_files::Workspace;
use depute_hooks::HookSet;
use depute_log::{AgentId, AgentState, Entry, Event, Log, LogError, Redactor, Spec, State};
use depute_memory::Recalled;
use depute_model::{Model, ToolSpec};
use depute_policy::{Access, Decision, Mode, Restriction, Rights};
use depute_shell::Shell;
use tokio_util::sync::CancellationToken;

use crate::{Services, Slot, Stop, Toolbox, Workdir};

/// A scope reads the session's state and settings, but writes only as its own agent. It cannot reach the budget or
/// another agent's transcript, and cannot change the mode or the rules.
#[derive(Clone)]
pub struct Scope {
    pub id: AgentId,
    pub spec: Arc<Spec>,
    pub workdir: Arc<Workdir>,
    pub model: Model,
    pub cancel: CancellationToken,
    pub(crate) lifetime: CancellationToken,
    pub(crate) slot: Arc<Slot>,
    pub(crate) services: Arc<Services>,
    /// The tools that the agent may call. A fork is shown more than these.
    pub(crate) tools: Toolbox,
    /// The session's hooks and those of the agent's type.
    pub(crate) hooks: HookSet,
    /// The rights and their owner, which is the agent itself, or its parent for a command that the parent chose.
    rights: (AgentId, Rights),
}

/// The handles that a supervisor uses to stop and limit one agent.
pub struct Controls {
    /// Ends the agent's present work.
    pub cancel: CancellationToken,
    /// Ends what the agent started in the background. For the root, this outlasts `cancel`.
    pub lifetime: CancellationToken,
    pub slot: Arc<Slot>,
    /// Whether it was the user who fired `cancel`.
    pub is_cancelled_by_user: AtomicBool,
}

impl Services {
    pub fn scope(
        self: &Arc<Self>,
        id: AgentId,
        controls: &Controls,
        workdir: Arc<Workdir>,
        model: Model,
        tools: Toolbox,
    ) -> Result<Arc<Scope>, Stop> {
        let (spec, mut hooks) = (self.spec_of(id)?, self.config.hooks.clone());
        if let Some(kind) = self.config.agent_types.get(&spec.agent_type) {
            hooks.extend(kind.hooks.clone());
        }
        Ok(Arc::new(Scope {
            id,
            rights: (id, Rights::from(&spec.rights)),
            spec,
            workdir,
            model,
            cancel: controls.cancel.clone(),
            lifetime: controls.lifetime.clone(),
            slot: controls.slot.clone(),
            services: self.clone(),
            tools,
            hooks,
        }))
    }

    /// Returns the scope for a command that the parent chose and that runs where the child works.
    pub fn with_parents_rights(&self, child: &Scope) -> Result<Arc<Scope>, Stop> {
        let parent = self.log.read(|state| state.delegator(child.id)).unwrap_or(child.id);
        let rights = Rights::from(&self.spec_of(parent)?.rights);
        let rights = if child.spec.worktree { rights.isolated() } else { rights };
        Ok(Arc::new(Scope { rights: (parent, rights), ..child.clone() }))
    }
}

/// Methods that read and append to the log.
impl Scope {
    pub(crate) fn log(&self) -> &Log {
        &self.services.log
    }

    pub fn read<T>(&self, read: impl FnOnce(&State) -> T) -> T {
        self.log().read(read)
    }

    pub fn about<T: Default>(&self, read: impl FnOnce(&AgentState) -> T) -> T {
        self.log().about(self.id, read)
    }

    pub fn append(&self, event: Event) -> Result<Arc<Entry>, LogError> {
        self.log().append(self.id, event)
    }

    /// Appends all of `events` or none.
    pub fn append_all(&self, events: impl IntoIterator<Item = Event>) -> Result<(), LogError> {
        let events: Vec<_> = events.into_iter().map(|event| (self.id, event)).collect();
        self.log().transact(|_, batch| {
            *batch = events;
            Ok(())
        })
    }

    /// Shows the user a notice.
    pub fn notice(&self, text: impl Into<String>) -> Result<(), Stop> {
        self.append(Event::Notice { text: text.into() })?;
        Ok(())
    }
}

/// Methods that wait and can be cancelled.
impl Scope {
    /// Returns the reason to stop after `cancel` has fired.
    pub fn cancelled(&self) -> Stop {
        self.services.cancellation()
    }

    pub async fn unless_cancelled<T>(&self, work: impl Future<Output = T>) -> Result<T, Stop> {
        self.services.unless_cancelled(&self.cancel, work).await
    }

    /// Waits until `ready` gives a value, or the agent is cancelled.
    pub async fn until<T>(&self, ready: impl FnMut(&State) -> Option<T>) -> Result<T, Stop> {
        Ok(self.unless_cancelled(self.log().until(self.id, ready)).await??)
    }

    /// Waits for other agents or the user without holding the slot or funds that others may need, and then reacquires the slot.
    pub async fn wait_for_others<T>(&self, wait: impl Future<Output = T>) -> T {
        self.services.budget.park(self.id);
        let guard = self.slot.count_wait();
        let value = wait.await;
        drop(guard);
        self.cancel.run_until_cancelled(self.slot.acquire()).await;
        value
    }
}

/// Methods that query permissions. Only the [gate](crate::Gate) decides what runs.
impl Scope {
    pub fn rights(&self) -> Rights {
        let (owner, rights) = &self.rights;
        rights.narrow(self.log().about(*owner, AgentState::is_planning), &Restriction::default())
    }

    pub fn mode(&self) -> Mode {
        self.services.policy.mode()
    }

    /// Returns the policy's decision on `access`, before any hook or the user is asked.
    pub fn decide(&self, access: &Access) -> Decision {
        self.services.policy.decide(&self.rights(), self.workspace(), access)
    }

    /// Returns a predicate for whether the agent may be shown the file at an absolute path.
    pub fn visible(&self) -> impl Fn(&Path) -> bool + Send + Sync + use<> {
        self.services.policy.visible(&self.rights(), self.workspace())
    }

    /// The files and folders that the agent may not read. This may walk the workspace.
    pub fn denied_paths(&self) -> Vec<PathBuf> {
        self.services.policy.denied_paths(&self.rights(), self.workspace())
    }

    pub fn tool_specs(&self) -> impl Iterator<Item = &ToolSpec> {
        self.tools.specs(self.services.refused_schema.load(Ordering::Relaxed))
    }

    /// Returns what the agent's MCP servers add to its system prompt.
    pub fn server_instructions(&self) -> Option<&String> {
        self.tools.served.instructions.as_ref()
    }

    pub fn has_tool(&self, name: &str) -> bool {
        self.tools.get(name).is_some()
    }
}

/// Methods that give access to files and settings.
impl Scope {
    pub fn workspace(&self) -> &Workspace {
        &self.workdir.workspace
    }

    /// The user's own workspace, also for an agent in a worktree.
    pub fn project_root(&self) -> &Path {
        self.log().workspace()
    }

    /// Returns the folder where the agent's next command starts.
    pub fn cwd(&self) -> PathBuf {
        let moved_to = self.about(|agent| agent.cwd.clone());
        moved_to.filter(|cwd| cwd.is_dir()).unwrap_or_else(|| self.workspace().root().to_owned())
    }

    /// The session's folder. Agents may read there.
    pub fn session_dir(&self) -> &Path {
        self.log().dir()
    }

    /// Returns the path of the file for a text that is too long for a context.
    pub fn stored_path(&self, name: impl std::fmt::Display) -> PathBuf {
        self.services.stored_path(name)
    }

    /// Saves a text that is too long for a context, and returns the line that names the file.
    pub fn store(&self, name: impl std::fmt::Display, text: &str) -> String {
        self.services.store(name, text)
    }

    pub fn redactor(&self) -> &Redactor {
        self.log().redactor()
    }

    pub fn config(&self) -> &Config {
        &self.services.config
    }

    pub fn dirs(&self) -> &Dirs {
        &self.services.dirs
    }

    pub fn memory(&self) -> &Recalled {
        &self.services.memory
    }

    pub fn shell(&self) -> &Shell {
        &self.services.shell
    }

    /// Whether this is the root, and a user can send more messages after it has answered.
    pub fn is_interactive_root(&self) -> bool {
        self.id.is_main() && self.services.interactive
    }

    /// Whether reports are audited and parents see receipts. Only an experiment turns that off.
    pub fn checks_reports(&self) -> bool {
        self.services.checks_reports
    }
}
