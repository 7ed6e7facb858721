//! Narrows the tries down to one: first by their receipts, then by votes, and last by a judge.

use std::collections::HashMap;

use depute_display::{count, truncate_line};
use depute_log::{AgentId, Choice, Standing, Status, WarningCode};

use super::entrant::{Entrant, is_refuted};

const DISSENT_BYTES: usize = 200;

pub(super) struct Selection<'a> {
    all: &'a [Entrant],
    /// The tries that can still win, one for each different piece of work. The first wins a tie.
    left: Vec<&'a Entrant>,
    /// Whether the tries that passed changed no file, so that their reports are what is compared.
    compares_answers: bool,
    /// Why each of the others lost.
    outcomes: HashMap<AgentId, String>,
    /// What last set the leaders apart.
    lead: String,
}

/// A judge's word on a pair.
pub(super) struct Ruling {
    pub judge: AgentId,
    pub prefers_first: bool,
}

impl<'a> Selection<'a> {
    /// Takes every step that needs no judge.
    pub fn new(all: &'a [Entrant], thrifty: bool) -> Self {
        let outcomes: HashMap<_, _> =
            all.iter().filter_map(|it| Some((it.id, it.bar()?))).collect();
        let left = all.iter().filter(|it| !outcomes.contains_key(&it.id)).collect();
        let lead =
            if thrifty { "it was the first to pass" } else { "no other try passed" }.to_owned();
        let mut this = Self { all, left, compares_answers: false, outcomes, lead };
        this.keep_best(
            |it| !it.report.receipt.accuses(),
            "misreported its work",
            "its report matches what it did",
        );
        let has_acted = |it: &Entrant| !it.report.receipt.warns_of(WarningCode::NoToolCalls);
        this.keep_best(has_acted, "made no tool call", "the others made no tool call");
        if this.left.iter().any(|it| it.is_proven()) {
            this.keep_best(
                |it| !is_refuted(&it.report),
                "left its own tests failing",
                "its own tests passed",
            );
        }
        this.compares_answers = this.left.iter().all(|it| it.work.is_empty());
        if this.compares_answers {
            this.keep_best(|it| it.support() > 0, "cited no line", "it cites lines that it saw");
        }
        this.count_votes();
        if this.compares_answers {
            this.keep_best(
                Entrant::support,
                "cited fewer lines",
                "it cites the most lines that it saw",
            );
        }
        this.left.sort_by_key(|it| (it.work.is_empty(), it.work.len()));
        this
    }

    fn keep_best<T: Ord>(&mut self, merit: impl Fn(&Entrant) -> T, loss: &str, lead: &str) {
        let best = self.left.iter().map(|it| merit(it)).max();
        for loser in self.left.extract_if(.., |it| Some(merit(it)) < best) {
            self.outcomes.insert(loser.id, loss.to_owned());
            lead.clone_into(&mut self.lead);
        }
    }

    /// Changing nothing is the easiest thing to agree on, so it gathers no votes against a change.
    fn count_votes(&mut self) {
        let mut groups: Vec<Vec<&Entrant>> = Vec::new();
        for entrant in std::mem::take(&mut self.left) {
            match groups.iter_mut().find(|group| self.agree(group[0], entrant)) {
                Some(group) => group.push(entrant),
                None => groups.push(vec![entrant]),
            }
        }
        let (same, mut votes) = (self.sameness(), HashMap::new());
        for group in groups {
            let (first, is_idle) = (group[0], !self.compares_answers && group[0].work.is_empty());
            votes.insert(first.id, if is_idle { 1 } else { group.len() });
            self.outcomes
                .extend(group[1..].iter().map(|it| (it.id, format!("{same} as {}", first.id))));
            self.left.push(first);
        }
        let most = votes.values().copied().max().unwrap_or(0);
        self.keep_best(|it| votes[&it.id], "had fewer votes", "");
        if most > 1 {
            self.lead = format!("{most} of {} tries {same}", self.all.len());
        }
    }

    fn agree(&self, one: &Entrant, other: &Entrant) -> bool {
        if self.compares_answers { one.answer() == other.answer() } else { one.work == other.work }
    }

    fn sameness(&self) -> &'static str {
        if self.compares_answers { "gave the same answer" } else { "made the same change" }
    }

    /// Returns the next two changes for a judge. Reports never go to one, since it would be judging their prose.
    pub fn tied_pair(&self) -> Option<[&'a Entrant; 2]> {
        self.left.first_chunk().copied().filter(|_| !self.compares_answers)
    }

    /// Drops the loser of [`Self::tied_pair`]. Without a ruling, that is the second.
    pub fn settle_pair(&mut self, ruling: Option<Ruling>) {
        let loser =
            self.left.remove(usize::from(ruling.as_ref().is_none_or(|it| it.prefers_first)));
        let (loss, lead) = match ruling {
            Some(Ruling { judge, .. }) => (
                format!("lost to {} before the judge {judge}", self.left[0].id),
                format!("the judge {judge} preferred it to {}", loser.id),
            ),
            None => {
                let rule = match loser.work.is_empty() {
                    true => "the other changed nothing",
                    false => "a tie goes to the smaller change",
                };
                ("lost a tie".to_owned(), format!("the judge gave no verdict, and {rule}"))
            }
        };
        self.outcomes.insert(loser.id, loss);
        self.lead = lead;
    }

    pub fn into_choice(self) -> Choice {
        let winner = self.left.first().copied();
        let why = match winner {
            None => format!("No try of {} passed, so nothing was applied.", self.all.len()),
            Some(winner) if self.left.len() > 1 => {
                format!(
                    "{} won a tie with {}.",
                    winner.id,
                    count(self.left.len() as u64 - 1, "other")
                )
            }
            Some(winner) => format!("{} won, since {}.", winner.id, self.lead),
        };
        let tries = self.all.iter().map(|entrant| self.standing(entrant, winner)).collect();
        Choice { winner: winner.map(|winner| winner.id), why, tries }
    }

    fn standing(&self, entrant: &Entrant, winner: Option<&Entrant>) -> Standing {
        let (status, has_won) =
            (entrant.report.status, winner.is_some_and(|it| it.id == entrant.id));
        let agrees = winner.is_some_and(|winner| self.agree(winner, entrant));
        let is_spare =
            winner.is_some_and(|winner| winner.work == entrant.work || status == Status::Cancelled);
        let dissents =
            winner.is_some() && self.compares_answers && status == Status::Completed && !agrees;
        let otherwise = if has_won { "won" } else { "lost a tie" };
        Standing {
            agent: entrant.id,
            model: entrant.model.clone(),
            status,
            outcome: self.outcomes.get(&entrant.id).map_or(otherwise, String::as_str).to_owned(),
            changed: entrant.changed.clone(),
            tokens: entrant.tokens,
            worktree: (!is_spare && !entrant.work.is_empty()).then(|| entrant.worktree.clone()),
            dissent: dissents.then(|| truncate_line(&entrant.report.text, DISSENT_BYTES)),
        }
    }
}
