//! The folder of one worktree. The child can reach only the checkout in it.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::provided::Provided;
use crate::error::{Result, WithPath};
use crate::record::Scanner;
use crate::{disk, quote};

const CHECKOUT: &str = "checkout";
const NEW: &str = "new";
const RECORD: &str = "depute-worktree.json";

/// The folder that holds a checkout and its metadata.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WorktreeDir {
    pub folder: PathBuf,
}

/// A worktree's metadata, which is written before its checkout exists.
#[derive(Serialize, Deserialize)]
pub struct Record {
    pub base: String,
    git_dir: String,
    /// The workspace's path within its repository.
    prefix: String,
}

impl Record {
    pub fn new(base: String, git_dir: &Path, prefix: &Path) -> Self {
        Self { base, git_dir: quote::to_text(git_dir), prefix: quote::to_text(prefix) }
    }

    pub fn git_dir(&self) -> PathBuf {
        quote::to_path(&self.git_dir)
    }
}

impl WorktreeDir {
    /// Whether the checkout has yet to be marked as ready. The mark survives a crash.
    pub fn is_new(&self) -> bool {
        self.folder.join(NEW).exists()
    }

    pub fn mark_ready(&self) -> Result<()> {
        match fs::remove_file(self.folder.join(NEW)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            other => other.at(&self.folder),
        }
    }

    /// Records that depute has put these ignored files and folders, named from the top, into the checkout. They count as
    /// the child's only once a file in them is added or changed.
    pub fn provide(&self, paths: &[PathBuf]) -> Result<()> {
        Provided::read(self).add(self, paths)
    }

    /// Calls [`Self::provide`] for everything that is ignored in the checkout now.
    pub fn provide_all_ignored(&self) -> Result<()> {
        self.provide(&Scanner::new(&self.checkout(), &[], None).scan()?.listing().ignored)
    }

    /// The files of the checkout that are not ignored.
    pub fn files(&self) -> Result<Vec<PathBuf>> {
        let top = self.checkout();
        let listing = Scanner::new(&top, &[], None).scan()?.listing();
        Ok(listing.files.iter().map(|file| top.join(&file.path)).collect())
    }

    /// Resets the metadata for a new checkout that is about to be moved in with these `copies`.
    pub(crate) fn mark_new(&self, copies: &[PathBuf]) -> Result<()> {
        Provided::default().add(self, copies)?;
        disk::write_whole(&self.folder.join(NEW), b"")
    }

    /// Returns the worktree folder whose checkout is `top`, if there is one.
    pub(crate) fn holding(top: &Path) -> Option<(Self, Record)> {
        let dir = Self { folder: top.parent().filter(|_| top.ends_with(CHECKOUT))?.to_owned() };
        let record = dir.record()?;
        Some((dir, record))
    }

    pub(crate) fn record(&self) -> Option<Record> {
        disk::read_json(&self.folder.join(RECORD))
    }

    pub(crate) fn write_record(&self, record: &Record) -> Result<()> {
        disk::write_json(&self.folder.join(RECORD), record)
    }

    /// The top of the checkout, which exists only when it is complete.
    pub fn checkout(&self) -> PathBuf {
        self.folder.join(CHECKOUT)
    }

    pub(crate) fn workspace(&self, record: &Record) -> PathBuf {
        self.checkout().join(quote::to_path(&record.prefix)).components().collect()
    }

    /// The index as it was checked out.
    pub(crate) fn index(&self) -> PathBuf {
        self.folder.join("index")
    }

    pub(crate) fn provided(&self) -> PathBuf {
        self.folder.join("provided.json")
    }

    /// The changes of a merge that has begun.
    pub(crate) fn journal(&self) -> PathBuf {
        self.folder.join("merge.json")
    }

    /// The conflicts that the child was last given to resolve.
    pub(crate) fn handed_back(&self) -> PathBuf {
        self.folder.join("conflicts.json")
    }
}
