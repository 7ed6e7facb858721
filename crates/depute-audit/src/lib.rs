//! The citations and claims in an agent's report, in English or Chinese.
//!
//! This is text analysis alone, in linear time: the caller holds the results against the disk and the log.
//! A false alarm costs a request and the reader's trust, so what is ambiguous is left alone.

mod citation;
mod claim;
mod ending;
mod markdown;
mod path;
mod support;
mod test_run;
#[cfg(test)]
mod tests;
mod vocabulary;

pub use citation::{Citation, citations, quote_matches};
pub use claim::{Claim, ClaimKind, claims};
pub use ending::{holds_call_markup, is_pointer};
pub use support::{Record, unsupported};
pub use test_run::Ran;
