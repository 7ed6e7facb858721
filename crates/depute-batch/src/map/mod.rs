//! Runs one child for each item. The log of an earlier run says which items are done already.

mod error;
mod plan;
mod quoting;
mod template;

use std::collections::HashMap;

use depute_config::Dirs;
use depute_log::{AgentId, AgentState, Receipt, RunResult, State, Status, Store, WorktreeOutcome};
use depute_model::Usage;
use depute_tree::{Options, Session, SessionError};
use futures::{StreamExt, stream};
use plan::Job;
pub use plan::MapRequest;
use serde::Serialize;
use serde_json::Value;

use crate::{BatchError, Items};

/// How many children may wait in the queue. The rest of a long list is not started yet, and so costs nothing.
const QUEUED: usize = 64;

pub struct Map {
    session: Session,
    request: MapRequest,
    jobs: Vec<Job>,
    title: String,
    max_started: usize,
}

/// What became of one item.
#[derive(Debug, Serialize)]
pub struct ItemResult<'a> {
    /// The item's position in the list, counted from 0.
    pub index: usize,
    #[serde(serialize_with = "crate::items::numbers::serialize")]
    pub item: &'a Value,
    /// The child that did the work, unless none could be started.
    pub agent: Option<AgentId>,
    pub status: Status,
    pub text: String,
    /// The parsed report, if a schema was given.
    pub result: Option<Value>,
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worktree: Option<WorktreeOutcome>,
    #[serde(flatten)]
    pub kept_in: Option<KeptWorktree>,
    pub usage: Usage,
    pub receipt: Receipt,
}

/// A worktree that holds an item's work.
#[derive(Debug, Serialize)]
pub struct KeptWorktree {
    worktree_name: String,
    worktree_ref: String,
    /// The checkout's path, unless the work was done on another machine.
    worktree_path: Option<String>,
}

impl Map {
    /// Opens the unfinished session of the same request, or else a new one.
    pub async fn open(
        mut options: Options,
        request: MapRequest,
        items: Items,
    ) -> Result<Self, BatchError> {
        let jobs = request.jobs(items)?;
        let fingerprint = request.fingerprint(&options);
        if !request.fresh {
            options.resume = unfinished_session(&options, &fingerprint)?;
        }
        let session = Session::open(&options).await?;
        session.validate(&request.task)?;
        let parallel = options.flags.max_parallel.or(session.config().settings.max_parallel);
        Ok(Self {
            title: format!("{fingerprint} {}", request.task.label()),
            max_started: parallel.unwrap_or(0).saturating_add(QUEUED),
            session,
            request,
            jobs,
        })
    }

    pub fn session(&self) -> &Session {
        &self.session
    }

    pub fn item_count(&self) -> usize {
        self.jobs.len()
    }

    /// How many items an earlier run has completed.
    pub fn done_before(&self) -> usize {
        let earlier = self.earlier_children();
        let is_done = |id: &AgentId| self.session.log().about(*id, |child| child.report.is_some());
        self.jobs.iter().filter_map(|job| earlier.get(&job.key)).filter(|id| is_done(id)).count()
    }

