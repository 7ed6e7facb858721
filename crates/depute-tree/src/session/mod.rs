//! The `Session` that a front end drives.

mod aims;
mod build;
mod delegation;
mod error;
mod history;
mod hosted;
mod message;
mod options;
mod prompts;
mod questions;
mod root;
mod rules;
mod settings;
mod side_question;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub use build::{reading_policy, shell_config};
use depute_agent::{HookContext, HookVerdict, Services};
use depute_config::{Config, Dirs};
use depute_files::Workspace;
use depute_log::{
    AgentId, AgentState, Assignment, Attempts, CutShort, Event, Log, RunResult, Status,
};
use depute_model::Model;
use depute_shell::Shell;
use depute_snapshot::Tracker;
pub use error::SessionError;
pub use history::Rewind;
pub use hosted::HostedSession;
pub use message::UserMessage;
pub use options::{Connector, Options};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use self::build::{build, root_assignment};
use crate::scheduling::Tree;
use crate::team::{expects_report, has_mail};
use crate::workspace::{worktree_name, worktrees};

const MAIN: AgentId = AgentId::MAIN;

pub struct Session {
    tree: Arc<Tree>,
    /// The assignment that the root gets for each of the user's messages.
    root_assignment: Arc<Assignment>,
    /// The tries that the root's next assignment asks for.
    attempts: Mutex<Option<Attempts>>,
    has_resumed: AtomicBool,
    /// A check or a review was asked for now, and has not judged the stored work yet.
    is_acceptance_due: AtomicBool,
}

impl Session {
    /// Opens a new session, or a stored one. No agent runs before [`Self::say`] or [`Self::resume`].
    pub async fn open(options: &Options) -> Result<Self, SessionError> {
        let tree = build(options, None).await?;
        let session = Self {
            root_assignment: Arc::new(root_assignment(options, &tree.services)),
            tree,
            attempts: Mutex::new(options.attempts.clone()),
            has_resumed: AtomicBool::new(false),
            is_acceptance_due: AtomicBool::new(
                options.resume.is_some() && (options.check.is_some() || options.review),
            ),
        };
        if let Some(on_open) = options.on_open {
            on_open(session.log(), options);
        }
        session.define_root().await?;
        session.log().end_orphaned_work(None, CutShort::Crash)?;
        let root = session.tree.root_scope()?;
        session.note_from_hooks(root.on_session_start(options.resume.is_some()).await?)?;
        if options.interactive {
            session.wake_root_on_mail();
        }
        Ok(session)
    }

    pub fn log(&self) -> &Arc<Log> {
        &self.tree.services.log
    }

    fn services(&self) -> &Services {
        &self.tree.services
    }

    pub fn config(&self) -> &Config {
        &self.services().config
    }

    pub fn dirs(&self) -> &Dirs {
        &self.services().dirs
    }

    pub fn workspace(&self) -> &Workspace {
        &self.tree.checkouts.root.workspace
    }

    /// Gives the contents and diffs of the changes that the log names.
    pub fn tracker(&self) -> &Arc<Tracker> {
        &self.tree.checkouts.root.tracker
    }

    /// Returns the shell for the user's own commands, which skip the gate.
    pub fn shell(&self) -> &Shell {
        &self.services().shell
    }

    /// Returns the token behind [`Self::interrupt`], to wait for or to cancel from a signal handler.
    pub fn interruption(&self) -> CancellationToken {
        self.services().shutdown.clone()
    }

