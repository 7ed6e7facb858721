//! A working directory and the tracker of its changes.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use depute_config::Dirs;
use depute_files::{Located, Workspace};
use depute_lending::LentFiles;
use depute_log::{AgentId, Redactor};
use depute_shell::key_files;
use depute_snapshot::Tracker;
use parking_lot::Mutex;

use crate::overlooked::Ran;

/// A tree of files that agents work in: the user's workspace, or a worktree.
pub struct Workdir {
    pub workspace: Workspace,
    pub tracker: Arc<Tracker>,
    /// For a worktree, the ignored files that are lent from the parent's checkout.
    pub lent: Option<LentFiles>,
    pub git_memo: Mutex<GitMemo>,
    /// A file tool holds this lock from its check of a file until it has written the file.
    pub file_lock: Mutex<()>,
    /// The programs whose changes are known only from the kernel's notices, until the next full walk.
    pub(crate) unverified: Mutex<Vec<Ran>>,
    writers: Mutex<Writers>,
}

/// A cache of git's answers about the files that are hidden from commands, since git is too slow to ask each time.
#[derive(Default)]
pub struct GitMemo {
    pub hidden: Vec<PathBuf>,
    /// The ignore rules that cover `hidden`.
    pub excludes: Option<String>,
    /// The time of the latest change to a hidden file that git's index was refreshed for.
    pub refreshed: Option<SystemTime>,
}

#[derive(Default)]
struct Writers {
    /// Each write in progress, with its number, its agent, and whether another agent has written meanwhile.
    active: Vec<(u64, AgentId, bool)>,
    started: u64,
}

/// Marks an agent as changing the files, until it is dropped.
pub struct Writing<'a> {
    workdir: &'a Workdir,
    number: u64,
}

impl Workdir {
    /// Creates a working directory whose undo snapshots never hold any of the `keys`.
    pub fn new(workspace: Workspace, dirs: &Dirs, keys: &Redactor) -> Self {
        let tracker = Tracker::new(workspace.root(), &dirs.state.join("snapshots"))
            .withholding(&keys.secrets());
        let tracker =
            Self::never_copied(dirs).fold(tracker, |tracker, path| tracker.excluding(&path));
        let (tracker, (git_memo, file_lock, unverified, writers)) =
            (tracker.into(), <_>::default());
        Self { workspace, tracker, lent: None, git_memo, file_lock, unverified, writers }
    }

    #[must_use]
    pub fn with_lent_files(mut self, lent: Option<LentFiles>) -> Self {
        if let Some(checkout) = lent.as_ref().map(LentFiles::checkout) {
            self.workspace = self.workspace.with_alias(&checkout.original, &checkout.top);
        }
        Self { lent, ..self }
    }

    /// Resolves a path for a tool that will open it, and fetches the file if it is lent.
    pub fn locate(&self, path: &str) -> Located {
        let located = self.workspace.locate(path);
        self.lent.iter().for_each(|lent| lent.fetch(&located.real));
        located
    }

    /// Returns the private paths that no snapshot or worktree may copy, even if the workspace contains them.
    pub fn never_copied(dirs: &Dirs) -> impl Iterator<Item = PathBuf> {
        let own =
            [dirs.state.clone(), dirs.worktrees(), dirs.cache.clone(), dirs.config.join(".env")];
        key_files(&dirs.home).chain(own)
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
        Writing { workdir: self, number }
    }
}

impl Writing<'_> {
    /// Whether another agent wrote at the same time, so that changes cannot be attributed to this agent.
    pub fn overlapped(&self) -> bool {
        let writers = self.workdir.writers.lock();
        writers.active.iter().any(|(number, _, overlapped)| *number == self.number && *overlapped)
    }
}

impl Drop for Writing<'_> {
    fn drop(&mut self) {
        self.workdir.writers.lock().active.retain(|(number, ..)| *number != self.number);
    }
}
