//! The parent's workspace within its repository: its base commit, and how its paths are written.

use std::path::{Path, PathBuf};

use super::dir::Record;
use super::store::{BASE, LockedWorktree, WorktreeStore};
use super::{Conflict, Destination};
use crate::change::Id;
use crate::git::{Git, Plumbing, Repository};
use crate::{Result, disk, quote};

/// The workspace, resolved for one call.
pub struct Parent {
    pub root: PathBuf,
    pub repository: Repository,
    pub store: WorktreeStore,
}

impl Parent {
    /// The commit that the parent's files are based on.
    pub fn head(&self) -> Result<Option<Id>> {
        match self.repository.checkout {
            Some((base, _)) => Ok(Some(base)),
            None => Git::resolve(&self.repository.git_dir, "HEAD"),
        }
    }

    /// Commits `tree` on top of the parent's history, or without history if it is to leave this machine.
    pub fn base(&self, plumbing: &Plumbing, tree: Id, destination: Destination) -> Result<Id> {
        let git_dir = &self.repository.git_dir;
        match self.head()?.filter(|_| destination == Destination::Local) {
            Some(head) if Git::resolve(git_dir, &format!("{head}^{{tree}}"))? == Some(tree) => {
                Ok(head)
            }
            head => plumbing.commit(tree, head, BASE),
        }
    }

    /// Returns `paths` without `.git` and `excluded`. A folder with an excluded path is replaced by its other entries.
    pub fn without(&self, excluded: &[PathBuf], mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
        let top = &self.repository.top;
        let inside = |path: &PathBuf| Some(disk::resolved(path).strip_prefix(top).ok()?.to_owned());
        let excluded: Vec<_> = excluded.iter().filter_map(inside).collect();
        let mut kept = Vec::new();
        while let Some(path) = paths.pop() {
            if path.ends_with(".git") || excluded.contains(&path) {
                continue;
            }
            if excluded.iter().any(|excluded| excluded.starts_with(&path)) {
                let entries = disk::entries(&top.join(&path));
                paths.extend(entries.filter_map(|entry| Some(path.join(entry.file_name()?))));
            } else {
                kept.push(path);
            }
        }
        kept.sort();
        kept
    }

    pub fn prefix(&self) -> &Path {
        self.root.strip_prefix(&self.repository.top).unwrap_or(Path::new(""))
    }

    /// Converts a path from the top of the repository to the form that a [`crate::Change`] uses.
    pub fn format_path(&self, path: &Path) -> String {
        path.strip_prefix(self.prefix())
            .map_or_else(|_| quote::to_text(&self.repository.top.join(path)), quote::to_text)
    }

    pub fn reformat_path(&self, path: &str) -> String {
        self.format_path(&quote::to_path(path))
    }

    pub fn format_conflicts(&self, conflicts: &[Conflict]) -> Vec<Conflict> {
        let formatted = |conflict: &Conflict| Conflict {
            path: self.reformat_path(&conflict.path),
            beside: conflict.beside.as_deref().map(|beside| self.reformat_path(beside)),
            ..conflict.clone()
        };
        conflicts.iter().map(formatted).collect()
    }

    pub fn register(&self, worktree: &LockedWorktree, base: Id, tip: Id) -> Result<Record> {
        let record = Record::new(base.to_string(), &self.repository.git_dir, self.prefix());
        worktree.set_tip(Some(tip))?;
        worktree.dir.write_record(&record)?;
        Ok(record)
    }
}
