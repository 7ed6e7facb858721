//! Records the state of a folder as a tree that shares whatever is unchanged with the record before.

mod rules;
mod scanner;
mod tree;
mod walk;

pub use scanner::Scanner;
pub use tree::{Listed, Snapshot};
