//! Where choosers and their tries stand in the tree. A chooser below the root is not a level of delegation.

use crate::{AgentId, AgentState, Part, State};

impl AgentState {
    pub fn is_try(&self) -> bool {
        self.assignment.part == Some(Part::Try)
    }
}

impl State {
    /// Returns the tries of the chooser's present assignment.
    pub fn tries_of(&self, chooser: AgentId) -> impl Iterator<Item = &AgentState> {
        let since = self.agent(chooser).map_or(0, |chooser| chooser.round.since);
        self.children(chooser).filter(move |child| child.is_try() && child.round.since > since)
    }

    /// Returns the agent that this one's work was delegated to: for a try its chooser, and otherwise the agent itself.
    pub fn assignee(&self, id: AgentId) -> Option<&AgentState> {
        let agent = self.agent(id)?;
        match agent.spec.parent {
            Some(chooser) if agent.is_try() && !chooser.is_main() => self.agent(chooser),
            _ => Some(agent),
        }
    }

    /// Returns the agent that delegated this one's work.
    pub fn delegator(&self, id: AgentId) -> Option<AgentId> {
        self.assignee(id)?.spec.parent
    }

    /// Returns how many delegations lie between the root and the agent.
    pub fn level(&self, id: AgentId) -> u32 {
        std::iter::successors(self.delegator(id), |above| self.delegator(*above)).count() as u32
    }
}