    /// Runs a front end's task, which [`Self::close`] waits for.
    pub fn spawn<T: Send + 'static>(&self, task: impl Future<Output = T> + Send + 'static) {
        self.services().tasks.spawn(task);
    }

    /// Returns the provider's first refusal of the key, if there has been one.
    pub fn refused_key(&self) -> Option<&String> {
        self.services().refused_key.get()
    }

    /// Returns the names of this session's worktrees that still hold work, other than tries that lost to a merged one.
    pub fn unmerged_worktrees(&self) -> Vec<String> {
        let log = self.log();
        let owners = log.read(|state| {
            let has_lost = |agent: &AgentState| {
                let chooser = state.lineage(agent.id).nth(1);
                agent.is_try() && chooser.is_some_and(|it| it.status == Status::Completed)
            };
            state.ids_where(|agent| agent.checkout.is_some() && !has_lost(agent))
        });
        let store = worktrees(self.dirs(), log.workspace(), log.redactor());
        let names = owners.into_iter().map(|id| worktree_name(log, id));
        names.filter(|name| store.exists(name).unwrap_or(false)).collect()
    }

    pub fn model(&self) -> Model {
        self.services().models.session()
    }

    /// Gives the root a message from the user. A working root reads the message at its next tool boundary.
    pub async fn say(&self, message: UserMessage) -> Result<(), SessionError> {
        match self.tree.root_scope()?.on_prompt(&message.content.text).await? {
            HookVerdict::Proceed(context) => self.note_from_hooks(context)?,
            HookVerdict::Block(reason) => return Err(SessionError::Blocked(reason)),
        }
        self.wake_root(Some(message))
    }

    /// Finishes what was interrupted, or what a limit or a failure cut short. A completed turn is restarted
    /// only for a new check or review.
    pub fn resume(&self) -> Result<(), SessionError> {
        let is_finished = self.log().read(|state| {
            let has_answered = state
                .agent(MAIN)
                .is_none_or(|root| root.status == Status::Completed || root.round.since == 0);
            has_answered && !has_mail(state, MAIN) && !expects_report(state, MAIN)
        });
        // The try that was merged has met these conditions already.
        let was_tried = self.log().about(MAIN, |root| {
            let (done, asked) = (&root.assignment, &self.root_assignment);
            done.attempts.is_some() && (&done.check, done.review) == (&asked.check, asked.review)
        });
        let is_acceptance_due = self.is_acceptance_due.swap(false, Ordering::SeqCst) && !was_tried;
        if !is_acceptance_due && is_finished {
            self.launch_live_agents(None);
            return Ok(());
        }
        self.wake_root(None)
    }

    /// Waits until the root has ended its turn, or the session is interrupted.
    pub async fn settled(&self) {
        let ended = self
            .log()
            .until(MAIN, |state| state.agent(MAIN).is_none_or(is_unassigned).then_some(()));
        // A failed log is reported by the result.
        let _ = self.services().shutdown.run_until_cancelled(ended).await;
    }

    /// Stops every agent where it is, so that a resume goes on from there.
    pub fn interrupt(&self) {
        self.services().shutdown.cancel();
    }

    /// Ends whatever still runs, processes included.
    pub async fn close(&self) -> RunResult {
        let services = self.services();
        // Work that a failure or a limit cut short is left as it stands, so that a resume can continue it.
        if self.log().about(MAIN, |root| root.status != Status::Completed) {
            self.interrupt();
        }
        services.closing.cancel();
        self.tree.lifetime.cancel();
        services.tasks.close();
        services.tasks.wait().await;
        services.recorder.close();
        self.log().result()
    }

    /// Cancels a child and its subtree. For the root, cancels its foreground work and leaves the rest running.
    pub fn cancel(&self, id: AgentId) {
        // Without a user, the caller is a program.
        if self.services().interactive {
            self.tree.cancel_for_user(id)
        } else {
            self.tree.cancel(id)
        }
    }

    /// Cancels every agent and background command.
    pub fn cancel_all(&self) {
        let children = self.log().about(MAIN, |root| root.children.clone());
        self.services().cancel_all_jobs();
        [MAIN].into_iter().chain(children).for_each(|id| self.cancel(id));
    }

    /// Gives a child that is alive a message from the user.
    pub fn say_to(&self, id: AgentId, message: UserMessage) -> Result<(), SessionError> {
        self.log().transact(|state, events| match state.agent(id) {
            Some(agent) if agent.status.is_alive() => {
                events.push((id, message.into_event()));
                Ok(())
            }
            _ => Err(SessionError::usage(format!(
                "{id} has ended. Ask the main agent to continue it"
            ))),
        })
    }

    /// Tells the root something at its next request, without waking it.
    pub fn note(&self, text: String) -> Result<(), SessionError> {
        self.log().append(MAIN, Event::Noted { text })?;
        Ok(())
    }

    /// Returns the last lines of the command that the agent is running on this machine, without keys.
    pub fn live_output(&self, id: AgentId) -> Option<String> {
        self.services().live_output(id)
    }

    fn note_from_hooks(&self, HookContext(context): HookContext) -> Result<(), SessionError> {
        context.map_or(Ok(()), |context| self.note(context))
    }
}

/// Returns whether the agent has ended, or has never had work.
fn is_unassigned(agent: &AgentState) -> bool {
    !agent.status.is_alive() || agent.round.since == 0
}
