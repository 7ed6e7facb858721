//! The state that lasts from one walk of a workspace to the next.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::Watcher;
use super::rules::{RuleFile, Rules};
use super::stale::Stale;
use super::tree::{Node, Snapshot};
use super::walk::{self, Walked};
use crate::contents::ContentStore;
use crate::git::{Index, IndexEntry, Repository};
use crate::{Error, Result, disk};

const MAX_FILES_IN_GIT: usize = 2_000_000;
const MAX_FILES_OUTSIDE_GIT: usize = 250_000;
/// A walk of fewer files takes only a few milliseconds.
const MIN_WATCHED_FILES: usize = 5_000;
const IGNORED_OUTSIDE_GIT: &str = "node_modules/\n__pycache__/\n.venv/\n";

/// More threads than this only queue in the kernel.
static POOL: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    let threads = std::thread::available_parallelism().map_or(2, usize::from).min(8);
    ThreadPoolBuilder::new().num_threads(threads).stack_size(16 << 20).build().ok()
});

pub struct Scanner {
    pub(super) root: PathBuf,
    /// The root as the index spells it: empty, or ending in a slash.
    pub(super) prefix: Vec<u8>,
    pub(super) index: Index,
    /// The rules that come from outside the root.
    pub(super) rules: Rules,
    pub(super) excluded: Vec<PathBuf>,
    /// The content store. Without a store, files that differ from the index are left unread.
    pub(super) contents: Option<ContentStore>,
    pub(super) max_files: usize,
    pub(super) watcher: Option<Watcher>,
    /// Whether a watcher is to be started once the tree turns out to be large.
    wants_watcher: bool,
    last: Node,
    overflowed: bool,
}

impl Scanner {
    /// `root` must be free of links.
    pub fn new(root: &Path, excluded: &[PathBuf], contents: Option<ContentStore>) -> Self {
        let excluded = excluded.iter().map(|path| disk::resolved(path));
        let mut scanner = Self {
            root: root.to_owned(),
            prefix: Vec::new(),
            index: Index::default(),
            rules: Rules::default().with(Some(RuleFile::new(root, IGNORED_OUTSIDE_GIT.into()))),
            excluded: excluded.filter(|path| path.starts_with(root)).collect(),
            contents,
            max_files: MAX_FILES_OUTSIDE_GIT,
            watcher: None,
            wants_watcher: false,
            last: Node::Absent,
            overflowed: false,
        };
        if let Some(repository) = Repository::around(root) {
            in_pool(|| scanner.use_repository(&repository));
        }
        scanner
    }

    fn use_repository(&mut self, repository: &Repository) {
        let settings = repository.settings().ok();
        let index = repository.index(settings.as_ref());
        let read = |folder: &Path, file: &Path| {
            disk::read_optional(file).map(|text| RuleFile::new(folder, text))
        };
        let global = settings.and_then(|settings| settings.excludes_file);
        let global = global.or_else(ignore::gitignore::gitconfig_excludes_path);
        let mut folder = repository.top.clone();
        let mut rules = Rules::default()
            .with(global.and_then(|file| read(&folder, &file)))
            .with(read(&folder, &repository.common_dir.join("info/exclude")));
        let (mut prefix, mut ignored) = (Vec::new(), false);
        for name in self.root.strip_prefix(&repository.top).into_iter().flatten() {
            rules = rules.with(read(&folder, &folder.join(".gitignore")));
            folder.push(name);
            prefix.extend([name.as_bytes(), b"/"].concat());
            ignored |= rules.ignore(&folder, true);
        }
        // A folder that its repository ignores, as a dotfiles repository ignores most, counts as outside git.
        if !ignored || !IndexEntry::under(&index.entries, &prefix).is_empty() {
            (self.prefix, self.index, self.rules, self.max_files) =
                (prefix, index, rules, MAX_FILES_IN_GIT);
        }
    }

    /// Watches a large tree, so that later scans visit only what has changed.
    #[must_use]
    pub fn watching(mut self) -> Self {
        self.wants_watcher = true;
        self.watch_if_large(IndexEntry::under(&self.index.entries, &self.prefix).len());
        self
    }

    fn watch_if_large(&mut self, files: usize) {
        if files >= MIN_WATCHED_FILES && std::mem::take(&mut self.wants_watcher) {
            self.watcher = Watcher::start(&self.root);
        }
    }

    pub fn is_watching(&self) -> bool {
        self.watcher.is_some()
    }

    /// Returns the watcher, which knows what has changed since the last scan began.
    pub fn into_watcher(self) -> Option<Watcher> {
        self.watcher
    }

    /// Has the next scan visit the absolute `path` and all below it, whatever the watcher says.
    pub fn revisit(&self, path: &Path) {
        self.watcher.iter().for_each(|watcher| watcher.mark(path));
    }

    pub fn scan(&mut self) -> Result<Snapshot> {
        if self.overflowed {
            return Err(Error::TooManyFiles { root: self.root.clone(), limit: self.max_files });
        }
        let stale = self.watcher.as_mut().map_or(Stale::Whole, Watcher::take_stale);
        // The kernel does not say which other names a linked file has.
        if self.walk(&stale)? && stale != Stale::Whole {
            self.walk(&Stale::Whole)?;
        }
        Ok(Snapshot(self.last.clone()))
    }

    /// Returns whether a file with hard links has come or changed.
    fn walk(&mut self, stale: &Stale) -> Result<bool> {
        let walked = in_pool(|| walk::walk(self, &self.last, stale));
        self.watcher.take_if(|watcher| !watcher.is_complete());
        self.overflowed = matches!(walked, Err(Error::TooManyFiles { .. }));
        let Walked { tree, files, link_changed } =
            walked.inspect_err(|_| self.revisit(&self.root))?;
        self.last = tree;
        self.watch_if_large(files);
        Ok(link_changed)
    }
}

fn in_pool<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    match &*POOL {
        Some(pool) => pool.install(work),
        None => work(),
    }
}
