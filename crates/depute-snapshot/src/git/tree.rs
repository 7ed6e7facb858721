//! Works out git's trees for a list of files, so that git has to write only those that it lacks.

use std::collections::HashSet;
use std::os::unix::ffi::OsStrExt;

use sha1::{Digest, Sha1};

use super::Plumbing;
use crate::change::{Id, Kind};
use crate::error::Result;
use crate::record::ListedFile;

const FOLDER_MODE: &str = "40000";

pub struct Tree {
    pub id: Id,
    /// The files in the order of git's index.
    pub files: Vec<ListedFile>,
    /// The folders, each before those in it.
    pub(super) folders: Vec<Folder>,
}

/// One tree object.
pub(super) struct Folder {
    pub name: Vec<u8>,
    pub id: Id,
    /// The number of files at any depth.
    pub files: usize,
    pub subfolders: usize,
    object: Vec<u8>,
}

impl Tree {
    /// Leaves out the files that git would refuse to check out. The others' contents must be in the repository.
    pub fn of(mut files: Vec<ListedFile>) -> Self {
        files.retain(is_allowed);
        files.sort_by(|a, b| bytes(a).cmp(bytes(b)));
        let mut folders = Vec::new();
        Self { id: add_folder(b"", 0, &files, &mut folders), files, folders }
    }

    pub fn write(&self, plumbing: &Plumbing) -> Result<()> {
        let ids: String = self.folders.iter().map(|folder| format!("{}\n", folder.id)).collect();
        let answer = plumbing.git("cat-file --buffer --batch-check").feed(ids.as_bytes())?;
        let answer = String::from_utf8_lossy(&answer);
        let missing = answer.lines().filter_map(|line| line.strip_suffix(" missing"));
        let mut missing: HashSet<_> = missing.filter_map(|id| Id::parse(id).ok()).collect();
        let new = self.folders.iter().rev().filter(|folder| missing.remove(&folder.id));
        let listings: Vec<_> = new.flat_map(Folder::listing).collect();
        if listings.is_empty() {
            return Ok(());
        }
        plumbing.git("mktree -z --batch").feed(&listings).map(drop)
    }
}

impl Folder {
    /// The entries as `git mktree` reads them.
    fn listing(&self) -> Vec<u8> {
        let (mut rest, mut listing) = (self.object.as_slice(), Vec::new());
        while let Some(space) = memchr::memchr(b' ', rest)
            && let Some(end) = memchr::memchr(0, rest)
            && let Some((id, after)) = rest[end + 1..].split_first_chunk()
        {
            let (mode, name) = (String::from_utf8_lossy(&rest[..space]), &rest[space + 1..=end]);
            let kind = if mode == FOLDER_MODE { "tree" } else { "blob" };
            listing.extend(format!("{mode} {kind} {}\t", Id(*id)).as_bytes());
            listing.extend(name);
            rest = after;
        }
        listing.push(0);
        listing
    }
}

fn bytes(file: &ListedFile) -> &[u8] {
    file.path.as_os_str().as_bytes()
}

/// Adds the folder that holds `files`, whose paths all have `skip` bytes that lead to it.
fn add_folder(name: &[u8], skip: usize, files: &[ListedFile], folders: &mut Vec<Folder>) -> Id {
    let (position, mut object, mut subfolders, mut rest) = (folders.len(), Vec::new(), 0, files);
    while let Some(first) = rest.first() {
        let path = &bytes(first)[skip..];
        let (mode, name, id, count) = match memchr::memchr(b'/', path) {
            None => (first.version.kind.git_mode(), path, first.version.id, 1),
            Some(end) => {
                let count = rest.partition_point(|it| bytes(it)[skip..].starts_with(&path[..=end]));
                let id = add_folder(&path[..end], skip + end + 1, &rest[..count], folders);
                subfolders += 1;
                (FOLDER_MODE, &path[..end], id, count)
            }
        };
        for part in [mode.as_bytes(), b" ", name, b"\0", &id.0] {
            object.extend_from_slice(part);
        }
        rest = &rest[count..];
    }
    let hash = Sha1::new_with_prefix(format!("tree {}\0", object.len())).chain_update(&object);
    let (id, name, files) = (Id(hash.finalize().into()), name.to_owned(), files.len());
    folders.insert(position, Folder { name, id, files, subfolders, object });
    id
}

/// Git refuses a name that some file system would take for `.git`, and a link in place of `.gitmodules`.
fn is_allowed(file: &ListedFile) -> bool {
    let spells = |name: &[u8], word: &str| {
        name.split_at_checked(word.len()).is_some_and(|(start, rest)| {
            start.eq_ignore_ascii_case(word.as_bytes())
                && rest.iter().find(|byte| !b". ".contains(byte)).is_none_or(|byte| *byte == b':')
        })
    };
    !bytes(file).split(|byte| b"/\\".contains(byte)).any(|name| {
        spells(name, ".git")
            || spells(name, "git~1")
            || (file.version.kind == Kind::Link && spells(name, ".gitmodules"))
    })
}
