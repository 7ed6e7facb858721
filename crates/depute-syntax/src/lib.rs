//! Syntactic kinds of lines, and references to a symbol.
//!
//! Internal to depute: no stable API.

mod aliases;
mod language;
mod limits;
mod modules;
mod outline;
mod project;
mod references;
mod report;
mod resolve;
mod search;
mod symbol;
#[cfg(test)]
mod tests;

pub use depute_types::LineKind as Kind;
pub use outline::line_kinds;
pub use references::{Reference, References, RefsError, Rendered};
pub use search::refs;
