//! The harness's own account of what an agent did.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{AgentId, Choice, LineKind};

/// A receipt shows what was done and that a citation is real. It cannot prove a conclusion.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Receipt {
    pub read: Vec<String>,
    /// How much the agent was shown of each file that it opened with any tool.
    pub shown: Vec<Coverage>,
    pub changed: Vec<String>,
    /// The files in `changed` that another agent may have written.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub uncertain: Vec<String>,
    pub commands: Vec<CommandRun>,
    /// The test, build and lint runs among the commands, oldest first.
    pub runs: Vec<Run>,
    /// The commands that failed, where no later run of the same scope passed.
    pub failing: Vec<String>,
    /// The code files that changed after the last passing test run.
    pub untested: Vec<String>,
    pub commits: Vec<Commit>,
    pub citations: Vec<CitedLine>,
    pub check: Option<CheckRun>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<ReviewRun>,
    pub warnings: Vec<Warning>,
    /// The choice among several tries. The rest of the receipt is then the winner's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempts: Option<Choice>,
}

impl Receipt {
    pub fn warns_of(&self, code: WarningCode) -> bool {
        self.warnings.iter().any(|warning| warning.code == code)
    }

    /// Whether any warning accuses the report.
    pub fn accuses(&self) -> bool {
        self.warnings.iter().any(|warning| warning.code.accuses())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommandRun {
    pub command: String,
    /// The exit code, or `None` if the command timed out or was stopped.
    pub exit: Option<i32>,
    /// The simple commands of the script, if there are several.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stages: Vec<Stage>,
}

/// One simple command of a script.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stage {
    /// The command's words, without quotation marks or redirections.
    pub command: String,
    /// The exit code, if it is known.
    pub exit: Option<i32>,
}

/// A run of tests, a build or a linter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub kind: RunKind,
    pub command: String,
    /// The folder that the command ran in, if that is below the top of the workspace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
    pub outcome: RunOutcome,
    /// The outcome is unknown, and the agent cannot have read it in the output either.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub hidden: bool,
    /// The number of passed tests in each summary that the command printed.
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
    /// A project's own check script, whose output did not show what it runs.
    Check,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunOutcome {
    Passed,
    Failed,
    /// The command could not start, or found no test to run.
    Empty,
    /// The command was stopped, or both its exit code and its summary were hidden.
    Unknown,
}

impl Run {
    pub fn total_passed(&self) -> u32 {
        self.passed.iter().fold(0, |sum, count| sum.saturating_add(*count))
    }

    /// Describes the outcome, as in "failed (3 passed, 1 failed)".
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
    /// The hash, if git printed it.
    pub hash: Option<String>,
    pub subject: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Coverage {
    pub path: String,
    pub lines: usize,
    /// The length of the file in lines, or `None` if the file is too large to count.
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
    /// Another program's transcript does not show the line.
    Unknown,
}

impl Verdict {
    /// Describes what is wrong with the citation.
    pub fn fault(self) -> Option<&'static str> {
        match self {
            Self::Ok | Self::Unknown => None,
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
    /// The command that ran instead, if a hook rewrote it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rewritten: Option<String>,
    pub exit: Option<i32>,
    pub passed: bool,
    /// What made the check fail, if that was not the work itself. The sandbox is an example.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub obstacle: Option<String>,
    /// The warning, with diff hunks, that the pass depends on changed tests.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tests_changed: Option<String>,
}

/// The latest judgement of a reviewer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReviewRun {
    pub reviewer: AgentId,
    pub passed: bool,
    /// The reviewer's remarks on work that it passed.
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
    /// Whether the warning says that the report is wrong. The other codes only state facts.
    pub fn accuses(self) -> bool {
        matches!(self, Self::BadCitation | Self::UnsupportedClaim)
    }
}
