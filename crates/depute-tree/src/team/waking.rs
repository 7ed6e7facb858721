//! What wakes an agent: mail that is worth a request or, for an idle teammate, a task to claim.

use std::sync::Arc;

use depute_log::{AgentId, AgentState, BoardTask, Entry, Event, Log, LogError, State, Status};

/// Whether the agent's inbox holds something that is worth a request.
pub(crate) fn has_mail(state: &State, id: AgentId) -> bool {
    newest_mail(state, id).is_some()
}

/// The entry of the latest such letter.
pub(crate) fn newest_mail(state: &State, id: AgentId) -> Option<u64> {
    // While a team works through its board, a lead need not pay a request each time that one of them pauses.
    let team_is_midway = std::cell::LazyCell::new(|| {
        state.board.tasks().iter().any(|task| !task.done) && is_expecting(state, id)
    });
    let wakes = |letter: &&Arc<Entry>| match &letter.event {
        Event::Said { .. } => letter.agent == id,
        Event::Noted { .. } => false,
        Event::JobEnded { stopped, .. } => !stopped,
        Event::Reported { report, .. } if report.status == Status::Idle => !*team_is_midway,
        // The user has stopped both. Waking the parent would undo that.
        Event::Reported { report, .. } if report.status == Status::Cancelled => {
            state.agent(id).is_some_and(|agent| agent.status != Status::Cancelled)
        }
        _ => true,
    };
    state.agent(id)?.inbox.iter().rev().find(wakes).map(|letter| letter.seq)
}

/// Whether the child is at work, or about to be.
pub(crate) fn is_busy(state: &State, child: &AgentState) -> bool {
    child.status.is_alive() && (!child.is_resting() || has_work(state, child))
}

/// Whether a report will come unasked. A reviewer's is taken by the review itself.
pub(crate) fn is_expecting(state: &State, id: AgentId) -> bool {
    state
        .children(id)
        .rev()
        .any(|child| child.assignment.reviews.is_none() && is_busy(state, child))
}

/// Waits, at no cost, until an idle teammate has mail or has claimed a task. It is then running again.
pub(crate) async fn wait_for_work(log: &Log, id: AgentId) -> Result<(), LogError> {
    loop {
        log.until(id, |state| state.agent(id).filter(|agent| has_work(state, agent)).map(drop))
            .await?;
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
            return Ok(());
        }
    }
}

/// Whether a resting teammate is about to wake.
fn has_work(state: &State, agent: &AgentState) -> bool {
    has_mail(state, agent.id) || claimable(state, agent).is_some()
}

fn claimable<'a>(state: &'a State, agent: &AgentState) -> Option<&'a BoardTask> {
    state
        .board
        .next_claimable()
        .filter(|_| !agent.is_planning() && state.board.held_by(agent.id).is_none())
}
