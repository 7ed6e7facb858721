//! Several tries at one assignment, and the choice among them.

use serde::{Deserialize, Serialize};

use crate::{AgentId, Status};

/// Asks for tries. The agent with such an assignment is a chooser: it starts them, and makes no request itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Attempts {
    pub count: u32,
    /// The first clean pass wins, and the other tries are cancelled.
    pub thrifty: bool,
    /// The tries take these models in turn. Without any, they use the chooser's.
    pub models: Vec<String>,
    pub remote: bool,
}

impl Attempts {
    pub const MAX: u32 = 32;

    /// Splits a list of models at its commas.
    pub fn models_in(list: &str) -> Vec<String> {
        list.split(',').map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned).collect()
    }
}

/// What a chooser's child is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Try,
    Judge,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    pub winner: Option<AgentId>,
    /// One sentence on why the winner won, or why there is none.
    pub why: String,
    pub tries: Vec<Standing>,
}

impl Choice {
    pub fn is_won_by(&self, agent: AgentId) -> bool {
        self.winner == Some(agent)
    }

    pub fn losers(&self) -> impl Iterator<Item = &Standing> {
        self.tries.iter().filter(|standing| !self.is_won_by(standing.agent))
    }
}

/// How one try fared.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    pub agent: AgentId,
    pub model: String,
    pub status: Status,
    /// The harness's words on why the try won or lost.
    pub outcome: String,
    pub changed: Vec<String>,
    pub tokens: u64,
    /// The name of the worktree that keeps the work of a try that did not win.
    pub worktree: Option<String>,
    /// The start of the try's report, if no file was changed and it answered differently from the winner.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dissent: Option<String>,
}
