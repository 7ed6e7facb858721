//! Kept file contents: plain files named by their id.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::change::{Id, Kind, Version};
use crate::disk::{self, Stamp};
use crate::error::{At, Result};

/// Changes to larger files are reported, but their content is not kept.
pub const MAX_KEPT_BYTES: u64 = 32 << 20;

#[derive(Clone)]
pub struct Contents {
    pub folder: PathBuf,
    /// Content that holds one of these is not kept.
    pub secrets: Vec<String>,
}

impl Contents {
    fn path(&self, id: Id) -> PathBuf {
        self.folder.join(id.to_string())
    }

    pub fn put(&self, id: Id, content: &[u8]) -> Result<()> {
        if self
            .secrets
            .iter()
            .any(|secret| memchr::memmem::find(content, secret.as_bytes()).is_some())
        {
            return Ok(());
        }
        let path = self.path(id);
        // The time says when the content was last needed. A short file is what a power cut left.
        let renewed = File::open(&path).is_ok_and(|file| {
            file.metadata().is_ok_and(|metadata| metadata.len() == content.len() as u64)
                && file.set_modified(SystemTime::now()).is_ok()
        });
        if renewed { Ok(()) } else { disk::write_whole(&path, content) }
    }

    pub fn get(&self, id: Id) -> Option<Vec<u8>> {
        fs::read(self.path(id)).ok().filter(|content| Id::of(content) == id)
    }

    /// Keeps the present content of the file at the absolute `path`.
    pub fn keep(&self, path: &Path, stamp: Stamp, kind: Kind) -> Result<Version> {
        if stamp.size > MAX_KEPT_BYTES {
            return Ok(stamp.unkept(kind));
        }
        let content = disk::content(rustix::fs::CWD, path, kind).at(path)?;
        let version = Version::of(kind, &content);
        self.put(version.id, &content)?;
        Ok(version)
    }

    pub fn prune(&self, unused_for: Duration) -> usize {
        let expired = disk::entries(&self.folder).filter(|path| disk::is_older(path, unused_for));
        expired.filter(|path| fs::remove_file(path).is_ok()).count()
    }
}
