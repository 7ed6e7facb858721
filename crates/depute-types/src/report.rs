//! How an agent's assignment ended.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Receipt;

/// An agent's status. The harness sets it, and a model never does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Queued,
    Running,
    Idle,
    Completed,
    TurnLimit,
    BudgetLimit,
    Stalled,
    CheckFailed,
    Blocked,
    Refused,
    Cancelled,
    Interrupted,
    Failed,
}

impl Status {
    pub fn is_alive(self) -> bool {
        matches!(self, Self::Queued | Self::Running | Self::Idle)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub status: Status,
    pub text: String,
    /// The harness's explanation of why the agent did not complete.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worktree: Option<WorktreeOutcome>,
    pub receipt: Receipt,
}

impl Report {
    /// Creates a report that the harness writes itself, with an empty receipt.
    pub fn new(status: Status, text: String, reason: Option<String>) -> Self {
        Self { status, text, reason, worktree: None, receipt: Receipt::default() }
    }

    /// Whether the agent stopped before it had done its work.
    pub fn is_partial(&self) -> bool {
        !matches!(self.status, Status::Completed | Status::Idle)
    }
}

/// What became of a child's worktree. Its JSON is the sentence that the parent is told.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum WorktreeOutcome {
    #[serde(rename = "worktree: unchanged, and removed")]
    Unchanged,
    /// There is work left to merge or discard, and the text says where it is.
    #[serde(untagged)]
    Unmerged(String),
}

impl fmt::Display for WorktreeOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
