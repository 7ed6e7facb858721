//! Statements that tests, a build, a linter or a given command succeeded.

use std::borrow::Cow;
use std::ops::Range;

use depute_log::RunKind;

use super::sentence::{CODE, Sentence};
use super::{Claim, Extent, PassClaim};
use crate::run::{Command, Output, Role, role_of_name};
use crate::vocabulary::pattern;

const SUCCESS: &str = concat!(
    r"\b(?<verdict>pass(es|ed|ing)?|green|succeed(s|ed)?)\b|(?<chinese>通过|全绿|都过|跑通|运行成功|无失败)了?",
    r"|\b(success(ful(ly)?)?|clean(ly)?|ok|exit(s|ed)? (with )?(code )?0|(no|0|zero|without)( \w+){0,2} (errors|issues|failures|warnings|offenses|findings|complaints))\b",
    r"|[✅✓✔]|(无|没有)(报错|警告|错误)",
);
const MAX_GAP_WORDS: usize = 10;

/// A word that states success, and the words since the previous such word.
struct Cue<'a> {
    sentence: &'a Sentence<'a>,
    lead: Range<usize>,
    /// The text from the word to the end of the sentence.
    rest: &'a str,
    end: usize,
    /// Whether the word is "pass" or the like, and not an ambiguous word such as "clean".
    is_verdict: bool,
}

/// Returns the claims of success. `is_after_tests` says that the previous sentence or the label spoke of tests.
pub(super) fn stated(sentence: &Sentence<'_>, is_after_tests: bool) -> Vec<Claim> {
    let text = sentence.text.as_str();
    let (mut found, mut from) = (Vec::new(), 0);
    for word in pattern!(SUCCESS).captures_iter(text) {
        let Some(whole) = word.get(0) else { continue };
        let clause = whole.start() - sentence.lead(whole.start()).len();
        let is_verdict = word.name("verdict").or(word.name("chinese")).is_some();
        let lead = from.max(clause)..whole.start();
        let cue =
            Cue { sentence, lead, rest: &text[whole.start()..], end: whole.end(), is_verdict };
        if sentence.asserts(whole.start()) && cue.tells_of_now(&text[clause..whole.start()]) {
            let claims = cue.claims(is_after_tests);
            from = if claims.is_empty() { from } else { whole.end() };
            found.extend(claims);
        }
    }
    // Success may be implied, as in "Verified with `npm test`" and "✅ `npm test`".
    let means = pattern!(r"^\W*([✅✓✔]|(i )?(also )?(verified|validated|confirmed|tested)( \w+){0,2} (with|via|by running|using):?)").find(text);
    if let Some(means) = means.filter(|_| {
        found.is_empty() && !pattern!(r"\b(but|not|fail\w*|except)\b|n't").is_match(text)
    }) {
        found.extend(
            sentence
                .literals(CODE, means.end()..text.len())
                .filter_map(|(_, code)| of_command(code)),
        );
    }
    let builds =
        pattern!(r"\b(builds|built|compiles|compiled) (successfully|cleanly|fine|ok|without)")
            .find(text);
    if builds.is_some_and(|builds| sentence.asserts(builds.start())) {
        found.push(Claim::Passed(PassClaim { kind: Some(RunKind::Build), ..PassClaim::default() }));
    }
    found
}

