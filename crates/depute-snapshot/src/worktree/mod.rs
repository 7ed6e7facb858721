//! Checkouts for children, and the way their work comes back.
//!
//! A checkout is a repository of its own that borrows the objects of the user's. So a child has its own
//! index, branches and stash and needs to write nowhere else, and the user's repository gains only
//! objects and one ref for each child.

mod cache;
mod checkout;
mod merge;
mod shelf;
mod slot;
mod withheld;
mod worktrees;

use std::path::PathBuf;

use serde::Serialize;

pub use cache::{BaseCache, Job};
pub(crate) use slot::Slot;
pub use worktrees::Worktrees;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Worktree {
    pub name: String,
    /// The child's workspace root.
    pub path: PathBuf,
    /// The commit that holds what the parent saw.
    pub base: String,
    /// The ref that the work is saved on.
    pub reference: String,
}

/// What a child has changed since its base.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Saved {
    pub files: Vec<String>,
    /// A short diffstat. It also names what the checkout holds that is not on the ref.
    pub summary: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct WorktreeInfo {
    pub name: String,
    /// `None` if the work is on the ref alone.
    pub path: Option<String>,
    #[serde(rename = "ref")]
    pub reference: String,
    pub base: String,
    pub files: Vec<String>,
}
