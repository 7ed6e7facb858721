//! What the user can do to a session's past, while no agent is at work.

use depute_agent::Agent;
use depute_log::Event;
use depute_snapshot::Change;
use depute_undo::{Conflicts, Journal, Outcome, Undo};

use super::{MAIN, Session, is_unassigned};
use crate::SessionError;

impl Session {
    /// Summarises the root's history now.
    pub async fn compact(&self) -> Result<(), SessionError> {
        self.require_quiet()?;
        let mut root = Agent::load(self.root_scope().await?)?;
        if root.last_reply() == 0 {
            return Err(SessionError::usage("there is nothing to compact yet"));
        }
        Ok(root.compact(true).await?)
    }

    /// The means to undo and redo in this session's workspace.
    pub fn undo(&self, conflicts: Conflicts) -> Result<Undo<'_>, SessionError> {
        self.require_quiet()?;
        let (log, tracker) = (self.log(), &self.place().tracker);
        Ok(Undo {
            store: log.store()?,
            workspace: log.workspace(),
            tracker,
            own: Some(log),
            conflicts,
        })
    }

    /// Takes the files and the root's history back to before the user's message in entry `to`.
    pub fn rewind(&self, to: u64) -> Result<Vec<Outcome>, SessionError> {
        let outcomes = self.undo(Conflicts::Refuse)?.rewind(to)?;
        self.log().append(MAIN, Event::Rewound { to })?;
        Ok(outcomes)
    }

    /// This session's changes to the workspace that still stand, oldest first.
    pub fn changes(&self) -> Result<Vec<Change>, SessionError> {
        let store = self.log().store()?;
        let journal =
            Journal::read(&store, [store.find(self.log().id(), self.log().workspace())?])?;
        Ok(journal.active_turns().iter().rev().flat_map(|turn| turn.changes(false)).collect())
    }

    fn require_quiet(&self) -> Result<(), SessionError> {
        let at_work = self
            .log()
            .state()
            .agents()
            .iter()
            .any(|agent| !is_unassigned(agent) && !agent.is_resting());
        if at_work {
            Err(SessionError::usage("agents are at work. Wait for them, or stop them first"))
        } else {
            Ok(())
        }
    }
}
