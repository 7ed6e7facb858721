//! Decides which stored contents may be deleted. An undo's backups are deleted only with their session.

use std::collections::{BTreeMap, HashSet};
use std::fs;

use depute_log::{Event, SessionInfo, Store};
use depute_snapshot::{Change, Tracker, Version, net_changes};

use crate::recorder::{Action, folder_in, unfinished};
use crate::recovery::read_baseline;
use crate::{Journal, Result};

/// Every version of a file up to this size is kept, since receipts and reports show them.
const SMALL_BYTES: u64 = 1 << 20;
/// How many bytes of larger files are kept for the earlier turns of one workspace.
const MAX_LARGE_BYTES: u64 = 1 << 30;

/// Deletes the versions of large files that no undo would bring back: those from the middle of a turn, and the oldest.
pub(crate) fn drop_superseded(store: &Store, tracker: &Tracker) -> Result<()> {
    let sessions = store.all()?;
    let mut needed = in_use(store, &sessions);
    let mut workspaces = BTreeMap::<_, Vec<_>>::new();
    for session in &sessions {
        workspaces.entry(&session.workspace).or_default().push(session.clone());
    }
    for sessions in workspaces.into_values() {
        let mut bytes = 0;
        for turn in Journal::read(store, sessions)?.active_turns() {
            let net = [true, false]
                .map(|with_doubtful| net_changes(&turn.changes(with_doubtful)))
                .concat();
            for version in versions(&net).filter(|version| version.size > SMALL_BYTES) {
                bytes += if needed.insert(version) { version.kept_bytes() } else { 0 };
            }
            if bytes > MAX_LARGE_BYTES {
                break;
            }
        }
    }
    let large =
        recorded(store, &sessions)?.into_iter().filter(|version| version.size > SMALL_BYTES);
    tracker.discard(large, needed);
    Ok(())
}

/// Deletes the sessions with all that only they needed. Files go first, so that a full disk has room for the rest.
pub fn delete_sessions(store: &mut Store, doomed: &[SessionInfo], tracker: &Tracker) -> Result<()> {
    let _locks =
        doomed.iter().map(|session| store.lock(&session.id)).collect::<Result<Vec<_>, _>>()?;
    let mut others = store.all()?;
    others.retain(|other| doomed.iter().all(|session| session.id != other.id));
    let mut needed = recorded(store, &others)?;
    needed.extend(in_use(store, &others));
    // A running session may have kept files that are in no record yet.
    match others.iter().any(|session| store.is_in_use(session)) {
        true => tracker.discard(recorded(store, doomed)?, needed),
        false => tracker.prune(needed),
    }
    for session in doomed {
        let _ = fs::remove_dir_all(tracker.backup_dir(&session.id));
    }
    Ok(store.delete(doomed)?)
}

fn versions(changes: &[Change]) -> impl Iterator<Item = Version> {
    changes.iter().flat_map(|change| [change.before, change.after]).flatten()
}

/// Every version that the sessions' logs name.
fn recorded(store: &Store, sessions: &[SessionInfo]) -> Result<HashSet<Version>> {
    let mut found = HashSet::new();
    for session in sessions {
        for entry in store.entries_of_types(session, &["changed"])? {
            if let Event::Changed { changes, .. } = &entry.event {
                found.extend(versions(changes));
            }
        }
    }
    Ok(found)
}

/// The versions in the sessions' latest snapshots, and those from before the actions that are not recorded yet.
fn in_use(store: &Store, sessions: &[SessionInfo]) -> HashSet<Version> {
    let mut found = HashSet::new();
    for folder in sessions.iter().map(|session| folder_in(&store.session_dir(&session.id))) {
        found.extend(read_baseline(&folder, u64::MAX).versions());
        for (_, _, action) in unfinished(&folder) {
            match action {
                Action::Run { baseline, .. } => {
                    found.extend(read_baseline(&folder, baseline).versions())
                }
                Action::Write { changes, .. } => found.extend(versions(&changes)),
            }
        }
    }
    found
}
