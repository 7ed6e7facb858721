//! A worker's folder, and the base commits that the worker has been sent.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::sync::Arc;

use depute_agent::blocking;
use depute_snapshot::BaseCache;
use indexmap::IndexMap;
use parking_lot::Mutex;
use tempfile::TempDir;
use tokio::sync::OnceCell;

use crate::nats::LinkError;
use crate::wire::{ToParent, ToWorker, Wire};

const KEPT_BASES: usize = 8;

/// The cache of base commits. Dropping it deletes its folder.
pub(super) struct Bases {
    folder: TempDir,
    /// The cached bases, with the least recently used first.
    kept: Mutex<IndexMap<String, Arc<Base>>>,
    _lock: File,
}

/// One base commit and its checkouts, which stay on disk while a job holds them.
pub(super) struct Base {
    pub commit: String,
    folder: TempDir,
    unpacked: OnceCell<()>,
}

impl Bases {
    /// Makes a folder under `home`, and removes the folders of workers that were killed.
    pub fn new(home: &Path) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(home)?;
        // Workers start in turn, so that none is taken for dead before it holds its lock.
        let turn = File::open(home)?;
        turn.lock()?;
        for path in fs::read_dir(home)?.flatten().map(|entry| entry.path()) {
            if File::open(&path).is_ok_and(|folder| folder.try_lock().is_ok()) {
                // A folder that cannot be removed now is tried again at the next start.
                let _ = fs::remove_dir_all(path);
            }
        }
        let folder = tempfile::Builder::new().prefix("").tempdir_in(home)?;
        let lock = File::open(folder.path())?;
        lock.lock()?;
        Ok(Self { folder, kept: Mutex::default(), _lock: lock })
    }

    pub fn scratch(&self) -> Result<TempDir, LinkError> {
        tempfile::Builder::new().prefix("").tempdir_in(self.folder.path()).map_err(LinkError::fatal)
    }

    /// Returns the base, after fetching it from the parent if this worker lacks it.
    pub async fn get(&self, commit: String, wire: Wire<'_>) -> Result<Arc<Base>, LinkError> {
        let base = self.find(commit)?;
        let fetch = async || {
            wire.send(ToParent::LacksBase).await?;
            let (ToWorker::BaseShared, _) = wire.receive().await? else {
                return Err(wire.unexpected_message());
            };
            let (draft, base) = (self.scratch()?, base.clone());
            let bundle = draft.path().join("bundle");
            wire.link.download(&base.commit, &bundle).await?;
            blocking(move || base.cache().unpack(&base.commit, &bundle))
                .await
                .map_err(LinkError::fatal)
        };
        base.unpacked.get_or_try_init(fetch).await?;
        Ok(base)
    }

    fn find(&self, commit: String) -> Result<Arc<Base>, LinkError> {
        let mut kept = self.kept.lock();
        let base = match kept.shift_remove(&commit) {
            Some(base) => base,
            None => Arc::new(Base { commit, folder: self.scratch()?, unpacked: OnceCell::new() }),
        };
        kept.insert(base.commit.clone(), base.clone());
        if kept.len() > KEPT_BASES {
            let oldest = kept.shift_remove_index(0);
            tokio::task::spawn_blocking(move || drop(oldest));
        }
        Ok(base)
    }
}

impl Base {
    pub fn cache(&self) -> BaseCache {
        BaseCache::new(self.folder.path())
    }
}
