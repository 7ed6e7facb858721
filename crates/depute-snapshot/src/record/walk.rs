//! One parallel walk of what is stale. A folder whose stamp is unchanged is not listed again, nor is such a file read.

use std::ffi::{OsStr, OsString};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::SystemTime;

use rayon::prelude::*;
use rustix::fs::{Access, AtFlags, Dir, Mode, OFlags};
use rustix::io::Errno;

use super::rules::{RuleFile, Rules};
use super::scanner::Scanner;
use super::stale::Stale;
use super::tree::{File, Folder, Node};
use crate::change::{Kind, Version};
use crate::contents::MAX_KEPT_BYTES;
use crate::disk::{self, SECOND, Stamp};
use crate::error::{Error, Result, WithPath};
use crate::git::IndexEntry;

const MAX_DEPTH: usize = 128;
/// These limit how many untracked files, and how many of their bytes, one walk stores.
const NEW_FILES_KEPT: usize = 10_000;
const NEW_BYTES_KEPT: u64 = 256 << 20;

struct Walk<'a> {
    scanner: &'a Scanner,
    started: i64,
    files: AtomicUsize,
    new_files: AtomicUsize,
    new_bytes: AtomicU64,
    link_changed: AtomicBool,
}

/// An open folder, with the ignore rules and index entries that apply to it.
struct OpenDir<'a> {
    handle: OwnedFd,
    path: PathBuf,
    prefix: Vec<u8>,
    tracked: &'a [IndexEntry],
    rules: Rules,
    rules_changed: bool,
    stale: &'a Stale,
    /// Whether the folder is ignored, and entered only for the tracked files in it.
    ignored: bool,
    depth: usize,
}

pub struct Walked {
    pub tree: Node,
    /// The number of entries in the folders that were visited.
    pub files: usize,
    /// Whether a file with hard links has come or changed.
    pub link_changed: bool,
}

pub fn walk(scanner: &Scanner, last: &Node, stale: &Stale) -> Result<Walked> {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let started = i64::try_from(now.as_nanos()).unwrap_or(0);
    let (files, new_files, new_bytes, link_changed) = Default::default();
    let walk = Walk { scanner, started, files, new_files, new_bytes, link_changed };
    let root = OpenDir {
        handle: rustix::fs::open(&scanner.root, disk::FOLDER, Mode::empty()).at(&scanner.root)?,
        path: scanner.root.clone(),
        prefix: scanner.prefix.clone(),
        tracked: IndexEntry::under(&scanner.index.entries, &scanner.prefix),
        rules: scanner.rules.clone(),
        rules_changed: false,
        stale,
        ignored: false,
        depth: 0,
    };
    let tree = walk.folder(root, last.folder())?;
    Ok(Walked {
        tree,
        files: walk.files.into_inner(),
        link_changed: walk.link_changed.into_inner(),
    })
}

