//! What the user can do to a session's past, while no agent is at work.

use depute_agent::Agent;
use depute_log::Event;

use super::{MAIN, Session, is_unassigned};
use crate::Conflicts;
use crate::{SessionError, undo_last_turn};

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

    /// Reverts the latest turn that changed files. Returns them, or `None` if no turn is left.
    pub fn undo(&self, conflicts: Conflicts) -> Result<Option<Vec<String>>, SessionError> {
        self.require_quiet()?;
        undo_last_turn(self.log(), &self.place().tracker, 0, conflicts)
    }

    /// Takes the files and the root's history back to before the user's message in entry `to`.
    pub fn rewind(&self, to: u64) -> Result<Vec<String>, SessionError> {
        self.require_quiet()?;
        let mut restored = Vec::new();
        while let Some(paths) =
            undo_last_turn(self.log(), &self.place().tracker, to, Conflicts::Refuse)?
        {
            restored.extend(paths);
        }
        self.log().append(MAIN, Event::Rewound { to })?;
        Ok(restored)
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