    /// Calls `ended` for each item as it ends. The whole run gets the status of its most severe failure.
    pub async fn run(
        &self,
        mut ended: impl FnMut(&ItemResult<'_>),
    ) -> Result<RunResult, BatchError> {
        let mut earlier = self.earlier_children();
        let jobs: Vec<_> = self.jobs.iter().map(|job| (job, earlier.remove(&job.key))).collect();
        self.session.begin_delegating(&self.title)?;
        // The remaining children worked on items that are no longer in the file.
        earlier.into_values().for_each(|child| self.session.cancel(child));

        let results = stream::iter(jobs)
            .then(async |(job, child)| (job, self.start(job, child).await))
            .map(|(job, child)| self.finish(job, child))
            .buffer_unordered(self.max_started);
        let shutdown = self.session.interruption();
        let mut results = std::pin::pin!(results.take_until(shutdown.cancelled()));
        let mut statuses = Vec::new();
        while let Some(result) = results.next().await.filter(|_| !shutdown.is_cancelled()) {
            ended(&result);
            statuses.push(result.status);
            // The other items would fail in the same way. They stay as they are, for the next run.
            if let Some(refusal) = self.session.refused_key() {
                let error =
                    Some(format!("the map was stopped, because its key was refused: {refusal}"));
                let _ = self.session.end_delegating(Status::Failed, String::new());
                return Ok(RunResult { error, ..self.session.close().await });
            }
        }
        if statuses.len() == self.jobs.len() {
            let completed = statuses.iter().filter(|status| **status == Status::Completed).count();
            let text = format!("{completed} of {} items completed.", statuses.len());
            let status = statuses.into_iter().max_by_key(|status| severity(*status));
            // If the log has failed, closing the session reports it.
            let _ = self.session.end_delegating(status.unwrap_or(Status::Completed), text);
        }
        Ok(self.session.close().await)
    }

    /// The children that can be resumed, or have completed and were not undone, by the keys of their items.
    fn earlier_children(&self) -> HashMap<String, AgentId> {
        self.session.log().read(|state| {
            let is_undone = |child: &AgentState| {
                let changed = child.ledger.receipt().changed;
                let mut undos =
                    state.undos.iter().filter(|undo| undo.entries.contains(&child.round.since));
                !child.spec.worktree
                    && undos.any(|undo| changed.iter().any(|path| undo.paths.contains(path)))
            };
            state
                .children(AgentId::MAIN)
                .filter(|child| child.status == Status::Completed || child.status.is_alive())
                .filter(|child| !is_undone(child))
                .filter_map(|child| Some((child.assignment.item.clone()?, child.id)))
                .collect()
        })
    }

    fn kept_worktree(&self, child: AgentId) -> Option<KeptWorktree> {
        let (name, checkout) = self.session.kept_worktree(child)?;
        let path = checkout.path.exists().then(|| checkout.path.display().to_string());
        Some(KeptWorktree {
            worktree_name: name,
            worktree_ref: checkout.reference,
            worktree_path: path,
        })
    }

    async fn start(&self, job: &Job, earlier: Option<AgentId>) -> Result<AgentId, SessionError> {
        if let Some(child) = earlier {
            return Ok(child);
        }
        let mut started = self.session.delegate(self.request.task_for(job)).await?;
        started.pop().ok_or_else(|| SessionError::Failed("no child was started".to_owned()))
    }

    async fn finish<'a>(
        &self,
        job: &'a Job,
        child: Result<AgentId, SessionError>,
    ) -> ItemResult<'a> {
        let failed = ItemResult {
            index: job.index,
            item: &job.item,
            agent: child.as_ref().ok().copied(),
            status: Status::Failed,
            text: String::new(),
            result: None,
            error: None,
            worktree: None,
            kept_in: None,
            usage: Usage::default(),
            receipt: Receipt::default(),
        };
        let reported = async {
            let child = child?;
            let report = self.session.report_of(child).await?;
            Ok::<_, SessionError>((report, self.session.log().read(|state| usage_of(state, child))))
        };
        match reported.await {
            Ok((report, usage)) => ItemResult {
                status: report.status,
                text: report.text.clone(),
                result: (self.request.task.schema.is_some() && report.status == Status::Completed)
                    .then(|| serde_json::from_str(&report.text).ok())
                    .flatten(),
                error: report.reason.clone(),
                worktree: report.worktree.clone(),
                kept_in: failed.agent.and_then(|child| self.kept_worktree(child)),
                usage,
                receipt: report.receipt.clone(),
                ..failed
            },
            Err(error) => ItemResult { error: Some(error.to_string()), ..failed },
        }
    }
}

fn unfinished_session(options: &Options, fingerprint: &str) -> Result<Option<String>, BatchError> {
    let dirs = Dirs::new(&options.env).map_err(BatchError::input)?;
    let mut sessions = Store::open(&dirs.state)?.list()?.into_iter();
    let latest = sessions
        .find(|info| info.workspace == options.workspace && info.title.starts_with(fingerprint));
    Ok(latest.filter(|info| info.status != Status::Completed).map(|info| info.id))
}

/// A chooser makes no request, so its item is charged with those of its tries and judges.
fn usage_of(state: &State, child: AgentId) -> Usage {
    let mut agents = state.subtree(child);
    if agents.first().is_some_and(|child| child.assignment.attempts.is_none()) {
        agents.truncate(1);
    }
    let mut usage = Usage::default();
    agents.iter().for_each(|agent| usage += agent.usage);
    usage
}

fn severity(status: Status) -> u8 {
    match status {
        Status::Completed => 0,
        Status::Blocked => 1,
        Status::CheckFailed => 2,
        Status::TurnLimit | Status::BudgetLimit | Status::Stalled => 3,
        _ => 4,
    }
}