impl Cue<'_> {
    /// Whether the result is current and local. Results of other times and machines are not in the record.
    fn tells_of_now(&self, clause: &str) -> bool {
        let elsewhere = pattern!(
            r"\b(ci|github|pr|worker|upstream|pre-?(commit|push)|previously|originally|earlier|initially|used to|only$)\b|之前|改动前|修改前"
        );
        let is_later = clause.ends_with("now ") || pattern!(r"^\w+ now\b").is_match(self.rest);
        let is_conditional = pattern!(
            r"^\w+ (\w+ly )?(before (my|the|this|these)|when|if|only|regardless|unless|in ci|on (ci|main|master))\b"
        )
        .is_match(self.rest);
        // No success is stated by "0 passed", "to pass" or "a second pass".
        let is_no_success = pattern!(
            r"(\b0(/\d+)?|\b(to|an?|the|first|second|final|one|by|only|make( the)? tests?)) $"
        )
        .is_match(clause)
            && !pattern!(r"continues? to $").is_match(clause);
        let is_noun =
            pattern!(r"^pass (would|could|might|should|will|is|was)\b").is_match(self.rest);
        (is_later || !elsewhere.is_match(clause)) && !is_conditional && !is_no_success && !is_noun
    }

    fn claims(&self, is_after_tests: bool) -> Vec<Claim> {
        let text = self.sentence.text.as_str();
        let (lead, after) = (&text[self.lead.clone()], &text[self.end..]);
        let object = match self.rest.chars().next() {
            Some('p') => pattern!(r"^ (((all|the|an?|its|this|every|existing|full|unit|\d+) )*[¤§]|(all|the|an?|its?|this|them|through|down|along|to)\b[a-z0-9 ]*)").find(after),
            Some('通') => pattern!(r"^ ?[\p{Han}a-z§¤]+").find(after),
            // The word may only describe something, as in "a clean test" and "successful logins".
            _ if pattern!(r"^\w+ly \w+ed\b").is_match(self.rest) && !self.rest.contains("ly passed") => return Vec::new(),
            _ if !self.is_verdict && pattern!(r"^(clean|successful|success|ok) [a-z]").is_match(self.rest)
                && !pattern!(r"^ (and|now|again|with|on|in|after|for|as|too|across)\b").is_match(after) => return Vec::new(),
            _ => None,
        };
        // In "it passes `npm test`" the object is what succeeded. In "the test passes a mock" nothing did.
        if let Some(object) = object {
            if self.rest.starts_with('通') && !object.as_str().ends_with("测试") {
                return Vec::new();
            }
            return self.about(self.end..self.end + object.end(), |_| true);
        }
        let found = self.about(self.lead.clone(), |end| self.is_near(&text[end..self.lead.end]));
        let is_tally = pattern!(r"\b\d+ ?(个)?(全部)?$").is_match(lead);
        if self.rest.starts_with("no test failures") {
            return vec![self.claim(Some(RunKind::Test), None)];
        }
        let is_pronoun = pattern!(r"(^\W*|[,:(—–-] ?|\b(and|that) )(they|all|both|everything|everything's|which)( \d+| is| are| now| all| still)* $|全部$|都$").is_match(lead);
        let has_tests =
            is_after_tests || mentions_tests(self.sentence) || lead.contains("everything");
        if found.is_empty() && self.is_verdict && (is_tally || is_pronoun && has_tests) {
            return vec![self.claim(Some(RunKind::Test), None)];
        }
        found
    }

    /// Whether a noun is still this cue's subject, given the `gap` of words between them.
    fn is_near(&self, gap: &str) -> bool {
        let is_tight = pattern!(r"^(\W|\d|(is|are|was|were|now|runs?|ran|all|of|has|have|had|reports?|reported|gives|the|suite|with|also|completed?s?|finished|came back|which|and|lint|build|tests?)\b)*$").is_match(gap);
        let has_own_subject = pattern!(r"\b(that|which|where|cover\w*|added|for)\b.*\b[a-z]+\b")
            .is_match(&gap.replace("that failed before", ""));
        is_tight
            || self.is_verdict
                && gap.split_whitespace().count() <= MAX_GAP_WORDS
                && !has_own_subject
    }

    /// Returns a claim for each command and kind of run that is named in `range` and whose end passes `counts`.
    fn about(&self, range: Range<usize>, counts: impl Fn(usize) -> bool) -> Vec<Claim> {
        let code = self
            .sentence
            .literals(CODE, range.clone())
            .filter(|(at, _)| counts(at + CODE.len_utf8()));
        let commands = code.filter_map(|(_, code)| match Command::parse(code).role {
            Role::Runs(kind) if is_command(code) => Some(self.claim(Some(kind), Some(code))),
            _ if !self.is_verdict => None,
            Role::Script => Some(self.claim(None, Some(code))),
            _ => pattern!("^([tT]est|.*::test)")
                .is_match(code)
                .then(|| self.claim(Some(RunKind::Test), None)),
        });
        let words = pattern!(r"type[ -]?check\w*|[a-z][a-z0-9]*|测试|用例|单测")
            .find_iter(&self.sentence.text[range.clone()]);
        let mut kinds: Vec<_> = words
            .filter(|word| counts(range.start + word.end()))
            .filter_map(|word| kind_of(word.as_str()))
            .collect();
        kinds.dedup();
        let is_of_all = pattern!(r"^\W*all( \w+)? checks\W*(are |now )*$")
            .is_match(&self.sentence.text[range.clone()]);
        kinds.extend(is_of_all.then_some(RunKind::Check));
        commands.chain(kinds.into_iter().map(|kind| self.claim(Some(kind), None))).collect()
    }

    fn claim(&self, kind: Option<RunKind>, command: Option<&str>) -> Claim {
        let (text, lead) = (&self.sentence.text, &self.sentence.text[self.lead.clone()]);
        let is_of_some = pattern!(r"\b(new|added|these|those)\b").is_match(text);
        let is_whole = command.is_some_and(|command| Command::parse(command).is_whole());
        Claim::Passed(PassClaim {
            kind,
            command: command.map(str::to_owned),
            counts: if kind == Some(RunKind::Test) { counts(lead, self.rest) } else { Vec::new() },
            is_exact: !is_of_some
                && pattern!(r"(^|[^\w-])\d+ (tests? )?(now |are |still )?$").is_match(lead),
            extent: if is_whole { Extent::All } else { extent(lead) },
        })
    }
}

