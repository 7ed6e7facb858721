//! Where a child works: its worktree from checkout to merge, and the commands that the harness runs there.

mod checkouts;
mod merge;
mod parents_command;
mod setup;
mod store;

pub(crate) use checkouts::Checkouts;
pub(crate) use merge::{ConflictStrategy, discard, merge};
pub(crate) use parents_command::{ParentsCommand, command_access};
pub use setup::Setup;
pub use store::{tracker, worktree_name, worktrees, worktrees_without};
