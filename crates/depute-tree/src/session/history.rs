//! What the user can do to a session's past, while no agent is at work.

use depute_agent::{Agent, HookVerdict};
use depute_display::{list, truncate_line};
use depute_log::{AgentId, AgentState, ContextMode, Event, State};
use depute_undo::{Conflicts, Outcome, Undo};

use super::{MAIN, Session, is_unassigned};
use crate::{SessionError, Take, worktrees};

/// What a rewind takes back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rewind {
    Both,
    Conversation,
    Files,
}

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

    /// Goes back to before the user's message in entry `to`. If the files cannot go back, nothing does.
    pub fn rewind(
        &self,
        to: u64,
        what: Rewind,
        conflicts: Conflicts,
    ) -> Result<Vec<Outcome>, SessionError> {
        let undo = self.undo(conflicts)?;
        let outcomes = if what == Rewind::Conversation { Vec::new() } else { undo.rewind(to)? };
        if what == Rewind::Files {
            return Ok(outcomes);
        }
        self.log().transact(|state, events| {
            events.push((MAIN, Event::Rewound { to }));
            let children = state.agents().iter().skip(1);
            events.extend(
                children.filter_map(|child| Some((child.id, withdrawal(state, child, to)?))),
            );
            Ok(outcomes)
        })
    }

    /// Takes a try in place of the one that was merged, and returns its files.
    pub fn take(&self, taken: AgentId) -> Result<Vec<String>, SessionError> {
        self.require_idle()?;
        let (log, tracker) = (self.log(), self.tracker());
        let store = &worktrees(self.dirs(), log.workspace(), log.redactor());
        let take = Take { log, recorder: &self.services().recorder, tracker, store };
        take.take(taken).map_err(SessionError::usage)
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

/// A child keeps its history, and may be continued. So it is told which of the words that it has read no longer hold.
fn withdrawal(state: &State, child: &AgentState, from: u64) -> Option<Event> {
    if child.spec.context == ContextMode::Bare || child.window == 0 {
        return None;
    }
    let is_read = |seq: u64| child.inbox.iter().all(|unread| unread.seq != seq);
    let words = state.user_words.iter().filter(|(seq, _)| *seq >= from && is_read(*seq));
    let words: Vec<_> =
        words.map(|(_, words)| format!("{:?}", truncate_line(words, 120))).collect();
    (!words.is_empty()).then(|| Event::Noted {
        text: format!(
            "The user went back in the conversation. These messages of theirs are withdrawn, with any answers that they gave since: {}",
            list(&words, 2_000)
        ),
    })
}
