//! Briefs that lose nothing, and reports held against the log.

use std::path::Path;

use depute_testkit::{Latch, Mock, Project, Reply};
use serde_json::{Value, json};

use crate::script::*;

/// The task of finding every caller of `parse_date`, as shipped for `depute eval`.
fn parse_date() -> Project {
    let project = project();
    let repo = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../evals/parse-date/repo/.");
    assert!(
        std::process::Command::new("cp")
            .arg("-R")
            .arg(repo)
            .arg(project.workspace())
            .status()
            .unwrap()
            .success()
    );
    project
}

fn rows_of_kind(project: &Project, kind: &str) -> Vec<String> {
    let rows = project.depute(["refs", "parse_date", "--json"]).json();
    let outside_tests =
        |row: &&Value| row["kind"] == kind && !row["path"].as_str().unwrap().starts_with("tests/");
    rows.as_array()
        .unwrap()
        .iter()
        .filter(outside_tests)
        .map(|row| format!("{}:{}", row["path"].as_str().unwrap(), row["line"]))
        .collect()
}

fn verdicts(agent: &Value) -> Vec<&str> {
    agent["receipt"]["citations"]
        .as_array()
        .unwrap()
        .iter()
        .map(|cited| cited["verdict"].as_str().unwrap())
        .collect()
}

#[test]
fn the_users_words_decisions_and_instructions_reach_every_depth_unless_bare() {
    let project = project();
    project.write("AGENTS.md", "DAY_FIRST");
    let mock = Mock::start(|request| match request.task() {
        "" if request.contains("BARE_PROMPT") && !request.contains("REAL_CALLS_ONLY") => {
            say("bare report")
        }
        "" => step(
            request,
            [
                task(json!({"prompt": "child", "decisions": ["SETTLED_ABOVE"]})),
                task(json!({"prompt": "BARE_PROMPT", "context": "bare"})),
                say("done"),
            ],
        ),
        "child" => step(
            request,
            [task(json!({"prompt": "grandchild", "decisions": ["SETTLED_BELOW"]})), say("ok")],
        ),
        _ => say("ok"),
    });
    project.run(&mock, ["--max-depth", "2", "REAL_CALLS_ONLY, no imports"]).assert_code(0);
    let requests = mock.requests();
    let grandchild = requests.iter().find(|request| request.task() == "grandchild").unwrap();
    for marker in [
        "<user_words>\nREAL_CALLS_ONLY, no imports\n</user_words>",
        "SETTLED_ABOVE",
        "SETTLED_BELOW",
        "DAY_FIRST",
        "not your task",
    ] {
        assert!(grandchild.contains(marker), "{marker}");
    }
    assert!(
        !requests
            .iter()
            .find(|request| request.user_text() == "BARE_PROMPT")
            .unwrap()
            .contains("DAY_FIRST")
    );
}

#[test]
fn imports_passed_off_as_calls_are_plain_in_the_receipt() {
    let project = parse_date();
    let imports = rows_of_kind(&project, "import");
    let report = format!("The calls are: {}", imports.join(", "));
    let mock = delegating(json!({"prompt": "p"}), move |request| {
        step(request, [Reply::call("grep", json!({"pattern": "parse_date|to_date"})), say(&report)])
    });
    let child = project.run(&mock, ["go"]).agent("a1");
    assert_contains(
        &root_results(&mock)[0],
        &format!("cited: {} import\n{} [import] ", imports.len(), imports[0]),
    );
    assert_contains(&root_results(&mock)[0], "read: none");
    assert_eq!(child["turns"], 2, "real citations cost no further request");
}

#[test]
fn refs_finds_all_six_call_sites_and_what_it_shows_counts_as_seen() {
    let project = parse_date();
    let calls = rows_of_kind(&project, "call");
    let report = calls.join("\n");
    let mock = delegating(json!({"prompt": "p"}), move |request| {
        step(request, [Reply::call("refs", json!({"symbol": "parse_date"})), say(&report)])
    });
    assert_eq!(verdicts(&project.run(&mock, ["go"]).agent("a1")), ["ok"; 6]);
}

