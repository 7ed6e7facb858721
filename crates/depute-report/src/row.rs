//! One line of the chart, and what opens beneath it.

use askama::Template;
use askama::filters::HtmlSafe;
use depute_display::{count, tokens};
use depute_log::{Receipt, Status};

/// A length on the token axis. `tools` and `agents` are parts of `total`; `cached` overlaps them.
#[derive(Clone, Copy, Default, Template)]
#[template(path = "bar.html")]
pub(crate) struct Bar {
    pub total: u64,
    pub tools: u64,
    pub agents: u64,
    pub cached: u64,
}

impl HtmlSafe for Bar {}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Kind {
    Request,
    HandOff,
    Report,
    /// The user's or another agent's words.
    Message,
    /// An action of the harness.
    #[default]
    Note,
}

impl Kind {
    fn class(self) -> &'static str {
        match self {
            Self::Request => "request",
            Self::HandOff => "hand-off",
            Self::Report => "report",
            Self::Message => "message",
            Self::Note => "note",
        }
    }
}

#[derive(Default, Template)]
#[template(path = "row.html")]
pub(crate) struct Row<'a> {
    pub kind: Kind,
    /// The sequence number of the row's entry, which is also the row's anchor.
    pub seq: u64,
    pub tag: String,
    pub title: String,
    pub bar: Bar,
    /// The exact figures, in words.
    pub facts: String,
    pub blocks: Vec<Block>,
    pub receipt: Option<&'a Receipt>,
}

impl HtmlSafe for Row<'_> {}

/// A text that is shown verbatim.
pub(crate) struct Block {
    pub title: String,
    pub text: String,
    pub is_error: bool,
}

/// Returns whether an agent with this status has done what it was asked.
pub(crate) fn went_well(status: Status) -> bool {
    matches!(status, Status::Completed | Status::Idle)
}

fn warnings(receipt: &Receipt) -> String {
    count(receipt.warnings.len() as u64, "warning")
}
