//! Finds, shows and makes changes to a workspace.

use std::collections::HashSet;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use parking_lot::Mutex;
use rustix::io::Errno;

use crate::apply::{self, Applier};
use crate::backup::Backups;
use crate::change::{Change, Id, Version, net_changes};
use crate::contents::{ContentStore, MAX_KEPT_BYTES};
use crate::diff::{self, Blobs};
use crate::disk::{self, Stamp};
use crate::error::{Error, Result, WithPath};
use crate::git::{Git, Repository};
use crate::keys::Keys;
use crate::quote;
use crate::record::{Baseline, Scanner, Snapshot};
use crate::target::Target;

/// How many replaced versions of one command are copied out of git, where garbage collection could take them.
const COPIED_FROM_GIT: usize = 256;

/// Tracks one workspace. All agents that work there should share one tracker.
pub struct Tracker {
    given_root: PathBuf,
    root: OnceLock<PathBuf>,
    store: PathBuf,
    pub(crate) contents: ContentStore,
    excluded: Vec<PathBuf>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    scanner: Option<Scanner>,
    /// The newest snapshot, and when it was begun.
    newest: Option<(Instant, Snapshot)>,
}

impl Tracker {
    /// Creates a tracker without touching the disk. Trackers with the same `store` can read each other's versions.
    pub fn new(root: &Path, store: &Path) -> Self {
        Self {
            given_root: root.to_owned(),
            root: OnceLock::new(),
            store: store.to_owned(),
            contents: ContentStore {
                folder: store.join("contents"),
                keys: Keys::default(),
                added: Arc::default(),
            },
            excluded: vec![store.to_owned()],
            state: Mutex::default(),
        }
    }

    /// Leaves a file or folder out of snapshots.
    #[must_use]
    pub fn excluding(mut self, folder: &Path) -> Self {
        self.excluded.push(folder.to_owned());
        self
    }

    /// Masks these keys in every copy. Such a copy can be read back only by a tracker that has the key.
    #[must_use]
    pub fn withholding(mut self, secrets: &[String]) -> Self {
        self.contents.keys = Keys::new(secrets);
        self
    }

    pub(crate) fn root(&self) -> &Path {
        self.root.get_or_init(|| disk::resolved(&self.given_root))
    }

    /// Records every file that is not ignored.
    pub fn snapshot(&self) -> Result<Snapshot> {
        let asked = Instant::now();
        let mut state = self.state.lock();
        // All callers that waited for the same walk can share the next one.
        if let Some((_, snapshot)) = state.newest.as_ref().filter(|(begun, _)| *begun > asked) {
            return Ok(snapshot.clone());
        }
        self.scan(&mut state)
    }

    fn scan(&self, state: &mut State) -> Result<Snapshot> {
        let begun = Instant::now();
        let new_scanner =
            || Scanner::new(self.root(), &self.excluded, Some(self.contents.clone())).watching();
        let snapshot = state.scanner.get_or_insert_with(new_scanner).scan()?;
        state.newest = Some((begun, snapshot.clone()));
        Ok(snapshot)
    }

    /// Whether snapshots rely on the kernel's notices, so that [`Self::overlooked`] may find something.
    pub fn is_watching(&self) -> bool {
        self.state.lock().scanner.as_ref().is_some_and(Scanner::is_watching)
    }

    /// Finds the changes at and below the absolute `paths` of which the kernel gave no notice. Each comes with its time,
    /// in milliseconds since 1970.
    pub fn overlooked(&self, paths: &[PathBuf]) -> Result<Vec<(Change, u64)>> {
        let (noticed, walked) = {
            let mut state = self.state.lock();
            let noticed = self.scan(&mut state)?;
            state
                .scanner
                .iter()
                .for_each(|scanner| paths.iter().for_each(|it| scanner.revisit(it)));
            (noticed, self.scan(&mut state)?)
        };
        let dated = |change: Change| {
            let stamp = Stamp::at(rustix::fs::CWD, &self.file_of(&change)).ok()?;
            Some((change, u64::try_from(stamp.changed / 1_000_000).ok()?))
        };
        Ok(self.changes(&noticed, &walked)?.into_iter().filter_map(dated).collect())
    }