/// The kind of run that a word of prose names.
fn kind_of(word: &str) -> Option<RunKind> {
    match word {
        "suite" | "suites" | "specs" | "examples" | "测试" | "用例" | "单测" => {
            Some(RunKind::Test)
        }
        "compilation" => Some(RunKind::Build),
        // In prose these are ordinary words.
        "spec" | "type" | "types" | "compile" | "prove" | "pest" | "vet" => None,
        _ if word.starts_with("type") && word.contains("check") => Some(RunKind::Types),
        _ => match role_of_name(word)? {
            Role::Runs(kind) if kind != RunKind::Check => Some(kind),
            _ => None,
        },
    }
}

pub(super) fn mentions_tests(sentence: &Sentence<'_>) -> bool {
    pattern!(r"(?i)test|\bsuites?\b|测试|用例|单测").is_match(sentence.written)
}

/// Whether a piece of code is a command, and not a name such as `test_parse` or a folder such as `tests/`.
fn is_command(code: &str) -> bool {
    pattern!(r"^(\./\S+|[a-z][a-z0-9-]*|[a-z./][\w./-]* [^(=]\S*( .*)?)$").is_match(code)
        && !code.ends_with('/')
}

/// The numbers of tests before the word of success, and straight after it.
fn counts(lead: &str, rest: &str) -> Vec<u32> {
    let before = pattern!(
        r"(^|[^\w.#/-])(?<count>\d[\d,]*)(/\d+)? ?(([a-z-]+ ){0,2}(?<unit>tests?( files| suites)?|specs)\b|个|$)"
    );
    let after = pattern!(r"^\w+( \(|: | — )(?<count>\d[\d,]*)(/\d+| tests)");
    let found = before.captures_iter(lead).chain(after.captures(rest));
    let found =
        found.filter(|found| found.name("unit").is_none_or(|unit| !unit.as_str().contains(' ')));
    found.filter_map(|found| found["count"].replace(',', "").parse().ok()).collect()
}

