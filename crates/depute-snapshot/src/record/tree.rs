//! The snapshot tree, and how two snapshots are compared.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::CWD;

use super::rules::RuleFile;
use crate::change::{Change, Version};
use crate::disk::{Identity, Stamp};
use crate::quote;

const MAX_LOOK_UPS: usize = 10_000;

/// The state of a workspace at one moment. Cloning is cheap.
#[derive(Clone)]
pub struct Snapshot(pub(super) Node);

#[derive(Clone)]
pub(super) enum Node {
    /// The path holds nothing, or nothing with content: a socket, a pipe or a device.
    Absent,
    /// The path exists but is ignored. Recording it keeps a file that stops being ignored from looking new.
    Ignored(Identity),
    Unreadable,
    File(Arc<File>),
    Folder(Arc<Folder>),
}

pub(super) struct File {
    pub stamp: Stamp,
    /// Whether the file was old enough, when it was read, that any later write changes the stamp.
    pub settled: bool,
    pub version: Version,
}

pub(super) struct Folder {
    pub stamp: Stamp,
    pub settled: bool,
    pub rule_file: Option<Arc<RuleFile>>,
    /// The entries' names, sorted and parallel to `nodes`.
    pub names: Arc<[OsString]>,
    pub nodes: Vec<Node>,
}

#[derive(Clone)]
pub struct ListedFile {
    pub path: PathBuf,
    pub version: Version,
}

/// A snapshot as flat lists of paths.
#[derive(Default)]
pub struct Listing {
    pub files: Vec<ListedFile>,
    pub ignored: Vec<PathBuf>,
    pub unreadable: Vec<PathBuf>,
}

impl Folder {
    pub fn get(&self, name: &OsStr) -> &Node {
        self.names
            .binary_search_by(|known| known.as_os_str().cmp(name))
            .map_or(&Node::Absent, |at| &self.nodes[at])
    }
}

impl Node {
    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::File(a), Self::File(b)) => Arc::ptr_eq(a, b),
            (Self::Folder(a), Self::Folder(b)) => Arc::ptr_eq(a, b),
            (Self::Ignored(a), Self::Ignored(b)) => a == b,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }

    pub fn folder(&self) -> Option<&Arc<Folder>> {
        if let Self::Folder(folder) = self { Some(folder) } else { None }
    }

    fn version(&self) -> Option<Version> {
        if let Self::File(file) = self { Some(file.version) } else { None }
    }

    fn children(&self) -> impl Iterator<Item = (&OsString, &Self)> {
        self.folder().into_iter().flat_map(|folder| folder.names.iter().zip(&folder.nodes))
    }

    fn child(&self, name: &OsStr) -> &Self {
        self.folder().map_or(&Self::Absent, |folder| folder.get(name))
    }

    fn identity(&self) -> Option<Identity> {
        match self {
            Self::File(file) => Some(file.stamp.identity()),
            Self::Folder(folder) => Some(folder.stamp.identity()),
            _ => None,
        }
    }

    /// Visits each pair of nodes that differ, and their children if `visit` says so.
    pub fn compare(
        &self,
        later: &Self,
        path: &Path,
        visit: &mut impl FnMut(&Path, &Self, &Self) -> bool,
    ) {
        if !visit(path, self, later) {
            return;
        }
        let known = self.children().map(|(name, node)| (name, node, later.child(name)));
        let is_new = |name: &OsString| {
            self.folder().is_none_or(|folder| folder.names.binary_search(name).is_err())
        };
        let new = later
            .children()
            .filter(|(name, _)| is_new(name))
            .map(|(name, node)| (name, &Self::Absent, node));
        for (name, earlier, later) in
            known.chain(new).filter(|(_, earlier, later)| !earlier.is_same(later))
        {
            earlier.compare(later, &path.join(name), visit);
        }
    }

    /// Returns the changes that move all files of this node from `from` to `to`.
    fn moved(&self, from: &Path, to: &Path) -> impl Iterator<Item = Change> {
        let mut listing = Listing::default();
        self.list(PathBuf::new(), &mut listing);
        listing.files.into_iter().flat_map(move |ListedFile { path, version }| {
            let under = |top: &Path| quote::to_text(&top.iter().chain(&path).collect::<PathBuf>());
            [
                Change { path: under(from), before: Some(version), after: None },
                Change { path: under(to), before: None, after: Some(version) },
            ]
        })
    }

    fn list(&self, path: PathBuf, listing: &mut Listing) {
        match self {
            Self::Absent => {}
            Self::Ignored(_) => listing.ignored.push(path),
            Self::Unreadable => listing.unreadable.push(path),
            Self::File(file) => listing.files.push(ListedFile { path, version: file.version }),
            Self::Folder(_) => {
                self.children().for_each(|(name, node)| node.list(path.join(name), listing))
            }
        }
    }
}

