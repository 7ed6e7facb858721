//! The box that the user types in.

mod attach;
mod complete;
mod composer;
mod history;

pub use attach::{attach, list_files, without_attachments};
pub use complete::Suggestion;
pub use composer::{Composer, Typed};
pub use history::History;