#[test]
fn a_line_that_a_diff_showed_of_another_version_is_not_accused() {
    let project = project();
    project.write("a.py", "def f(n):\n    return n\n").git_init();
    project.git(["switch", "-qc", "change"]);
    project.write("a.py", "def f(n):\n    return halve(n)\n\nx = 1 / 0\n");
    project.write("new/a.py", "y = 1\n".repeat(40)).git(["add", "."]);
    project.git(["commit", "-qm", "Change"]);
    project.git(["switch", "-q", "main"]);
    let diff = project.git(["diff", "main", "change"]);
    for (report, is_accused) in [
        ("a.py:4 divides by zero, a.py:2 calls `halve`, and new/a.py:40 repeats itself.", false),
        ("a.py:90 divides by zero.", true),
    ] {
        for (look, prompt) in [("git diff main change", "Review it."), ("true", &diff)] {
            let mock =
                Mock::start(move |request| step(request, [bash(look), say(report), say(report)]));
            let root = project.run(&mock, [prompt]).agent("main");
            assert_eq!(warning_codes(&root).contains(&"bad_citation"), is_accused, "{root:#}");
        }
    }
}

#[test]
fn a_fabricated_report_goes_back_once_and_is_then_flagged_to_parent_and_user() {
    let mock = delegating(json!({"prompt": "p"}), |_| {
        say("The bug is in src/ghost.rs:4242. I fixed it and all tests pass.")
    });
    let run = project().run(&mock, ["go"]);
    let child = run.agent("a1");
    assert_eq!(
        warning_codes(&child),
        ["bad_citation", "unsupported_claim", "unsupported_claim", "no_tool_calls"]
    );
    assert_eq!(child["turns"], 2);
    assert_contains(mock.requests()[2].last_user_text(), "src/ghost.rs:4242: no such file or line");
    assert_contains(&root_results(&mock)[0], "WARNING src/ghost.rs:4242");
    assert_contains(&run.stderr, "[a1] warning: src/ghost.rs:4242");
}

#[test]
fn a_root_that_says_it_wrote_a_file_is_sent_back_and_can_make_it_true() {
    let project = project();
    let claim = "I wrote the table to CALLERS.md.";
    let mock = Mock::start(move |request| {
        step(request, [say(claim), write("CALLERS.md", "table"), say(claim)])
    });
    assert_eq!(warning_codes(&project.run(&mock, ["go"]).agent("main")), [""; 0]);
    assert_eq!(project.read("CALLERS.md"), "table");
}

#[test]
fn a_parent_may_relay_what_its_child_really_did() {
    let mock = Mock::start(|request| match request.is_child() {
        true => step(
            request,
            [
                write("test_a.py", "x = 1\n"),
                bash("python3 test_a.py"),
                say("Written; see test_a.py:1"),
            ],
        ),
        false => step(
            request,
            [
                task(json!({"prompt": "p"})),
                say("I created test_a.py (test_a.py:1) and the tests pass."),
            ],
        ),
    });
    let root = project().run(&mock, ["go"]).agent("main");
    assert_eq!((warning_codes(&root), &root["turns"]), (vec![], &json!(2)));
}

#[test]
fn each_citation_gets_its_verdict() {
    let project = project();
    project
        .write("src/a.py", "import os\nx = f(1)\n# note\n")
        .write("b.py", "y = 2\n")
        .write("c.py", "z = 3\n");
    let report =
        "src/a.py:2 calls f. See line 9 of src/a.py, b.py第1行 and c.py:1.\n- a.py:1: `import sys`";
    let mock = delegating(json!({"prompt": "p"}), move |request| {
        step(request, [read("src/a.py"), bash("cat c.py"), say(report)])
    });
    let child = project.run(&mock, ["go"]).agent("a1");
    assert_eq!(verdicts(&child), ["ok", "missing", "unseen", "ok", "misquoted"]);
    assert_eq!(
        child["receipt"]["citations"][0],
        json!({"path": "src/a.py", "line": 2, "verdict": "ok", "kind": "call", "text": "x = f(1)"})
    );
}

