//! A teammate between two pieces of work.

use std::sync::Arc;

use depute_log::{AgentId, AgentState, BoardTask, Event, LogError, Report, State, Status};

use crate::mailbox::has_mail;
use crate::tree::{Handle, Tree};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rest {
    Woken,
    Over,
}

/// Waits, at no cost, for mail or for a task to claim.
pub(crate) async fn rest(tree: &Tree, id: AgentId, handle: &Handle) -> Result<Rest, LogError> {
    let log = tree.log();
    loop {
        let called = log.until(id, |state| {
            state.agent(id).is_some_and(|agent| has_work(state, agent)).then_some(())
        });
        if handle.cancel.run_until_cancelled(called).await.transpose()?.is_none() {
            return dismiss(tree, id).await;
        }
        // Others were woken for the same task, and only one of them gets it.
        let woken = log.transact(|state, events| {
            let Some(agent) = state.agent(id).filter(|agent| has_work(state, agent)) else {
                return Ok::<_, LogError>(false);
            };
            let task = claimable(state, agent).filter(|_| !has_mail(state, id));
            events.extend(
                task.map(|task| (id, Event::TaskClaimed { task: task.id, announce: true })),
            );
            events.push((id, Event::Running));
            Ok(true)
        })?;
        if woken {
            return Ok(Rest::Woken);
        }
    }
}

/// Whether a resting teammate is about to wake.
pub(crate) fn has_work(state: &State, agent: &AgentState) -> bool {
    has_mail(state, agent.id) || claimable(state, agent).is_some()
}

fn claimable<'a>(state: &'a State, agent: &AgentState) -> Option<&'a BoardTask> {
    state
        .board
        .next_claimable()
        .filter(|_| !agent.is_planning() && state.board.held_by(agent.id).is_none())
}

/// Ends a resting teammate. Its parent has had its report already.
async fn dismiss(tree: &Tree, id: AgentId) -> Result<Rest, LogError> {
    let last = tree.log().about(id, |agent| agent.report.clone());
    if let Some(last) = last.filter(|_| !tree.services.shutdown.is_cancelled()) {
        let status =
            if tree.lifetime.is_cancelled() { Status::Completed } else { Status::Cancelled };
        let report =
            Report { status, worktree: tree.put_away_worktree(id, false).await, ..(*last).clone() };
        tree.log().append(id, Event::Reported { report: Arc::new(report), announce: false })?;
    }
    Ok(Rest::Over)
}
