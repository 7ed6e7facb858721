//! Reverts the latest turn of a workspace, or the latest undo.

use std::path::Path;

use depute_display::{count, list};
use depute_log::{AgentId, Event, Log, LogError, Redactor, SessionInfo, Store};
use depute_snapshot::{Change, Reversal, Tracker, is_test_cache, net_changes};

use crate::recorder::{folder_in, unfinished};
use crate::{Error, Journal, Result, Turn, recover_pending};

const NAMES_BYTES: usize = 1_000;

/// What to do about files that have changed since, or cannot be put back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conflicts {
    Refuse,
    Skip,
    /// Reverts those files too where possible, along with changes that may be the user's.
    Force,
}

pub struct Undo<'a> {
    pub store: Store,
    pub workspace: &'a Path,
    pub tracker: &'a Tracker,
    /// The session that this process drives.
    pub own: Option<&'a Log>,
    pub conflicts: Conflicts,
}

pub struct Outcome {
    verb: &'static str,
    turn: String,
    changes: Vec<Change>,
    /// The files that were left alone, grouped by the reason.
    skipped: Vec<(&'static str, Vec<String>)>,
}

impl Undo<'_> {
    /// Reads the journal, after logging the changes that crashes had left unrecorded.
    pub fn journal(&self) -> Result<Journal> {
        let mut sessions = self.store.all()?;
        sessions.retain(|session| session.workspace == self.workspace);
        let was_cut_off = |session: &&SessionInfo| {
            !unfinished(&folder_in(&self.store.session_dir(&session.id))).is_empty()
        };
        for session in sessions.iter().filter(was_cut_off) {
            match self.store.reopen()?.resume(session.clone(), Redactor::default()) {
                Err(LogError::InUse(_)) => {}
                log => recover_pending(&log?, self.tracker)?,
            }
        }
        Ok(Journal::read(&self.store, sessions)?)
    }

    /// Undoes the latest turn. Returns `None` if no turn has left a change.
    pub fn undo(&self) -> Result<Option<Outcome>> {
        let _one_at_a_time = self.tracker.lock()?;
        let journal = self.journal()?;
        let latest = journal.active_turns().into_iter().next();
        if self.conflicts == Conflicts::Refuse {
            self.refuse_if_later_elsewhere(latest.map_or(0, Turn::last_changed_at))?;
        }
        latest.map(|turn| self.undo_turn(turn)).transpose()
    }

    /// A session that was started in a folder above or below this one may have made the latest change here.
    fn refuse_if_later_elsewhere(&self, than: u64) -> Result<()> {
        let mut sessions = self.store.all()?;
        sessions.retain(|SessionInfo { workspace, .. }| {
            workspace != self.workspace
                && (workspace.starts_with(self.workspace) || self.workspace.starts_with(workspace))
        });
        let journal = Journal::read(&self.store, sessions)?;
        let is_here = |turn: &&Turn| {
            turn.files()
                .iter()
                .any(|file| turn.session.workspace.join(file).starts_with(self.workspace))
        };
        let turns = journal.active_turns().into_iter();
        match turns.take_while(|turn| turn.last_changed_at() > than).find(is_here) {
            None => Ok(()),
            Some(turn) => Err(Error::Refused(format!(
                "the latest change here was made by {turn}, which worked in {0}. Take it back with `depute undo -C {0}`, \
                 or pass over it with --skip-conflicts",
                turn.session.workspace.display()
            ))),
        }
    }

    /// Returns the entry and the files of each turn that [`Self::rewind`] can take back.
    pub fn own_turns(&self) -> Result<Vec<(u64, Vec<String>)>> {
        Ok(self.rewindable(&self.journal()?).map(|turn| (turn.seq, turn.files())).collect())
    }

