//! English claims that tests pass.

use super::clause::Clause;
use super::masked::{Masked, is_path};
use crate::vocabulary::{Words, ascii_words};

const TESTS: Words = Words(
    "test tests suite suites testsuite spec specs pytest unittest jest vitest rspec mocha phpunit ctest doctests testing",
);
const TESTS_ZH: Words = Words("测试 用例 单测 回归");
const PRONOUNS: Words = Words("all everything they they're it it's both them which");
const PASSING: Words = Words(
    "pass passes passed passing green succeed succeeds succeeded successful successfully ok clean cleanly",
);
/// Before any other word, "pass" means to hand over.
const AFTER_PASS: Words = Words(
    "now again with without on in after for under as too here across against fine at every except",
);
const FAILING: Words =
    Words("fail fails failed failing failure failures errors errored red broken");
const NONE: Words = Words("no 0 zero without none nothing longer");
const PART: Words = Words("except other others remaining rest most some only apart half");
const EARLIER: Words = Words(
    "before previously initially originally earlier yesterday used when if once unless until only",
);

/// Whether the sentence names a file of tests.
pub(super) fn names_test_file(masked: &Masked) -> bool {
    let mut paths = masked.text.chars().filter_map(|c| masked.path(c));
    paths.any(|path| TESTS.has_any(ascii_words(path)))
}

pub(super) fn mentions_tests(text: &str) -> bool {
    let words: Vec<&str> = ascii_words(text).collect();
    let is_tally = |pair: &[&str]| is_number(pair[0]) && matches!(pair[1], "passed" | "passing");
    TESTS.has_any(words.iter().copied())
        || TESTS_ZH.occur_in(text)
        || words.windows(2).any(is_tally)
        || Words("everything_is_green everything_passes all_green").occur_in(text)
}

/// Whether the sentence says that some tests fail now.
pub(super) fn admits_failure(text: &str) -> bool {
    let words: Vec<&str> = ascii_words(text).collect();
    let admits = |at: usize| {
        let (before, after) = (&words[at.saturating_sub(3)..at], &words[at + 1..]);
        let is_none = NONE.has_any(before.iter().copied()) || after.first() == Some(&"0");
        let is_over = Words("previously formerly was were fixed the")
            .has_any(before.iter().copied())
            && words[at] != "fails"
            && words[at] != "fail"
            || Words("now fixed").has_any(after.iter().copied()) && !before.contains(&"still");
        FAILING.has(words[at])
            && !is_none
            && !is_over
            && (words[at] != "errors" || before.last().is_some_and(|word| is_number(word)))
    };
    let is_fraction = words.windows(3).any(|three| {
        is_number(three[0]) && three[1] == "of" && is_number(three[2]) && three[0] != three[2]
    }) || text
        .split(|c: char| !c.is_ascii_digit() && c != '/')
        .filter_map(|run| run.split_once('/'))
        .any(|(some, all)| is_number(some) && is_number(all) && some != all);
    (0..words.len()).any(admits) || is_fraction || super::chinese::admits_failure(text)
}

/// For a sentence in which, or just before which, tests are mentioned.
pub(super) fn is_claimed(clauses: &[Clause]) -> bool {
    if clauses.iter().any(|clause| clause.words.contains(&"except")) {
        return false;
    }
    let mut after_tests = false;
    clauses.iter().any(|clause| {
        let words = &clause.words[..];
        let claimed = (0..clause.asserted).any(|at| {
            PASSING.has(words[at]) && passes(&words[..at], words[at], &words[at + 1..], after_tests)
        }) || has_no_failures(clause, after_tests)
            || exits_zero(clause, after_tests);
        after_tests |= words.iter().any(|word| is_test(word));
        claimed
    })
}

fn is_test(word: &str) -> bool {
    TESTS.has(word) || word.starts_with("test_")
}

fn is_number(word: &str) -> bool {
    word.split('/').all(|part| part.parse::<u64>().is_ok())
}

fn passes(lead: &[&str], verb: &str, rest: &[&str], after_tests: bool) -> bool {
    let is_earlier = EARLIER.has_any(lead.iter().chain(rest).copied())
        && !lead.iter().chain(rest).any(|&word| word == "now")
        && rest != ["as", "before"];
    if is_earlier || PART.has_any(lead.iter().copied()) || lead.last() == Some(&"0") {
        return false;
    }
    let object = rest.iter().find(|word| {
        !Words("all the its every existing full unit new whole of").has(word) && !is_number(word)
    });
    if verb.starts_with("pass")
        && object.is_some_and(|word| is_test(word))
        && !lead.iter().any(|word| is_test(word) || *word == "to")
    {
        return verb != "passing";
    }
    let is_status = verb == "ok" && lead.last().is_some_and(|word| is_number(word));
    let is_step =
        lead.iter().skip(1).rev().take(3).any(|&word| word == "after") && !lead.contains(&"now");
    if is_status || is_step {
        return false;
    }
    let is_complete = rest.first().is_none_or(|next| {
        AFTER_PASS.has(next)
            || PASSING.has(next)
            || next.ends_with("ly")
            || next.contains('/')
            || next.ends_with('%')
    });
    let is_tally = lead.last().is_some_and(|word| is_number(word)) && verb.starts_with("pass");
    let has_subject = match lead.iter().rposition(|word| is_test(word)) {
        Some(at) => {
            let gap = &lead[at + 1..];
            let gap = gap
                .strip_suffix(&["to"])
                .filter(|gap| matches!(gap, [.., "continue" | "continues"]))
                .unwrap_or(gap);
            let is_run = !matches!(verb, "successfully" | "cleanly")
                || Words("ran run runs completed completes finished executed")
                    .has_any(lead.iter().copied());
            let is_relative = Words("that which").has_any(gap.iter().copied())
                && !gap.iter().chain(rest).any(|&word| word == "now");
            gap.len() <= 7
                && is_run
                && !is_relative
                && !Words("to a asserts checks expects verifies").has_any(gap.iter().copied())
        }
        None => {
            let is_slight = |word: &&str| {
                PRONOUNS.has(word)
                    || is_number(word)
                    || word.starts_with(is_path)
                    || Words("is are now still of the came comes back cases new existing i confirmed verified that").has(word)
            };
            lead.iter().all(is_slight)
                && (after_tests || !lead.is_empty())
                && !matches!(verb, "successfully" | "cleanly")
        }
    };
    is_complete && (has_subject || is_tally)
}

fn exits_zero(clause: &Clause, after_tests: bool) -> bool {
    let words = &clause.words[..clause.asserted];
    let is_about_tests = after_tests || words.iter().any(|word| is_test(word));
    is_about_tests
        && words.last() == Some(&"0")
        && Words("exit exits exited").has_any(words.iter().copied())
}

/// As in "ran the tests with no failures" or "the test no longer fails".
fn has_no_failures(clause: &Clause, after_tests: bool) -> bool {
    let words = &clause.words;
    let Some(none) = words.iter().position(|word| Words("no 0 zero without").has(word)) else {
        return false;
    };
    let next = words[none + 1..].iter().find(|word| !Words("test tests any more longer").has(word));
    let is_about_tests = after_tests || words.iter().any(|word| is_test(word));
    is_about_tests
        && clause.asserted >= none
        && next.is_some_and(|word| Words("failures failed failing fail fails errors").has(word))
        && (none > 0 || after_tests || words.len() <= 4)
}
