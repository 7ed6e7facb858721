//! The files that agents work in, with what tracks their changes.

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

/// A tree of files that agents work in: the user's workspace, or a worktree.
pub struct Workdir {
    pub workspace: Workspace,
    pub tracker: Arc<Tracker>,
    /// For a worktree, the ignored files that it has from its parent.
    pub lent: Option<LentFiles>,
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

/// One agent's turn at changing the files.
pub struct Writing<'a> {
    workdir: &'a Workdir,
    number: u64,
}

impl Workdir {
    /// What is kept for undo never holds one of the `keys`.
    pub fn new(workspace: Workspace, dirs: &Dirs, keys: &Redactor) -> Self {
        let tracker = Tracker::new(workspace.root(), &dirs.state.join("snapshots"))
            .withholding(keys.secrets());
        let tracker =
            Self::never_copied(dirs).fold(tracker, |tracker, path| tracker.excluding(&path));
        let (git_memo, file_lock, writers) = Default::default();
        Self { workspace, tracker: Arc::new(tracker), lent: None, git_memo, file_lock, writers }
    }

    #[must_use]
    pub fn with_lent_files(mut self, lent: Option<LentFiles>) -> Self {
        if let Some(checkout) = lent.as_ref().map(LentFiles::checkout) {
            self.workspace = self.workspace.with_alias(&checkout.original, &checkout.top);
        }
        Self { lent, ..self }
    }

    /// Resolves a path for a tool that will open it. A lent file is then there.
    pub fn locate(&self, path: &str) -> Located {
        let located = self.workspace.locate(path);
        self.lent.iter().for_each(|lent| lent.fetch(&located.real));
        located
    }

    /// What may lie in a workspace, such as the home folder, and belongs in no snapshot or worktree.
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
    /// Whether another agent has been writing too, so that a change cannot be put down to this one.
    pub fn overlapped(&self) -> bool {
        self.workdir
            .writers
            .lock()
            .active
            .iter()
            .any(|(number, _, overlapped)| *number == self.number && *overlapped)
    }
}

impl Drop for Writing<'_> {
    fn drop(&mut self) {
        self.workdir.writers.lock().active.retain(|(number, ..)| *number != self.number);
    }
}
