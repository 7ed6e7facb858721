mod citations;
mod claims;
mod record;
mod runs;
mod test_files;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use self::record::Scene;
use crate::{blocker, citations, is_pointer};

/// Compares all cases before failing, so that one run shows every difference.
fn assert_cases(cases: &[(&str, &str)], actual: impl Fn(&str) -> String) {
    let wrong = cases
        .iter()
        .map(|(text, wanted)| (text, wanted, actual(text)))
        .filter(|(_, wanted, got)| *wanted != got);
    let wrong: Vec<String> = wrong
        .map(|(text, wanted, got)| format!("{text:?}: wanted {wanted:?}, got {got:?}"))
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn pointers_are_told_from_short_answers() {
    for text in [
        "",
        " \n",
        "See above.",
        "The task is complete. See my previous message for the full report.",
        "I already provided the answer.",
        "如上所述。",
        "分析已完成，详见上文。",
    ] {
        assert!(is_pointer(text), "{text}");
    }
    for text in [
        "pytest",
        "Done.",
        "42",
        "No.",
        "已经完成。",
        "Already done.",
        "As noted above, it uses pytest.",
        "如上所述，使用的是单例。",
        "[]",
    ] {
        assert!(!is_pointer(text), "{text}");
    }
}

#[test]
fn giving_up_must_open_the_answer() {
    for text in [
        "BLOCKED: no spec",
        "**BLOCKED:** no spec",
        "## **BLOCKED**: no spec",
        "\nBLOCKED：no spec",
    ] {
        assert_eq!(blocker(text), Some("no spec"), "{text}");
    }
    for text in ["Done. BLOCKED: no", "Blocked: users cannot log in", "BLOCKED_USERS is a set"] {
        assert_eq!(blocker(text), None, "{text}");
    }
}

const PIECES: [&str; 40] = [
    "a.py",
    "src/",
    "文件",
    ":",
    "4",
    "-",
    "99999999999",
    "`",
    "```",
    "\n",
    " ",
    "|",
    "line ",
    "第",
    "行",
    "[",
    "](",
    ")",
    "(",
    "\"",
    "“",
    "I ",
    "fixed ",
    "tests ",
    "pass",
    "已",
    "修改",
    "了",
    "通过",
    "，",
    ". ",
    "#L",
    "://",
    "\u{E001}",
    "İ",
    "- ",
    "*",
    " of ",
    "reads ",
    "{",
];

proptest! {
    #![proptest_config(Config { cases: 1500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_text_gives_only_what_it_holds(pieces in prop::collection::vec(prop::sample::select(&PIECES[..]), 0..30)) {
        let text = pieces.concat();
        for citation in citations(&text) {
            prop_assert!(text.contains(&citation.path) && citation.end.is_none_or(|end| end > citation.line));
        }
        let lines: Vec<_> = text.lines().collect();
        for citation in citations(&text) {
            let is_past_the_end = citation.line as usize > lines.len();
            prop_assert!(!is_past_the_end || citation.fit(&lines) == crate::Fit::PastTheEnd);
            citation.fit(&lines);
        }
        let facts = Scene::default().ran(&text, Some(0), &text).facts(&text);
        prop_assert!(facts.iter().all(|fact| fact.starts_with("The report ")));
        is_pointer(&text);
    }
}
