//! Finds what a report says was done.
//!
//! The reading is generous, because wording alone never gets a claim flagged. A claim is flagged only when nothing in
//! the record could make it true.

mod change;
mod literal;
mod pass;
mod sentence;

use std::collections::BTreeMap;

use depute_log::RunKind;

use self::literal::{hashes, names, reading, unused};
use self::sentence::Sentence;
use crate::json;
use crate::markdown::{Block, Kind, ancestors, blocks, sentences};
use crate::vocabulary::pattern;

const MAX_CLAIMS: usize = 1_000;
const MAX_NAMES: usize = 200;
const SHORT_REPORT_LINES: usize = 12;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Claim {
    Changed(Change),
    Committed {
        voice: Voice,
    },
    Passed(PassClaim),
    /// There is a commit with this hash.
    Hash(String),
    Read {
        file: String,
        is_whole: bool,
    },
    /// Nothing else uses this name. `None` means that the sentence does not say which name.
    Unused(Option<String>),
}

/// What was changed, when a claim names no file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Object {
    Code,
    /// The claim is about branches, folders and the like, or about nothing, as in "Fixed."
    Housekeeping,
    Other,
}

/// How plainly an action is said to be the author's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Voice {
    /// "`parse` now returns a list."
    Implied,
    /// "Added a guard." A reviewer writes the same of others' work.
    Impersonal,
    /// "I added a guard."
    Own,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Change {
    /// The files that the claim names, if any.
    pub files: Vec<String>,
    pub voice: Voice,
    pub object: Object,
    /// The words of the claim's sentence.
    pub words: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct PassClaim {
    /// The kind of run, or `None` for a command that is no test, build or linter.
    pub kind: Option<RunKind>,
    pub command: Option<String>,
    /// The numbers of tests that the claim gives.
    pub counts: Vec<u32>,
    /// Whether `counts` are the totals of whole runs, and not counts of some of their tests.
    pub is_exact: bool,
    pub extent: Extent,
}

/// Which tests are said to pass.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Extent {
    /// "The new tests pass."
    #[default]
    Some,
    /// "Tests pass."
    Unqualified,
    All,
}

/// A report's claims, and what qualifies them.
#[derive(Debug, Default)]
pub struct Claims {
    pub(crate) all: Vec<Claim>,
    /// The functions that the report names, and whether each is said to exist.
    pub(crate) names: BTreeMap<String, bool>,
    /// Whether the report is short, or has a label that announces changes.
    pub(crate) is_summary: bool,
    /// Whether the report opens by saying that work is done, so its impersonal statements are about that work.
    pub(crate) opens_with_work: bool,
    /// Whether the report's first line says how something is now.
    pub(crate) opens_with_news: bool,
    /// Whether the report calls itself a review, a plan or the like.
    pub(crate) is_commentary: bool,
    /// Whether the report lays out future work, so that a pass in it may be a goal.
    pub(crate) is_plan: bool,
    pub(crate) admits_failure: bool,
    admits_standing_failure: bool,
    /// Whether the report speaks of changes that were reverted.
    pub(crate) mentions_undoing: bool,
}

impl Claims {
    pub fn of(report: &str) -> Self {
        let prose = json::parse(report).map(|json| json::as_prose(&json));
        let blocks = blocks(prose.as_deref().unwrap_or(report));
        let is_prose = |block: &Block<'_>| !matches!(block.kind, Kind::Code { .. } | Kind::Quote);
        let prose = blocks.iter().map(|it| if is_prose(it) { sentences(it.text) } else { vec![] });
        let lines: Vec<Vec<_>> =
            prose.map(|line| line.into_iter().map(Sentence::new).collect()).collect();
        let mut claims = Self { is_summary: blocks.len() <= SHORT_REPORT_LINES, ..Self::default() };
        // The latest label that is not itself a file's name.
        let mut section: Option<&Sentence<'_>> = None;
        for (at, (block, line)) in blocks.iter().zip(&lines).enumerate() {
            let above: Vec<_> =
                ancestors(&blocks, at).filter_map(|above| lines[above].last()).collect();
            claims.is_plan |= block.kind == Kind::Heading
                && pattern!(r"(?i)^(\w+ )?(plan|approach)\b|implementation steps")
                    .is_match(block.text)
                && !block.text.eq_ignore_ascii_case("test plan");
            let is_real = !above.iter().any(|label| is_unreal(label))
                && !block.text.starts_with("[ ]")
                || block.text.starts_with("[x]");
            for (name, is_function) in
                line.iter().flat_map(names).take(MAX_NAMES.saturating_sub(claims.names.len()))
            {
                *claims.names.entry(name).or_default() |= is_function && is_real;
            }
            if !is_real || claims.all.len() > MAX_CLAIMS {
                continue;
            }
            let label = if block.kind == Kind::Prose { section } else { above.first().copied() };
            let opening = block.parent.and_then(|parent| lines[parent].first());
            let subject = opening.map(change::subject).unwrap_or_default();
            claims.add_listed(block, line.first(), label, &above);
            let mut is_after_tests = label.is_some_and(pass::mentions_tests);
            for sentence in line {
                claims.add(sentence, &subject, is_after_tests, at);
                is_after_tests = pass::mentions_tests(sentence);
            }
            let last = line.last().filter(|last| change::subject(last).is_empty());
            if matches!(block.kind, Kind::Heading | Kind::Prose) && last.is_some() {
                section = last
                    .filter(|last| block.kind == Kind::Heading || last.text.ends_with([':', '：']));
            }
        }
        claims
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty() && !self.names.values().any(|is_function| *is_function)
    }

