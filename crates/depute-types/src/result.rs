//! The objects that `--output json`, `show --json` and `sessions --json` print.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::{AgentId, Board, MailKind, Receipt, Status, Usage};

#[derive(Clone, Debug, Serialize)]
pub struct RunResult {
    pub session: String,
    pub status: Status,
    pub text: String,
    /// Why the run did not complete.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    pub usage: Usage,
    pub agents: Vec<AgentResult>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub messages: Vec<MessageResult>,
    #[serde(skip_serializing_if = "Board::is_empty")]
    pub board: Board,
}

#[derive(Clone, Debug, Serialize)]
pub struct AgentResult {
    pub id: AgentId,
    pub parent: Option<AgentId>,
    #[serde(rename = "type")]
    pub agent_type: String,
    pub name: Option<String>,
    pub model: String,
    pub status: Status,
    pub turns: u32,
    pub tool_calls: u32,
    pub peak_context: u64,
    pub usage: Usage,
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    pub receipt: Receipt,
}

#[derive(Clone, Debug, Serialize)]
pub struct MessageResult {
    pub seq: u64,
    pub from: String,
    pub to: String,
    pub kind: MailKind,
    pub message: String,
    pub request_id: Option<String>,
    pub approve: Option<bool>,
    pub delivered: bool,
}

/// One row of `depute sessions`.
#[derive(Clone, Debug, Serialize)]
pub struct SessionInfo {
    /// The row's key in the store.
    #[serde(skip)]
    pub key: i64,
    pub id: String,
    #[serde(serialize_with = "lossy_path")]
    pub workspace: PathBuf,
    /// The time of creation, in milliseconds since 1970.
    pub created: u64,
    pub updated: u64,
    pub title: String,
    pub status: Status,
    pub agents: u32,
    pub tokens: u64,
    pub cost_usd: Option<f64>,
}

fn lossy_path<S: serde::Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}
