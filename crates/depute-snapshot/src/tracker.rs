//! Finds, shows and reverts changes to a workspace.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::io::Errno;

use crate::apply::{self, Blobs, Step, Target};
use crate::change::{Change, Id, Net, Version, net_effect};
use crate::contents::{Contents, MAX_KEPT_BYTES};
use crate::disk::{self, Stamp};
use crate::error::{At, Error, Result};
use crate::git::{Git, Repository};
use crate::record::{Scanner, Snapshot};
use crate::{diff, quote};

/// How many replaced versions of one command are copied out of git, where garbage collection could take them.
const COPIED_FROM_GIT: usize = 256;

/// Follows one workspace. Share one among all agents that work there.
pub struct Tracker {
    given_root: PathBuf,
    root: OnceLock<PathBuf>,
    store: PathBuf,
    contents: Contents,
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
    /// Does no work. Trackers with the same `store` can read each other's versions.
    pub fn new(root: &Path, store: &Path) -> Self {
        Self {
            given_root: root.to_owned(),
            root: OnceLock::new(),
            store: store.to_owned(),
            contents: Contents { folder: store.join("contents"), secrets: Vec::new() },
            excluded: vec![store.to_owned()],
            state: Mutex::default(),
        }
    }

    /// Leaves a folder out of snapshots: depute's home, which may lie in the workspace.
    #[must_use]
    pub fn excluding(mut self, folder: &Path) -> Self {
        self.excluded.push(folder.to_owned());
        self
    }

    /// Keeps no copy of a file that holds one of `secrets`. Changes to it are found, but cannot be reverted.
    #[must_use]
    pub fn withholding(mut self, secrets: &[String]) -> Self {
        self.contents.secrets = secrets.to_vec();
        self
    }

    fn root(&self) -> &Path {
        self.root.get_or_init(|| disk::resolved(&self.given_root))
    }

    /// Records every file that is not ignored.
    pub fn snapshot(&self) -> Result<Snapshot> {
        let asked = Instant::now();
        let mut state = self.state.lock();
        // Everybody who waited for the same walk can share the next one.
        if let Some((_, snapshot)) = state.newest.as_ref().filter(|(begun, _)| *begun > asked) {
            return Ok(snapshot.clone());
        }
        let begun = Instant::now();
        let new_scanner = || Scanner::new(self.root(), &self.excluded, Some(self.contents.clone()));
        let snapshot = state.scanner.get_or_insert_with(new_scanner).scan()?;
        state.newest = Some((begun, snapshot.clone()));
        Ok(snapshot)
    }

    /// The files that differ between two snapshots, in the order of their paths.
    pub fn changes(&self, before: &Snapshot, after: &Snapshot) -> Result<Vec<Change>> {
        let changes = before.changes_to(after);
        let replaced =
            changes.iter().filter_map(|change| change.before).filter(|old| old.size <= 1 << 20);
        for (id, content) in self.load(replaced.take(COPIED_FROM_GIT)) {
            self.contents.put(id, &content)?;
        }
        Ok(changes)
    }

    /// Records the present content of one file, ignored or not. `None` if there is no such file.
    pub fn keep(&self, real_path: &Path) -> Result<Option<Version>> {
        let path = self.root().join(real_path);
        let stamp = match Stamp::at(rustix::fs::CWD, &path) {
            Err(Errno::NOENT | Errno::NOTDIR) => return Ok(None),
            other => other.at(&path)?,
        };
        stamp.kind().map(|kind| self.contents.keep(&path, stamp, kind)).transpose()
    }

    /// How a [`Change`] spells the path of a file.
    pub fn path_of(&self, real_path: &Path) -> String {
        quote::to_text(real_path.strip_prefix(self.root()).unwrap_or(real_path))
    }

    /// The net effect of a chronological list of changes, as a unified diff of at most `max_chars`.
    pub fn diff(&self, changes: &[Change], max_chars: usize) -> Result<String> {
        let net = net_effect(changes);
        let (mut text, mut chars) = (String::new(), 0);
        for batch in net.chunks(64) {
            let versions =
                batch.iter().flat_map(|net| [net.change.before, net.change.after]).flatten();
            let blobs = self.load(versions.filter(|version| version.size <= MAX_KEPT_BYTES));
            for Net { change, .. } in batch {
                let file = diff::unified(change, &blobs);
                chars += file.chars().count();
                text += &file;
                if chars > max_chars {
                    return Ok(diff::cut(&text, max_chars, net.len()));
                }
            }
        }
        Ok(text)
    }

    /// One side of a change, if it is still kept and no larger than `max_bytes`.
    pub fn content(&self, version: Version, max_bytes: u64) -> Option<Vec<u8>> {
        self.load((version.size <= max_bytes).then_some(version).into_iter()).remove(&version.id)
    }

    /// Undoes the net effect of a chronological list of changes, or nothing. Returns the files that it put back.
    pub fn revert(&self, changes: &[Change]) -> Result<Vec<String>> {
        let _lock = disk::lock(
            &self.store.join("locks"),
            &Id::of(self.root().as_os_str().as_bytes()).to_string()[..2],
        )?;
        let (mut steps, mut changed, mut blobs) = (Vec::new(), Vec::new(), Blobs::new());
        for Net { change: Change { path, before, after }, interrupted } in net_effect(changes) {
            let target = Target::new(self.root(), &quote::to_path(&path))?;
            let unread = target.present(&mut blobs, |_| false)?;
            let could_be = |size| {
                [before, after].iter().flatten().any(|known| known.kept && known.size == size)
            };
            let read = target.present(&mut blobs, could_be)?;
            if [unread, read].contains(&before) {
                continue;
            }
            if interrupted || ![unread, read].contains(&after) {
                changed.push(path);
            } else {
                steps.push(Step { target, from: read, to: before });
            }
        }
        changed.extend(apply::blocked(&steps));
        if !changed.is_empty() {
            return Err(Error::ChangedSince(changed));
        }
        blobs.extend(self.load(steps.iter().filter_map(|step| step.to)));
        let is_held = |version: Version| {
            blobs.get(&version.id).is_some_and(|blob| blob.len() as u64 == version.size)
        };
        let lost = steps.iter().filter(|step| !step.to.is_none_or(is_held));
        let lost: Vec<_> = lost.map(|step| step.target.label()).collect();
        if !lost.is_empty() {
            return Err(Error::NotKept(lost));
        }
        apply::apply(&steps, &blobs)?;
        Ok(steps.iter().map(|step| step.target.label()).collect())
    }

    /// Deletes the contents, of all workspaces in the store, that were last recorded this long ago. Returns how many.
    pub fn prune(&self, unused_for: Duration) -> usize {
        self.contents.prune(unused_for)
    }

    /// The contents that are still to be had, from the store or else from the repository.
    fn load(&self, versions: impl Iterator<Item = Version>) -> Blobs {
        let (mut blobs, mut missing) = (Blobs::new(), Vec::new());
        for version in versions.filter(|version| version.kept) {
            match self.contents.get(version.id) {
                Some(content) => drop(blobs.insert(version.id, content)),
                None => missing.push(version.id),
            }
        }
        if !missing.is_empty()
            && let Some(repository) = Repository::around(self.root())
        {
            blobs.extend(Git::blobs(&repository.git_dir, missing).unwrap_or_default());
        }
        blobs
    }
}
