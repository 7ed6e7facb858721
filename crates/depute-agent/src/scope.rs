//! What one agent is and may use. Its loop and its tool calls share this.

use std::path::PathBuf;
use std::sync::Arc;

use depute_files::Workspace;
use depute_hooks::{Caller, HookEvent, HookOutcome, HookSet};
use depute_log::{AgentId, AgentState, Entry, Event, Log, LogError, Spec};
use depute_model::Model;
use depute_policy::Rights;
use depute_undo::Program;
use tokio_util::sync::CancellationToken;

use crate::{Place, Services, Stop, Toolbox};

#[derive(Clone)]
pub struct Scope {
    pub services: Arc<Services>,
    pub id: AgentId,
    pub spec: Arc<Spec>,
    pub place: Arc<Place>,
    pub model: Model,
    /// The tools that it may call. A fork is shown more than these.
    pub tools: Toolbox,
    /// The session's hooks and those of its type.
    pub hooks: HookSet,
    /// Rights in place of its own, for a command that its parent chose.
    pub acting_with: Option<Rights>,
    pub cancel: CancellationToken,
    /// Ends what it started in the background. For the root, this outlasts `cancel`.
    pub lifetime: CancellationToken,
}

impl Scope {
    pub fn log(&self) -> &Log {
        &self.services.log
    }

    pub fn workspace(&self) -> &Workspace {
        &self.place.workspace
    }

    pub fn append(&self, event: Event) -> Result<Arc<Entry>, LogError> {
        self.log().append(self.id, event)
    }

    pub fn about<T: Default>(&self, read: impl FnOnce(&AgentState) -> T) -> T {
        self.log().about(self.id, read)
    }

    /// Tells the user something.
    pub fn notice(&self, text: impl Into<String>) -> Result<(), Stop> {
        self.append(Event::Notice { text: text.into() })?;
        Ok(())
    }

    pub fn rights(&self) -> Rights {
        let own = || self.about(|agent| Some(agent.rights()));
        self.acting_with.clone().or_else(own).unwrap_or_else(|| self.spec.rights.clone())
    }

    /// Where its next command starts.
    pub fn cwd(&self) -> PathBuf {
        let moved_to = self.about(|agent| agent.cwd.clone());
        moved_to.filter(|cwd| cwd.is_dir()).unwrap_or_else(|| self.workspace().root().to_owned())
    }

    /// The script that `SessionStart` hooks may write, for the shell to take variables from.
    pub fn env_file_of(log: &Log) -> PathBuf {
        log.dir().join("env.sh")
    }

    /// Why it stops, once `cancel` has fired.
    pub fn cancelled(&self) -> Stop {
        self.services.cancellation()
    }

    pub async fn unless_cancelled<T>(&self, work: impl Future<Output = T>) -> Result<T, Stop> {
        tokio::select! {
            biased;
            () = self.cancel.cancelled() => Err(self.cancelled()),
            value = work => Ok(value),
        }
    }

    /// Runs the user's hooks for an event. One that says not to continue stops the agent.
    pub async fn fire(&self, event: HookEvent<'_>) -> Result<HookOutcome, Stop> {
        let Services { shell, policy, log, .. } = &*self.services;
        if self.hooks.is_empty() {
            return Ok(HookOutcome::default());
        }
        let id = self.id.to_string();
        let caller = Caller {
            session_id: log.id(),
            transcript_path: log.dir(),
            cwd: &self.cwd(),
            project_dir: log.workspace(),
            env_file: &Self::env_file_of(log),
            mode: policy.mode(),
            agent: (!self.id.is_main()).then_some((id.as_str(), self.spec.agent_type.as_str())),
            cancel: &self.cancel,
        };
        // Such hooks often format the agent's work. Unrecorded, that would pass for an edit of the user's.
        let recording = match self.hooks.follows_writing(event) && !self.rights().is_read_only() {
            true => Some(self.start_recording(Program::new("", None, false)).await?),
            false => None,
        };
        let mut outcome = self.unless_cancelled(self.hooks.fire(shell, &caller, event)).await?;
        if let Some(recording) = recording {
            recording.finish().await?;
        }
        outcome.notices.drain(..).try_for_each(|notice| self.notice(notice))?;
        match outcome.halt.take() {
            Some(reason) => Err(Stop::failed(format!("a hook stopped the agent: {reason}"))),
            None => Ok(outcome),
        }
    }
}
