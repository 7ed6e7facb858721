//! What the user can do to a session's past, while no agent is at work.

use depute_agent::{Agent, HookVerdict};
use depute_undo::{Conflicts, Undo};

use super::{Session, is_unassigned};
use crate::SessionError;

impl Session {
    /// Summarises the root's history now.
    pub async fn compact(&self) -> Result<(), SessionError> {
        self.require_idle()?;
        let mut root = Agent::load(self.tree.root_scope()?).await?;
        if root.last_reply() == 0 {
            return Err(SessionError::usage("there is nothing to compact yet"));
        }
        match root.compact(true).await? {
            HookVerdict::Proceed(()) => Ok(()),
            HookVerdict::Block(reason) => Err(SessionError::Blocked(reason)),
        }
    }

    /// Returns a handle for undo, redo and rewind in this session's workspace.
    pub fn undo(&self, conflicts: Conflicts) -> Result<Undo<'_>, SessionError> {
        self.require_idle()?;
        let (log, tracker) = (self.log(), self.tracker());
        let (store, workspace) = (log.store()?, log.workspace());
        Ok(Undo { store, workspace, tracker, own: Some(log), conflicts })
    }

    fn require_idle(&self) -> Result<(), SessionError> {
        let at_work = self
            .log()
            .read(|state| state.ids_where(|agent| !is_unassigned(agent) && !agent.is_resting()));
        if !at_work.is_empty() {
            return Err(SessionError::usage(
                "agents are at work. Wait for them, or stop them first",
            ));
        }
        Ok(())
    }
}