impl Snapshot {
    /// Compares two snapshots. `root` is read only to find files that were moved into an ignored folder.
    pub(crate) fn changes_to(&self, later: &Self, root: &Path) -> Vec<Change> {
        // `left` and `came` hold the ignored files and folders that left a path and that arrived at one.
        let (mut left, mut came) = (HashMap::new(), HashMap::new());
        let (mut ignored, mut gone) = (Vec::new(), HashSet::new());
        self.0.compare(&later.0, Path::new(""), &mut |path, earlier, later| {
            match (earlier, later) {
                (Node::Ignored(identity), _) => drop(left.insert(*identity, path.to_owned())),
                (Node::Absent, Node::Ignored(identity)) => {
                    drop(came.insert(*identity, path.to_owned()))
                }
                (_, Node::Absent) => gone.extend(path.file_name().map(OsStr::to_owned)),
                _ => {}
            }
            ignored.extend(matches!(later, Node::Ignored(_)).then(|| path.to_owned()));
            true
        });
        // A file may have moved into an ignored folder, as in `mv video.mp4 data/`.
        let places = ignored.iter().flat_map(|folder| gone.iter().map(|name| folder.join(name)));
        for path in places.take(MAX_LOOK_UPS) {
            came.extend(Stamp::at(CWD, &root.join(&path)).map(|stamp| (stamp.identity(), path)));
        }
        let mut changes = Vec::new();
        self.0.compare(&later.0, Path::new(""), &mut |path, earlier, later| {
            // Only one end of such a move is recorded, and that end tells what the other holds.
            let moved = match (earlier, later) {
                (Node::Absent, _) => later
                    .identity()
                    .and_then(|it| left.get(&it))
                    .map(|from| (later, from.as_path(), path)),
                (_, Node::Absent) => earlier
                    .identity()
                    .and_then(|it| came.get(&it))
                    .map(|to| (earlier, path, to.as_path())),
                _ => None,
            };
            if let Some((node, from, to)) = moved.filter(|(_, from, to)| from != to) {
                changes.extend(node.moved(from, to));
                return false;
            }
            let followed = ![earlier, later]
                .iter()
                .any(|node| matches!(node, Node::Ignored(_) | Node::Unreadable));
            let (before, after) = (earlier.version(), later.version());
            if followed && before != after {
                changes.push(Change { path: quote::to_text(path), before, after });
            }
            followed
        });
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        changes
    }

    /// Returns the ignored files and folders that were changed, removed or moved.
    pub(crate) fn ignored_changes(&self, later: &Self) -> Vec<PathBuf> {
        let mut changed = Vec::new();
        self.0.compare(&later.0, Path::new(""), &mut |path, earlier, later| {
            if let (Node::Ignored(_), Node::Absent | Node::Ignored(_)) = (earlier, later) {
                changed.push(path.to_owned());
            }
            true
        });
        changed
    }

    /// Returns the stamp that the file had, if the snapshot knows it to have held this version.
    pub(crate) fn stamp_of(&self, ListedFile { path, version }: &ListedFile) -> Option<Stamp> {
        match path.iter().fold(&self.0, Node::child) {
            Node::File(file) if file.version == *version => Some(file.stamp),
            _ => None,
        }
    }

    pub(crate) fn listing(&self) -> Listing {
        let mut listing = Listing::default();
        self.0.list(PathBuf::new(), &mut listing);
        listing
    }
}

impl std::fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Snapshot").finish_non_exhaustive()
    }
}
