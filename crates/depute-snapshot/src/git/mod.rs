//! Everything that knows git's files or runs the git program.

mod command;
mod index;
mod new_index;
mod plumbing;
mod repository;
mod status;
mod tree;

pub use command::Git;
pub use index::{Index, IndexEntry};
pub use new_index::new_index;
pub use plumbing::{Plumbing, VERBATIM, create_git_dir};
pub use repository::{Repository, excludes_with, top_and_identity, tracked};
pub use status::{Status, status};
pub use tree::Tree;
