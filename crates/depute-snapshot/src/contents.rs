//! The content store: plain files that are named by their id.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::change::{Id, Kind, Version};
use crate::disk::{self, Stamp};
use crate::error::{Result, WithPath};
use crate::git::Git;
use crate::keys::Keys;

/// A snapshot copies no larger file. No larger file is ever held in memory.
pub const MAX_KEPT_BYTES: u64 = 32 << 20;

#[derive(Clone)]
pub struct ContentStore {
    pub folder: PathBuf,
    pub keys: Keys,
    /// The bytes that this process has added.
    pub added: Arc<AtomicU64>,
}

impl ContentStore {
    fn path(&self, id: Id) -> PathBuf {
        self.folder.join(id.to_string())
    }

    pub fn put(&self, id: Id, content: Vec<u8>) -> Result<()> {
        let (path, content) = (self.path(id), self.keys.mask(content));
        // A power cut can leave a short file, which must be written again.
        if path.metadata().is_ok_and(|file| file.len() == content.len() as u64) {
            return Ok(());
        }
        self.added.fetch_add(content.len() as u64, Relaxed);
        disk::write_whole(&path, &content)
    }

    pub fn get(&self, id: Id) -> Option<Vec<u8>> {
        let content = self.keys.unmask(fs::read(self.path(id)).ok()?);
        (Id::of(&content) == id).then_some(content)
    }

    pub fn has(&self, version: Version) -> bool {
        match version.size {
            _ if !version.kept => false,
            0..=MAX_KEPT_BYTES => self.get(version.id).is_some(),
            size => self.path(version.id).metadata().is_ok_and(|file| file.len() == size),
        }
    }

    pub fn copy_to(&self, version: Version, out: &mut impl Write) -> io::Result<()> {
        match version.size {
            0..=MAX_KEPT_BYTES => {
                out.write_all(&self.get(version.id).ok_or(io::ErrorKind::NotFound)?)
            }
            _ => io::copy(&mut File::open(self.path(version.id))?, out).map(drop),
        }
    }

    /// Copies the versions that the store lacks out of a repository, a few at a time.
    pub fn fetch(&self, git_dir: &Path, versions: impl Iterator<Item = Version>) -> Result<()> {
        let mut missing = versions.filter(|version| version.kept && !self.has(*version)).peekable();
        while let Some(first) = missing.next() {
            if first.size > MAX_KEPT_BYTES {
                self.fetch_large(git_dir, first.id)?;
                continue;
            }
            let (mut batch, mut bytes) = (vec![first.id], first.size);
            while let Some(next) = missing.next_if(|next| bytes + next.size <= MAX_KEPT_BYTES) {
                batch.push(next.id);
                bytes += next.size;
            }
            for (id, content) in Git::blobs(git_dir, batch).unwrap_or_default() {
                self.put(id, content)?;
            }
        }
        Ok(())
    }

    fn fetch_large(&self, git_dir: &Path, id: Id) -> Result<()> {
        disk::create_private_folder(&self.folder)?;
        let draft = tempfile::NamedTempFile::new_in(&self.folder).at(&self.folder)?;
        let git = Git::new(git_dir, &format!("cat-file blob {id}"));
        if git.writing_to(draft.reopen().at(&self.folder)?).run().is_ok() {
            draft.persist(self.path(id)).at(&self.folder)?;
        }
        Ok(())
    }

    /// Keeps the present content of the file at the absolute `path`.
    pub fn keep(&self, path: &Path, stamp: Stamp, kind: Kind) -> Result<Version> {
        if stamp.size > MAX_KEPT_BYTES {
            return Ok(stamp.unkept(kind));
        }
        let content = disk::content(rustix::fs::CWD, path, kind).at(path)?;
        let version = Version::of(kind, &content);
        self.put(version.id, content)?;
        Ok(version)
    }

    /// Deletes the contents for which `is_needed` is false.
    pub fn prune(&self, is_needed: impl Fn(Id) -> bool) {
        for path in disk::entries(&self.folder) {
            let id = Id::parse(&path.file_name().unwrap_or_default().to_string_lossy());
            if !id.is_ok_and(&is_needed) {
                let _ = fs::remove_file(path);
            }
        }
    }
}
