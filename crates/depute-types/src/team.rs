//! Mail between agents, and the board of tasks that a team shares.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{AgentId, CallKey};

/// A message between agents. The recipient is the agent of the log entry.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mail {
    pub from: AgentId,
    pub kind: MailKind,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approve: Option<bool>,
    /// The call that sent the message. It is stored so that a resumed call does not send the message again.
    pub call: CallKey,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MailKind {
    #[default]
    Message,
    Broadcast,
    ShutdownRequest,
    ShutdownResponse,
    PlanApprovalRequest,
    PlanApprovalResponse,
}

impl MailKind {
    /// Returns the kind that answers this kind, if this kind is a request.
    pub fn response(self) -> Option<Self> {
        match self {
            Self::ShutdownRequest => Some(Self::ShutdownResponse),
            Self::PlanApprovalRequest => Some(Self::PlanApprovalResponse),
            _ => None,
        }
    }

    pub fn is_response(self) -> bool {
        matches!(self, Self::ShutdownResponse | Self::PlanApprovalResponse)
    }
}

impl fmt::Display for MailKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct BoardTask {
    pub id: u32,
    pub subject: String,
    pub blocked_by: Vec<u32>,
    pub owner: Option<AgentId>,
    pub done: bool,
    /// The call that added the task.
    #[serde(skip)]
    pub call: CallKey,
}

/// A team's tasks. They are numbered from 1 and wait only for earlier tasks, so there is never a cycle.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Board(pub Vec<BoardTask>);

impl Board {
    pub fn tasks(&self) -> &[BoardTask] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, id: u32) -> Option<&BoardTask> {
        self.0.get((id as usize).checked_sub(1)?)
    }

    pub fn get_mut(&mut self, id: u32) -> Option<&mut BoardTask> {
        self.0.get_mut((id as usize).checked_sub(1)?)
    }

    pub fn next_id(&self) -> u32 {
        self.0.last().map_or(1, |task| task.id + 1)
    }

    /// The unfinished tasks that `task` waits for.
    pub fn blockers<'a>(&'a self, task: &'a BoardTask) -> impl Iterator<Item = u32> + 'a {
        task.blocked_by
            .iter()
            .copied()
            .filter(|id| self.get(*id).is_some_and(|blocker| !blocker.done))
    }

    pub fn next_claimable(&self) -> Option<&BoardTask> {
        self.0
            .iter()
            .find(|task| !task.done && task.owner.is_none() && self.blockers(task).next().is_none())
    }

    /// The unfinished task that `agent` has claimed.
    pub fn held_by(&self, agent: AgentId) -> Option<&BoardTask> {
        self.0.iter().find(|task| !task.done && task.owner == Some(agent))
    }

    pub fn release(&mut self, agent: AgentId) {
        for task in self.0.iter_mut().filter(|task| !task.done && task.owner == Some(agent)) {
            task.owner = None;
        }
    }
}
