//! The harness's own account of what an agent did.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{AgentId, LineKind};

/// Shows what was done and that a citation is real. It cannot prove a conclusion.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Receipt {
    pub read: Vec<String>,
    /// How much it was shown of each file that it opened, with any tool.
    pub shown: Vec<Coverage>,
    pub changed: Vec<String>,
    /// Those of `changed` that another agent may have written.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub uncertain: Vec<String>,
    pub commands: Vec<CommandRun>,
    /// The tests, builds and linters among its commands, oldest first.
    pub runs: Vec<Run>,
    /// The commands of failed runs that no later run of the same scope made good.
    pub failing: Vec<String>,
    /// Code that changed after the last test run that passed.
    pub untested: Vec<String>,
    pub commits: Vec<Commit>,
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
    /// Its parts, if it has several.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stages: Vec<Stage>,
}

/// One simple command of a script.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stage {
    /// Its words, without quotation marks or redirections.
    pub command: String,
    /// `None`: it is not known.
    pub exit: Option<i32>,
}

/// A run of tests, a build or a linter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub kind: RunKind,
    pub command: String,
    /// Where it ran, if that is below the top of the workspace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
    pub outcome: RunOutcome,
    /// Its outcome is unknown, and the agent cannot have read it in the output either.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub hidden: bool,
    /// The tests that passed, by each summary that it printed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub passed: Vec<u32>,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub failed: u32,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub skipped: u32,
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunKind {
    Test,
    Build,
    Lint,
    Types,
    /// A project's own gate, which did not show what it runs.
    Check,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunOutcome {
    Passed,
    Failed,
    /// It could not start, or found no test to run.
    Empty,
    /// It was stopped, or both its exit code and its verdict were hidden.
    Unknown,
}

impl Run {
    pub fn total_passed(&self) -> u32 {
        self.passed.iter().fold(0, |sum, count| sum.saturating_add(*count))
    }

    /// Such as "failed (3 passed, 1 failed)".
    pub fn result(&self) -> String {
        let outcome = match self.outcome {
            RunOutcome::Passed => "passed",
            RunOutcome::Failed => "failed",
            RunOutcome::Empty => "ran nothing",
            RunOutcome::Unknown => "has no known outcome",
        };
        let counts =
            [(self.total_passed(), "passed"), (self.failed, "failed"), (self.skipped, "skipped")];
        let counts: Vec<_> = (counts.iter().filter(|(count, _)| *count > 0))
            .map(|(count, word)| format!("{count} {word}"))
            .collect();
        if counts.is_empty() {
            outcome.to_owned()
        } else {
            format!("{outcome} ({})", counts.join(", "))
        }
    }
}

impl fmt::Display for RunKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Commit {
    /// `None` if git did not print it.
    pub hash: Option<String>,
    pub subject: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Coverage {
    pub path: String,
    pub lines: usize,
    /// The length of the file. `None` for one that is too large to count.
    pub of: Option<usize>,
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.of {
            Some(total) if self.lines >= total => f.write_str(&self.path),
            Some(total) => write!(f, "{} ({} of {total} lines)", self.path, self.lines),
            None => write!(f, "{} ({} lines)", self.path, self.lines),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CitedLine {
    pub path: String,
    pub line: u32,
    /// The last line of a range.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub end: Option<u32>,
    pub verdict: Verdict,
    pub kind: Option<LineKind>,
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
            Self::Misquoted => Some("what the report puts on this line is not there"),
        }
    }
}

/// The latest run of an acceptance command.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CheckRun {
    pub command: String,
    /// The command that a hook put in its place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rewritten: Option<String>,
    pub exit: Option<i32>,
    pub passed: bool,
    /// What stopped it other than the work itself, such as the sandbox.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub obstacle: Option<String>,
    /// Why this pass cannot be taken at face value, with the hunks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tests_changed: Option<String>,
}

/// The latest judgement of a reviewer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReviewRun {
    pub reviewer: AgentId,
    pub passed: bool,
    /// What a reviewer that passed the work had to say.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub findings: String,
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
    TestsChanged,
}

impl WarningCode {
    /// Whether it says that the report is wrong. The other codes state facts.
    pub fn accuses(self) -> bool {
        matches!(self, Self::BadCitation | Self::UnsupportedClaim)
    }
}
