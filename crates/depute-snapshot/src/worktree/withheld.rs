//! Keeps provider keys out of the commits that depute makes.

use std::cell::LazyCell;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::change::{Kind, Version};
use crate::git::{Git, Index, IndexEntry};
use crate::keys::Keys;
use crate::record::Listed;

/// Takes out the files under `top` that would bring a key into the repository, and returns them. A tracked one stays,
/// as the index has it.
pub fn remove(
    files: &mut Vec<Listed>,
    top: &Path,
    (git_dir, index): (&Path, &Path),
    keys: &Keys,
) -> Vec<PathBuf> {
    let (index, mut withheld) = (LazyCell::new(|| Index::read(index)), Vec::new());
    files.retain_mut(|Listed { path, version }| {
        let is_new_content = !version.kept && version.kind != Kind::Link;
        if keys.is_empty() || !is_new_content || !keys.are_in_file(&top.join(&*path)) {
            return true;
        }
        let tracked = IndexEntry::find(&index.entries, path.as_os_str().as_bytes());
        let committed = Git::blobs(git_dir, tracked.map(|entry| entry.id)).unwrap_or_default();
        // The user has put it there already.
        if committed.values().any(|content| keys.are_in(content)) {
            return true;
        }
        withheld.push(path.clone());
        tracked
            .inspect(|entry| *version = Version { id: entry.id, kept: true, ..*version })
            .is_some()
    });
    withheld
}
