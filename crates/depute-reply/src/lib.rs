//! Reads what a model put into its text that belongs elsewhere: reasoning in tags, and tool calls.
//!
//! A server normally takes both out of the text. One that lacks a parser for its model leaves them in.
//!
//! Internal to depute: no stable API.

mod layout;
mod literal;
mod name;
mod reasoning;
mod written;

use std::sync::LazyLock;

use regex::Regex;

pub use literal::parse_literal;
pub use name::{bare_name, fold};
pub use reasoning::{Piece, Separated, Separator, opens_as_requested, separate};
pub use written::{Call, Context, Reading, Tool, announces_action, read};

/// A pattern that is compiled at its first use.
type Pattern = LazyLock<Regex>;

#[expect(clippy::expect_used, reason = "the patterns are constants, and the tests compile each")]
fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}
