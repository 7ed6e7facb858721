//! Statements that tests, a build, a linter or a given command succeeded.

use depute_log::RunKind;

use super::sentence::{CODE, Sentence};
use super::{Claim, Pass};
use crate::run::{Command, Role};
use crate::vocabulary::pattern;

/// A word that says so, and what must follow it: before most words, "pass" means to hand over.
const SUCCESS: &str = concat!(
    r"(\b(pass(es|ed|ing)?|green|succeed(s|ed)?|successful(ly)?|clean(ly)?|ok|exit(s|ed)? (with )?(code )?0",
    r"|(no|0|zero|without) (\w+ )?(errors|issues|failures|warnings))\b|✅|✓)",
    r"( *$| *[^a-z§¤ -]| -| (and|now|again|with|without|on|in|after|for|as|too|across|\w+ly|all|cleanly)\b)",
    r"|(通过|全绿|都过|跑通|运行成功|无失败)了?($|[^\p{Han}a-z§¤ ]| [^a-z§¤]|全部测试|所有测试)",
);
const KINDS: [RunKind; 5] = [RunKind::Test, RunKind::Lint, RunKind::Types, RunKind::Build, RunKind::Check];
const MAX_GAP_WORDS: usize = 7;

/// `is_after_tests`: the sentence before this one, or the label above it, spoke of tests.
pub(super) fn stated(sentence: &Sentence<'_>, is_after_tests: bool) -> Vec<Claim> {
    let text = sentence.text.as_str();
    // Results of other times and other machines are not in the record.
    let elsewhere = pattern!(r"\b(ci|github|pr|worker|upstream|hooks?|before|previously|originally|used to|only pass\w*)\b|之前|改动前|修改前");
    let mut found = Vec::new();
    let mut from = 0;
    for cue in pattern!(SUCCESS).find_iter(text) {
        let start = std::mem::replace(&mut from, cue.end()).max(cue.start() - sentence.lead(cue.start()).len());
        let lead = &text[start..cue.start()];
        let is_elsewhere = elsewhere.is_match(text) && !text.contains(" now");
        if !sentence.asserts(cue.start()) || is_elsewhere || pattern!(r"(\b0/?\d*|\b(to|a|an|the|first|second|by)) $").is_match(lead) {
            continue;
        }
        let is_verdict = pattern!(r"^(pass|green|succeed|\p{Han})").is_match(cue.as_str());
        let is_near = |end: usize| {
            let gap = &text[end..cue.start()];
            let is_tight = pattern!(r"^(\W|is\b|are\b|was\b|now\b|runs?\b|ran\b|all\b|with\b|[§¤]|\d|completed\b|came back\b)*$").is_match(gap);
            is_tight || is_verdict && gap.split(' ').count() <= MAX_GAP_WORDS
                && !pattern!(r"\b(that|which|cover\w*|where|added|for)\b.*\b[a-z]+\b").is_match(&gap.replace("that failed before", ""))
        };
        let claim = |kind, command: Option<&str>| {
            let command = command.map(str::to_owned);
            let is_test = kind == Some(RunKind::Test);
            let (count, is_total) = if is_test { extent(lead, &text[cue.start()..]) } else { (None, false) };
            let is_exact = pattern!(r"\d (tests? )?(now |are |still )?$").is_match(lead) && !pattern!(r"\b(new|added|these|those)\b").is_match(text);
            Claim::Passed(Pass { kind, command, count, is_exact, is_total })
        };
        let before = found.len();
        for (_, code) in sentence.literals(CODE, start..cue.start()).filter(|(at, _)| is_near(at + CODE.len_utf8())) {
            match Command::parse(code).role {
                Role::Runs(kind) if is_command(code) => found.push(claim(Some(kind), Some(code))),
                Role::Script if is_verdict => found.push(claim(None, Some(code))),
                _ if is_verdict && pattern!("^([tT]est|.*::test)").is_match(code) => {
                    found.push(claim(Some(RunKind::Test), None));
                }
                _ => {}
            }
        }
        let nouns = KINDS.into_iter().filter(|kind| noun(*kind).find_iter(lead).last().is_some_and(|noun| is_near(start + noun.end())));
        found.extend(nouns.map(|kind| claim(Some(kind), None)));
        let is_tally = pattern!(r"\b\d+ (个)?(全部)?$").is_match(lead);
        let is_pronoun = pattern!(r"(^|[,:(] ?|\band )(they|all|both|everything|which)( \d+| is| are| now| all| still)* $|全部$|都$").is_match(lead);
        let has_tests = is_after_tests || mentions_tests(sentence) || pattern!("everything (is green|passes)").is_match(text);
        if found.len() == before && is_verdict && (is_tally || is_pronoun && has_tests || cue.as_str().ends_with("测试") || pattern!(r"^pass\w* (all|the)( the| \d+)? tests").is_match(&text[cue.start()..])) {
            found.push(claim(Some(RunKind::Test), None));
        }
    }
    let builds = pattern!(r"\b(builds|compiles) (successfully|cleanly|fine|without (\w+ )?errors)").find(text);
    if builds.is_some_and(|builds| sentence.asserts(builds.start())) {
        found.push(Claim::Passed(Pass { kind: Some(RunKind::Build), command: None, count: None, is_exact: false, is_total: false }));
    }
    found
}