impl Walk<'_> {
    /// Two writes in one tick of the file system's clock get the same stamp, so a young stamp proves nothing.
    fn is_settled(&self, stamp: &Stamp) -> bool {
        let tick = if stamp.changed % SECOND == 0 { 2 * SECOND } else { SECOND / 25 };
        stamp.changed < self.started - tick
    }

    fn folder(&self, mut dir: OpenDir, last: Option<&Arc<Folder>>) -> Result<Node> {
        let stamp = Stamp::of(&rustix::fs::fstat(&dir.handle).at(&dir.path)?);
        if last.is_none_or(|last| last.stamp.inode != stamp.inode) {
            dir.stale = &Stale::Whole;
        }
        self.scanner.watcher.iter().for_each(|watcher| watcher.watch_files(&dir.path));
        let same = last.filter(|last| last.settled && last.stamp == stamp);
        let Some(names) = same.map(|same| same.names.clone()).or_else(|| list(dir.handle.as_fd()))
        else {
            return Ok(Node::Unreadable);
        };
        if self.files.fetch_add(names.len(), Relaxed) + names.len() > self.scanner.max_files {
            return Err(Error::TooManyFiles {
                root: self.scanner.root.clone(),
                limit: self.scanner.max_files,
            });
        }
        let rule_file = dir.add_rules(&names, last.and_then(|last| last.rule_file.as_ref()));
        let visit = |(at, name): (usize, &OsString)| {
            let node = match same {
                Some(same) => &same.nodes[at],
                None => last.map_or(&Node::Absent, |last| last.get(name)),
            };
            match (node, dir.stale.entry(name)) {
                (Node::Absent | Node::Unreadable, _) | (_, Some(_)) => self.entry(&dir, name, node),
                (_, None) => Ok(node.clone()),
            }
        };
        let nodes: Vec<Node> = names.par_iter().enumerate().map(visit).collect::<Result<_>>()?;
        let unchanged =
            |same: &&Arc<Folder>| nodes.iter().zip(&same.nodes).all(|(a, b)| a.is_same(b));
        Ok(Node::Folder(match same.filter(unchanged).filter(|_| !dir.rules_changed) {
            Some(same) => same.clone(),
            None => Arc::new(Folder {
                stamp,
                settled: self.is_settled(&stamp),
                rule_file,
                names,
                nodes,
            }),
        }))
    }

    fn entry(&self, dir: &OpenDir, name: &OsStr, last: &Node) -> Result<Node> {
        let stamp = match Stamp::at(dir.handle.as_fd(), name.as_ref()) {
            Ok(stamp) => stamp,
            Err(Errno::NOENT) => return Ok(Node::Absent),
            Err(_) => return Ok(Node::Unreadable),
        };
        let node = self.node(dir, name, stamp, last)?;
        match (&self.scanner.watcher, &node) {
            (Some(watcher), Node::Ignored(_)) if stamp.is_folder() => {
                watcher.watch_names(&dir.path.join(name))
            }
            // The kernel tells only the folder through which a file was changed.
            (Some(watcher), Node::File(_) | Node::Ignored(_)) if stamp.has_hard_links => {
                watcher.mark(&dir.path.join(name));
                let is_same = match last {
                    Node::File(file) => file.stamp == stamp,
                    _ => node.is_same(last),
                };
                self.link_changed.fetch_or(!is_same, Relaxed);
            }
            _ => {}
        }
        Ok(node)
    }

    fn node(&self, dir: &OpenDir, name: &OsStr, stamp: Stamp, last: &Node) -> Result<Node> {
        let ignored = Node::Ignored(stamp.identity());
        if name == ".git" || (ignored.is_same(last) && !dir.rules_changed) {
            return Ok(ignored);
        }
        if stamp.is_folder() {
            return self.subfolder(dir, name, &stamp, last);
        }
        let Some(kind) = stamp.kind() else { return Ok(Node::Absent) };
        let known = if let Node::File(file) = last { Some(file) } else { None };
        let same = known.filter(|file| file.stamp == stamp && (file.settled || !file.version.kept));
        if same.is_some() && !dir.rules_changed {
            return Ok(last.clone());
        }
        let tracked = IndexEntry::find(dir.tracked, &[&dir.prefix, name.as_bytes()].concat());
        if tracked.is_none() && (dir.ignored || dir.rules.ignore(&dir.path.join(name), false)) {
            return Ok(ignored);
        }
        if same.is_some() {
            return Ok(last.clone());
        }
        let is_this_file = |path: &PathBuf| path.ends_with(name) && *path == dir.path.join(name);
        if self.scanner.excluded.iter().any(is_this_file) {
            return Ok(ignored);
        }
        let version = match tracked.filter(|entry| entry.matches_file(&stamp)) {
            Some(entry) => Some(Version { kind, size: stamp.size, id: entry.id, kept: true }),
            None => self.read(dir, name.as_ref(), (stamp, kind), tracked, known.is_some())?,
        };
        let file = |version| {
            Node::File(Arc::new(File { stamp, settled: self.is_settled(&stamp), version }))
        };
        let is_gone = || Stamp::at(dir.handle.as_fd(), name.as_ref()) == Err(Errno::NOENT);
        Ok(match version {
            Some(version) => file(version),
            None if is_gone() => Node::Absent,
            None => Node::Unreadable,
        })
    }

    fn subfolder(&self, dir: &OpenDir, name: &OsStr, stamp: &Stamp, last: &Node) -> Result<Node> {
        let path = dir.path.join(name);
        let prefix = [&dir.prefix, name.as_bytes(), b"/"].concat();
        let tracked = IndexEntry::under(dir.tracked, &prefix);
        let ignored = dir.ignored || dir.rules.ignore(&path, true);
        if (ignored && tracked.is_empty()) || self.scanner.excluded.contains(&path) {
            return Ok(Node::Ignored(stamp.identity()));
        }
        let handle = match rustix::fs::openat(&dir.handle, name, disk::FOLDER, Mode::empty()) {
            Ok(handle) if dir.depth < MAX_DEPTH => handle,
            Err(Errno::NOENT) => return Ok(Node::Absent),
            Err(error @ (Errno::MFILE | Errno::NFILE)) => return Err(error).at(&path),
            _ => return Ok(Node::Unreadable),
        };
        let (rules, rules_changed, depth) = (dir.rules.clone(), dir.rules_changed, dir.depth + 1);
        let stale = dir.stale.entry(name).unwrap_or(&Stale::Whole);
        self.folder(
            OpenDir { handle, path, prefix, tracked, rules, rules_changed, stale, ignored, depth },
            last.folder(),
        )
    }

    /// Reads and stores a file, within the limits. Returns `None` if the file cannot be read.
    fn read(
        &self,
        dir: &OpenDir,
        name: &Path,
        (stamp, kind): (Stamp, Kind),
        tracked: Option<&IndexEntry>,
        known: bool,
    ) -> Result<Option<Version>> {
        let within_limits = || {
            stamp.size <= MAX_KEPT_BYTES
                && (known
                    || tracked.is_some()
                    || (self.new_files.fetch_add(1, Relaxed) < NEW_FILES_KEPT
                        && self.new_bytes.fetch_add(stamp.size, Relaxed) < NEW_BYTES_KEPT))
        };
        let Some(contents) = self.scanner.contents.as_ref().filter(|_| within_limits()) else {
            let readable = kind == Kind::Link
                || rustix::fs::accessat(&dir.handle, name, Access::READ_OK, AtFlags::empty())
                    .is_ok();
            return Ok(readable.then(|| stamp.unkept(kind)));
        };
        let Ok(content) = disk::content(dir.handle.as_fd(), name, kind) else { return Ok(None) };
        let version = Version::of(kind, &content);
        if !tracked.is_some_and(|entry| entry.verbatim && entry.id == version.id) {
            contents.put(version.id, content)?;
        }
        Ok(Some(version))
    }
}

