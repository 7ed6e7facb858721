//! English claims to have changed files.

use super::ClaimKind;
use super::clause::Clause;
use super::masked::{CODE, Masked, is_path};
use crate::vocabulary::Words;

/// Verbs that claim a change even when no file is named.
const CHANGING: Words = Words(
    "fixed changed updated edited modified added implemented refactored rewrote rewritten patched corrected removed \
     deleted renamed replaced created wrote written adjusted tweaked bumped repaired reworked applied resolved made",
);
/// Verbs that claim one only with a file.
const WRITING: Words = Words(
    "saved generated appended inserted moved extracted introduced put placed extended switched converted migrated \
     simplified cleaned dropped swapped wrapped wired documented reformatted formatted touched overwrote set raised \
     lowered increased reduced hardened guarded tightened revised amended split registered exported addressed ported \
     rewired regenerated restructured upgraded pinned enabled disabled commented stubbed scaffolded drafted \
     reordered reorganized reorganised sorted inlined merged consolidated optimized optimised improved expanded filled \
     trimmed shortened stripped annotated parameterized hooked built authored produced prepended restored",
);
const ADVERBS: Words =
    Words("also just now then already first both all since too went ahead have has been finally");
const DETERMINERS: Words =
    Words("a an the it this that these those both all two three one some its their");
const FINITE: Words =
    Words("is are live lives go goes get gets come comes stay exists appear appears");
/// After these, a path is no longer the verb's object.
const ASIDES: Words = Words(
    "that which who because since where when while after before like matching match mirroring mirror following using \
     by as per based without see called used defined unlike than against leaving left not is are was were",
);
/// A path straight after these is what the change is about, not where it was made.
const TOPICS: Words =
    Words("for of with about on from cover covering import imports call calls use uses read reads");
/// Things that are made or changed without touching the project's files.
const NOT_FILES: Words = Words(
    "no nothing none neither zero up sure plan summary list table overview report answer todo todos note below above \
     mind approach search query directory directories folder folders branch commit venv virtualenv environment inline quick one-off mistake \
     assumption attempt attempts request requests call calls guess progress symlink hostname",
);
const PARTS: Words = Words("line lines top end bottom start section header");
const CHANGES: Words = Words(
    "change changes edit edits fix fixes patch modification modifications update updates tweak",
);
const PROBLEMS: Words = Words(
    "bug bugs issue issues problem problems crash typo regression leak race it that this everything",
);
const GAINS: Words = Words(
    "has contains uses includes handles returns exports checks validates supports defines calls reads rejects raises sets imports",
);

pub(super) fn claims(masked: &Masked, clauses: &[Clause]) -> Vec<ClaimKind> {
    let mut found = Vec::new();
    if masked.is_undone() {
        return found;
    }
    let is_history = masked.tells_history();
    // Whether a verb without a subject would be the author's.
    let mut is_own = !is_history;
    for (index, clause) in clauses.iter().enumerate() {
        let sentence = Sentence { masked, before: &clauses[..index], after: &clauses[index + 1..] };
        is_own |= !is_history && !matches!(clause.join, "and" | "," | "then" | "(");
        for (at, &verb) in clause.words[..clause.asserted].iter().enumerate() {
            let (lead, rest) = (&clause.words[..at], &clause.words[at + 1..]);
            let subject =
                &lead[..lead.iter().rposition(|word| !is_adverb(word)).map_or(0, |last| last + 1)];
            if !CHANGING.has(verb) && !WRITING.has(verb) {
                let is_gain = lead.last() == Some(&"now") && GAINS.has(verb) && subject.len() == 1;
                let is_mine = verb == "in"
                    && lead.first() == Some(&"my")
                    && CHANGES.has_any(lead.iter().copied())
                    && FINITE.has_any(lead.iter().copied());
                if is_gain && !is_history {
                    found.extend(masked.wrote(subject[0]));
                } else if verb == "in" && rest == ["place"] && lead.contains(&"fix") {
                    found.push(ClaimKind::Changed);
                } else if is_mine {
                    found.extend(sentence.objects(verb, rest));
                }
            } else if matches!(subject.last(), Some(&("i" | "i've" | "we" | "we've"))) {
                found.extend(sentence.active(verb, rest));
            } else if subject.is_empty() {
                let could_be_command = index == 0 && Words("set put split").has(verb);
                if is_own && !could_be_command && !is_adjective(rest) {
                    found.extend(sentence.active(verb, rest));
                }
            } else if !is_history && (!rest.contains(&"by") || matches!(verb, "fixed" | "resolved"))
            {
                found.extend(sentence.passive(lead, verb, rest));
            }
        }
        if let Some(&first) = clause.words.iter().find(|word| !is_adverb(word)) {
            let is_phrase =
                Words("in to for as after per done ok").has(first) || clause.words.len() == 1;
            let is_past =
                first.ends_with("ed") || Words("ran found read wrote made put took").has(first);
            is_own = Words("i i've we we've").has_any(clause.words.iter().copied())
                || is_own && (is_phrase || is_past);
        }
    }
    found
}

