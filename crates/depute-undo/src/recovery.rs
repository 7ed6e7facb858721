//! Logs the changes of the actions that were under way when a process died.

use std::fs::{self, File};
use std::io::{BufReader, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use depute_log::{During, Event, Log, now};
use depute_snapshot::{Baseline, Change, Tracker};

use crate::Result;
use crate::recorder::{Action, BASELINE, exit_marker_in, folder_in, unfinished};

/// A file tool's write or a merge is assumed to take at most this long.
const LONGEST_WRITE: Duration = Duration::from_secs(60);

/// Logs the changes of each unfinished action. This process must not have begun an action in `log` yet.
pub fn recover_pending(log: &Log, tracker: &Tracker) -> Result<()> {
    let folder = folder_in(log.dir());
    for (file, agent, action) in unfinished(&folder) {
        let (changes, mut during, merged) = match action {
            Action::Run { program, baseline } => {
                let changes = tracker.changes_since(&read_baseline(&folder, baseline))?;
                let during = program.during(
                    end(&folder, program.began, program.timeout),
                    &changes,
                    Vec::new(),
                );
                (changes, during, None)
            }
            Action::Write { mut changes, merged, began } => {
                for change in &mut changes {
                    change.after = tracker.keep(&tracker.file_of(change))?;
                }
                changes.retain(|change| !tracker.is_as_before(change));
                let named = changes.iter().map(|change| change.path.clone()).collect();
                let to = end(&folder, began, Some(LONGEST_WRITE));
                (
                    changes,
                    During { from: began, to, named, doubtful: Vec::new(), lost: Vec::new() },
                    merged,
                )
            }
        };
        // A removed file's time shows only in its folder. Restoring a file that the command names is harmless.
        let is_later = |change: &&Change| {
            let folders = if during.named.contains(&change.path) { 1 } else { usize::MAX };
            tracker.file_of(change).ancestors().take(folders).find_map(last_change)
                > Some(during.to)
        };
        let later: Vec<_> =
            changes.iter().filter(is_later).map(|change| change.path.clone()).collect();
        during.doubtful.extend(later);
        if !changes.is_empty() {
            let (uncertain, during) = (!during.doubtful.is_empty(), Some(Box::new(during)));
            log.append(
                agent,
                Event::Changed { changes, uncertain, fingerprint: None, merged, during },
            )?;
        }
        fs::remove_file(file)?;
    }
    let _ = fs::remove_dir_all(folder);
    Ok(())
}

pub(crate) fn read_baseline(folder: &Path, length: u64) -> Baseline {
    let read = |file: File| Baseline::read(BufReader::new(file.take(length)));
    File::open(folder.join(BASELINE)).map(read).unwrap_or_default()
}

/// The latest time at which the action can have been running. A power cut leaves no exit marker.
fn end(folder: &Path, began: u64, timeout: Option<Duration>) -> u64 {
    // A file's clock is coarser than ours, and so may be a little behind.
    let marked = last_change(&exit_marker_in(folder)).filter(|marked| marked + 20 >= began);
    let allowed =
        timeout.and_then(|timeout| began.checked_add(timeout.as_millis().try_into().ok()?));
    marked.into_iter().chain(allowed).fold(now(), u64::min)
}

/// The file's ctime, in milliseconds since 1970. No program can set this time.
fn last_change(file: &Path) -> Option<u64> {
    let metadata = file.symlink_metadata().ok()?;
    u64::try_from(metadata.ctime() * 1_000 + metadata.ctime_nsec() / 1_000_000).ok()
}
