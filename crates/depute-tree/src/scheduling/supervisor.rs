//! Queues one agent, runs it, and stores its report.

use std::sync::Arc;

use depute_agent::guards::{Limits, OnTrack, RealAnswer, StopHook, TodoReminder};
use depute_agent::{Compaction, Controls, Ending, Extension, Scope, Stop, catch_panic};
use depute_log::{
    AgentId, CommandRun, CutShort, Event, Job, LogError, Receipt, Report, State, Status,
};
use depute_receipt::{Findings, shown};

use super::review::Review;
use super::{RemoteEnding, Tree, attempts, remote};
use crate::accept::{
    self, Audit, Blocked, Check, ClearVerdict, FinishedBoard, MetAims, Nudge, Schema,
};
use crate::context::lean::Refit;
use crate::context::reversals::Reversals;
use crate::context::surroundings::Surroundings;
use crate::context::{brief, chain};
use crate::team::{Mailbox, has_mail, wait_for_work};

/// The evidence from which a report's receipt is written.
enum ReceiptSource {
    /// The log alone.
    Log,
    /// The log, and the files where the agent worked.
    Files(Arc<Scope>),
    /// The log, and what a worker found in the files there.
    Worker(Findings),
    /// The receipt of the try that won.
    Tries(Box<Receipt>),
}

/// The Tokio task that runs one agent.
struct Supervisor {
    tree: Arc<Tree>,
    id: AgentId,
    controls: Arc<Controls>,
}

/// Spawns a supervisor for an agent that is alive in the log.
pub(crate) fn launch(tree: &Arc<Tree>, id: AgentId) {
    let supervisor = Supervisor { tree: tree.clone(), id, controls: tree.register(id) };
    tree.services.tasks.spawn(async move {
        let Supervisor { tree, controls, .. } = &supervisor;
        if let Err(stop) = catch_panic(supervisor.supervise()).await
            && let Err(error) = Box::pin(supervisor.report_failure(stop)).await
        {
            tracing::error!(%id, %error, "the agent's report could not be stored");
        }
        controls.slot.release();
        tree.unregister(id, controls);
        if !id.is_main() {
            controls.lifetime.cancel();
        }
    });
}

impl Supervisor {
    /// Returns the extensions in the order in which they run, both before a request and at a finish.
    fn extensions(&self, surroundings: Surroundings) -> [Arc<dyn Extension>; 19] {
        [
            Arc::new(Refit),
            Arc::new(surroundings),
            Arc::new(Reversals(self.tree.checkouts.root.tracker.clone())),
            Arc::new(Mailbox),
            Arc::new(Limits),
            Arc::new(OnTrack),
            Arc::new(TodoReminder),
            Arc::new(RealAnswer),
            Arc::new(Blocked),
            Arc::new(FinishedBoard),
            Arc::new(ClearVerdict),
            Arc::new(Schema),
            Arc::new(Check),
            Arc::new(Audit),
            Arc::new(Nudge),
            Arc::new(Review(self.tree.clone())),
            Arc::new(StopHook),
            Arc::new(MetAims),
            Arc::new(Compaction),
        ]
    }

    async fn supervise(&self) -> Result<(), Stop> {
        let (log, id) = (self.tree.log(), self.id);
        loop {
            if log.about(id, |agent| agent.is_resting()) {
                match self.controls.cancel.run_until_cancelled(wait_for_work(log, id)).await {
                    Some(woken) => woken?,
                    None => return Box::pin(self.dismiss()).await,
                }
            }
            // Thousands of agents may be queued, so the large futures are made only once the wait is over.
            let ran = match self.wait_in_queue().await {
                Ok(prompt) => Box::pin(catch_panic(self.run(&prompt))).await,
                Err(stop) => Err(stop),
            };
            self.tree.services.budget.release(id);
            let (ending, source) = ran.unwrap_or_else(|stop| (stop.into(), ReceiptSource::Log));
            if ending.status == Status::Interrupted || Box::pin(self.report(ending, source)).await?
            {
                return Ok(());
            }
            self.controls.slot.release();
        }
    }

    /// Waits for the reports that the agent's prompt names, then for a slot. Returns the prompt.
    async fn wait_in_queue(&self) -> Result<String, Stop> {
        let services = &self.tree.services;
        let wait = async {
            let (prompt, spans) = Box::pin(chain::filled_prompt(services, self.id)).await?;
            if let Some(shown) = Event::shown(spans) {
                services.log.append(self.id, shown)?;
            }
            self.controls.slot.acquire().await;
            Ok(prompt)
        };
        services.unless_cancelled(&self.controls.cancel, wait).await?
    }

    async fn run(&self, prompt: &str) -> Result<(Ending, ReceiptSource), Stop> {
        let (Self { tree, controls, .. }, id) = (self, self.id);
        if tree.services.spec_of(id)?.remote {
            let RemoteEnding { status, text, reason, findings } =
                remote::run(tree, id, controls, prompt).await?;
            let ending = Ending { status, text, reason, truncated: false };
            return Ok((ending, ReceiptSource::Worker(findings)));
        }
        if id.is_main() {
            tree.services
                .unless_cancelled(&controls.cancel, tree.toolset.refresh_root_tools())
                .await??;
        }
        let scope = tree.scope(id, controls, tree.checkouts.reopen(id).await?).await?;
        let surroundings = Surroundings::new(tree.git_status.clone());
        let opened = async {
            scope.append(Event::Running)?;
            let setup = tree.checkouts.setups.lock().remove(&id);
            if let Some(setup) = setup {
                setup.run(&tree.services, &scope).await?;
            }
            brief::open(&scope, prompt, &surroundings).await
        };
        let ending = match opened.await {
            Ok(mut agent) => match Box::pin(attempts::run(tree, &mut agent, prompt)).await? {
                Some((ending, receipt)) => {
                    return Ok((ending, ReceiptSource::Tries(receipt.into())));
                }
                None => agent.run(&self.extensions(surroundings)).await,
            },
            Err(stop) => stop.into(),
        };
        scope.record_overlooked().await?;
        Ok((ending, ReceiptSource::Files(scope)))
    }

