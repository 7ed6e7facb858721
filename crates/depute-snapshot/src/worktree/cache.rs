//! A worker's side of a worktree.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::Saved;
use super::dir::{Record, WorktreeDir};
use super::included::Included;
use super::store::WorktreeStore;
use crate::change::Id;
use crate::error::{Error, Result, WithPath};
use crate::git::{Plumbing, create_git_dir};
use crate::keys::Keys;
use crate::{disk, quote};

/// The bases that a worker has received, each in a bare repository of its own.
pub struct BaseCache {
    folder: PathBuf,
}

/// One job's checkout, which stays on disk until [`Job::remove`].
pub struct Job {
    store: WorktreeStore,
    name: String,
    path: PathBuf,
}

impl BaseCache {
    /// Creates the cache without touching the disk.
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned() }
    }

    fn store(&self, base: Id) -> WorktreeStore {
        let home = disk::resolved(&self.folder).join(base.to_string());
        WorktreeStore {
            origin: home.join("git"),
            folder: home.join("jobs"),
            legacy_folder: None,
            keys: Keys::default(),
        }
    }

    /// Whether the base has been unpacked.
    pub fn has(&self, base: &str) -> bool {
        Id::parse(base).is_ok_and(|base| self.store(base).origin.exists())
    }

    /// Unpacks the bundle of `base`, unless that has been done.
    pub fn unpack(&self, base: &str, bundle: &Path) -> Result<()> {
        if self.has(base) {
            return Ok(());
        }
        let (id, folder) = (Id::parse(base)?, disk::resolved(&self.folder));
        disk::create_private_folder(&folder)?;
        let draft = tempfile::tempdir_in(&folder).at(&folder)?;
        let home = draft.path().join("base");
        create_git_dir(&home.join("git"), "unborn")?;
        if Plumbing::new(&home.join("git"), draft.path())?.unbundle(bundle)? != id {
            return Err(Error::invalid(
                bundle.to_string_lossy(),
                "the bundle of the expected base",
            ));
        }
        match fs::rename(&home, folder.join(id.to_string())) {
            Err(_) if self.has(base) => Ok(()),
            other => other.at(&folder),
        }
    }

    /// Makes a fresh checkout of `base`, with the change that an earlier attempt packed, if any, and the files from
    /// [`crate::Worktrees::pack_included`].
    pub fn checkout(
        &self,
        name: &str,
        base: &str,
        earlier: Option<&Path>,
        included: &[u8],
    ) -> Result<Job> {
        let base = Id::parse(base)?;
        let store = self.store(base);
        let home = self.folder.join(base.to_string());
        fs::File::open(&home).and_then(|home| home.set_modified(SystemTime::now())).at(&home)?;
        let path = {
            let worktree = store.lock_worktree(name)?;
            let tip = earlier.map_or(Ok(base), |bundle| worktree.unpack(base, bundle))?;
            let record = Record::new(base.to_string(), &store.origin, Path::new(""));
            worktree.remove_checkout()?;
            worktree.set_tip(Some(tip))?;
            worktree.dir.write_record(&record)?;
            let standalone = store.standalone_plumbing()?;
            let included = Included::unpack(&standalone, included)?;
            worktree.check_out(&record, None, || included)?
        };
        Ok(Job { store, name: name.to_owned(), path })
    }

    /// Deletes the bases from which no job was checked out for this long, with what their jobs left.
    /// Choose a time that no running job exceeds.
    pub fn prune(&self, unused_for: Duration) -> Result<()> {
        for home in disk::entries(&self.folder).filter(|home| disk::is_older(home, unused_for)) {
            let trash = tempfile::tempdir_in(&self.folder).at(&self.folder)?;
            fs::rename(&home, trash.path().join("old")).at(&home)?;
        }
        Ok(())
    }
}

impl Job {
    /// The top of the checkout.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn dir(&self) -> WorktreeDir {
        WorktreeDir { folder: self.store.folder.join(&self.name) }
    }

    /// Writes the job's whole change so far as a bundle, for [`crate::Worktrees::adopt`] or a later attempt.
    pub fn pack(&self, out: &Path) -> Result<Saved> {
        let worktree = self.store.lock_worktree(&self.name)?;
        let work = worktree.save()?;
        worktree.pack(&work, out)?;
        worktree.summarise(&work, quote::to_text)
    }

    pub fn remove(self) -> Result<()> {
        self.store.lock_worktree(&self.name)?.remove()
    }
}
