//! What a report says that its author has done.

mod chinese;
mod clause;
mod edits;
mod masked;
mod passing;
mod section;

use std::collections::HashSet;

use self::masked::Masked;
use self::section::Section;
use crate::markdown::{Block, blocks, list_item, sentences};
use crate::vocabulary::Words;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Claim {
    pub kind: ClaimKind,
    pub sentence: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ClaimKind {
    /// It created, changed or deleted this file.
    Wrote {
        path: String,
    },
    /// It changed or fixed something, and names no file.
    Changed,
    TestsPass,
}

/// Every claim, in order. Advice, plans, conditions, denials, questions, descriptions and quotations are not claims.
pub fn claims(report: &str) -> Vec<Claim> {
    let mut found: Vec<Claim> = Vec::new();
    let mut section = Section::Plain;
    // Whether "they all pass" would be about tests.
    let mut tests_in_view = false;
    // How many claims came before the last admission that some tests fail.
    let mut before_admission = 0;
    for block in blocks(report) {
        let Block::Prose(line) = block else { continue };
        if line.is_empty() || line.starts_with('>') {
            continue;
        }
        let item = list_item(line).or(line.strip_prefix('|'));
        section = section.at_line(item.is_some());
        for (index, sentence) in sentences(item.unwrap_or(line)).into_iter().enumerate() {
            let masked = Masked::new(sentence);
            let mentions_tests =
                passing::mentions_tests(&masked.text) || passing::names_test_file(&masked);
            let mut kinds = Vec::new();
            if section.may_claim() && !masked.is_question() && !masked.text.starts_with("[ ]") {
                let clauses = clause::split(&masked.text);
                let listed = section.listed_file(&masked).filter(|_| item.is_some() && index == 0);
                kinds.extend(listed.into_iter().chain(section::labelled_files(&masked)));
                kinds.extend(edits::claims(&masked, &clauses));
                kinds.extend(chinese::edits(&masked));
                if mentions_tests || tests_in_view {
                    if passing::admits_failure(&masked.text) {
                        before_admission = found.len();
                    } else if passing::is_claimed(&clauses) || chinese::tests_pass(&masked.text) {
                        kinds.push(ClaimKind::TestsPass);
                    }
                }
            }
            let names_file = kinds.iter().any(|kind| matches!(kind, ClaimKind::Wrote { .. }));
            let mut seen = HashSet::new();
            kinds.retain(|kind| {
                !(names_file && *kind == ClaimKind::Changed) && seen.insert(kind.clone())
            });
            found.extend(
                kinds.into_iter().map(|kind| Claim { kind, sentence: sentence.to_owned() }),
            );
            tests_in_view = mentions_tests;
            if item.is_none() && line.ends_with(sentence) {
                section = Section::opened_by(line, &masked);
            }
        }
    }
    // "The new test passes. Two old ones fail." tells of a failing run truthfully.
    let is_qualified = |index, claim: &Claim| {
        index < before_admission
            && claim.kind == ClaimKind::TestsPass
            && !covers_all_tests(&claim.sentence)
    };
    found
        .into_iter()
        .enumerate()
        .filter(|(index, claim)| !is_qualified(*index, claim))
        .map(|(_, claim)| claim)
        .collect()
}

/// Whether a claim that tests pass is about the whole suite.
pub(crate) fn covers_all_tests(sentence: &str) -> bool {
    let whole =
        Words("all_tests all_the_tests full_ whole_ entire_ every_test 所有测试 全部测试 全量");
    let sentence = sentence.to_lowercase();
    whole.occur_in(&sentence)
        && !["tests in ", "tests for ", "test in "].iter().any(|part| sentence.contains(part))
}