    /// Stores the report. Returns false if the agent lives on: it is a teammate, or mail came at the last moment.
    async fn report(&self, ending: Ending, source: ReceiptSource) -> Result<bool, Stop> {
        let (log, id) = (self.tree.log(), self.id);
        let completed = ending.status == Status::Completed;
        let rests = completed && log.about(id, |agent| agent.is_teammate() && !agent.leaving);
        let was_cancelled = ending.status == Status::Cancelled && !id.is_main();
        let by_user = was_cancelled.then(|| self.tree.users_cancellation(id)).flatten();
        if !completed && !id.is_main() {
            self.controls.lifetime.cancel();
            match self.tree.await_reports(&log.about(id, |agent| agent.children.clone())).await {
                Err(stop) if stop.status == Status::Interrupted => return Ok(true),
                ended => ended?,
            }
            // Its background commands are being stopped, and the receipt must hold each of them once.
            let stopped = |state: &State| state.running_jobs(id).next().is_none().then_some(());
            if !self.tree.services.spec_of(id)?.remote {
                log.until(id, stopped).await?;
            }
        }
        let logged = || log.about::<Receipt>(id, |agent| agent.ledger.receipt());
        let mut receipt = match &source {
            ReceiptSource::Log => logged(),
            ReceiptSource::Files(scope) => {
                depute_receipt::write(log, scope, &ending.text, ending.truncated).await?
            }
            ReceiptSource::Worker(findings) => findings.added_to(logged()),
            ReceiptSource::Tries(receipt) => (**receipt).clone(),
        };
        let lives_on = if id.is_main() { self.tree.services.interactive } else { rests };
        if !lives_on {
            receipt.commands.extend(log.read(|state| jobs_that_end_with(state, id)));
        }
        let is_json = completed && log.about(id, |agent| agent.assignment.schema.is_some());
        let report = Report {
            status: if rests { Status::Idle } else { ending.status },
            text: if is_json { accept::json_in(&ending.text).to_owned() } else { ending.text },
            reason: by_user.or(ending.reason),
            worktree: self.tree.checkouts.save(id, rests).await,
            receipt,
        };
        log.transact(|state, events| {
            if completed && !rests && has_mail(state, id) {
                return Ok(false);
            }
            let parent = state.agent(id).and_then(|agent| agent.spec.parent);
            events.extend(parent.zip(Event::shown(shown::vouched_by(&report.receipt))));
            events.push(reported(state, id, report));
            Ok(!rests)
        })
    }

    /// Ends an agent whose report could not be made, so that its parent does not wait for ever.
    async fn report_failure(&self, stop: Stop) -> Result<(), LogError> {
        let saved = catch_panic(async { Ok(self.tree.checkouts.save(self.id, false).await) });
        let worktree = saved.await.unwrap_or_default();
        self.tree.log().transact(|state, events| {
            if let Some(agent) = state.agent(self.id).filter(|agent| agent.status.is_alive()) {
                let failed = Report::new(Status::Failed, String::new(), Some(stop.reason));
                let report = Report { receipt: agent.ledger.receipt(), worktree, ..failed };
                events.push(reported(state, self.id, report));
            }
            Ok(())
        })
    }

    /// Ends an idle teammate. Its parent has had its report already.
    async fn dismiss(&self) -> Result<(), Stop> {
        let (tree, id) = (&self.tree, self.id);
        let last = tree.log().about(id, |agent| agent.report.clone());
        if let Some(last) = last.filter(|_| !tree.services.shutdown.is_cancelled()) {
            let status =
                if tree.lifetime.is_cancelled() { Status::Completed } else { Status::Cancelled };
            let parent = tree.services.spec_of(id)?.parent;
            if let Some((parent, why)) = parent.zip(tree.users_cancellation(id)) {
                let text = format!("Your idle teammate {id} has ended: {why}.");
                tree.log().append(parent, Event::Noted { text })?;
            }
            let report = Report {
                status,
                worktree: tree.checkouts.save(id, false).await,
                ..(*last).clone()
            };
            tree.log().append(id, Event::Reported { report: Arc::new(report), announce: false })?;
        }
        Ok(())
    }
}

fn reported(state: &State, id: AgentId, report: Report) -> (AgentId, Event) {
    let announce = state.agent(id).is_some_and(|agent| agent.assignment.background);
    (id, Event::Reported { report: Arc::new(report), announce })
}

fn jobs_that_end_with(state: &State, id: AgentId) -> Vec<CommandRun> {
    let stopped =
        |job: &Job| CommandRun { command: job.command.clone(), exit: None, stages: Vec::new() };
    // A command that was left on a worker has ended in the log, but has no run there.
    let since = state.agent(id).and_then(|agent| agent.started_at);
    let is_left =
        |job: &Job| job.cause == Some(CutShort::LeftWorker) && Some(job.started_at) >= since;
    let own = state.jobs.iter().filter(|job| job.owner == id);
    own.filter(|job| job.running || is_left(job)).map(stopped).collect()
}
