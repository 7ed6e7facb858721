//! The one way to record and compare a workspace.
//!
//! A [`Tracker`] finds what a command changed, and shows or reverses it. [`Worktrees`] turns the same
//! record into a commit, gives a child a checkout of it and merges the child's work back. A [`BaseCache`]
//! does the child's half of that on another machine. Everything is synchronous and may be shared by
//! threads and processes.

mod apply;
mod backup;
mod change;
mod contents;
mod diff;
mod disk;
mod error;
mod git;
mod keys;
mod quote;
mod record;
mod reversal;
mod target;
#[cfg(test)]
mod tests;
mod tracker;
mod worktree;

pub use change::{Change, Version, is_test_cache, net_changes};
pub use error::{Error, Result};
pub use git::{Status, excludes_with, status, top_and_identity, tracked};
pub use record::{Baseline, Snapshot};
pub use reversal::Reversal;
pub use tracker::Tracker;
pub use worktree::{
    BaseCache, Conflict, Destination, Job, Merged, OnConflict, Rebased, Saved, Worktree,
    WorktreeDir, WorktreeInfo, Worktrees,
};
