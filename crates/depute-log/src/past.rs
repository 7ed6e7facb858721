//! What an undo, a redo and a rewind take out of the state, and what they put back.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::ops::{Deref, Range};
use std::path::PathBuf;
use std::sync::Arc;

use depute_types::Fingerprint;

use crate::{AgentId, AgentState, Aim, AimKind, AimStage, Entry, Event, State, TodoItem};

/// An undo, which reverted the changes that `entries` made to `paths`.
#[derive(Clone, Debug)]
pub struct Undo {
    pub entries: Range<u64>,
    pub paths: Vec<String>,
}

impl Undo {
    /// Whether this reverted what the entry `seq` did to `path`.
    pub fn covers(&self, seq: u64, path: &str) -> bool {
        self.entries.contains(&seq) && self.paths.iter().any(|undone| undone == path)
    }
}

/// Returns one agent's entries up to the number `until`, without those that a rewind took out of its history.
pub fn without_rewound<E: Deref<Target = Entry>>(
    entries: impl IntoIterator<Item = E>,
    until: u64,
) -> Vec<E> {
    let mut kept: Vec<E> = Vec::new();
    for entry in entries.into_iter().take_while(|entry| entry.seq <= until) {
        match entry.event {
            // A reply that stays keeps its refusals, even those that came after the message.
            Event::Rewound { to } => kept.retain(|earlier| match &earlier.event {
                Event::CallFinished { call, result, .. } if result.is_error => call.reply < to,
                _ => earlier.seq < to,
            }),
            _ => kept.push(entry),
        }
    }
    kept
}

/// A point in this session's log, and its time for the logs of other sessions.
#[derive(Clone, Copy, Debug, Default)]
pub struct Moment {
    pub seq: u64,
    pub at: u64,
}

/// What goes with the root's history, as it was before one of the user's messages.
#[derive(Clone, Debug, Default)]
pub(crate) struct Checkpoint {
    seq: u64,
    known: HashMap<String, Fingerprint>,
    todo: Vec<TodoItem>,
    inbox: VecDeque<Arc<Entry>>,
    cwd: Option<PathBuf>,
    caught_up: Moment,
    aims: BTreeMap<AimKind, Aim>,
}

impl Checkpoint {
    fn of(root: &AgentState, aims: &BTreeMap<AimKind, Aim>, seq: u64) -> Self {
        Self {
            seq,
            known: root.ledger.known.clone(),
            todo: root.todo.clone(),
            inbox: root.inbox.clone(),
            cwd: root.cwd.clone(),
            caught_up: root.caught_up,
            aims: aims.clone(),
        }
    }

    fn restore(self, root: &mut AgentState) {
        (root.ledger.known, root.todo, root.inbox) = (self.known, self.todo, self.inbox);
        (root.cwd, root.caught_up) = (self.cwd, self.caught_up);
        root.instructed.clear();
    }
}

impl State {
    /// This must see an entry before its agent does, so that a checkpoint does not hold its own message.
    pub(crate) fn apply_to_past(&mut self, entry: &Entry) {
        match &entry.event {
            Event::Said { .. } if entry.agent.is_main() => {
                let root = self.agent(AgentId::MAIN);
                let checkpoint = root.map(|root| Checkpoint::of(root, &self.aims, entry.seq));
                self.checkpoints.extend(checkpoint);
            }
            // No rewind brings back what the user has cleared.
            Event::Aimed { kind, stage: AimStage::Cleared, .. } => {
                for checkpoint in &mut self.checkpoints {
                    checkpoint.aims.remove(kind);
                }
            }
            Event::Undoing { changes, .. } | Event::Redoing { changes, .. } => {
                self.last_reversal = entry.seq;
                // Interrupted work is still to be judged, and to get its receipt.
                let is_unfinished = |agent: &AgentState| {
                    agent.status.is_alive() && self.worktree_of(agent.id).is_none()
                };
                for id in self.ids_where(is_unfinished) {
                    let Some(agent) = self.agent_mut(id) else { continue };
                    agent.ledger.revert(changes);
                    agent.round.checked = false;
                }
            }
            Event::Undone { turn, paths } => {
                self.undos.push(Undo { entries: *turn..entry.seq, paths: paths.clone() });
            }
            Event::Redone { turn, paths } => self.redo(*turn, paths),
            Event::Rewound { to } => self.rewind(*to..entry.seq),
            _ => {}
        }
    }

    /// A file that the redo skipped stays undone.
    fn redo(&mut self, turn: u64, paths: &[String]) {
        let Some(at) = self.undos.iter().rposition(|undo| undo.entries.start == turn) else {
            return;
        };
        self.undos[at].paths.retain(|path| paths.binary_search(path).is_err());
        if self.undos[at].paths.is_empty() {
            self.undos.remove(at);
        }
    }

    fn rewind(&mut self, dropped: Range<u64>) {
        let kept = self.checkpoints.partition_point(|checkpoint| checkpoint.seq < dropped.start);
        let mut checkpoint = self.checkpoints.drain(kept..).next().unwrap_or_default();
        // A goal goes with its message. Whatever was met in the dropped part is to be met again.
        self.aims.retain(|kind, aim| *kind == AimKind::Check || aim.since < dropped.start);
        for (kind, aim) in std::mem::take(&mut checkpoint.aims) {
            self.aims.entry(kind).or_insert(aim);
        }
        if let Some(root) = self.agent_mut(AgentId::MAIN) {
            checkpoint.restore(root);
        }
        for id in self.ids_where(|agent| !agent.id.is_main()) {
            let Some(child) = self.agent_mut(id) else { continue };
            let is_overheard =
                |entry: &Entry| entry.agent != id && !matches!(entry.event, Event::Reported { .. });
            child.inbox.retain(|entry| !(dropped.contains(&entry.seq) && is_overheard(entry)));
        }
        self.last_reversal = dropped.end;
        self.rewinds.push(dropped);
    }

    /// Whether an undo has reverted what the entry `seq` did to `path` in the user's workspace.
    pub fn is_undone(&self, seq: u64, path: &str) -> bool {
        self.undos.iter().any(|undo| undo.covers(seq, path))
    }

    /// Returns the files of the user's workspace whose latest change was undone.
    pub fn undone_files(&self) -> Vec<String> {
        let undone = self.writers.iter().filter(|((place, path), writes)| {
            place.is_none() && writes.last().is_some_and(|(_, seq)| self.is_undone(*seq, path))
        });
        let mut paths: Vec<_> = undone.map(|((_, path), _)| path.clone()).collect();
        paths.sort_unstable();
        paths
    }
}