    /// The files that differ between two snapshots, in the order of their paths.
    pub fn changes(&self, before: &Snapshot, after: &Snapshot) -> Result<Vec<Change>> {
        let changes = before.changes_to(after, self.root());
        let replaced =
            changes.iter().filter_map(|change| change.before).filter(|old| old.size <= 1 << 20);
        let replaced: Vec<_> = replaced.take(COPIED_FROM_GIT).collect();
        if let Some(git_dir) = replaced.first().and_then(|_| self.git_dir()) {
            self.contents.fetch(&git_dir, replaced.into_iter())?;
        }
        Ok(changes)
    }

    /// The ignored files that were removed or changed between two snapshots, and the ignored folders that were removed.
    pub fn ignored_losses(
        &self,
        before: &Snapshot,
        after: &Snapshot,
        changes: &[Change],
    ) -> Vec<String> {
        let was_moved = |path: &PathBuf| {
            changes.iter().any(|change| quote::to_path(&change.path).starts_with(path))
        };
        let changed = before.ignored_changes(after).into_iter();
        let lost = changed.filter(|path| {
            !path.ends_with(".git") && !self.root().join(path).is_dir() && !was_moved(path)
        });
        lost.map(|path| quote::to_text(&path)).collect()
    }

    /// Returns the changes between a stored snapshot and the present files.
    pub fn changes_since(&self, baseline: &Baseline) -> Result<Vec<Change>> {
        let mut changes = baseline.changes_to(&self.snapshot()?);
        // Two walks need not store the same files, so the same content can have two different versions.
        changes.retain(|change| !self.is_as_before(change));
        Ok(changes)
    }

    /// Whether the file that a [`Change`] names is as it was before that change.
    pub fn is_as_before(&self, change: &Change) -> bool {
        let target = Target::new(self.root(), &quote::to_path(&change.path));
        target.and_then(|target| target.holds(change.before)).unwrap_or(false)
    }

    /// The file that a [`Change`] names.
    pub fn file_of(&self, change: &Change) -> PathBuf {
        self.root().join(quote::to_path(&change.path))
    }

    /// Records the present content of one file, ignored or not. Returns `None` if there is no such file.
    pub fn keep(&self, real_path: &Path) -> Result<Option<Version>> {
        let path = self.root().join(real_path);
        let stamp = match Stamp::at(rustix::fs::CWD, &path) {
            Err(Errno::NOENT | Errno::NOTDIR) => return Ok(None),
            other => other.at(&path)?,
        };
        stamp.kind().map(|kind| self.contents.keep(&path, stamp, kind)).transpose()
    }

    /// Returns the path of a file in the form that a [`Change`] uses.
    pub fn path_of(&self, real_path: &Path) -> String {
        quote::to_text(real_path.strip_prefix(self.root()).unwrap_or(real_path))
    }

    /// The net effect of a chronological list of changes, as a unified diff of at most `max_chars`.
    pub fn diff(&self, changes: &[Change], max_chars: usize) -> Result<String> {
        let net = net_changes(changes);
        let (mut text, mut chars) = (String::new(), 0);
        for file in self.diffs(&net) {
            chars += file.chars().count();
            text += &file;
            if chars > max_chars {
                return Ok(diff::cut(&text, max_chars, net.len()));
            }
        }
        Ok(text)
    }

    /// Yields the unified diff of each change. Contents are loaded only as they are needed.
    pub fn diffs(&self, changes: &[Change]) -> impl Iterator<Item = String> {
        changes.chunks(64).flat_map(|batch| {
            let versions = batch.iter().flat_map(|change| [change.before, change.after]).flatten();
            let blobs = self.load(versions.filter(|version| version.size <= MAX_KEPT_BYTES));
            batch.iter().map(move |change| diff::unified(change, &blobs))
        })
    }

