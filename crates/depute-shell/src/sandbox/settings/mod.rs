//! Restores the hooks and settings that the kernel cannot protect.
//!
//! Landlock protects nothing inside a writable folder, and no back end can protect a file that does not exist yet. So
//! while confined processes live, changes to these files are reverted. A change is the user's, and stays, if those
//! processes were idle. Otherwise its author is unknown, so the changed version is backed up rather than lost.

mod disk;
mod git_config;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use self::disk::Node;

/// A path that must stay as it is, or stay absent.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Watched {
    pub path: PathBuf,
    /// The enclosing folder. Once it is gone, nothing is restored.
    within: PathBuf,
    whole: bool,
}

impl Watched {
    /// Watches a file, or a folder with all that it holds.
    pub fn whole(within: &Path, name: impl AsRef<Path>) -> Self {
        Self { path: within.join(name), within: within.to_owned(), whole: true }
    }

    /// Watches a folder that may come and go, but must not become a link or a file.
    pub fn entry(within: &Path, name: &str) -> Self {
        Self { whole: false, ..Self::whole(within, name) }
    }

    fn scan(&self) -> BTreeMap<PathBuf, Node> {
        let mut found = BTreeMap::new();
        disk::scan(&self.path, self.whole, &mut found);
        found
    }
}

/// The original state of watched paths. A session has only one, so no planted file passes for an original.
#[derive(Default)]
pub struct Watcher {
    originals: BTreeMap<Watched, BTreeMap<PathBuf, Node>>,
    backup_dir: Option<PathBuf>,
}

impl Watcher {
    pub fn new(backup_dir: Option<PathBuf>) -> Self {
        Self { backup_dir, ..Self::default() }
    }

    /// Starts watching these paths. Returns whether any of them is new.
    pub fn add(&mut self, watched: impl IntoIterator<Item = Watched>) -> bool {
        let known = self.originals.len();
        for watched in watched {
            self.originals.entry(watched).or_insert_with_key(Watched::scan);
        }
        self.originals.len() > known
    }

    pub fn clear(&mut self) {
        self.originals.clear();
    }

    /// Accepts a change that depute itself has made as the new original.
    pub fn accept(&mut self, path: &Path) {
        for (watched, original) in &mut self.originals {
            if path.starts_with(&watched.path) {
                disk::scan(path, false, original);
            }
        }
    }

    /// Whether a process could still change a watched file through an open descriptor.
    pub fn is_held_open(&self) -> bool {
        let nodes = self.originals.values().flatten();
        nodes
            .filter(|(_, node)| matches!(node, Node::File { .. }))
            .any(|(path, _)| disk::has_writer(path))
    }

    /// Reverts changes, and returns a sentence for each file. `is_users` is called after a change has been seen.
    pub fn restore(&mut self, is_users: impl Fn() -> bool) -> Vec<String> {
        let mut notices = Vec::new();
        for (watched, original) in &mut self.originals {
            let present = watched.scan();
            if present == *original || is_users() {
                *original = present;
                continue;
            }
            let mut paths: Vec<_> = present.keys().chain(original.keys()).cloned().collect();
            paths.sort();
            paths.dedup();
            for path in paths {
                let (before, now) = (original.get(&path), present.get(&path));
                let wanted = wanted(&path, before, now);
                if wanted.as_ref() != now && watched.within.is_dir() {
                    let copy = self.backup_dir.as_deref().and_then(|to| keep(to, &path, now?));
                    let result = disk::put(&path, wanted.as_ref(), &watched.within);
                    notices.push(describe(&path, copy, result));
                }
                if let (Some(Node::File { .. }), Some(wanted)) = (before, wanted) {
                    original.insert(path, wanted);
                }
            }
        }
        notices
    }
}

/// Returns what `path` should hold, given that it held `before` and holds `now`.
fn wanted(path: &Path, before: Option<&Node>, now: Option<&Node>) -> Option<Node> {
    let is_config = path.ends_with("config") && path.with_file_name("HEAD").exists();
    let accept = |before, content: &[u8], mode| {
        Some(Node::File { content: git_config::acceptable(before, content), mode })
    };
    match (before, now) {
        (None | Some(Node::Folder), Some(Node::Folder)) | (Some(Node::Other), None) => now.cloned(),
        (Some(Node::Folder), _) => None,
        (None, Some(Node::File { content, mode })) if is_config => accept(None, content, *mode),
        (Some(Node::File { content: old, .. }), Some(Node::File { content, mode }))
            if is_config =>
        {
            accept(Some(old), content, *mode)
        }
        _ => before.cloned(),
    }
}

fn keep(folder: &Path, path: &Path, node: &Node) -> Option<PathBuf> {
    let (Node::File { content, .. } | Node::Link(content)) = node else { return None };
    fs::create_dir_all(folder).ok()?;
    let name = format!("{}.", path.file_name()?.display());
    let copy = tempfile::Builder::new().prefix(&name).tempfile_in(folder).ok()?.keep().ok()?.1;
    fs::write(&copy, content).ok().map(|()| copy)
}

fn describe(path: &Path, copy: Option<PathBuf>, result: io::Result<()>) -> String {
    let outcome = match result {
        Ok(()) => "The change was taken back".to_owned(),
        Err(error) => format!("The change could not be taken back ({error}), so check that file"),
    };
    let kept = copy.map(|copy| format!(" The changed version is kept as {}.", copy.display()));
    format!(
        "{} changed while sandboxed commands were running, and they may not change hooks or settings. {outcome}.{}",
        path.display(),
        kept.unwrap_or_default()
    )
}
