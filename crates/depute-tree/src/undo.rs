//! Reverts what the agents changed in one turn of the user's.

use depute_agent::text::list;
use depute_log::{AgentId, Event, Log, LogError};
use depute_snapshot::{Change, Tracker};

use crate::SessionError;

/// The changes to the user's workspace that still stand, oldest first, under the entry that began their turn.
pub fn changes_by_turn(log: &Log) -> Result<Vec<(u64, Vec<Change>)>, LogError> {
    let entries = log.entries(None)?;
    let state = log.state();
    let mut turns = vec![(0, Vec::new())];
    for entry in &entries {
        match &entry.event {
            Event::Said { .. } if entry.agent.is_main() => turns.push((entry.seq, Vec::new())),
            Event::Changed { changes, .. }
                if !state.lineage(entry.agent).any(|agent| agent.spec.worktree) =>
            {
                turns
                    .last_mut()
                    .into_iter()
                    .for_each(|(_, so_far)| so_far.extend(changes.iter().cloned()));
            }
            Event::Undone { turn, .. } => {
                turns
                    .iter_mut()
                    .filter(|(began, _)| began == turn)
                    .for_each(|(_, changes)| changes.clear());
            }
            _ => {}
        }
    }
    turns.retain(|(_, changes)| !changes.is_empty());
    Ok(turns)
}

/// Undoes the latest turn that began at entry `since` or later and left a change. Returns the files that it put
/// back, or `None` if there is no such turn.
pub fn undo_last_turn(
    log: &Log,
    tracker: &Tracker,
    since: u64,
) -> Result<Option<Vec<String>>, SessionError> {
    for (turn, changes) in
        changes_by_turn(log)?.into_iter().rev().take_while(|(turn, _)| *turn >= since)
    {
        let paths = tracker.revert(&changes).map_err(SessionError::failed)?;
        log.transact(|_, events| {
            events.push((AgentId::MAIN, Event::Undone { turn, paths: paths.clone() }));
            if !paths.is_empty() {
                let text = format!(
                    "The user undid a turn's changes. These files are as they were before it: {}",
                    list(&paths, 1_000)
                );
                events.push((AgentId::MAIN, Event::Noted { text }));
            }
            Ok::<_, LogError>(())
        })?;
        if !paths.is_empty() {
            return Ok(Some(paths));
        }
    }
    Ok(None)
}
