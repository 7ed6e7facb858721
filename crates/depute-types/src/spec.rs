//! What an agent is, and what it has been asked to do.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{AgentId, CallKey, Span, StoredRights};

/// An agent's identity. A child's is fixed at its start, so no later change to a file can raise its rights.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spec {
    pub parent: Option<AgentId>,
    pub agent_type: String,
    /// A named child is a teammate.
    pub name: Option<String>,
    /// The prompt of its type.
    pub role: String,
    /// The tools that it may call.
    pub tools: Vec<String>,
    pub rights: StoredRights,
    /// `None`: its parent's model, or for the root the session's.
    pub model: Option<String>,
    pub effort: Option<String>,
    pub context: ContextMode,
    /// Whether it is given the project's instruction files.
    pub instructions: bool,
    /// Settled by its parent and by the agents above that.
    pub decisions: Vec<String>,
    pub worktree: bool,
    pub remote: bool,
    pub require_plan: bool,
}

/// What a child starts from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ContextMode {
    #[default]
    Brief,
    Bare,
    Fork,
}

/// One piece of work. It ends in one report.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Assignment {
    /// Empty for the root, whose work arrives as the user's messages.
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
    /// Set on a reviewer: the report that it judges.
    pub reviews: Option<CallKey>,
    /// Set on a reviewer: the lines that its prompt shows.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shows: Vec<Span>,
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