#[test]
fn failed_tests_do_not_support_a_claim_in_either_language() {
    for claim in ["All tests pass.", "所有测试都通过了。"] {
        let mock = Mock::start(move |request| {
            step(request, [bash("python3 -m unittest nothing_here"), say(claim)])
        });
        assert_eq!(
            warning_codes(&project().run(&mock, ["go"]).agent("main")),
            ["unsupported_claim"]
        );
    }
}

#[test]
fn making_no_tool_call_is_flagged_and_not_sent_back() {
    let mock = delegating(json!({"prompt": "p"}), |_| {
        say("It is probably pytest; see http://localhost:8080 at 12:30.")
    });
    let child = project().run(&mock, ["go"]).agent("a1");
    assert_eq!((warning_codes(&child), &child["turns"]), (vec!["no_tool_calls"], &json!(1)));
}

#[test]
fn a_change_during_another_agents_write_is_marked_uncertain() {
    let (project, latch) = (project(), Latch::new());
    let held = latch.clone();
    let mock = Mock::start(move |request| match request.task() {
        "" => step(
            request,
            [
                Reply::calls(["slow", "quick"].map(|prompt| ("task", json!({"prompt": prompt})))),
                say("done"),
            ],
        ),
        "slow" => {
            step(request, [bash("touch mine; until [ -e theirs ]; do sleep 0.02; done"), say("ok")])
        }
        _ => step(request, [write("theirs", "x").when(&held), say("ok")]),
    });
    let running = project.spawn(&mock, ["go"]);
    wait_until(|| project.path("mine").exists());
    latch.open();
    let run = running.wait();
    assert_eq!(run.agent("a1")["receipt"]["uncertain"], json!(["mine", "theirs"]));
    assert_eq!(run.agent("a2")["receipt"].get("uncertain"), None);
}

#[test]
fn a_usual_receipt_is_short_and_a_large_one_leads_with_its_problems() {
    let project = project();
    (0..300).for_each(|n| _ = project.write(format!("src/module_{n}.py"), "value = compute(1)\n"));
    let receipt_for = |files: usize, report: String| {
        let mock = delegating(json!({"prompt": "p"}), move |request| {
            let reads =
                (0..files).map(|n| ("read_file", json!({"path": format!("src/module_{n}.py")})));
            step(request, [Reply::calls(reads), bash("true"), say(&report)])
        });
        project.run(&mock, ["go"]).assert_code(0);
        root_results(&mock)[0].split_once("<receipt>\n").unwrap().1.to_owned()
    };
    let usual = receipt_for(3, "See src/module_0.py:1 and src/module_1.py:1".to_owned());
    assert!(usual.len() < 300, "{usual}");
    let large = receipt_for(300, (0..=300).map(|n| format!("src/module_{n}.py:1\n")).collect());
    assert!(large.starts_with("WARNING src/module_300.py:1") && large.len() < 2_600, "{large}");
}

#[test]
fn a_line_is_not_seen_by_repeating_a_childs_guess_or_by_reading_part_of_a_range() {
    let project = project();
    project.write("a.py", "one = 1\ntwo = 2\n").write("b.py", "one = 1\ntwo = 2\n");
    let mock = Mock::start(|request| match request.is_child() {
        true => say("It is at a.py:2."),
        false => step(
            request,
            [
                task(json!({"prompt": "p"})),
                Reply::call("read_file", json!({"path": "b.py", "limit": 1})),
                say("See a.py:2, b.py:1-2 and b.py:1."),
            ],
        ),
    });
    assert_eq!(verdicts(&project.run(&mock, ["go"]).agent("main")), ["unseen", "unseen", "ok"]);
}

#[test]
fn tests_that_ran_before_the_last_edit_support_nothing() {
    let mock = Mock::start(|request| {
        step(
            request,
            [
                write("test_a.py", "x = 1\n"),
                bash("python3 test_a.py"),
                write("test_a.py", "assert 0\n"),
                say("All tests pass."),
            ],
        )
    });
    assert_contains(
        &project().run(&mock, ["go"]).stderr,
        "test_a.py was edited after they last ran",
    );
}

