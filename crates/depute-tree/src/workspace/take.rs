//! Takes another try in place of the one that was merged, as a turn of its own for undo.

use std::io;

use depute_display::list;
use depute_log::{AgentId, Event, Log, LogError, Standing};
use depute_snapshot::{Change, Conflict, Error, Tracker, Worktrees, is_test_cache};
use depute_undo::{Pending, Recorder};

use super::worktree_name;

const NAMES_BYTES: usize = 600;

#[derive(Debug, thiserror::Error)]
pub enum TakeError {
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Files(#[from] Error),
    #[error(transparent)]
    Log(#[from] LogError),
    #[error(transparent)]
    Record(#[from] io::Error),
}

/// The session in which tries were made, and the user's workspace.
pub struct Take<'a> {
    pub log: &'a Log,
    pub recorder: &'a Recorder,
    pub tracker: &'a Tracker,
    pub store: &'a Worktrees,
}

impl Take<'_> {
    /// Reverts whichever rival is in the files, and merges `taken`. Returns the files that `taken` changes.
    pub fn take(&self, taken: AgentId) -> Result<Vec<String>, TakeError> {
        let Self { log, tracker, store, .. } = *self;
        let (name, rivals) = (worktree_name(log, taken), self.rivals(taken)?);
        if !store.exists(&name)? {
            return Err(TakeError::Refused(format!(
                "no worktree is left of {taken}: it changed nothing new, or was merged or dropped. Undo takes a merge back"
            )));
        }
        let mut reversal = tracker.reversal(&self.changes_in_effect(&rivals)?, log.id(), false)?;
        let mut in_the_way = [reversal.changed_since, reversal.not_kept].concat();
        in_the_way.retain(|path| !is_test_cache(path));
        if !in_the_way.is_empty() {
            return Err(TakeError::Refused(format!(
                "no file was touched, because the merged try can no longer be taken out of {}. Undo the later work, or use `depute worktrees merge {name} --markers`",
                list(&in_the_way, NAMES_BYTES)
            )));
        }
        log.append(AgentId::MAIN, Event::Took { taken })?;
        self.apply(&reversal.changes, taken)?;
        let mut pending = Pending::default();
        let announce = |changes: &[Change]| {
            self.recorder
                .begin_write(AgentId::MAIN, changes, Some(taken))
                .map(|begun| pending = begun)
        };
        match store.merge_and_keep(&name, (tracker, log.id()), announce) {
            Ok(merged) => {
                let paths = merged.changes.iter().map(|change| change.path.clone()).collect();
                pending.finish(log, AgentId::MAIN, Event::merged(merged.changes, taken))?;
                let text = format!(
                    "The user took the work of {taken} in place of the other tries'. Read a file again before you edit it."
                );
                log.append(AgentId::MAIN, Event::Noted { text })?;
                Ok(paths)
            }
            Err(error) => {
                reversal
                    .changes
                    .iter_mut()
                    .for_each(|it| std::mem::swap(&mut it.before, &mut it.after));
                self.apply(&reversal.changes, taken)?;
                let Error::Conflict(conflicts) = error else { return Err(error.into()) };
                let explained = Conflict::explain(&conflicts, |_| true);
                Err(TakeError::Refused(format!(
                    "{taken} conflicts with later work, so the files are as they were.\n{explained}"
                )))
            }
        }
    }

    /// Returns all the tries of the choice in which `taken` took part.
    fn rivals(&self, taken: AgentId) -> Result<Vec<AgentId>, TakeError> {
        let refusal = || {
            TakeError::Refused(format!(
                "{taken} is not a try at your workspace whose choice has been made"
            ))
        };
        let chooser = self.log.read(|state| {
            state.agent(taken)?.spec.parent.filter(|it| state.worktree_of(*it).is_none())
        });
        let entries = self.log.entries(Some(chooser.ok_or_else(refusal)?))?;
        let mut fields = entries.iter().filter_map(|entry| match &entry.event {
            Event::Chose { choice, .. } => {
                Some(Vec::from_iter(choice.tries.iter().map(|Standing { agent, .. }| *agent)))
            }
            _ => None,
        });
        fields.find(|field| field.contains(&taken)).ok_or_else(refusal)
    }

    /// Returns what merging and taking any of `rivals` did to the user's files, less what has been undone.
    fn changes_in_effect(&self, rivals: &[AgentId]) -> Result<Vec<Change>, LogError> {
        let entries = self.log.entries(None)?;
        let merges = entries.iter().filter_map(|entry| match &entry.event {
            Event::Changed { changes, merged: Some(from), .. } if rivals.contains(from) => {
                Some(changes.iter().map(|change| (entry.seq, change)))
            }
            _ => None,
        });
        Ok(self.log.read(|state| {
            let standing =
                merges.flatten().filter(|(seq, change)| !state.is_undone(*seq, &change.path));
            standing.map(|(_, change)| change.clone()).collect()
        }))
    }

    fn apply(&self, changes: &[Change], taken: AgentId) -> Result<(), TakeError> {
        let _one_at_a_time = self.tracker.lock()?;
        let pending = self.recorder.begin_write(AgentId::MAIN, changes, Some(taken))?;
        self.tracker.apply(changes, self.log.id())?;
        Ok(pending.finish(self.log, AgentId::MAIN, Event::merged(changes.to_vec(), taken))?)
    }
}
