//! The reason why an agent ends before completing its work.

use depute_log::{LogError, Status};
use depute_model::{ErrorKind, ModelError};

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Stop {
    pub status: Status,
    pub reason: String,
    /// The agent gets one more turn, without tools, to report what it has.
    pub(crate) last_turn: bool,
}

impl Stop {
    pub fn new(status: Status, reason: impl Into<String>) -> Self {
        Self { status, reason: reason.into(), last_turn: false }
    }

    pub fn failed(reason: impl ToString) -> Self {
        Self::new(Status::Failed, reason.to_string())
    }

    /// Creates the stop for a limit, after which the agent can still write a last report.
    pub(crate) fn limit(status: Status) -> Self {
        let reason = match status {
            Status::TurnLimit => "the turn limit was reached",
            Status::BudgetLimit => "the budget does not cover another request",
            _ => "the same tool call kept giving the same result",
        };
        Self { status, reason: reason.to_owned(), last_turn: true }
    }
}

impl From<LogError> for Stop {
    fn from(error: LogError) -> Self {
        Self::failed(error)
    }
}

impl From<ModelError> for Stop {
    fn from(error: ModelError) -> Self {
        let status =
            if matches!(error.kind, ErrorKind::Stalled) { Status::Stalled } else { Status::Failed };
        Self::new(status, error.to_string())
    }
}
