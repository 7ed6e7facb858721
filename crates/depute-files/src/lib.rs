//! Reading, editing and searching files as people really save them.
//!
//! Everything here is synchronous and knows nothing of models or permissions.

mod diff;
mod document;
mod edit;
mod error;
mod image;
mod long_line;
mod nearest;
mod notebook;
mod open;
mod overview;
mod page;
mod pdf;
mod redact;
mod search;
mod stream;
#[cfg(test)]
mod tests;
mod text;
mod walk;
mod workspace;
mod write;

pub use depute_types::Fingerprint;
pub use diff::diff;
pub use document::{DocumentError, Editable, read_as_shown};
pub use edit::{EditError, Edited, FilePatch, Hunk, PatchError, apply_hunks, edit, parse_patch};
pub use error::FileError;
pub use image::{Picture, PictureError, read_image};
pub use open::{fingerprint, read_bytes, read_text};
pub use page::{CUT_MARK, Page, Reading, read_lines, read_page};
pub use pdf::{is_pdf, pdf_text};
pub use redact::{REDACTED, Redactor, StreamRedactor};
pub use search::{Found, Report, Search, glob, grep};
pub use text::{Charset, decode, encode_like};
pub use walk::{is_repository, walk};
pub use workspace::{Located, Workspace};
pub use write::{Batch, write_atomic};
