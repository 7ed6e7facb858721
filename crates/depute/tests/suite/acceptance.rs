//! `check`, `review` and `schema`: someone other than the worker decides that work is done.

use depute_testkit::{Mock, Reply, Request};
use serde_json::json;

use crate::script::*;

fn is_review(request: &Request) -> bool {
    request.task().contains("VERDICT")
}

#[test]
fn a_failed_check_sends_a_child_that_quit_early_back_with_the_output() {
    let mock = delegating(json!({"prompt": "p", "check": "cat wanted.txt"}), |request| {
        step(request, [say("Done."), write("wanted.txt", "x"), say("Done.")])
    });
    let child = project().run(&mock, ["go"]).agent("a1");
    assert_contains(mock.requests()[2].last_user_text(), "No such file");
    assert_eq!(
        (&child["status"], &child["receipt"]["check"]),
        (&json!("completed"), &json!({"command": "cat wanted.txt", "exit": 0, "passed": true}))
    );
}

#[test]
fn a_check_that_keeps_failing_ends_the_run_with_4_after_three_more_tries() {
    let mock = Mock::start(|_| say("Done."));
    assert_eq!(
        project().run(&mock, ["--check", "false", "go"]).assert_code(4).json()["status"],
        "check_failed"
    );
    assert_eq!(mock.requests().len(), 4);
}

#[test]
fn a_check_is_judged_like_any_other_command() {
    let project = project();
    let mock = delegating(json!({"prompt": "p", "check": "touch x"}), |_| say("Done."));
    assert_eq!(
        project.run(&mock, ["--deny", "Bash(touch *)", "go"]).agent("a1")["status"],
        "check_failed"
    );
    assert!(!project.path("x").exists());
}

#[test]
fn a_reviewer_sees_task_diff_and_receipt_but_no_reasoning_and_can_send_work_back() {
    let project = project();
    let mock =
        delegating(json!({"prompt": "THE_TASK", "review": true}), |request| {
            match is_review(request) {
                true if request.contains("+right") => {
                    step(request, [bash("touch by-reviewer"), say("Fine.\nVERDICT: PASS")])
                }
                true => say("WRONG_WORD in a.txt\nVERDICT: FAIL"),
                false => step(
                    request,
                    [
                        write("a.txt", "wrong\n").and_text("MY_REASONING"),
                        say("Done."),
                        write("a.txt", "right\n"),
                        say("Done."),
                    ],
                ),
            }
        });
    let run = project.run(&mock, ["--max-parallel", "1", "go"]);
    let requests = mock.requests();
    let review = requests.iter().find(|request| is_review(request)).unwrap();
    assert!(
        ["THE_TASK", "+wrong", "changed: a.txt"].iter().all(|text| review.contains(text))
            && !review.contains("MY_REASONING")
    );
    assert!(
        requests
            .iter()
            .any(|request| request.task() == "THE_TASK" && request.contains("WRONG_WORD"))
    );
    assert_eq!(
        run.agent("a1")["receipt"]["review"],
        json!({"reviewer": "a3", "passed": true, "findings": "Fine."})
    );
    assert!(!project.path("by-reviewer").exists());
}

#[test]
fn a_reviewer_that_fails_or_is_unclear_is_no_pass() {
    let reviews: [fn() -> Reply; 2] =
        [|| say("It looks mostly fine, I think."), || Reply::status(400, "broken")];
    for review in reviews {
        let mock =
            Mock::start(move |request| if is_review(request) { review() } else { say("Done.") });
        assert_eq!(
            project().run(&mock, ["--review", "--max-depth", "0", "go"]).assert_code(4).json()["status"],
            "check_failed"
        );
    }
}

#[test]
fn an_unclear_verdict_is_asked_for_again_and_the_findings_reach_the_parent() {
    let mock =
        delegating(json!({"prompt": "p", "review": true}), |request| match is_review(request) {
            true => step(
                request,
                [
                    say("Mostly fine."),
                    say("a.txt:1 lacks a FULL_STOP.\nVERDICT: PASS - no bugs or regressions"),
                ],
            ),
            false => step(request, [write("a.txt", "x\n"), say("I wrote a.txt.")]),
        });
    let run = project().run(&mock, ["go"]);
    assert_eq!(run.agent("a1")["status"], "completed");
    assert_contains(&root_results(&mock)[0], "review by a2: passed\n> a.txt:1 lacks a FULL_STOP.");
    // The diff showed it that line.
    assert_eq!(warning_codes(&run.agent("a2")), [""; 0]);
}

#[test]
fn a_reviewers_run_is_not_its_workers_but_the_reviewer_may_pass_on_the_workers() {
    let project = project();
    project.write("test_a.py", "print('1 passed')\n");
    let mock =
        delegating(json!({"prompt": "p", "review": true}), |request| match is_review(request) {
            true => step(
                request,
                [
                    bash("python3 -m unittest nothing_here"),
                    say("`python3 test_a.py` passes.\nVERDICT: PASS"),
                ],
            ),
            false => step(request, [bash("python3 test_a.py"), say("All tests pass.")]),
        });
    let run = project.run(&mock, ["go"]);
    assert_eq!(["a1", "a2"].map(|id| warning_codes(&run.agent(id)).len()), [0, 0]);
    assert_eq!(run.agent("a1")["receipt"]["failing"], json!([]));
}

#[test]
fn a_chained_report_comes_with_its_warnings_and_vouches_for_its_sound_citations() {
    let project = project();
    project.write("a.py", "x = 1\n");
    let mock = Mock::start(|request| match request.task() {
        "" => {
            let second = json!({"prompt": "Go on from {report:a1}", "review": true});
            step(
                request,
                [
                    Reply::calls([("task", json!({"prompt": "find"})), ("task", second)]),
                    say("done"),
                ],
            )
        }
        "find" => step(request, [read("a.py"), say("FOUND at a.py:1 and nowhere.py:3.")]),
        _ if is_review(request) => say("VERDICT: PASS"),
        _ => say("It is at a.py:1."),
    });
    let run = project.run(&mock, ["go"]);
    assert_eq!((warning_codes(&run.agent("a2")), &run.agent("a2")["turns"]), (vec![], &json!(1)));
    let requests = mock.requests();
    let review = requests.iter().find(|request| is_review(request)).unwrap();
    assert_contains(
        review.task(),
        "Go on from FOUND at a.py:1 and nowhere.py:3.\n[Warning on the report of a1: nowhere.py:3",
    );
}

#[test]
fn a_report_must_meet_its_schema() {
    let schema = json!({"type": "object", "properties": {"count": {"type": "integer"}}, "required": ["count"]});
    let mock = delegating(json!({"prompt": "p", "schema": schema}), |request| {
        step(request, [say("six"), say(r#"{"count": "6"}"#), say("```json\n{\"count\": 6}\n```")])
    });
    let child = project().run(&mock, ["go"]).agent("a1");
    assert_eq!((&child["status"], &child["text"]), (&json!("completed"), &json!("{\"count\": 6}")));
    assert_contains(mock.requests()[3].last_user_text(), "/count");

    let never = delegating(json!({"prompt": "p", "schema": schema}), |_| say("six"));
    assert_eq!(project().run(&never, ["go"]).agent("a1")["status"], "check_failed");
    let invalid = delegating(json!({"prompt": "p", "schema": {"type": 7}}), |_| say("never"));
    project().run(&invalid, ["go"]).assert_code(0);
    assert!(root_results(&invalid)[0].starts_with("Error: schema is not a valid JSON Schema"));
}