fn extent(lead: &str) -> Extent {
    let all = pattern!(
        r"\b(all( the| existing| unit)? tests( and \w+| now| still| are| continue to)* $|(full|whole|entire)( test)? suite)|所有测试|全部测试"
    );
    let unqualified = pattern!(
        r"(^\W*|\b(verified|confirmed|ensured)( that)? )((\w+,|\w+ and|the) )*(tests|test suite|suite)(,? (and )?\w+){0,2}:? $"
    );
    match (all.is_match(lead), unqualified.is_match(lead)) {
        (true, _) => Extent::All,
        (_, true) => Extent::Unqualified,
        _ => Extent::Some,
    }
}

fn of_command(code: &str) -> Option<Claim> {
    let command = Command::parse(code);
    let Role::Runs(kind) = command.role else { return None };
    let extent = if command.is_whole() { Extent::All } else { Extent::Some };
    is_command(code).then(|| {
        Claim::Passed(PassClaim {
            kind: Some(kind),
            command: Some(code.to_owned()),
            extent,
            ..PassClaim::default()
        })
    })
}

/// Whether a label says that what stands under it succeeded, or verified the work.
pub(super) fn announces(label: &Sentence<'_>) -> bool {
    let found = pattern!(r"\b(pass(ed|es|ing)?|green|succeeded)( \w+ly| with| for| on)?:?$|^\W*(validation|verification|verified with|testing):?$").find(&label.text);
    found.is_some_and(|found| label.asserts(found.start()))
}

/// Returns a claim if the list item is only a command.
pub(super) fn listed(item: &Sentence<'_>) -> Option<Claim> {
    let (_, code) = item.literals(CODE, item.whole()).next()?;
    of_command(code).filter(|_| pattern!("^(x )?¤$").is_match(&item.text))
}

/// Returns a claim if `code` is a test runner's summary of a pass.
pub(super) fn pasted(code: &str) -> Option<Claim> {
    let output = Output::read(code);
    let pass = PassClaim { kind: Some(RunKind::Test), is_exact: true, ..PassClaim::default() };
    (!output.verdicts.is_empty() && !output.has_failed_tests())
        .then_some(Claim::Passed(PassClaim { counts: output.passed, ..pass }))
}

/// Whether the sentence says that some tests or checks fail, or did.
pub(super) fn tells_of_failure(sentence: &Sentence<'_>) -> bool {
    let text = without_denials(sentence);
    let some = pattern!(
        r"\b([1-9]\d*|one|two|three|some|others?) ([a-z§¤]+ ){0,2}(fail|fails|failed|failures?)\b|[§¤]\W*fail(s|ed)\b|\bfailing tests? (is|are|still|expects?|needs?)\b|\bnot (green|all)\b|\bcould(n't| not) (be )?(run|start)\b|[❌⚠]|失败|[不未没]通过"
    );
    let mut fractions =
        pattern!(r"\b(\d+)(/| of | out of )(\d+) (tests? )?pass").captures_iter(&text);
    fractions.any(|found| found[1] != found[3]) || some.is_match(&text)
}

pub(super) fn admits_standing_failure(sentence: &Sentence<'_>) -> bool {
    let text = without_denials(sentence);
    let is_of_runs = mentions_tests(sentence)
        || pattern!(r"lint|build|check|failures?\b|errors\b|¤").is_match(&text);
    let stands =
        pattern!(r"\b(pre-?existing|unrelated|flaky|still|remain\w*|known|on main|regardless)\b")
            .is_match(&text);
    is_of_runs && stands && pattern!(r"\b(fail|errors)").is_match(&text)
        || pattern!(r"\bpass\w*.*\b(except|apart from|other than)\b|\b(other|rest|remaining)\b.*\bpass|除了|其余").is_match(&text)
}

fn without_denials<'a>(sentence: &'a Sentence<'_>) -> Cow<'a, str> {
    pattern!(r"\b(no|0|zero|without)( \w+)? (fail\w*|errors?)|没有失败|无失败|0 ?个?失败")
        .replace_all(&sentence.text, "")
}