    /// A turn whose changes are all doubtful must not block a rewind.
    fn rewindable<'j>(&self, journal: &'j Journal) -> impl Iterator<Item = &'j Turn> {
        journal.active_turns().into_iter().filter(|turn| {
            self.own.is_some_and(|log| log.id() == turn.session.id)
                && !turn.changes(false).is_empty()
        })
    }

    /// Undoes all the turns of this process's session from the entry `since` on, or none of them.
    pub fn rewind(&self, since: u64) -> Result<Vec<Outcome>> {
        let _one_at_a_time = self.tracker.lock()?;
        let (journal, mut outcomes) = (self.journal()?, Vec::new());
        for turn in self.rewindable(&journal).filter(|turn| turn.seq >= since) {
            match self.undo_turn(turn) {
                Ok(outcome) => outcomes.push(outcome),
                // Whether an earlier turn is in conflict shows only once the later ones are undone.
                Err(refusal @ Error::Refused(_)) => {
                    outcomes.iter().try_for_each(|_| self.redo_last().map(drop))?;
                    return Err(refusal);
                }
                Err(error) => return Err(error),
            }
        }
        Ok(outcomes)
    }

    /// Reverts the latest undo. Returns `None` if nothing was undone.
    pub fn redo(&self) -> Result<Option<Outcome>> {
        let _one_at_a_time = self.tracker.lock()?;
        self.redo_last()
    }

    fn redo_last(&self) -> Result<Option<Outcome>> {
        let journal = self.journal()?;
        let Some((turn, undone)) = journal.last_undone() else { return Ok(None) };
        let outcome = self.plan("Redid", turn, undone)?;
        let begun = Event::Redoing { turn: turn.seq, changes: outcome.changes.clone() };
        let done = Event::Redone { turn: turn.seq, paths: outcome.paths() };
        self.execute(turn, &outcome, [begun, done])?;
        Ok(Some(outcome))
    }

    fn undo_turn(&self, turn: &Turn) -> Result<Outcome> {
        let (is_forced, lost) = (self.conflicts == Conflicts::Force, turn.lost());
        let mut changes = turn.changes(is_forced);
        // After `gzip app.log`, the new file is all that is left of the old.
        let is_remnant = |change: &mut Change| {
            !is_forced
                && change.before.is_none()
                && lost.iter().any(|lost| change.path.starts_with(lost.as_str()))
        };
        let remnants: Vec<_> =
            changes.extract_if(.., is_remnant).map(|change| change.path).collect();
        changes.retain(|change| !remnants.contains(&change.path));
        let mut outcome = self.plan("Undid", turn, &changes)?;
        let taken = outcome.paths();
        let mut others = net_changes(&turn.changes_of_others());
        others.retain(|change| {
            taken.binary_search(&change.path).is_err() && !self.tracker.is_as_before(change)
        });
        let others: Vec<_> = others.into_iter().map(|change| change.path).collect();
        if taken.is_empty() && !others.is_empty() && self.conflicts == Conflicts::Refuse {
            return Err(Error::Refused(format!(
                "nothing of {turn} was undone, because you or another session may have changed these while its command ran: {}. \
                 To take them back all the same, use --force. To keep them and pass over this turn, use --skip-conflicts",
                list(&others, NAMES_BYTES)
            )));
        }
        if taken.is_empty() && !lost.is_empty() && self.conflicts == Conflicts::Refuse {
            return Err(Error::Refused(format!(
                "{turn} cannot be undone, because no copy is kept of ignored files: {}. To pass over this turn, use --skip-conflicts",
                list(&lost, NAMES_BYTES)
            )));
        }
        outcome.skipped.push(("they are ignored, so no copy was kept", lost));
        outcome.skipped.push(("they may be the only copy of an ignored file", remnants));
        outcome.skipped.push(("they may be yours or another session's (to take them back too: redo, then undo --force)", others));
        let begun = Event::Undoing { turn: turn.seq, changes: outcome.changes.clone() };
        self.execute(turn, &outcome, [begun, Event::Undone { turn: turn.seq, paths: taken }])?;
        Ok(outcome)
    }

    fn plan(&self, verb: &'static str, turn: &Turn, changes: &[Change]) -> Result<Outcome> {
        let Reversal { changes, changed_since, not_kept } =
            self.tracker.reversal(changes, &turn.session.id, self.conflicts == Conflicts::Force)?;
        let mut skipped = vec![
            ("they have been changed since", changed_since),
            (
                "their earlier content was too large to keep, has expired, or holds a key that is no longer loaded",
                not_kept,
            ),
        ];
        skipped.iter_mut().for_each(|(_, paths)| paths.retain(|path| !is_test_cache(path)));
        skipped.retain(|(_, paths)| !paths.is_empty());
        if self.conflicts == Conflicts::Refuse && !skipped.is_empty() {
            let reasons: Vec<_> = skipped
                .iter()
                .map(|(reason, paths)| format!("{} ({reason})", list(paths, NAMES_BYTES)))
                .collect();
            return Err(Error::Refused(format!(
                "no file was touched, because of these files of {turn}: {}. To keep those and do the rest, use \
                 --skip-conflicts. To set changed files aside, use --force",
                reasons.join("; ")
            )));
        }
        Ok(Outcome { verb, turn: turn.to_string(), changes, skipped })
    }

    /// Logs the plan and then applies it, so that the backups can be found again after a crash.
    fn execute(&self, turn: &Turn, outcome: &Outcome, [begun, done]: [Event; 2]) -> Result<()> {
        let opened;
        let log = match self.own.filter(|log| log.id() == turn.session.id) {
            Some(log) => log,
            None => {
                opened = match self
                    .store
                    .reopen()?
                    .resume(turn.session.clone(), Redactor::default())
                {
                    Err(LogError::InUse(_)) => {
                        return Err(Error::Refused(format!(
                            "no file was touched, because {turn} is open in another depute process. \
                             Use /undo or /redo there, or stop it first"
                        )));
                    }
                    log => log?,
                };
                &opened
            }
        };
        let began = log.append(AgentId::MAIN, begun)?.at;
        if !outcome.changes.is_empty() {
            self.tracker.note_reversal(began)?;
            self.tracker.apply(&outcome.changes, log.id())?;
        }
        Ok(log.append(AgentId::MAIN, done).map(drop)?)
    }
}

impl Outcome {
    /// The files that were written or removed, in order.
    pub fn paths(&self) -> Vec<String> {
        self.changes.iter().map(|change| change.path.clone()).collect()
    }

    /// Returns the lines that tell the user what was done.
    pub fn lines(&self) -> Vec<String> {
        let files = count(self.changes.len() as u64, "file");
        let mut lines = vec![format!("{} {}: {files}.", self.verb, self.turn)];
        lines.extend(self.changes.iter().map(|change| match change.after {
            Some(_) => format!("  put back  {}", change.path),
            None => format!("  removed   {}", change.path),
        }));
        for (reason, paths) in self.skipped.iter().filter(|(_, paths)| !paths.is_empty()) {
            lines.push(format!("Left as they are, because {reason}:"));
            lines.extend(paths.iter().map(|path| format!("  {path}")));
        }
        lines
    }
}
