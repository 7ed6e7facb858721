//! Reads a reviewer's or a judge's verdict.

use async_trait::async_trait;
use depute_agent::{Agent, Extension, Finish, Stop};
use depute_log::{Objection, Part};

/// A pass that is directly followed by one of these words is conditional. Any other word begins its reason.
const CONDITIONS: [&str; 9] =
    ["or", "fail", "if", "only", "unless", "once", "provided", "assuming", "pending"];
/// This many words may precede the label, as in "My final verdict".
const WORDS_BEFORE_LABEL: usize = 2;

/// Asks a reviewer once more for a verdict that it did not give.
pub(crate) struct ClearVerdict;

#[async_trait]
impl Extension for ClearVerdict {
    async fn at_finish(&self, agent: &mut Agent) -> Result<Finish, Stop> {
        let assignment = agent.scope.about(|agent| agent.assignment.clone());
        let (is_clear, demand) = match assignment.part {
            _ if assignment.reviews.is_none() => return Ok(Finish::Accept),
            Some(Part::Judge) => {
                (prefers_first(agent.answer()).is_some(), include_str!("../../prompts/winner.md"))
            }
            _ => (verdict(agent.answer()).is_some(), include_str!("../../prompts/verdict.md")),
        };
        if is_clear {
            Ok(Finish::Accept)
        } else {
            agent.send_back(Objection::Verdict, 1, demand.trim())
        }
    }
}

/// Returns whether a judge's last clear word is for A and not for B.
pub(crate) fn prefers_first(judgement: &str) -> Option<bool> {
    let words: Vec<_> = judgement.split(is_mark).filter(|word| !word.is_empty()).collect();
    let is_filler = |word: &&&str| ["is", "change"].iter().any(|it| word.eq_ignore_ascii_case(it));
    let mut labels = (0..words.len()).rev().filter(|at| words[*at].eq_ignore_ascii_case("winner"));
    labels.find_map(|at| {
        let mut rest = words[at + 1..].iter().skip_while(is_filler).copied();
        match (rest.next()?, rest.next()) {
            (_, Some("or" | "and")) => None,
            (letter @ ("A" | "B"), _) => Some(letter == "A"),
            _ => None,
        }
    })
}

/// Returns `Some(true)` only for a plain pass. A labelled verdict beats a bare word, and among equals a failure wins.
pub(crate) fn verdict(review: &str) -> Option<bool> {
    let prose = review.split("```").step_by(2).flat_map(str::lines);
    let sentences =
        prose.flat_map(|line| line.split(". ")).map(|sentence| sentence.trim_matches(is_mark));
    let mut follows_label = false;
    let verdicts = sentences.filter(|sentence| !sentence.is_empty()).filter_map(|sentence| {
        let lower = sentence.to_lowercase();
        let lower = lower.replace("pass?", "unsure");
        let words: Vec<_> = lower.split(is_mark).filter(|word| !word.is_empty()).collect();
        let label = words.iter().take(WORDS_BEFORE_LABEL + 1).position(|word| *word == "verdict");
        let is_labelled =
            std::mem::replace(&mut follows_label, label.is_some_and(|at| at + 1 == words.len()));
        match label {
            Some(at) => Some((false, labelled(&words[at + 1..])?)),
            None if is_labelled => Some((false, labelled(&words)?)),
            None => Some((true, bare(sentence)?)),
        }
    });
    verdicts.min().map(|(_is_bare, passed)| passed)
}

fn is_mark(c: char) -> bool {
    !c.is_alphanumeric()
}

fn labelled(words: &[&str]) -> Option<bool> {
    match words {
        ["is", rest @ ..] => labelled(rest),
        ["pass" | "passed" | "approve" | "approved", rest @ ..] => {
            let rest = rest.strip_prefix(&["but"]).unwrap_or(rest);
            rest.first().is_none_or(|word| !CONDITIONS.contains(word)).then_some(true)
        }
        ["fail" | "failed" | "reject" | "rejected", ..] => Some(false),
        _ => None,
    }
}

/// Without the label, only capitals make a word a verdict.
fn bare(sentence: &str) -> Option<bool> {
    let (word, after) = sentence.split_at(sentence.find(is_mark).unwrap_or(sentence.len()));
    let stands_alone = after.is_empty() || after.starts_with([':', '*']) || after.starts_with(" -");
    match word {
        "PASS" | "APPROVED" if stands_alone => Some(true),
        "FAIL" | "REJECT" | "REJECTED" => Some(false),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::{prefers_first, verdict};

    #[test]
    fn a_judges_last_clear_word_counts() {
        assert_eq!(prefers_first("A is shorter.\n**WINNER: B**"), Some(false));
        assert_eq!(prefers_first("Winner: B, I thought. No.\n## Winner\n\nChange A"), Some(true));
        assert_eq!(prefers_first("WINNER: A or WINNER: neither"), None);
        assert_eq!(prefers_first("The winner is a matter of taste"), None);
    }

    #[test]
    fn only_a_plain_pass_is_a_pass() {
        assert_eq!(verdict("All good.\n**Verdict: PASS**"), Some(true));
        assert_eq!(verdict("The change is correct. PASS"), Some(true));
        assert_eq!(verdict("PASS: naming\nFAIL: logic\nPASS: style"), Some(false));
        assert_eq!(verdict("Pass. Or maybe not."), None);
        assert_eq!(verdict("VERDICT: FAIL because of x\nPASS"), Some(false));
        assert_eq!(verdict("Pass the flag through, then it may work."), None);
        assert_eq!(verdict("VERDICT: PASS or FAIL, I cannot tell"), None);
        assert_eq!(verdict("VERDICT: PASS? No."), None);
        assert_eq!(verdict("I would not say PASS"), None);
        assert_eq!(verdict("VERDICT: PASS if the tests are mended"), None);
    }

    #[test]
    fn a_labelled_pass_may_explain_itself_and_quote_a_failure() {
        for review in [
            "VERDICT: PASS (no issues found)",
            "Verdict: PASS — the change is correct.",
            "VERDICT: PASS - no bugs or regressions found, but the name could be better",
            "FAIL was what the old test gave.\nVERDICT: PASS",
            "Final verdict: PASS",
            "## Verdict\n\nPass",
            "Before:\n```\nFAIL src/a.test.js\n```\nVERDICT: PASS",
        ] {
            assert_eq!(verdict(review), Some(true), "{review}");
        }
    }
}
