//! The types that depute stores and prints: events with all that they hold, and the result of a run.
//!
//! Their JSON is the format of the store and of `--output json`. This crate depends on no other crate of depute, so
//! that format can change only here, and `tests/format.rs` fails when it does. Other crates re-export the types that
//! they use in their own interfaces.
//!
//! Internal to depute: no stable API.

mod aim;
mod attempts;
mod change;
mod clarification;
mod event;
mod fingerprint;
mod id;
mod job;
mod line_kind;
mod message;
mod origin;
mod permissions;
mod receipt;
mod report;
mod result;
mod shell_patch;
mod span;
mod spec;
mod team;
mod todo;
mod tokens;

pub use aim::{AimKind, AimStage};
pub use attempts::{Attempts, Choice, Part, Standing};
pub use change::{BlobId, Change, FileKind, Version};
pub use clarification::{Clarification, Response};
pub use event::{Attached, Checkout, During, Entry, Event, ForkPoint, RunOptions};
pub use fingerprint::Fingerprint;
pub use id::{AgentId, CallKey, JobId};
pub use job::{CutShort, job_ending};
pub use line_kind::LineKind;
pub use message::{
    Api, Content, Image, Message, Native, Reply, StopReason, ToolCall, ToolResult, ToolSpec, Usage,
};
pub use origin::{Objection, Origin};
pub use permissions::{Answer, Effect, Mode, Question, StoredRights, StoredRule};
pub use receipt::{
    CheckRun, CitedLine, CommandRun, Commit, Coverage, Receipt, ReviewRun, Run, RunKind,
    RunOutcome, Stage, Verdict, Warning, WarningCode,
};
pub use report::{Report, Status, WorktreeOutcome};
pub use result::{AgentResult, MessageResult, RunResult, SessionInfo};
use serde::de::DeserializeOwned;
pub use span::{LineSet, Span};
pub use spec::{Assignment, ContextMode, Spec, report_links};
pub use team::{Board, BoardTask, Mail, MailKind};
pub use todo::{TodoItem, TodoStatus};
pub use tokens::{estimate_tokens, tokens_in};

/// The error for a text that is not a valid value of the requested type.
#[derive(Debug, thiserror::Error)]
#[error("`{text}` is not {expected}")]
pub struct ParseError {
    text: String,
    expected: &'static str,
}

impl ParseError {
    fn new(text: &str, expected: &'static str) -> Self {
        Self { text: text.to_owned(), expected }
    }
}

/// Parses a variant of an enum from the name that it has in JSON.
fn parse_variant<T: DeserializeOwned>(text: &str, expected: &'static str) -> Result<T, ParseError> {
    serde_json::from_value(text.into()).map_err(|_| ParseError::new(text, expected))
}
