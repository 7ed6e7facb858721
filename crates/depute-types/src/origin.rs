//! Who or what put a text into an agent's history.

use serde::{Deserialize, Serialize};

use crate::Status;

/// Where text in a history came from. Only `User` speaks for the user.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    User,
    /// The opening context that the harness writes for a child.
    Brief,
    Task,
    /// A message from the agent's parent, which may correct the task.
    Parent,
    /// Any other agent's message or report.
    Agent,
    Harness,
    /// The harness would not accept an answer.
    SentBack(Objection),
    /// The harness asked for a last report, after which the agent ends with this status.
    LastTurn(Status),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Objection {
    CutOff,
    Board,
    CallAsText,
    NoReport,
    Schema,
    Audit,
    Check,
    Review,
    Verdict,
    Hook,
    Runaway,
    BadCall,
    NoWork,
}
