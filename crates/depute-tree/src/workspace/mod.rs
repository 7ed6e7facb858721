//! Where a child works: its worktree from checkout to merge, and the commands that the harness runs there.

mod checkouts;
mod harness_command;
mod merge;
mod setup;
mod store;
mod take;

pub(crate) use checkouts::Checkouts;
pub(crate) use harness_command::{HarnessCommand, command_access};
pub(crate) use merge::{ConflictStrategy, discard, merge};
pub use setup::Setup;
pub use store::{tracker, worktree_name, worktrees, worktrees_without};
pub use take::{Take, TakeError};