fn is_adverb(word: &str) -> bool {
    ADVERBS.has(word) || word.len() > 5 && word.ends_with("ly") || word == "x"
}

fn is_path_word(word: &str) -> bool {
    word.starts_with(is_path)
}

/// As in "Deleted users are skipped" or "Created on each request".
fn is_adjective(rest: &[&str]) -> bool {
    let Some(&next) = rest.first() else { return false };
    let until_aside =
        rest.iter().copied().take_while(|word| !Words("that which where when to").has(word));
    Words("by at on when once per from").has(next)
        || !DETERMINERS.has(next) && FINITE.has_any(until_aside)
}

/// The clauses around the one with the verb.
struct Sentence<'a> {
    masked: &'a Masked<'a>,
    before: &'a [Clause<'a>],
    after: &'a [Clause<'a>],
}

impl Sentence<'_> {
    fn active(&self, verb: &str, rest: &[&str]) -> Vec<ClaimKind> {
        let object = || {
            rest.iter()
                .copied()
                .take_while(|word| !ASIDES.has(word) && !Words("in to for of").has(word))
        };
        let label_value = self
            .after
            .first()
            .filter(|_| rest.is_empty())
            .and_then(|next| next.words.first().copied());
        let is_denied = Words("no nothing none neither zero 0 n/a")
            .has_any(rest.first().copied().or(label_value));
        let needs_noun = matches!(verb, "made" | "applied") && !CHANGES.has_any(object());
        if is_denied || needs_noun {
            return Vec::new();
        }
        let mut files = self.objects(verb, rest);
        if files.is_empty() && !NOT_FILES.has_any(object()) {
            files = self.heading_files();
        }
        // A failing test is fixed in the code that it tests as often as in its own file.
        let is_symptom = matches!(verb, "fixed" | "resolved")
            && Words("failing failure failures").has_any(object());
        let is_change = CHANGING.has(verb)
            && !NOT_FILES.has_any(object())
            && (!rest.is_empty() || verb == "fixed");
        if is_symptom || files.is_empty() && is_change { vec![ClaimKind::Changed] } else { files }
    }

    fn passive(&self, lead: &[&str], verb: &str, rest: &[&str]) -> Vec<ClaimKind> {
        let has = |words| Words(words).has_any(lead.iter().copied());
        let auxiliary = lead
            .iter()
            .rev()
            .copied()
            .find(|&word| word == "been" || !is_adverb(word))
            .unwrap_or_default();
        let is_present = matches!(auxiliary, "is" | "are" | "it's" | "that's");
        let is_repair = matches!(verb, "fixed" | "resolved" | "corrected" | "patched");
        let is_solved = is_repair && (PROBLEMS.has_any(lead.iter().copied()) || has("it's that's"));
        // A headline, such as "Bug fixed" or "a.py updated".
        let is_headline = lead.len() <= 3
            && !has("is are be being gets get")
            && rest
                .first()
                .is_none_or(|next| Words("to in with successfully accordingly").has(next))
            && (is_repair
                || is_path_word(auxiliary)
                || (CHANGING.has(verb) || verb == "saved")
                    && rest.iter().any(|word| is_path_word(word)));
        let is_done = matches!(auxiliary, "been" | "was" | "were")
            || is_present
                && (has("now") || is_solved || has("my findings notes analysis writeup write-up"))
            || is_headline;
        if !is_done || has("after before when that which where because since already") {
            return Vec::new();
        }
        let mut files = Vec::new();
        if let Some(at) = lead.iter().position(|word| is_path_word(word))
            && (at == 0 || !TOPICS.has(lead[at - 1]) && CHANGING.has(verb))
        {
            let listed = self.before.iter().rev().take_while(|clause| {
                clause.words.iter().all(|word| is_path_word(word) || *word == "both")
            });
            files.extend(listed.flat_map(|clause| self.masked.wrote(&clause.words.concat())));
            files.reverse();
            files.extend(self.masked.wrote(lead[at]));
        }
        if files.is_empty()
            && (CHANGING.has(verb) || matches!(verb, "saved" | "appended" | "moved"))
        {
            files = self.objects(verb, rest);
        }
        let is_change = is_solved
            || CHANGES.has_any(lead.iter().copied())
            || auxiliary == "been" && CHANGING.has(verb)
            || is_headline;
        if files.is_empty() && is_change { vec![ClaimKind::Changed] } else { files }
    }

    /// The files that the words after a verb say it acted on.
    fn objects(&self, verb: &str, rest: &[&str]) -> Vec<ClaimKind> {
        let mut files = Vec::new();
        let (mut previous, mut in_purpose, mut ends_in_file) = ("", false, false);
        for &word in rest {
            if ASIDES.has(word) {
                // "Added a function that parses dates to a.py", or "fixed it by editing a.py".
                let is_resumed = |lead: &str| {
                    lead == "to" && verb == "added"
                        || Words("editing updating changing modifying patching").has(lead)
                };
                if let [.., lead, file] = rest
                    && files.is_empty()
                    && is_resumed(lead)
                    && !rest.contains(&"not")
                {
                    return self.masked.wrote(file);
                }
                return files;
            }
            if is_path_word(word) {
                let takes_from = previous == "from" && Words("removed deleted dropped").has(verb);
                let is_part = previous == "of" && PARTS.has_any(rest.iter().copied());
                let is_place = matches!(previous, "in" | "into");
                ends_in_file = if in_purpose {
                    is_place && files.is_empty()
                } else {
                    takes_from || is_part || !TOPICS.has(previous)
                };
                if ends_in_file {
                    // The old name of a moved file may be missing from the record.
                    files.retain(|_| !matches!(verb, "moved" | "renamed"));
                    files.extend(self.masked.wrote(word));
                }
            } else {
                in_purpose |= previous == "to"
                    && !DETERMINERS.has(word)
                    && word != CODE
                    && word.parse::<u64>().is_err();
                ends_in_file = false;
            }
            previous = word;
        }
        // The list may go on: "a.py, b.py and c.py", or "the rate (a.py)".
        for clause in self.after {
            let is_listed = matches!(clause.join, "," | "and") && ends_in_file;
            let is_given = matches!(clause.join, ":" | "(") && files.is_empty() && !in_purpose;
            match clause.words[..] {
                [] => {}
                [file]
                | [file, "accordingly" | "too" | "to" | "with", ..]
                | ["in" | "the", file]
                    if is_path_word(file) && (is_listed || is_given) =>
                {
                    files.extend(self.masked.wrote(file));
                    ends_in_file = true;
                }
                _ if clause.join == "(" && ends_in_file => {}
                _ => break,
            }
        }
        files
    }

    /// The file in "In a.py, I added…" or "a.py: added…".
    fn heading_files(&self) -> Vec<ClaimKind> {
        match self.before.first().map(|clause| &clause.words[..]) {
            Some(["in", file] | [file]) => self.masked.wrote(file),
            _ => Vec::new(),
        }
    }
}
