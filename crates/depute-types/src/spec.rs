//! What an agent is, and what it has been asked to do.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{AgentId, Attempts, CallKey, Part, Span, StoredRights};

/// An agent's definition. A child's is fixed at its start, so no later change to a file can widen its rights.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spec {
    pub parent: Option<AgentId>,
    pub agent_type: String,
    /// A named child is a teammate.
    pub name: Option<String>,
    /// The prompt of the agent's type.
    pub role: String,
    /// The tools that the agent may call.
    pub tools: Vec<String>,
    pub rights: StoredRights,
    /// With `None`, a child uses its parent's model, and the root uses the session's.
    pub model: Option<String>,
    /// Whether `model` comes from the agent's type, and so gives way to the parent's if the server lacks it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub model_from_file: bool,
    pub effort: Option<String>,
    pub context: ContextMode,
    /// Whether the agent is given the project's instruction files.
    pub instructions: bool,
    /// The decisions that the agent's ancestors have recorded.
    pub decisions: Vec<String>,
    pub worktree: bool,
    pub remote: bool,
    pub require_plan: bool,
}

/// The context that a child starts with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ContextMode {
    #[default]
    Brief,
    Bare,
    Fork,
}

/// One piece of work for an agent, which ends in one report.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Assignment {
    /// The task. It is empty for the root, whose work arrives as the user's messages.
    pub prompt: String,
    pub description: String,
    /// The call that waits for the report.
    pub call: Option<CallKey>,
    /// The item of a fan-out.
    pub item: Option<String>,
    pub background: bool,
    pub max_turns: Option<u32>,
    pub budget_tokens: Option<u64>,
    pub check: Option<String>,
    pub review: bool,
    pub schema: Option<Value>,
    /// For a reviewer, the report that is under review.
    pub reviews: Option<CallKey>,
    /// For a reviewer or a try, the lines of files that the prompt shows.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shows: Vec<Span>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempts: Option<Attempts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub part: Option<Part>,
}

/// Finds each `{report:a1}` in a prompt, and returns its range with the agent that it names.
pub fn report_links(prompt: &str) -> impl Iterator<Item = (Range<usize>, AgentId)> {
    const OPENING: &str = "{report:";
    prompt.match_indices(OPENING).filter_map(|(start, _)| {
        let rest = &prompt[start + OPENING.len()..];
        let (id, _) = rest[..rest.floor_char_boundary(16)].split_once('}')?;
        Some((start..start + OPENING.len() + id.len() + 1, id.trim().parse().ok()?))
    })
}
