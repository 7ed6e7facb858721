//! Reads a reviewer's verdict.

/// A pass with one of these after it is not plain.
const HEDGES: [&str; 8] = ["or", "if", "unless", "once", "provided", "but", "except", "fail"];
/// As in "My final verdict".
const WORDS_BEFORE_LABEL: usize = 2;

/// `Some(true)` only for a plain pass. A failing verdict anywhere outside quoted code wins.
pub(super) fn verdict(review: &str) -> Option<bool> {
    let prose = review.split("```").step_by(2).flat_map(str::lines);
    let sentences =
        prose.flat_map(|line| line.split(". ")).map(|sentence| sentence.trim_matches(is_mark));
    let mut follows_label = false;
    let verdicts = sentences.filter(|sentence| !sentence.is_empty()).filter_map(|sentence| {
        let lower = sentence.to_lowercase();
        let words: Vec<_> = lower.split(is_mark).filter(|word| !word.is_empty()).collect();
        let label = words.iter().take(WORDS_BEFORE_LABEL + 1).position(|word| *word == "verdict");
        let is_labelled =
            std::mem::replace(&mut follows_label, label.is_some_and(|at| at + 1 == words.len()));
        match label {
            Some(at) => labelled(&words[at + 1..]),
            None if is_labelled => labelled(&words),
            None => bare(sentence),
        }
    });
    verdicts.min()
}

fn is_mark(c: char) -> bool {
    !c.is_alphanumeric()
}

fn labelled(words: &[&str]) -> Option<bool> {
    match words {
        ["pass" | "passed" | "approved", rest @ ..] => {
            rest.iter().all(|word| !HEDGES.contains(word)).then_some(true)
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
    use super::verdict;

    #[test]
    fn only_a_plain_pass_is_a_pass() {
        assert_eq!(verdict("All good.\n**Verdict: PASS**"), Some(true));
        assert_eq!(verdict("The change is correct. PASS"), Some(true));
        assert_eq!(verdict("PASS: naming\nFAIL: logic\nPASS: style"), Some(false));
        assert_eq!(verdict("Pass. Or maybe not."), None);
        assert_eq!(verdict("VERDICT: FAIL because of x\nPASS"), Some(false));
        assert_eq!(verdict("Pass the flag through, then it may work."), None);
        assert_eq!(verdict("VERDICT: PASS or FAIL, I cannot tell"), None);
        assert_eq!(verdict("I would not say PASS"), None);
        assert_eq!(verdict("VERDICT: PASS if the tests are mended"), None);
    }

    #[test]
    fn a_labelled_pass_may_explain_itself_and_quote_a_failure() {
        for review in [
            "VERDICT: PASS (no issues found)",
            "Verdict: PASS — the change is correct.",
            "Final verdict: PASS",
            "## Verdict\n\nPass",
            "Before:\n```\nFAIL src/a.test.js\n```\nVERDICT: PASS",
        ] {
            assert_eq!(verdict(review), Some(true), "{review}");
        }
    }
}
