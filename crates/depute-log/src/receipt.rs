//! The harness's own account of what an agent did.

use depute_syntax::Kind;
use serde::{Deserialize, Serialize};

/// Shows what was done and that a citation is real. It cannot prove a conclusion.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Receipt {
    pub read: Vec<String>,
    pub changed: Vec<String>,
    /// Those of `changed` that another agent may have written.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub uncertain: Vec<String>,
    pub commands: Vec<CommandRun>,
    pub citations: Vec<CitedLine>,
    pub check: Option<CheckRun>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<ReviewRun>,
    pub warnings: Vec<Warning>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommandRun {
    pub command: String,
    /// `None`: it timed out or was stopped.
    pub exit: Option<i32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CitedLine {
    pub path: String,
    pub line: u32,
    pub verdict: Verdict,
    pub kind: Option<Kind>,
    pub text: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Ok,
    Missing,
    Unseen,
    Misquoted,
}

impl Verdict {
    /// What is wrong with the citation, in words.
    pub fn fault(self) -> Option<&'static str> {
        match self {
            Self::Ok => None,
            Self::Missing => Some("no such file or line"),
            Self::Unseen => Some("never shown to this agent"),
            Self::Misquoted => Some("the quotation differs from the line"),
        }
    }
}

/// The latest run of an acceptance command.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckRun {
    pub command: String,
    pub exit: Option<i32>,
    pub passed: bool,
}

/// The latest judgement of a reviewer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReviewRun {
    pub reviewer: crate::AgentId,
    pub passed: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Warning {
    pub code: WarningCode,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WarningCode {
    NoToolCalls,
    BadCitation,
    UnsupportedClaim,
    Truncated,
    Denied,
}
