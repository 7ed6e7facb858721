//! Keeps provider keys out of the commits that depute makes.

use std::collections::HashMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::change::{Id, Kind, Version};
use crate::error::Result;
use crate::git::Git;
use crate::keys::Keys;
use crate::record::ListedFile;

/// Removes and returns the files under `top` that hold a key which `commit` lacks. A file that the commit has stays in
/// the list, at its committed version.
pub fn withhold(
    files: &mut Vec<ListedFile>,
    top: &Path,
    (git_dir, commit): (&Path, Option<Id>),
    keys: &Keys,
) -> Result<Vec<PathBuf>> {
    if keys.is_empty() {
        return Ok(Vec::new());
    }
    let listing = commit
        .map(|commit| Git::new(git_dir, &format!("ls-tree -r -z --full-tree {commit}")).run());
    let listing = listing.transpose()?.unwrap_or_default();
    let committed: HashMap<_, _> = listing.split(|&byte| byte == 0).filter_map(entry).collect();
    let mut withheld = Vec::new();
    files.retain_mut(|ListedFile { path, version }| {
        let known = committed.get(path.as_os_str().as_bytes()).copied();
        if known == Some(version.id)
            || version.kind == Kind::Link
            || !keys.are_in_file(&top.join(&*path))
        {
            return true;
        }
        // The user has already committed a key in this file.
        if Git::blobs(git_dir, known)
            .unwrap_or_default()
            .values()
            .any(|content| keys.are_in(content))
        {
            return true;
        }
        withheld.push(path.clone());
        known.inspect(|&id| *version = Version { id, kept: true, ..*version }).is_some()
    });
    Ok(withheld)
}

pub fn may_hold_keys(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_bytes();
    name.ends_with(b".env") || name.starts_with(b".env.") || name == b".envrc"
}

/// Reads `MODE blob ID`, a tab and a path.
fn entry(line: &[u8]) -> Option<(&[u8], Id)> {
    let (header, path) = line.split_at(memchr::memchr(b'\t', line)?);
    let (_, id) = str::from_utf8(header).ok()?.split_once(" blob ")?;
    Some((&path[1..], Id::parse(id).ok()?))
}
