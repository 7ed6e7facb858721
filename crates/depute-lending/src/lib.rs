//! Gives a worktree the ignored files of its parent, so that nothing is installed or built twice.
//!
//! Large folders are overlaid where the sandbox can do that, and all else is copied. Either way, what the child changes
//! stays in its checkout.

mod copy;
mod inventory;
mod lent_files;
mod python;
mod staleness;

pub use lent_files::{LendOptions, LentFiles};
