//! The life of one agent: queued, run, and reported exactly once.

use std::sync::Arc;

use depute_agent::guards::{Limits, RealAnswer, StopHook, TodoReminder};
use depute_agent::{Compaction, Ending, Extension, Scope, Stop};
use depute_log::{AgentId, CommandRun, Event, LogError, Receipt, Report, Status};

use crate::accept::{self, Audit, Blocked, Check, ClearVerdict, FinishedBoard, Review, Schema};
use crate::mailbox::{Mailbox, has_mail};
use crate::receipt::shown;
use crate::remote::Findings;
use crate::team::{self, Rest};
use crate::tree::{Handle, Tree};
use crate::{brief, receipt};

/// What a report is held against.
pub(crate) enum Basis {
    /// The log alone.
    Log,
    /// The files where the agent worked, too.
    Files(Arc<Scope>),
    /// What a worker found in the files there.
    Worker(Findings),
}

impl Tree {
    /// Gives an agent that is alive in the log a task to run in.
    pub fn launch(self: &Arc<Self>, id: AgentId) {
        let (tree, handle) = (self.clone(), self.register(id));
        self.services.tasks.spawn(async move {
            if let Err(error) = tree.supervise(id, &handle).await {
                tracing::error!(%id, %error, "the agent's report could not be stored");
            }
            tree.unregister(id, &handle);
            if !id.is_main() {
                handle.lifetime.cancel();
            }
        });
    }

    async fn supervise(
        self: &Arc<Self>,
        id: AgentId,
        handle: &Arc<Handle>,
    ) -> Result<(), LogError> {
        loop {
            if self.log().about(id, |agent| agent.is_resting())
                && team::rest(self, id, handle).await? == Rest::Over
            {
                return Ok(());
            }
            // Thousands may be queued, so the wait holds as little as it can.
            let (ending, evidence) = match self.take_turn_in_queue(id, handle).await {
                Ok(prompt) if self.log().about(id, |agent| agent.spec.remote) => {
                    Box::pin(self.attend_remotely(id, handle, &prompt)).await
                }
                Ok(prompt) => Box::pin(self.attend(id, handle, &prompt)).await,
                Err(stop) => (stop.into(), Basis::Log),
            };
            handle.slot.release();
            if ending.status == Status::Interrupted
                || Box::pin(self.conclude(id, handle, ending, evidence)).await?
            {
                return Ok(());
            }
        }
    }

    /// Waits for the reports that its prompt names, then for a slot.
    async fn take_turn_in_queue(&self, id: AgentId, handle: &Handle) -> Result<String, Stop> {
        let waited = handle.cancel.run_until_cancelled(async {
            let (prompt, spans) = Box::pin(self.filled_prompt(id)).await?;
            if let Some(shown) = shown::event(spans) {
                self.log().append(id, shown)?;
            }
            handle.slot.acquire().await;
            Ok(prompt)
        });
        waited.await.unwrap_or_else(|| Err(self.services.cancellation()))
    }

    async fn attend(
        self: &Arc<Self>,
        id: AgentId,
        handle: &Arc<Handle>,
        prompt: &str,
    ) -> (Ending, Basis) {
        if id.is_main()
            && let Err(stop) = self.settle_root_tools(handle).await
        {
            return (stop.into(), Basis::Log);
        }
        let scope = match self.scope(id, handle).await {
            Ok(scope) => scope,
            Err(stop) => return (stop.into(), Basis::Log),
        };
        let opened = async {
            scope.append(Event::Running)?;
            let setup = self.setups.lock().remove(&id);
            if let Some(setup) = setup {
                setup.run(&scope).await?;
            }
            brief::open(&scope, prompt).await
        };
        let ending = match opened.await {
            Ok(mut agent) => agent.run(&self.extensions(handle)).await,
            Err(stop) => stop.into(),
        };
        (ending, Basis::Files(scope))
    }

    /// In order: before a request from the top down, and likewise at a finish.
    fn extensions(self: &Arc<Self>, handle: &Arc<Handle>) -> [Arc<dyn Extension>; 14] {
        [
            handle.clone(),
            Arc::new(Mailbox(self.clone())),
            Arc::new(Limits),
            Arc::new(TodoReminder),
            Arc::new(RealAnswer),
            Arc::new(Blocked),
            Arc::new(FinishedBoard),
            Arc::new(ClearVerdict),
            Arc::new(Schema),
            Arc::new(Check),
            Arc::new(Audit),
            Arc::new(Review(self.clone())),
            Arc::new(StopHook),
            Arc::new(Compaction),
        ]
    }

    fn jobs_that_end_with(&self, id: AgentId) -> Vec<CommandRun> {
        let state = self.log().state();
        let running = state.jobs.iter().filter(|job| job.running && job.owner == id);
        running
            .map(|job| CommandRun { command: job.command.clone(), exit: None, stages: Vec::new() })
            .collect()
    }

    /// Stores the report. Returns false if the agent lives on: it is a teammate, or mail came at the last moment.
    async fn conclude(
        &self,
        id: AgentId,
        handle: &Handle,
        ending: Ending,
        evidence: Basis,
    ) -> Result<bool, LogError> {
        let completed = ending.status == Status::Completed;
        let rests =
            completed && self.log().about(id, |agent| agent.is_teammate() && !agent.leaving);
        if !completed && !id.is_main() {
            handle.lifetime.cancel();
            let ended = self.log().until(id, |state| {
                state.children(id).all(|child| !child.status.is_alive()).then_some(())
            });
            if self.services.shutdown.run_until_cancelled(ended).await.transpose()?.is_none() {
                return Ok(true);
            }
        }
        let logged = || self.log().about::<Receipt>(id, |agent| agent.ledger.receipt());
        let mut receipt = match evidence {
            Basis::Log => logged(),
            Basis::Files(scope) => receipt::write(&scope, &ending.text, ending.truncated).await?,
            Basis::Worker(findings) => findings.added_to(logged()),
        };
        if !rests && !id.is_main() {
            receipt.commands.extend(self.jobs_that_end_with(id));
        }
        let has_schema = self.log().about(id, |agent| agent.assignment.schema.is_some());
        let report = Arc::new(Report {
            status: if rests { Status::Idle } else { ending.status },
            text: if has_schema && completed {
                accept::json_in(&ending.text).to_owned()
            } else {
                ending.text
            },
            reason: ending.reason,
            worktree: self.with_unsettled_below(id, self.put_away_worktree(id, rests).await),
            receipt,
        });
        self.log().transact(|state, events| {
            if completed && !rests && has_mail(state, id) {
                return Ok(false);
            }
            let announce = state.agent(id).is_some_and(|agent| agent.assignment.background);
            let parent = state.agent(id).and_then(|agent| agent.spec.parent);
            events.extend(parent.zip(shown::event(shown::vouched_by(&report.receipt))));
            events.push((id, Event::Reported { report, announce }));
            Ok(!rests)
        })
    }
}