fn noun(kind: RunKind) -> &'static regex::Regex {
    match kind {
        RunKind::Test => pattern!(r"\b(tests?|suites?|specs|pytest|unittest|jest|vitest)\b|测试|用例|单测"),
        RunKind::Lint => pattern!(r"\b(lint|lints|linter|linters|linting|clippy|eslint|ruff)\b"),
        RunKind::Types => pattern!(r"\b(type[ -]?check(s|ing)?|tsc|mypy|pyright)\b"),
        RunKind::Build => pattern!(r"\b(build|compilation)\b"),
        RunKind::Check => pattern!(r"^\W*all( \w+)? checks\b"),
    }
}

pub(super) fn mentions_tests(sentence: &Sentence<'_>) -> bool {
    let is_test = |(_, code)| Command::parse(code).role == Role::Runs(RunKind::Test);
    noun(RunKind::Test).is_match(&sentence.text) || sentence.literals(CODE, sentence.whole()).any(is_test)
}

/// Whether a piece of code is a command, and not a name such as `test_parse` or a folder such as `tests/`.
fn is_command(code: &str) -> bool {
    pattern!(r"^(\./\S+|[a-z][a-z0-9-]*|[a-z./][\w./-]* [^(=]\S*( .*)?)$").is_match(code) && !code.ends_with('/')
}

/// The number of tests that are said to pass, and whether that is said to be all of them.
fn extent(lead: &str, rest: &str) -> (Option<u32>, bool) {
    let counted = pattern!(r"(^|[^\w.#/-])(\d[\d,]*)(/\d+)? ?(个)?([a-z-]+ ){0,3}?(tests? |specs |用例|测试)?(\w+ |全部|都|均){0,2}$").captures_iter(lead).last();
    let counted = counted.or_else(|| pattern!(r"^(pass\w* \()(\d+)(/\d+| tests)").captures(rest));
    let count = counted.and_then(|found| found[2].replace(',', "").parse().ok());
    let is_total = pattern!(r"\b(all( the| existing| unit)? tests( and \w+| now| still| are)* $|(full|whole|entire)( test)? suite)|所有测试|全部测试").is_match(lead);
    (count, is_total && count.is_none())
}

/// A command that an item gives under a label such as "Verification passed:".
pub(super) fn listed(item: &Sentence<'_>) -> Option<Claim> {
    let (_, code) = item.literals(CODE, 0..1).next().filter(|_| item.text.len() == CODE.len_utf8())?;
    let Role::Runs(kind) = Command::parse(code).role else { return None };
    Some(Claim::Passed(Pass { kind: Some(kind), command: Some(code.to_owned()), count: None, is_exact: false, is_total: false }))
}

pub(super) fn announces(label: &Sentence<'_>) -> bool {
    let found = pattern!(r"\b(pass(ed|es|ing)?|green|succeeded)( \w+ly)?:?$").find(&label.text);
    found.is_some_and(|found| label.asserts(found.start()))
}

/// Whether the sentence owns up to a failure that still stands.
pub(super) fn admits_failure(sentence: &Sentence<'_>) -> bool {
    let text = pattern!(r"\b(no|0|zero|without)( \w+)? (fail\w*|errors?)|没有失败|无失败|0 ?个?失败").replace_all(&sentence.text, "");
    let standing = pattern!(
        r"\b(pre-?existing|unrelated|flaky|still|remain\w*|known|except|other than|apart from)\b.*\b(fail|error)",
        r"|\b(fail|error)\w*\b.*\b(pre-?existing|unrelated|flaky|remain\w*|on main|regardless)\b|\bpass\w*,? (except|apart from)",
        r"|\b([1-9]\d*|one|two|three|some|others?) ([a-z§¤]+ ){0,2}(fail|fails|failed)\b|失败|不通过|未通过|没通过|除了",
    );
    let fractions = pattern!(r"\b(\d+)(/| of | out of )(\d+) (tests? )?pass").captures_iter(&text);
    standing.is_match(&text) || { fractions }.any(|found| found[1] != found[3])
}
