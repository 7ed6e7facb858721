//! What all the agents of a session share.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use depute_config::{Config, Dirs};
use depute_files::{Located, Workspace};
use depute_lending::LentFiles;
use depute_log::{AgentId, JobId, Log, Redactor, Status};
use depute_policy::Policy;
use depute_shell::{Shell, key_files};
use depute_snapshot::Tracker;
use depute_undo::Recorder;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::text::stored_notice;
use crate::{Budget, Stop};

pub struct Services {
    pub log: Arc<Log>,
    pub dirs: Dirs,
    pub config: Config,
    pub policy: Policy,
    pub shell: Arc<Shell>,
    pub budget: Budget,
    pub recorder: Recorder,
    /// The first refusal of a key. Every further request would get the same.
    pub refused_key: OnceLock<String>,
    /// Someone is there to answer questions. Otherwise a question is a refusal.
    pub interactive: bool,
    /// Off only in an experiment: no report is audited, checked or reviewed, and parents see no receipts.
    pub checks_reports: bool,
    /// The process is leaving. Agents stop where they are, to be resumed.
    pub shutdown: CancellationToken,
    /// Every agent and background command that runs.
    pub tasks: TaskTracker,
    pub jobs: Mutex<HashMap<JobId, CancellationToken>>,
    /// The user gets one question at a time, so that an "always" can settle those behind it.
    pub(crate) question_queue: tokio::sync::Mutex<()>,
    pub(crate) sandbox_checked: AtomicBool,
}

impl Services {
    pub fn new(
        log: Log,
        dirs: Dirs,
        config: Config,
        policy: Policy,
        shell: Arc<Shell>,
        interactive: bool,
    ) -> Self {
        Self {
            recorder: Recorder::new(&log),
            log: Arc::new(log),
            dirs,
            config,
            policy,
            shell,
            budget: Budget::default(),
            refused_key: OnceLock::new(),
            interactive,
            checks_reports: true,
            shutdown: CancellationToken::new(),
            tasks: TaskTracker::new(),
            jobs: Mutex::default(),
            question_queue: tokio::sync::Mutex::default(),
            sandbox_checked: AtomicBool::new(false),
        }
    }

    /// Why an agent stops whose token has fired.
    pub fn cancellation(&self) -> Stop {
        if self.shutdown.is_cancelled() {
            Stop::new(Status::Interrupted, "depute was interrupted")
        } else {
            Stop::new(Status::Cancelled, "it was cancelled")
        }
    }

    /// Keeps a text that is too long for a context. Returns the line that tells an agent where, if that worked.
    pub fn store(&self, name: impl std::fmt::Display, text: &str) -> String {
        let path = self.stored_path(name);
        let stored = std::fs::write(&path, self.log.redactor().redact(text).as_bytes());
        stored.map(|()| stored_notice(&path)).unwrap_or_default()
    }

    /// Where a text that is too long for a context is kept. Agents may read there.
    pub fn stored_path(&self, name: impl std::fmt::Display) -> PathBuf {
        self.log.dir().join(format!("{name}.txt"))
    }
}

/// A tree of files that agents work in: the user's workspace, or a worktree.
pub struct Place {
    pub workspace: Workspace,
    pub tracker: Tracker,
    /// For a worktree, the ignored files that it has from its parent.
    pub loan: Option<LentFiles>,
    pub git_memo: Mutex<GitMemo>,
    /// Held across a file tool's check and its write.
    pub file_lock: Mutex<()>,
    writers: Mutex<Writers>,
}

/// What git was last asked about the files that are hidden from commands. Asking takes too long to do each time.
#[derive(Default)]
pub struct GitMemo {
    pub hidden: Vec<PathBuf>,
    /// The ignore rules that cover `hidden`.
    pub excludes: Option<String>,
    /// The latest change to a hidden file that git's index has been told of.
    pub refreshed: Option<SystemTime>,
}

#[derive(Default)]
struct Writers {
    /// Each write in progress: its number, its agent, and whether another agent has written during it.
    active: Vec<(u64, AgentId, bool)>,
    started: u64,
}

/// One agent's turn at changing a place.
pub struct Writing<'a> {
    place: &'a Place,
    number: u64,
}

impl Place {
    pub fn new(workspace: Workspace, dirs: &Dirs) -> Self {
        let tracker = Tracker::new(workspace.root(), &dirs.state.join("snapshots"));
        let tracker =
            Self::never_copied(dirs).fold(tracker, |tracker, path| tracker.excluding(&path));
        let (git_memo, file_lock, writers) = Default::default();
        Self { workspace, tracker, loan: None, git_memo, file_lock, writers }
    }

    #[must_use]
    pub fn with_loan(mut self, loan: Option<LentFiles>) -> Self {
        if let Some(checkout) = loan.as_ref().map(LentFiles::checkout) {
            self.workspace = self.workspace.with_alias(&checkout.original, &checkout.top);
        }
        Self { loan, ..self }
    }

    /// Resolves a path for a tool that will open it. A lent file is then there.
    pub fn locate(&self, path: &str) -> Located {
        let located = self.workspace.locate(path);
        self.loan.iter().for_each(|loan| loan.fetch(&located.real));
        located
    }

    /// What may lie in a workspace, such as the home folder, and belongs in no snapshot or worktree.
    pub fn never_copied(dirs: &Dirs) -> impl Iterator<Item = PathBuf> {
        let own =
            [dirs.state.clone(), dirs.worktrees(), dirs.cache.clone(), dirs.config.join(".env")];
        key_files(&dirs.home).chain(own)
    }

    /// For agents to work in: what is kept for undo must hold no key.
    #[must_use]
    pub fn withholding(self, keys: &Redactor) -> Self {
        Self { tracker: self.tracker.withholding(keys.secrets()), ..self }
    }

    pub fn begin_writing(&self, agent: AgentId) -> Writing<'_> {
        let mut writers = self.writers.lock();
        let mut overlaps = false;
        for (_, _, overlapped) in writers.active.iter_mut().filter(|(_, other, _)| *other != agent)
        {
            (*overlapped, overlaps) = (true, true);
        }
        writers.started += 1;
        let number = writers.started;
        writers.active.push((number, agent, overlaps));
        Writing { place: self, number }
    }
}

impl Writing<'_> {
    /// Whether another agent has been writing too, so that a change cannot be put down to this one.
    pub fn overlapped(&self) -> bool {
        self.place
            .writers
            .lock()
            .active
            .iter()
            .any(|(number, _, overlapped)| *number == self.number && *overlapped)
    }
}

impl Drop for Writing<'_> {
    fn drop(&mut self) {
        self.place.writers.lock().active.retain(|(number, ..)| *number != self.number);
    }
}
