//! The turns that changed a workspace, over all its sessions, and who made each change.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use depute_log::{During, Entry, Event, LogError, SessionInfo, State, Store};
use depute_snapshot::{Change, Version, net_changes};

/// The types of the events that the journal is folded from.
const EVENTS: [&str; 8] =
    ["defined", "said", "took", "changed", "undoing", "undone", "redoing", "redone"];
const TITLE_CHARS: usize = 60;

#[derive(Default)]
pub struct Journal(Vec<Turn>);

/// One message of the user's, and what was changed until the next.
pub struct Turn {
    pub session: SessionInfo,
    /// The number of the log entry that holds the message.
    pub seq: u64,
    pub title: String,
    records: Vec<Record>,
    undos: Vec<UndoRecord>,
}

/// The changes of one action.
#[derive(Clone)]
pub(crate) struct Record {
    changes: Vec<(Change, Author)>,
    at: u64,
    /// Present if a program made the changes, which are then known only by comparing files before and after.
    during: Option<Box<During>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Author {
    ThisTurn,
    /// The change may be the user's or another session's.
    Unknown,
    OtherSession,
    OtherTurn,
}

struct UndoRecord {
    changes: Vec<Change>,
    at: u64,
    /// The turn's records at the time when the undo finished, or `None` while it is unfinished.
    records: Option<Vec<Record>>,
}

impl Journal {
    pub fn read(
        store: &Store,
        sessions: impl IntoIterator<Item = SessionInfo>,
    ) -> Result<Self, LogError> {
        let mut journal = Self::default();
        for session in sessions {
            let entries = store.entries_of_types(&session, &EVENTS)?;
            journal.0.extend(turns(&session, &entries));
        }
        journal.attribute();
        Ok(journal)
    }

    /// Returns the turns that still have changes in effect, the latest change first.
    pub fn active_turns(&self) -> Vec<&Turn> {
        let stands = |turn: &&Turn| !turn.files().is_empty();
        let mut turns: Vec<_> = self.0.iter().filter(stands).collect();
        turns.sort_by_key(|turn| std::cmp::Reverse((turn.last_changed_at(), turn.seq)));
        turns
    }

    /// The turn that was undone last, and what that undo did.
    pub(crate) fn last_undone(&self) -> Option<(&Turn, &[Change])> {
        let undos = self.0.iter().filter_map(|turn| Some((turn, turn.undos.last()?)));
        let last = undos.max_by_key(|(turn, undo)| (undo.at, std::cmp::Reverse(turn.seq)));
        last.map(|(turn, undo)| (turn, undo.changes.as_slice()))
    }

    /// Decides which turn made each change. A program's record holds whatever anybody wrote while it ran, so where two
    /// turns' records have the same change, the record with the higher confidence wins.
    fn attribute(&mut self) {
        let mut claims = HashMap::<(&str, Option<Version>), Vec<(usize, &Record)>>::new();
        for (index, turn) in self.0.iter().enumerate() {
            let undone = turn.undos.iter().flat_map(|undo| undo.records.iter().flatten());
            for record in turn.records.iter().chain(undone) {
                for (change, _) in &record.changes {
                    claims.entry((&change.path, change.after)).or_default().push((index, record));
                }
            }
        }
        let author = |index: usize, record: &Record, (change, known): &(Change, Author)| {
            let rivals = claims[&(change.path.as_str(), change.after)].iter();
            let rivals = rivals.filter(|(other, rival)| *other != index && record.overlaps(rival));
            let verdicts = rivals.map(|(other, rival)| {
                let is_same_session = self.0[*other].session.id == self.0[index].session.id;
                match record.confidence(change).cmp(&rival.confidence(change)) {
                    std::cmp::Ordering::Less if is_same_session => Author::OtherTurn,
                    std::cmp::Ordering::Less => Author::OtherSession,
                    std::cmp::Ordering::Equal if !is_same_session => Author::Unknown,
                    _ => Author::ThisTurn,
                }
            });
            verdicts.fold(*known, Author::max)
        };
        let mut authors = Vec::new();
        for (index, turn) in self.0.iter().enumerate() {
            for record in &turn.records {
                authors.extend(record.changes.iter().map(|change| author(index, record, change)));
            }
        }
        let records = self.0.iter_mut().flat_map(|turn| &mut turn.records);
        for ((_, known), author) in records.flat_map(|record| &mut record.changes).zip(authors) {
            *known = author;
        }
    }
}

fn turns(session: &SessionInfo, entries: &[Arc<Entry>]) -> Vec<Turn> {
    let state = State::fold(entries);
    let begin = |seq, title: &str| Turn {
        session: session.clone(),
        seq,
        title: title.trim().lines().next().unwrap_or_default().chars().take(TITLE_CHARS).collect(),
        records: Vec::new(),
        undos: Vec::new(),
    };
    let mut turns = vec![begin(0, &session.title)];
    for entry in entries {
        let turn = match &entry.event {
            Event::Said { content, .. } if entry.agent.is_main() => {
                turns.push(begin(entry.seq, &content.text));
                None
            }
            Event::Took { taken } => {
                turns.push(begin(entry.seq, &format!("take {taken}")));
                None
            }
            Event::Changed { .. } if state.worktree_of(entry.agent).is_none() => turns.last_mut(),
            Event::Undoing { turn, .. }
            | Event::Undone { turn, .. }
            | Event::Redoing { turn, .. }
            | Event::Redone { turn, .. } => turns.iter_mut().find(|known| known.seq == *turn),
            _ => None,
        };
        turn.into_iter().for_each(|turn| turn.apply(entry));
    }
    turns
}

impl Turn {
    fn apply(&mut self, entry: &Entry) {
        let unfinished = self.undos.last_mut().filter(|undo| undo.records.is_none());
        match (&entry.event, unfinished) {
            (Event::Changed { changes, during, .. }, _) => {
                self.records.push(Record::new(changes, entry.at, during.clone()));
            }
            (Event::Undoing { changes, .. }, Some(undo)) => {
                undo.changes.extend_from_slice(changes);
                undo.at = entry.at;
            }
            (Event::Undoing { changes, .. }, None) => {
                self.undos.push(UndoRecord {
                    changes: changes.clone(),
                    at: entry.at,
                    records: None,
                });
            }
            (Event::Undone { .. }, Some(undo)) => {
                undo.records = Some(std::mem::take(&mut self.records))
            }
            (Event::Undone { .. }, None) => self.records.clear(),
            (Event::Redoing { changes, .. }, _) => {
                self.records.push(Record::new(changes, entry.at, None))
            }
            (Event::Redone { .. }, _) => {
                let left = self.undos.pop().map(UndoRecord::left).unwrap_or_default();
                self.records.splice(..0, left);
            }
            _ => {}
        }
    }

