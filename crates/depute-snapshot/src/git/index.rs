//! Reads git's index, which already knows the id of every clean file.

use std::path::Path;

use crate::change::Id;
use crate::disk::{self, Stamp, nanoseconds};

/// The entries of an index, sorted by path.
#[derive(Default)]
pub struct Index {
    pub entries: Vec<IndexEntry>,
}

pub struct IndexEntry {
    pub path: Box<[u8]>,
    pub id: Id,
    pub size: u32,
    /// Whether git stores the file's bytes as they are, with no conversion.
    pub verbatim: bool,
    /// Whether the file was written before the index, so that a later write shows in its times.
    settled: bool,
    modified: i64,
    changed: i64,
    inode: u32,
}

impl Index {
    /// Reads an index. An absent or malformed index reads as empty, which only costs time.
    pub fn read(path: &Path) -> Self {
        let written = Stamp::at(rustix::fs::CWD, path).map_or(0, |stamp| stamp.modified);
        let mut entries =
            disk::read_optional(path).and_then(|bytes| parse(&bytes, written)).unwrap_or_default();
        // A split index has nameless entries that refer to another file.
        entries.retain(|entry| !entry.path.is_empty());
        Self { entries }
    }
}

impl IndexEntry {
    pub fn find<'a>(entries: &'a [Self], path: &[u8]) -> Option<&'a Self> {
        entries.binary_search_by(|entry| (*entry.path).cmp(path)).ok().map(|at| &entries[at])
    }

    /// The entries whose paths start with `prefix`.
    pub fn under<'a>(entries: &'a [Self], prefix: &[u8]) -> &'a [Self] {
        let rest = &entries[entries.partition_point(|entry| *entry.path < *prefix)..];
        &rest[..rest.partition_point(|entry| entry.path.starts_with(prefix))]
    }

    /// Whether a file with this stamp is sure to hold the blob `self.id`.
    pub fn matches_file(&self, stamp: &Stamp) -> bool {
        // Git gives a size of zero to entries that may be stale.
        self.verbatim
            && self.settled
            && self.size != 0
            && u64::from(self.size) == stamp.size
            && (self.modified, self.changed, self.inode)
                == (stamp.modified, stamp.changed, stamp.inode as u32)
    }
}

fn parse(bytes: &[u8], written: i64) -> Option<Vec<IndexEntry>> {
    const EXTENDED: u8 = 0x40;
    let mut rest = bytes.strip_prefix(b"DIRC")?;
    let version = word(&mut rest).filter(|version| (2..=4).contains(version))?;
    let count = word(&mut rest)? as usize;
    let mut entries = Vec::with_capacity(count.min(bytes.len() / 64));
    let mut path = Vec::new();
    for _ in 0..count {
        let start = rest.len();
        let mut time = || Some(nanoseconds(word(&mut rest)?.into(), word(&mut rest)?.into()));
        let (changed, modified) = (time()?, time()?);
        let _device = word(&mut rest)?;
        let inode = word(&mut rest)?;
        let _mode_and_owner = take::<12>(&mut rest)?;
        let size = word(&mut rest)?;
        let id = Id(take(&mut rest)?);
        if take::<2>(&mut rest)?[0] & EXTENDED != 0 {
            take::<2>(&mut rest)?;
        }
        let shared = if version == 4 { path.len().checked_sub(varint(&mut rest)?)? } else { 0 };
        path.truncate(shared);
        let name = std::ffi::CStr::from_bytes_until_nul(rest).ok()?.to_bytes();
        path.extend_from_slice(name);
        let padding = if version == 4 { 1 } else { 8 - (start - rest.len() + name.len()) % 8 };
        rest = rest.get(name.len() + padding..)?;
        let (path, settled) = (path.as_slice().into(), modified < written);
        let verbatim = true;
        entries.push(IndexEntry { path, id, size, verbatim, settled, modified, changed, inode });
    }
    Some(entries)
}

fn take<const N: usize>(rest: &mut &[u8]) -> Option<[u8; N]> {
    let (head, tail) = rest.split_first_chunk()?;
    *rest = tail;
    Some(*head)
}

fn word(rest: &mut &[u8]) -> Option<u32> {
    take(rest).map(u32::from_be_bytes)
}

fn varint(rest: &mut &[u8]) -> Option<usize> {
    let mut value = 0_usize;
    loop {
        let [byte] = take(rest)?;
        value |= usize::from(byte & 0x7f);
        if byte & 0x80 == 0 {
            return Some(value);
        }
        value = value.checked_add(1)?.checked_mul(128)?;
    }
}
