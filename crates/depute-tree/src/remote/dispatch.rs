//! The life of a remote child as its parent sees it: one attempt after another, until one ends.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use depute_agent::{Agent, Ending, Extension, Finish, Scope, Stop, ToolError};
use depute_config::Config;
use depute_log::{AgentId, Answer, ContextMode, Event, Log, LogError, Status};
use depute_policy::Rule;
use parking_lot::Mutex;

use super::attempt::Attempt;
use super::files::{Files, Recordings};
use super::wire::Outcome;
use super::{Lost, Workers};
use crate::accept::Review;
use crate::supervisor::Basis;
use crate::tree::{Handle, Tree};
use crate::{Options, SessionError, Task};

/// A job that loses this many workers without a tool call finished in between is taken to be what kills them.
const MAX_LOSSES_IN_A_ROW: u32 = 3;
const MAX_LOSSES: u32 = 10;
/// How long a cancelled child's worker has to send what there is.
const CANCEL_GRACE: Duration = Duration::from_secs(10);
const NO_WORKERS: &str = "remote needs workers, and depute was started without --nats";

/// What the remote children of one session share.
pub(crate) struct Remote {
    workers: Arc<dyn Workers>,
    pub(super) recordings: Recordings,
    /// What the user has answered "always" to. A worker worded these rules, so they hold only on workers.
    pub(super) granted: Mutex<Vec<Rule>>,
    told_of_hooks: AtomicBool,
}

impl Remote {
    pub fn new(options: &Options, config: &Config) -> Result<Option<Self>, SessionError> {
        let address = options.flags.nats.as_ref().or(config.settings.nats.as_ref());
        let Some((address, connect)) = address.zip(options.connector.as_ref()) else {
            return Ok(None);
        };
        Ok(Some(Self {
            workers: connect(address, &config.env).map_err(SessionError::Usage)?,
            recordings: Recordings::default(),
            granted: Mutex::default(),
            told_of_hooks: AtomicBool::new(false),
        }))
    }

    /// A session that is resumed without the address keeps its remote children for one that has it.
    pub fn require_none_waiting(log: &Log) -> Result<(), SessionError> {
        let state = log.state();
        match state.agents().iter().find(|agent| agent.spec.remote && agent.status.is_alive()) {
            Some(child) => Err(SessionError::Usage(format!(
                "{} is remote and has not ended. Resume with --nats URL",
                child.id
            ))),
            None => Ok(()),
        }
    }

    pub fn secrets(&self) -> Vec<String> {
        self.workers.secrets()
    }

    pub fn secret_files(&self) -> Vec<PathBuf> {
        self.workers.secret_files()
    }

    /// Runs the child on one worker after another, until one reports its end.
    async fn see_through(
        &self,
        scope: &Scope,
        files: &Files,
        prompt: &str,
    ) -> Result<Outcome, Stop> {
        let job = format!("{}-{}-{}", scope.log().id(), scope.id, depute_log::now());
        // A failed log ends the attempt by itself.
        let tell = |text| drop(scope.notice(text));
        let (mut losses, mut in_a_row) = (0, 0);
        loop {
            settle_what_was_cut_off(scope)?;
            let hired = scope.unless_cancelled(self.workers.hire(&job, &tell)).await?;
            let link = hired.map_err(Stop::failed)?;
            let calls_before = scope.about(|agent| agent.tool_calls);
            let mut attempt = Attempt::new(self, scope, files, &*link);
            let ended = tokio::select! {
                ended = attempt.run(prompt) => ended,
                () = given_up(scope) => Ok(scope.cancelled().into()),
            };
            let was_at_work = attempt.has_begun();
            drop(attempt);
            scope.release_budget();
            let (worker, id) = (link.peer(), scope.id);
            let outcome = match ended {
                Ok(outcome) => outcome,
                Err(Lost::Fatal(cause)) => {
                    Stop::failed(format!("on worker {worker}: {cause}")).into()
                }
                Err(Lost::Peer) if was_at_work => {
                    let has_advanced = scope.about(|agent| agent.tool_calls) > calls_before;
                    (losses, in_a_row) = (losses + 1, if has_advanced { 1 } else { in_a_row + 1 });
                    if losses < MAX_LOSSES && in_a_row < MAX_LOSSES_IN_A_ROW {
                        tell(format!("Worker {worker} was lost. Another will go on with {id}."));
                        continue;
                    }
                    let cause =
                        format!("{losses} workers were lost while they ran it, the last {worker}");
                    Stop::failed(cause).into()
                }
                Err(Lost::Peer | Lost::Network) => continue,
            };
            link.close().await;
            return Ok(outcome);
        }
    }
}

