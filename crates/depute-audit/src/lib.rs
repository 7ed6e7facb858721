//! What an agent's report says, in English or Chinese, and whether the record bears it out.
//!
//! This crate reads no file and no store: the caller hands it the events and the lines. A false alarm costs a request
//! and the reader's trust, so whatever could be true is left alone.

mod citation;
mod claim;
mod ending;
mod json;
mod judge;
mod markdown;
mod path;
mod record;
mod run;
mod support;
mod test_files;
#[cfg(test)]
mod tests;
mod vocabulary;

pub use citation::{Citation, Fit, citations, named_files};
pub use claim::Claims;
pub use ending::{blocker, is_pointer};
pub use judge::{Checked, NO_CALLS, judge, objection};
pub use record::Record;
pub use run::{StartFailure, commits, only_looks, runs, start_failure};
pub use support::{Files, unsupported};
pub use test_files::{TestChange, test_change};
