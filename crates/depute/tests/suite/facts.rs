//! What a receipt states, whatever the report says.

use depute_testkit::{Mock, Project, Reply};
use serde_json::{Value, json};

use crate::script::*;

const TESTS: &str = "import unittest

class T(unittest.TestCase):
    def test_good(self): pass
    def test_bad(self): self.fail()
";

/// The child's receipt, and what its parent was told.
fn receipt_after(project: &Project, calls: Vec<Reply>, report: &'static str) -> (Value, String) {
    let mock = delegating(json!({"prompt": "p"}), move |request| {
        step(request, calls.iter().cloned().chain([say(report)]))
    });
    let receipt = project.run(&mock, ["go"]).agent("a1")["receipt"].clone();
    (receipt, root_results(&mock).remove(0))
}

#[test]
fn a_run_has_its_true_outcome_however_it_is_piped() {
    let project = project();
    project.write("test_a.py", TESTS);
    for (command, outcome) in [
        ("python3 -B -m unittest 2>&1 | tail -1", "failed"),
        ("python3 -B -m unittest >/dev/null 2>&1; echo done", "failed"),
        ("python3 -B -m unittest -k good >/dev/null 2>&1 || true", "passed"),
        ("(python3 -B -m unittest >/dev/null 2>&1; echo done)", "unknown"),
    ] {
        let (receipt, _) = receipt_after(&project, vec![bash(command)], "Looked.");
        assert_eq!(
            (&receipt["commands"][0]["exit"], &receipt["runs"][0]["outcome"]),
            (&json!(0), &json!(outcome)),
            "{command}"
        );
    }
}

#[test]
fn failures_left_standing_untested_code_and_commits_are_facts_and_no_warnings() {
    let project = project();
    project.write("test_a.py", TESTS).git_init();
    let calls = vec![
        bash("python3 -B -m unittest 2>&1 | tail -3"),
        bash("python3 -B -m unittest -k good"),
        write("late.py", "x = 1\n"),
        bash("git add . && git -c user.name=A -c user.email=a@example.com commit -m 'Add late'"),
    ];
    let (receipt, told) = receipt_after(&project, calls, "That is as far as I got.");
    assert_eq!(receipt["warnings"], json!([]));
    assert_eq!(
        (&receipt["failing"], &receipt["untested"]),
        (&json!(["python3 -B -m unittest"]), &json!(["late.py"]))
    );
    let hash = project.git(["rev-parse", "--short", "HEAD"]);
    assert_eq!(receipt["commits"], json!([{"hash": hash.trim(), "subject": "Add late"}]));
    assert_contains(&told, "test `python3 -B -m unittest` failed (1 passed, 1 failed)");
    assert_contains(&told, "failed and not run again: `python3 -B -m unittest`");
}

#[test]
fn the_lines_shown_are_counted_whichever_tool_showed_them() {
    let project = project();
    let text: String = (1..=40).map(|line| format!("v{line} = 0\n")).collect();
    project
        .write("a.py", &text)
        .write("pkg/b.py", &text)
        .write("utils.py", &text)
        .write("test_utils.py", "1\nneedle\n");
    let calls = vec![
        Reply::call("read_file", json!({"path": "a.py", "limit": 10})),
        bash("cd pkg && nl -ba b.py | sed -n 21,25p"),
        Reply::call("grep", json!({"pattern": "needle"})),
    ];
    let report = "See a.py:10, a.py:11, pkg/b.py:25, pkg/b.py:26, test_utils.py:2 and utils.py:2. I read a.py in full.";
    let (receipt, told) = receipt_after(&project, calls, report);
    let verdicts = receipt["citations"].as_array().unwrap().iter().map(|cited| &cited["verdict"]);
    assert_eq!(verdicts.collect::<Vec<_>>(), ["ok", "unseen", "ok", "unseen", "ok", "unseen"]);
    assert_contains(&told, "read: a.py (10 of 40 lines), pkg/b.py (5 of 40 lines)");
    assert_contains(&told, "a.py was read in full, but only part was shown");
}

#[test]
fn a_bare_line_number_goes_to_the_file_that_it_fits() {
    let project = project();
    project
        .write("short.py", "import long\n")
        .write("long.py", "\n".repeat(30) + "def parse(): pass\n");
    let report = "`short.py` only imports it.\n\nThe work is in `parse` (line 31).";
    let (receipt, _) = receipt_after(&project, vec![read("short.py"), read("long.py")], report);
    assert_eq!(
        (&receipt["citations"][0]["path"], &receipt["warnings"]),
        (&json!("long.py"), &json!([]))
    );
}

#[test]
fn a_receipt_covers_one_assignment_and_an_undone_edit_backs_no_claim() {
    let project = project();
    let claim = "I edited app.py.";
    let mock = Mock::start(move |request| {
        step(request, [write("app.py", "x = 1\n"), bash("touch x"), say(claim)])
    });
    let first = project.run(&mock, ["--deny", "Bash(touch *)", "go"]).agent("main");
    assert_eq!(
        (warning_codes(&first), &first["receipt"]["changed"]),
        (vec!["denied"], &json!(["app.py"]))
    );
    let second = project.run(&mock, ["--resume", "last", "What did you do?"]).agent("main");
    assert_eq!((warning_codes(&second), &second["receipt"]["changed"]), (vec![], &json!([])));
    project.depute(["undo"]).assert_code(0);
    let third = project.run(&mock, ["--resume", "last", "Again."]).agent("main");
    assert_eq!(warning_codes(&third), ["unsupported_claim"]);
}

#[test]
fn a_long_message_does_not_push_a_short_one_out_of_a_brief() {
    let project = project();
    let mock = Mock::start(|request| match request.turn() {
        2 if !request.is_child() => task(json!({"prompt": "p"})),
        _ => say("Fine."),
    });
    project.run(&mock, ["log line\n".repeat(5_000)]).assert_code(0);
    for words in ["never edit docs/", "go"] {
        project.run(&mock, ["--resume", "last", words]).assert_code(0);
    }
    let brief = mock.requests().into_iter().find(|request| request.is_child()).unwrap();
    assert!(brief.contains("never edit docs/") && brief.contains("user-words-3.txt"));
}
