//! The parent's workspace within its repository: its base commit, and how its paths are written.

use std::path::{Path, PathBuf};

use super::dir::Record;
use super::store::{BASE, LockedWorktree, WorktreeStore};
use super::{Conflict, Destination};
use crate::change::Id;
use crate::git::{Git, Plumbing, Repository};
use crate::record::ListedFile;
use crate::{Result, quote};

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

    /// Commits `files` on top of the parent's history, or without history if they are to leave this machine.
    pub fn base(
        &self,
        plumbing: &Plumbing,
        files: Vec<ListedFile>,
        destination: Destination,
    ) -> Result<Id> {
        let Repository { top, git_dir, .. } = &self.repository;
        let tree = plumbing.write_tree(top, files)?;
        match self.head()?.filter(|_| destination == Destination::Local) {
            Some(head) if Git::resolve(git_dir, &format!("{head}^{{tree}}"))? == Some(tree) => {
                Ok(head)
            }
            head => plumbing.commit(tree, head, BASE),
        }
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
