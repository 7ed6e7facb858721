//! Stores the state before an action, until the action's changes are in the log.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

use depute_log::{AgentId, During, Event, Log, LogError, now};
use depute_snapshot::{Change, Snapshot, Tracker};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

pub(crate) const BASELINE: &str = "baseline";
const TIDY_EVERY_BYTES: u64 = 48 << 20;
const ENDED: &str = "ended";

/// Records the actions of one process in one session.
pub struct Recorder {
    folder: PathBuf,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The snapshot that the baseline's file ends with, and the length of that file.
    stored: Option<(Snapshot, u64)>,
    begun: u64,
    /// The bytes that the tracker had added when the store was last tidied.
    tidied_at: u64,
}

/// A program that is about to run, or has.
#[derive(Clone, Serialize, Deserialize)]
pub struct Program {
    /// The last path component of each word of the script: the files that it may name.
    names: HashSet<String>,
    pub in_background: bool,
    pub(crate) timeout: Option<Duration>,
    pub began: u64,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Action {
    /// A program is about to run. The first `baseline` bytes of the baseline file describe the workspace.
    Run { program: Program, baseline: u64 },
    /// A file tool or a merge is about to replace these files. Only `before` is known for sure.
    Write { changes: Vec<Change>, merged: Option<AgentId>, began: u64 },
}

/// An action under way. If the process dies before this is dropped, its record is completed later.
#[must_use]
#[derive(Default)]
pub struct Pending(Option<PathBuf>);

impl Program {
    pub fn new(script: &str, timeout: Option<Duration>, in_background: bool) -> Self {
        let words = script.split(|c: char| c.is_whitespace() || "/<>|&;()='\"`".contains(c));
        Self { names: words.map(str::to_owned).collect(), in_background, timeout, began: now() }
    }

    /// Describes for the log a run that ended at `ended`, and that seems to have made `changes` and `lost` these
    /// ignored files.
    pub fn during(&self, ended: u64, changes: &[Change], mut lost: Vec<String>) -> During {
        let is_named =
            |path: &String| path.rsplit('/').next().is_some_and(|name| self.names.contains(name));
        let (named, others): (Vec<_>, _) =
            changes.iter().map(|change| change.path.clone()).partition(is_named);
        // People go on working while a command runs in the background.
        let doubtful = if self.in_background { others } else { Vec::new() };
        lost.retain(is_named);
        During { from: self.began, to: ended, named, doubtful, lost }
    }
}

pub(crate) fn folder_in(session: &Path) -> PathBuf {
    session.join("pending")
}

pub(crate) fn exit_marker_in(folder: &Path) -> PathBuf {
    folder.join(ENDED)
}

/// Each action that was begun and not recorded, with its file and its agent, oldest first.
pub(crate) fn unfinished(folder: &Path) -> Vec<(PathBuf, AgentId, Action)> {
    let files = fs::read_dir(folder).into_iter().flatten().flatten();
    let number =
        |file: fs::DirEntry| Some((file.file_name().to_str()?.parse::<u64>().ok()?, file.path()));
    let mut files: Vec<_> = files.filter_map(number).collect();
    files.sort();
    // A truncated file belongs to an action that never began.
    let read = |(_, path): (u64, PathBuf)| {
        let (agent, action) = serde_json::from_slice(&fs::read(&path).ok()?).ok()?;
        Some((path, agent, action))
    };
    files.into_iter().filter_map(read).collect()
}

impl Recorder {
    /// Creates a recorder without touching the disk. An earlier process's actions must have been recovered.
    pub fn new(log: &Log) -> Self {
        Self { folder: folder_in(log.dir()), state: Mutex::default() }
    }

    /// The file whose modification time will tell when this process died.
    pub fn exit_marker(log: &Log) -> PathBuf {
        exit_marker_in(&folder_in(log.dir()))
    }

    pub fn begin_run(
        &self,
        agent: AgentId,
        program: &Program,
        before: &Snapshot,
    ) -> io::Result<Pending> {
        let mut state = self.state.lock();
        let (earlier, length) =
            state.stored.as_ref().map(|(snapshot, length)| (snapshot, *length)).unzip();
        fs::create_dir_all(&self.folder)?;
        let file = File::options()
            .write(true)
            .create(true)
            .truncate(false)
            .open(self.folder.join(BASELINE))?;
        // A write that failed may have left part of a line.
        file.set_len(length.unwrap_or(0))?;
        let mut file = BufWriter::new(file);
        file.seek(SeekFrom::End(0))?;
        before.write_since(earlier, &mut file)?;
        let baseline = file.stream_position()?;
        state.stored = Some((before.clone(), baseline));
        self.begin(&mut state, agent, &Action::Run { program: program.clone(), baseline })
    }

    pub fn begin_write(
        &self,
        agent: AgentId,
        changes: &[Change],
        merged: Option<AgentId>,
    ) -> io::Result<Pending> {
        fs::create_dir_all(&self.folder)?;
        let action = Action::Write { changes: changes.to_vec(), merged, began: now() };
        self.begin(&mut self.state.lock(), agent, &action)
    }

    fn begin(&self, state: &mut State, agent: AgentId, action: &Action) -> io::Result<Pending> {
        state.begun += 1;
        let path = self.folder.join(state.begun.to_string());
        fs::write(&path, serde_json::to_vec(&(agent, action))?)?;
        Ok(Pending(Some(path)))
    }

    /// Deletes contents that undo no longer needs, once the tracker has stored enough to make that worthwhile.
    pub fn trim_store(&self, log: &Log, tracker: &Tracker) -> crate::Result<()> {
        let mut state = self.state.lock();
        if tracker.bytes_added() < state.tidied_at + TIDY_EVERY_BYTES {
            return Ok(());
        }
        state.tidied_at = tracker.bytes_added();
        crate::retention::drop_superseded(&log.store()?, tracker)
    }

    /// Removes the baseline, unless an action still needs it.
    pub fn close(&self) {
        let mut state = self.state.lock();
        if unfinished(&self.folder).is_empty() {
            state.stored = None;
            let _ = fs::remove_dir_all(&self.folder);
        }
    }
}

impl Pending {
    /// Logs the action's changes. If the log refuses them, as on a full disk, the action stays pending.
    pub fn finish(mut self, log: &Log, agent: AgentId, changed: Event) -> Result<(), LogError> {
        log.append(agent, changed).map(drop).inspect_err(|_| self.0 = None)
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        self.0.as_ref().map(fs::remove_file);
    }
}
