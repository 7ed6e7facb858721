//! Lists what an ignored file or folder holds, to decide how to lend it.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::process::{getegid, geteuid};

/// A folder with more entries is not listed to its end, and is never copied.
pub const MAX_ENTRIES: usize = 300_000;
/// Up to these limits a copy is quick, and better than an overlay, whose top a build script could not remove.
const SMALL_ENTRIES: usize = 2_000;
const SMALL_BYTES: u64 = 64 << 20;

/// The contents of an ignored file or folder. Paths are relative to the top of the repository.
pub struct Inventory {
    pub path: PathBuf,
    /// The entries, each after the folder that holds it.
    pub entries: Vec<Entry>,
    pub bytes: u64,
    /// Whether the folder holds something that the child must not see.
    pub has_denied_files: bool,
}

pub struct Entry {
    pub path: PathBuf,
    /// The entry's absolute path in the layer that has it.
    pub source: PathBuf,
    pub status: Metadata,
}

impl Inventory {
    /// Lists `path` in `layers`, which are the tops of overlaid working trees, the nearest first.
    pub fn scan(path: &Path, layers: &[PathBuf], withheld: &[PathBuf], limit: usize) -> Self {
        let mut inventory =
            Self { path: path.to_owned(), entries: Vec::new(), bytes: 0, has_denied_files: false };
        let mut pending = vec![path.to_owned()];
        while let Some(path) = pending.pop().filter(|_| inventory.entries.len() <= limit) {
            let mut sources = layers.iter().map(|top| top.join(&path));
            let Some((status, source)) =
                sources.find_map(|it| Some((it.symlink_metadata().ok()?, it)))
            else {
                continue;
            };
            if withheld.iter().any(|secret| source.starts_with(secret)) {
                inventory.has_denied_files = true;
                continue;
            }
            if status.is_dir() {
                let listings = layers.iter().filter_map(|top| fs::read_dir(top.join(&path)).ok());
                let mut names: Vec<_> =
                    listings.flatten().flatten().map(|it| it.file_name()).collect();
                names.sort();
                names.dedup();
                pending.extend(names.iter().map(|name| path.join(name)));
            } else if status.is_file() {
                inventory.bytes += status.len();
            } else if !status.is_symlink() {
                // An overlay marks a deleted file with a device. Sockets and pipes belong to the parent's programs.
                continue;
            }
            inventory.entries.push(Entry { path, source, status });
        }
        inventory
    }

    pub fn is_whole(&self) -> bool {
        self.entries.len() <= MAX_ENTRIES
    }

    pub fn is_small(&self) -> bool {
        self.entries.len() <= SMALL_ENTRIES && self.bytes <= SMALL_BYTES
    }

    pub fn suits_an_overlay(&self) -> bool {
        self.entries.first().is_some_and(|top| top.status.is_dir())
            && !self.is_small()
            && !self.has_denied_files
    }

    /// Lists a small folder. Returns `None` if the folder is large or missing.
    pub fn of_small(path: &Path, layers: &[PathBuf]) -> Option<Self> {
        let inventory = Self::scan(path, layers, &[], SMALL_ENTRIES);
        (inventory.is_small() && !inventory.entries.is_empty()).then_some(inventory)
    }
}

impl Entry {
    /// Whether another user or group owns the file. The sandbox lacks those ids, so an overlay cannot copy it up.
    pub fn is_foreign(&self) -> bool {
        self.status.uid() != geteuid().as_raw() || self.status.gid() != getegid().as_raw()
    }
}