impl Tree {
    /// Refuses what a remote child cannot be.
    pub fn allow_remote(&self, parent: &Scope, task: &Task) -> Result<(), ToolError> {
        let remote = self.remote.as_ref().ok_or_else(|| ToolError::new(NO_WORKERS))?;
        if task.context == ContextMode::Fork {
            return Err(ToolError::new(
                "a fork cannot be remote, since your history stays on this machine: use context brief",
            ));
        }
        if task.name.is_some() {
            return Err(ToolError::new("a teammate cannot be remote: leave out name or remote"));
        }
        let config = &self.services.config;
        let kind = config.agent_types.get(task.type_name());
        if kind.is_some_and(|kind| !kind.hooks.is_empty()) {
            return Err(ToolError::new(format!(
                "agent type `{}` has hooks, which cannot run on a worker: leave out remote",
                task.type_name()
            )));
        }
        if !config.hooks.is_empty() && !remote.told_of_hooks.swap(true, Ordering::Relaxed) {
            parent
                .notice("Your hooks do not run for remote children. Each worker runs its own.")?;
        }
        Ok(())
    }

    pub async fn attend_remotely(
        self: &Arc<Self>,
        id: AgentId,
        handle: &Handle,
        prompt: &str,
    ) -> (Ending, Basis) {
        let Outcome { status, text, reason, findings } =
            self.work_remotely(id, handle, prompt).await.unwrap_or_else(Outcome::from);
        (Ending { status, text, reason, truncated: false }, Basis::Worker(findings))
    }

    async fn work_remotely(
        self: &Arc<Self>,
        id: AgentId,
        handle: &Handle,
        prompt: &str,
    ) -> Result<Outcome, Stop> {
        let remote = self.remote.as_ref().ok_or_else(|| Stop::failed(NO_WORKERS))?;
        let parent = self.spec(id)?.parent.unwrap_or(AgentId::MAIN);
        let place = match self.handle(parent).and_then(|parent| parent.place.lock().clone()) {
            Some(place) => place,
            None => self.place_of(parent).await?,
        };
        let scope = self.scope_at(id, handle, place).await?;
        let files = Files::open(&scope, self.worktree_name(id), &remote.recordings);
        let files = scope.unless_cancelled(files).await??;
        loop {
            let outcome = remote.see_through(&scope, &files, prompt).await;
            let outcome = outcome.unwrap_or_else(Outcome::from);
            settle_what_was_cut_off(&scope)?;
            let verdict = match files.adopt(&scope).await {
                Ok(()) if outcome.status == Status::Completed => self.review(&scope, handle).await,
                adopted => adopted.map(|()| Finish::Accept),
            };
            match verdict {
                Ok(Finish::Accept) => return Ok(outcome),
                Ok(Finish::Continue) => {}
                Err(Stop { status, reason, .. }) => {
                    return Ok(Outcome { status, reason: Some(reason), ..outcome });
                }
            }
        }
    }

    /// The reviewer runs here, on a checkout of the work: a worker does not get to judge itself.
    async fn review(self: &Arc<Self>, scope: &Scope, handle: &Handle) -> Result<Finish, Stop> {
        if !scope.about(|agent| agent.assignment.review) {
            return Ok(Finish::Accept);
        }
        let mut agent = Agent::load(self.scope(scope.id, handle).await?)?;
        Review(self.clone()).at_finish(&mut agent).await
    }
}

async fn given_up(scope: &Scope) {
    scope.cancel.cancelled().await;
    scope.services.shutdown.run_until_cancelled(tokio::time::sleep(CANCEL_GRACE)).await;
}

/// The worker that asked these questions and ran these commands is gone.
fn settle_what_was_cut_off(scope: &Scope) -> Result<(), LogError> {
    scope.log().transact(|state, events| {
        let questions = state.questions.values().filter(|asked| asked.agent == scope.id);
        let answers =
            questions.map(|asked| Event::Answered { question: asked.seq, answer: Answer::No });
        let jobs = state.jobs.iter().filter(|job| job.running && job.owner == scope.id);
        let endings = jobs.map(|job| Event::JobEnded {
            job: job.id,
            exit: None,
            output: "It was left behind on the worker that started it.".to_owned(),
            stopped: true,
        });
        events.extend(answers.chain(endings).map(|event| (scope.id, event)));
        Ok(())
    })
}