    /// When the turn's latest change was made, in milliseconds since 1970.
    pub fn last_changed_at(&self) -> u64 {
        let is_own = |record: &&Record| {
            record.changes.is_empty()
                || record.changes.iter().any(|(_, author)| *author <= Author::Unknown)
        };
        self.records.iter().filter(is_own).map(|record| record.times().1).max().unwrap_or(0)
    }

    /// All files that the turn changed, or may have changed.
    pub fn files(&self) -> Vec<String> {
        let changes = net_changes(&self.changes(true));
        changes.into_iter().map(|change| change.path).chain(self.lost()).collect()
    }

    /// The ignored files that the turn's commands removed or changed.
    pub(crate) fn lost(&self) -> Vec<String> {
        let runs = self.records.iter().filter_map(|record| record.during.as_ref());
        runs.flat_map(|during| during.lost.clone()).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// The turn's changes, oldest first. `with_doubtful` includes those that may be somebody else's.
    pub fn changes(&self, with_doubtful: bool) -> Vec<Change> {
        let most = if with_doubtful { Author::Unknown } else { Author::ThisTurn };
        self.changes_by(|author| author <= most)
    }

    /// The changes that the turn's commands saw, but that may be the user's or are another session's.
    pub(crate) fn changes_of_others(&self) -> Vec<Change> {
        self.changes_by(|author| matches!(author, Author::Unknown | Author::OtherSession))
    }

    fn changes_by(&self, is_wanted: impl Fn(Author) -> bool) -> Vec<Change> {
        let all = self.records.iter().flat_map(|record| &record.changes);
        all.filter(|(_, author)| is_wanted(*author)).map(|(change, _)| change.clone()).collect()
    }
}

impl std::fmt::Display for Turn {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "\"{}\" in session {}", self.title, self.session.id)
    }
}

impl UndoRecord {
    /// Returns the part of the turn that this undo did not revert. After a redo, that part counts again.
    fn left(self) -> Vec<Record> {
        let taken: HashSet<_> = self.changes.iter().map(|change| &change.path).collect();
        let mut records = self.records.unwrap_or_default();
        for record in &mut records {
            record.changes.retain(|(change, author)| {
                *author == Author::Unknown || !taken.contains(&change.path)
            });
        }
        records
    }
}

impl Record {
    pub(crate) fn new(changes: &[Change], at: u64, during: Option<Box<During>>) -> Self {
        let doubtful: HashSet<_> = during.iter().flat_map(|during| &during.doubtful).collect();
        let authored = |change: &Change| {
            let is_doubtful = doubtful.contains(&change.path);
            (change.clone(), if is_doubtful { Author::Unknown } else { Author::ThisTurn })
        };
        Self { changes: changes.iter().map(authored).collect(), at, during }
    }

    fn times(&self) -> (u64, u64) {
        self.during.as_ref().map_or((self.at, self.at), |during| (during.from, during.to))
    }

    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        let ((from, to), (other_from, other_to)) = (self.times(), other.times());
        from <= other_to && other_from <= to
    }

    /// Ranks how likely this action made `change`. A file tool knows what it wrote. Next comes a program that names the
    /// file, and then the program that ran for the shorter time.
    pub(crate) fn confidence(&self, change: &Change) -> (bool, bool, std::cmp::Reverse<u32>) {
        let (from, to) = self.times();
        let is_named =
            self.during.as_ref().is_some_and(|during| during.named.contains(&change.path));
        // Durations count only if they differ by about a factor of four.
        let order = (to.saturating_sub(from) / 100).checked_ilog(4).map_or(0, |order| order + 1);
        (self.during.is_none(), is_named, std::cmp::Reverse(order))
    }
}