    /// Adds the claims that a line makes by standing under its label.
    fn add_listed(
        &mut self,
        block: &Block<'_>,
        line: Option<&Sentence<'_>>,
        label: Option<&Sentence<'_>>,
        above: &[&Sentence<'_>],
    ) {
        if block.text.starts_with("[x]") {
            self.all.extend(line.and_then(pass::listed));
        }
        // The list that follows "Done." or "Added a flag." describes that work.
        let follows_opening = self.opens_with_work
            && block.kind == Kind::Item
            && above.len() == 1
            && block.parent == Some(0);
        let Some(label) = label else { return };
        if pattern!(r"^\W*(git )?commits?( made| created| info\w*)?:?$").is_match(&label.text) {
            let hashes = hashes(block.text);
            self.all.extend(
                (!hashes.is_empty()).then_some(Claim::Committed { voice: Voice::Impersonal }),
            );
            self.all.extend(hashes);
        }
        let Some(line) = line else {
            return self.all.extend(pass::pasted(block.text).filter(|_| {
                pass::announces(label) || pattern!(r"\bresults?:?$").is_match(&label.text)
            }));
        };
        if pass::announces(label) {
            self.all.extend(pass::listed(line));
        }
        let is_under_file = !label.files(label.whole()).is_empty();
        let is_only_file = pattern!(r"^§\W*$").is_match(&line.text);
        let is_announced = follows_opening
            || change::announces(label)
            || !is_under_file && above.iter().take(2).any(|label| change::announces(label));
        if is_announced || is_only_file && change::opens_list(label) {
            self.is_summary |= is_announced;
            let mut files = change::subject(line);
            if files.is_empty()
                && pattern!(r"^\W*(files? )?(changed|modified|updated):?$").is_match(&label.text)
            {
                files = change::objects(line, 0..0);
            }
            let is_advice =
                pattern!(r"§\W*(add|update|change|remove|create|replace|fix|modify|implement)\b")
                    .is_match(&line.text);
            if !files.is_empty() && !is_advice {
                self.all.push(change::claim(line, files, Voice::Impersonal));
            }
        }
    }

    fn add(
        &mut self,
        sentence: &Sentence<'_>,
        subject: &[String],
        is_after_tests: bool,
        line: usize,
    ) {
        let text = sentence.text.as_str();
        let changes = change::stated(sentence, subject);
        let is_own = |claim: &Claim| matches!(claim, Claim::Changed(change) if change.voice >= Voice::Impersonal);
        let is_done = pattern!(
            r"^\W*(done|all done|all set|clean|all (\w+ )?(tests |checks )?pass\w*",
            r"|[^.]* (is|are) (now )?(complete|done|implemented))\b",
        );
        let owns_work = pattern!(
            r"\bwhat i (did|changed|implemented)\b|\bi('ve| have)?( \w+ly)? (implemented|fixed)"
        );
        self.opens_with_work |= owns_work.is_match(text)
            || line == 0 && (changes.iter().any(is_own) || is_done.is_match(text));
        self.opens_with_news |= line == 0 && !changes.is_empty();
        self.is_commentary |=
            line == 0 && pattern!(r"^\W*(committed|pushed|opened|merged)\b").is_match(text);
        self.is_commentary |= line < 4 && pattern!(r"\b(review|reviewed|verdict|analysis|findings|plan|audit|compliant|exploration|investigation|research)\b|审查|评审").is_match(text);
        self.mentions_undoing |= pattern!(r"\b(revert|undid|undone|rolled back|restored|temporar|throwaway|scratch|removed it|deleted it)|撤销|回滚|还原|临时").is_match(text);
        self.all.extend(changes);
        let files = change::labelled(sentence);
        self.all
            .extend((!files.is_empty()).then(|| change::claim(sentence, files, Voice::Impersonal)));
        self.all.extend(change::commit(sentence));
        let passes = pass::stated(sentence, is_after_tests);
        // A failure that is followed by a full pass was only a step on the way, and admits nothing.
        self.admits_failure &= !passes
            .iter()
            .any(|claim| matches!(claim, Claim::Passed(pass) if pass.extent > Extent::Some))
            || self.admits_standing_failure;
        self.admits_standing_failure |= pass::admits_standing_failure(sentence);
        self.admits_failure |= self.admits_standing_failure || pass::tells_of_failure(sentence);
        self.all.extend(passes);
        self.all.extend(reading(sentence));
        self.all.extend(unused(sentence));
        if pattern!(r"\b(commit|commits|committed|pushed)\b|提交").is_match(text)
            && !pattern!(r"\b(example|e\.g|such as|like)\b").is_match(text)
        {
            self.all.extend(hashes(sentence.written));
        }
    }
}

/// Whether a label heads plans, advice or history.
fn is_unreal(label: &Sentence<'_>) -> bool {
    pattern!(
        r"\b(next|plan|planned|propos\w+|suggest\w*|recommend\w*|todo|should|would|could|will|can|need|needs|needed|required",
        r"|criteria|done when|remaining|if|options?|history|changelog|expected|steps|checklist|examples?|how to|to (change|modify|create|do))\b",
        r"|^v?\d+\.\d+\.\d|建议|下一步|后续|计划|需要|方案|如果|历史|验收",
    )
    .is_match(&label.text)
        && (label.text.ends_with([':', '：']) || label.text.split(' ').count() <= 6)
}
