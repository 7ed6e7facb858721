//! Turns untrusted text into styled rows of a given width.

mod diff;
mod highlight;
mod markdown;
mod table;
mod wrap;

pub use diff::diff;
pub use highlight::code;
pub use markdown::markdown;
pub use table::columns;
pub use wrap::{Row, fit, fold, fold_start, hang, paragraph, span, spread, wrap};
