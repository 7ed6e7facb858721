//! Writes the index of a checkout whose files were copied, so that git trusts them without reading them.

use std::os::unix::ffi::OsStrExt;

use rustix::fs::Stat;
use sha1::{Digest, Sha1};

use super::Tree;
use crate::record::ListedFile;

const MAX_NAME_LENGTH: usize = 0xfff;

/// Returns an index in version 2. `stats` is parallel to the tree's files, and a file without one is left out.
pub fn new_index(tree: &Tree, stats: &[Option<Stat>]) -> Vec<u8> {
    let count = stats.iter().flatten().count();
    let mut index = [*b"DIRC", 2_u32.to_be_bytes(), (count as u32).to_be_bytes()].concat();
    for (file, stat) in tree.files.iter().zip(stats) {
        stat.iter().for_each(|stat| add_entry(&mut index, file, stat));
    }
    if count == tree.files.len() {
        add_tree_ids(&mut index, tree);
    }
    index.extend(Sha1::digest(&index));
    index
}

#[allow(clippy::unnecessary_cast, reason = "the widths of these fields differ between platforms")]
fn add_entry(index: &mut Vec<u8>, ListedFile { path, version }: &ListedFile, stat: &Stat) {
    let (start, name) = (index.len(), path.as_os_str().as_bytes());
    let words = [
        stat.st_ctime as u32,
        stat.st_ctime_nsec as u32,
        stat.st_mtime as u32,
        stat.st_mtime_nsec as u32,
        stat.st_dev as u32,
        stat.st_ino as u32,
        u32::from_str_radix(version.kind.git_mode(), 8).unwrap_or_default(),
        stat.st_uid,
        stat.st_gid,
        stat.st_size as u32,
    ];
    index.extend_from_slice(words.map(u32::to_be_bytes).as_flattened());
    index.extend(version.id.0);
    index.extend((name.len().min(MAX_NAME_LENGTH) as u16).to_be_bytes());
    index.extend(name);
    index.resize(index.len() + 8 - (index.len() - start) % 8, 0);
}

/// With this extension, git compares the index with a commit without reading the commit's trees.
fn add_tree_ids(index: &mut Vec<u8>, tree: &Tree) {
    let mut ids = Vec::new();
    for folder in &tree.folders {
        ids.extend(&folder.name);
        ids.extend(format!("\0{} {}\n", folder.files, folder.subfolders).as_bytes());
        ids.extend(folder.id.0);
    }
    index.extend([*b"TREE", (ids.len() as u32).to_be_bytes()].concat());
    index.extend(ids);
}