    /// Returns the content of `version`, if it is still stored and no larger than `max_bytes`.
    pub fn content(&self, version: Version, max_bytes: u64) -> Option<Vec<u8>> {
        self.load((version.size <= max_bytes).then_some(version).into_iter()).remove(&version.id)
    }

    /// Keeps other undos and merges out of the workspace, for as long as the returned file is open.
    pub fn lock(&self) -> Result<File> {
        disk::lock(&self.store.join("locks"), &self.lock_name())
    }

    /// Workspaces share a fixed number of names, so that the files need no cleaning up.
    fn lock_name(&self) -> String {
        Id::of(self.root().as_os_str().as_bytes()).to_string()[..2].to_owned()
    }

    /// Tells other processes that an undo or a redo began at the time `at`. The caller holds the lock.
    pub fn note_reversal(&self, at: u64) -> Result<()> {
        let file = self.reversal_file();
        std::fs::write(&file, at.to_string()).at(&file)
    }

    /// Returns a time that is no earlier than the workspace's latest undo or redo, or 0 if there was none.
    pub fn last_reversal(&self) -> u64 {
        let text = std::fs::read_to_string(self.reversal_file()).unwrap_or_default();
        text.parse().unwrap_or(0)
    }

    fn reversal_file(&self) -> PathBuf {
        self.store.join("locks").join(self.lock_name()).with_extension("reversed")
    }

    /// Takes every file from `before` to `after`, or none. The replaced files are backed up for `session`.
    pub fn apply(&self, changes: &[Change], session: &str) -> Result<()> {
        let (steps, applier) = (apply::steps(self.root(), changes)?, self.applier(session));
        match applier.missing(&steps, self.git_dir().as_deref())? {
            missing if missing.is_empty() => applier.apply(&steps),
            missing => Err(Error::NotKept(missing)),
        }
    }

    pub(crate) fn applier(&self, session: &str) -> Applier<'_> {
        Applier { backups: Backups(self.backup_dir(session)), contents: &self.contents }
    }

    /// The folder that holds a session's backups.
    pub fn backup_dir(&self, session: &str) -> PathBuf {
        self.store.join("set-aside").join(session)
    }

    pub(crate) fn git_dir(&self) -> Option<PathBuf> {
        Repository::around(self.root()).map(|repository| repository.git_dir)
    }

    /// How many bytes of content this tracker has stored.
    pub fn bytes_added(&self) -> u64 {
        self.contents.added.load(Relaxed)
    }

    /// Deletes the contents of these versions, except for those that are `needed`.
    pub fn discard(
        &self,
        versions: impl IntoIterator<Item = Version>,
        needed: impl IntoIterator<Item = Version>,
    ) {
        let needed: HashSet<_> = needed.into_iter().map(|version| version.id).collect();
        let doomed: HashSet<_> = versions.into_iter().map(|version| version.id).collect();
        self.contents.prune(|id| needed.contains(&id) || !doomed.contains(&id));
    }

    /// Deletes the contents, of all workspaces in the store, that are not `needed`.
    pub fn prune(&self, needed: impl IntoIterator<Item = Version>) {
        let needed: HashSet<_> = needed.into_iter().map(|version| version.id).collect();
        self.contents.prune(|id| needed.contains(&id));
    }

    /// Loads the contents that are still available, from the store or else from the repository.
    fn load(&self, versions: impl Iterator<Item = Version>) -> Blobs {
        let (mut blobs, mut missing) = (Blobs::new(), Vec::new());
        for version in versions.filter(|version| version.kept) {
            match self.contents.get(version.id) {
                Some(content) => drop(blobs.insert(version.id, content)),
                None => missing.push(version.id),
            }
        }
        if !missing.is_empty()
            && let Some(git_dir) = self.git_dir()
        {
            blobs.extend(Git::blobs(&git_dir, missing).unwrap_or_default());
        }
        blobs
    }
}