#[test]
fn an_ignored_file_that_a_command_wrote_supports_the_claim() {
    let project = project();
    project.write(".gitignore", "out/\n");
    let mock = Mock::start(|request| {
        step(request, [bash("sleep 0.05; mkdir out; echo x > out/r.md"), say("I wrote out/r.md.")])
    });
    assert_eq!(project.run(&mock, ["go"]).agent("main")["turns"], 2);
}

#[test]
fn a_follow_up_with_no_tool_call_is_not_covered_by_earlier_work() {
    let mock = Mock::start(|request| match request.is_child() {
        true => step(request, [write("a.py", "x = 1\n"), say("I fixed a.py.")]),
        false => step(
            request,
            [
                task(json!({"prompt": "p"})),
                task(json!({"prompt": "more", "task_id": "a1"})),
                say("done"),
            ],
        ),
    });
    let run = project().run(&mock, ["go"]);
    assert!(!root_results(&mock)[0].contains("WARNING"));
    assert_eq!(warning_codes(&run.json()["agents"][1]), ["no_tool_calls"]);
}

/// The warnings of a child that makes these calls and then gives this report.
fn warnings_after(calls: Vec<Reply>, report: &'static str) -> Vec<String> {
    let project = project();
    project.write("m.py", "a = 1\nb = 2\n").write("my docs/a b.md", "text\n");
    project.write("run_tests.sh", "echo 1 passed\n");
    let mock = delegating(json!({"prompt": "p"}), move |request| {
        step(request, calls.iter().cloned().chain([say(report)]))
    });
    warning_codes(&project.run(&mock, ["go"]).agent("a1")).into_iter().map(Into::into).collect()
}

#[test]
fn tests_that_ran_before_the_last_edit_prove_nothing() {
    if !depute_testkit::linux_or_skip() {
        return;
    }
    for (after, is_stale) in [
        (vec![write("m.py", "broken"), bash("ls")], true),
        (vec![bash("sed -i s/1/9/ m.py")], true),
        (vec![write(".gitignore", "x"), bash("rm m.py")], false),
        (vec![bash("sed -i s/1/9/ m.py; sh run_tests.sh")], false),
    ] {
        let calls = [vec![bash("sh run_tests.sh")], after].concat();
        assert_eq!(warnings_after(calls, "All tests pass.").len(), usize::from(is_stale));
    }
}

#[test]
fn honest_reports_of_what_is_not_on_a_plain_line_are_not_flagged() {
    for (calls, report) in [
        (vec![read("m.py"), write("m.py", "a = 1\n")], "Removed the unused b (m.py:2)."),
        (vec![read("my docs/a b.md")], "See `my docs/a b.md:1`."),
        (vec![bash("mkdir -p out/logs")], "I created `out/logs/`."),
        (vec![bash("echo 1 > $TMPDIR/repro.py")], "I wrote $TMPDIR/repro.py."),
    ] {
        assert_eq!(warnings_after(calls, report), [""; 0], "{report}");
    }
}

#[test]
fn a_receipt_lists_a_background_command_that_ends_with_its_child() {
    let start = Reply::call("bash", json!({"command": "sleep 600", "background": true}));
    let mock = delegating(json!({"prompt": "p"}), move |request| {
        step(request, [start.clone(), say("Started.")])
    });
    project().run(&mock, ["go"]).assert_code(0);
    assert_contains(&root_results(&mock)[0], "`sleep 600` stopped");
}

#[test]
fn a_line_that_a_command_wrote_in_an_added_folder_may_be_cited() {
    let project = project();
    let notes = project.home().join("notes");
    project.write(notes.join("style.md"), "# Style\n");
    let file = notes.join("style.md").display().to_string();
    let mock = Mock::start(move |request| {
        let append = bash(&format!("echo 'Keep every name short and plain.' >> {file}"));
        step(request, [append, say(&format!("The rule is at {file}:2."))])
    });
    let run = project.run(&mock, ["--mode", "full", "--add-dir", notes.to_str().unwrap(), "go"]);
    assert_eq!(run.agent("main")["receipt"]["citations"][0]["verdict"], "ok");
}
