//! Records the state of a folder as a tree that shares whatever is unchanged with the record before.

mod baseline;
mod rules;
mod scanner;
mod stale;
mod tree;
mod walk;
mod watcher;

pub use baseline::Baseline;
pub use rules::RuleFile;
pub use scanner::Scanner;
pub use tree::{ListedFile, Listing, Snapshot};
pub use watcher::Watcher;