impl OpenDir<'_> {
    /// Adds the folder's own ignore file to the rules, and returns it.
    fn add_rules(
        &mut self,
        names: &[OsString],
        last: Option<&Arc<RuleFile>>,
    ) -> Option<Arc<RuleFile>> {
        let name = names
            .binary_search_by(|name| name.as_os_str().cmp(".gitignore".as_ref()))
            .ok()
            .map(|at| &names[at]);
        let text = name.and_then(|name| {
            disk::read_regular(self.handle.as_fd(), name.as_ref(), OFlags::NOFOLLOW).ok()
        });
        let file = if text.as_ref() == last.map(|last| &last.text) {
            last.cloned()
        } else {
            (self.rules_changed, self.stale) = (true, &Stale::Whole);
            text.map(|text| RuleFile::new(&self.path, text))
        };
        self.rules = self.rules.with(file.clone());
        file
    }
}

fn list(folder: BorrowedFd) -> Option<Arc<[OsString]>> {
    let mut names = Vec::new();
    for entry in Dir::read_from(folder).ok()? {
        match entry.ok()?.file_name().to_bytes() {
            b"." | b".." => {}
            name => names.push(OsStr::from_bytes(name).to_owned()),
        }
    }
    names.sort_unstable();
    Some(names.into())
}
