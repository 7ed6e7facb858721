//! The folder of one worktree. All but the checkout is out of the child's reach.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::{disk, quote};

const CHECKOUT: &str = "checkout";
const RECORD: &str = "depute-worktree.json";

pub struct Slot {
    pub folder: PathBuf,
}

/// Written before there is a checkout.
#[derive(Serialize, Deserialize)]
pub struct Record {
    pub base: String,
    git_dir: String,
    /// The workspace's place in its repository.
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

impl Slot {
    /// The slot whose checkout is `top`, if it is one.
    pub fn holding(top: &Path) -> Option<(Self, Record)> {
        let slot = Self { folder: top.parent().filter(|_| top.ends_with(CHECKOUT))?.to_owned() };
        let record = slot.record()?;
        Some((slot, record))
    }

    pub fn record(&self) -> Option<Record> {
        disk::read_json(&self.folder.join(RECORD))
    }

    pub fn write_record(&self, record: &Record) -> Result<()> {
        disk::write_json(&self.folder.join(RECORD), record)
    }

    /// Exists only when it is complete.
    pub fn checkout(&self) -> PathBuf {
        self.folder.join(CHECKOUT)
    }

    pub fn workspace(&self, record: &Record) -> PathBuf {
        self.checkout().join(quote::to_path(&record.prefix)).components().collect()
    }

    /// The index as it was checked out.
    pub fn index(&self) -> PathBuf {
        self.folder.join("index")
    }

    /// The changes of a merge that has begun.
    pub fn journal(&self) -> PathBuf {
        self.folder.join("merge.json")
    }

    /// The conflicts that the child was last given to resolve.
    pub fn handed_back(&self) -> PathBuf {
        self.folder.join("conflicts.json")
    }
}
