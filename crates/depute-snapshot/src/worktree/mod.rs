//! Checkouts for children, and the way their work comes back.
//!
//! A checkout is a repository of its own that borrows the objects of the user's. So a child has its own
//! index, branches and stash and needs to write nowhere else, and the user's repository gains only
//! objects and one ref for each child.

mod cache;
mod checkout;
mod conflict;
mod copy;
mod dir;
mod git_config;
mod included;
mod merge;
mod parent;
mod provided;
mod rebase;
mod recent;
mod secrets;
mod store;
mod worktrees;

use std::path::PathBuf;

use serde::Serialize;

pub use cache::{BaseCache, Job};
pub use conflict::Conflict;
pub use dir::WorktreeDir;
pub use worktrees::Worktrees;

use crate::Change;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Worktree {
    pub name: String,
    /// The child's workspace root.
    pub path: PathBuf,
    /// The commit that holds what the parent saw.
    pub base: String,
    /// The ref that the work is saved on.
    pub reference: String,
    pub dir: WorktreeDir,
    /// The top of the working tree that the worktree was made from.
    pub source: PathBuf,
    /// The folder of git objects that the checkout borrows.
    pub objects: PathBuf,
    /// The outermost ignored paths in `source` that hold nothing excluded, relative to it. They may hold keys.
    pub ignored: Vec<PathBuf>,
}

/// What a child has changed since its base.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Saved {
    pub files: Vec<String>,
    /// A short diffstat, which also names the files in the checkout that are not on the ref.
    pub summary: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnConflict {
    Refuse,
    /// Writes markers. A file that cannot hold them stays, and the child's version goes beside it.
    Mark,
}

#[derive(Debug)]
pub struct Merged {
    pub changes: Vec<Change>,
    /// The conflicts that were written into the parent's files.
    pub conflicts: Vec<Conflict>,
}

/// Where a child works, which decides what its base may hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    Local,
    Worker,
}

#[derive(Debug)]
pub struct Rebased {
    /// The conflicts that were written into the child's files.
    pub conflicts: Vec<Conflict>,
    /// The folder with the ignored files and the commits of the replaced checkout, if it had any.
    pub backup_dir: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct WorktreeInfo {
    pub name: String,
    /// The checkout's workspace, or `None` if the work exists only on the ref.
    pub path: Option<String>,
    #[serde(rename = "ref")]
    pub reference: String,
    pub base: String,
    pub files: Vec<String>,
}
