//! Reverts what the agents changed in one turn of the user's.

use std::collections::HashSet;

use depute_agent::text::list;
use depute_log::{AgentId, Event, Log, LogError};
use depute_snapshot::{Change, Error, Tracker};

use crate::SessionError;

/// What to do about files that cannot be put back.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Conflicts {
    Refuse,
    Skip,
}

/// The changes to the user's workspace that still stand, oldest first, under the entry that began their turn.
pub fn changes_by_turn(log: &Log) -> Result<Vec<(u64, Vec<Change>)>, LogError> {
    let entries = log.entries(None)?;
    let state = log.state();
    let mut turns = vec![(0, Vec::new())];
    for entry in &entries {
        match &entry.event {
            Event::Said { .. } if entry.agent.is_main() => turns.push((entry.seq, Vec::new())),
            Event::Changed { changes, .. } if state.worktree_of(entry.agent).is_none() => {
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
    conflicts: Conflicts,
) -> Result<Option<Vec<String>>, SessionError> {
    for (turn, changes) in
        changes_by_turn(log)?.into_iter().rev().take_while(|(turn, _)| *turn >= since)
    {
        let paths = revert(tracker, changes, conflicts)?;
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

fn revert(
    tracker: &Tracker,
    mut changes: Vec<Change>,
    conflicts: Conflicts,
) -> Result<Vec<String>, SessionError> {
    // Running the tests once more rewrites these, and nobody wants them back.
    let is_cache =
        |path: &String| path.split('/').any(|name| matches!(name, "__pycache__" | ".pytest_cache"));
    loop {
        let error = match tracker.revert(&changes) {
            Ok(paths) => return Ok(paths),
            Err(error) => error,
        };
        let (Error::ChangedSince(paths) | Error::NotKept(paths)) = &error else {
            return Err(SessionError::failed(error));
        };
        let skipped: HashSet<_> =
            paths.iter().filter(|path| conflicts == Conflicts::Skip || is_cache(path)).collect();
        let count = changes.len();
        changes.retain(|change| !skipped.contains(&change.path));
        if changes.len() == count {
            return Err(SessionError::failed(format!(
                "{error}. To keep those and revert the rest, undo with --skip-conflicts"
            )));
        }
    }
}
