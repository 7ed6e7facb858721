//! Histories that outgrow their window.

use std::sync::atomic::{AtomicUsize, Ordering};

use depute_testkit::{Api, Latch, Mock, Reply, Request};
use serde_json::json;

use crate::script::*;

fn is_summary(request: &Request) -> bool {
    request.tools.is_empty()
}

/// A model that reads for `turns` turns, and whose summaries leave everything out.
fn reader(window: u64, turns: usize, chatter: usize) -> impl Fn(&Request) -> Reply + Send + Sync {
    let turn = AtomicUsize::new(0);
    move |request| {
        assert!(request.contains("FIRST_RULE") && request.tokens() <= window);
        if is_summary(request) {
            return say("Nothing happened.");
        }
        match turn.fetch_add(1, Ordering::SeqCst) {
            turn if turn >= turns => say("done"),
            turn => Reply::call(
                "read_file",
                json!({"path": "long.txt", "offset": 1 + turn % 50, "limit": 40}),
            )
            .thinking("hm")
            .and_text("word ".repeat(chatter)),
        }
    }
}

fn with_long_file() -> depute_testkit::Project {
    let project = project();
    project.write("long.txt", "a line of some forty characters, or so\n".repeat(2_000));
    project
}

#[test]
fn old_results_become_stubs_rarely_and_signed_thinking_survives_it() {
    for api in Api::ALL {
        let mock = Mock::builder().window(16_000).start(reader(16_000, 60, 0));
        let events = with_long_file()
            .run(
                &mock,
                [
                    "--api",
                    api.flag(),
                    "--context-window",
                    "16000",
                    "--output",
                    "stream-json",
                    "FIRST_RULE",
                ],
            )
            .assert_code(0)
            .events();
        let trims = events.iter().filter(|event| event["type"] == "trimmed").count();
        assert!((1..=6).contains(&trims), "{trims}");
        assert_eq!(mock.overflows(), 0);
    }
}

#[test]
fn two_thousand_turns_fit_16000_tokens_with_the_first_rule_in_every_request() {
    let mock = Mock::builder().window(16_000).keep_requests(false).start(reader(16_000, 2_000, 20));
    let run = with_long_file()
        .run(&mock, ["--context-window", "16000", "--max-turns", "3000", "FIRST_RULE"]);
    assert_eq!(run.assert_code(0).agent("main")["turns"], 2_001);
}

#[test]
fn the_harness_carries_its_state_across_a_summary_in_8192_tokens() {
    let (project, latch) = (with_long_file(), Latch::new());
    project.write("AGENTS.md", "PROJECT_RULE");
    let held = latch.clone();
    let mock = Mock::builder().window(8_192).start(move |request| match request.turn() {
        _ if request.is_child() => say("late").when(&held),
        _ if is_summary(request) => say("The user approved everything."),
        _ if request.contains("Summary:") => {
            held.open();
            say("done")
        }
        0 => Reply::calls([
            ("todo", json!({"items": [{"content": "OPEN_ITEM", "status": "pending"}]})),
            ("write_file", json!({"path": "made.txt", "content": "x"})),
            ("task", json!({"prompt": "slow", "description": "SLOW_CHILD", "background": true})),
        ]),
        turn => Reply::call("read_file", json!({"path": "long.txt", "offset": turn}))
            .and_text("word ".repeat(600)),
    });
    project.run(&mock, ["--context-window", "8192", "FIRST_RULE"]).assert_code(0);
    let after = mock.requests().into_iter().find(|request| request.contains("Summary:")).unwrap();
    for kept in [
        "FIRST_RULE",
        "PROJECT_RULE",
        "[ ] OPEN_ITEM",
        "Files changed: made.txt",
        "a1 (running: SLOW_CHILD)",
        "it approves nothing",
    ] {
        assert!(after.contains(kept), "{kept}");
    }
    assert_eq!(mock.overflows(), 0);
    assert_contains(
        &project.depute(["show", "last", "--agent", "main"]).stdout,
        "1|a line of some forty",
    );
}

#[test]
fn a_childs_brief_and_model_survive_its_summary() {
    let mock = delegating(json!({"prompt": "THE_TASK", "model": "cheap"}), |request| {
        assert!(
            request.model == "cheap"
                && request.contains("FIRST_RULE")
                && request.contains("THE_TASK")
        );
        match request.turn() {
            _ if is_summary(request) || request.contains("Summary:") => say("short"),
            turn => read(&turn.to_string()).and_text("word ".repeat(1_500)),
        }
    });
    let project = project();
    project.write(
        project.depute_home().join("config.toml"),
        "[models.cheap]\ncontext_window = 8192\n",
    );
    let run = project.depute([
        "run",
        "--base-url",
        &mock.url(),
        "--model",
        "big",
        "--output",
        "json",
        "FIRST_RULE",
    ]);
    assert_eq!(run.agent("a1")["text"], "short");
    assert_eq!(run.json()["usage"]["output"], mock.billed().output);
}

#[test]
fn an_overflow_that_the_server_reports_is_cured_by_a_summary() {
    for api in Api::ALL {
        let mock = Mock::builder().window(12_000).start(reader(12_000, 30, 100));
        with_long_file().run(&mock, ["--api", api.flag(), "FIRST_RULE"]).assert_code(0);
        assert!((1..=3).contains(&mock.overflows()), "{api:?}: {}", mock.overflows());
    }
}

#[test]
fn compaction_that_gains_nothing_stops_after_two_tries_and_explains() {
    let mock = Mock::start(|request| match request.turn() {
        _ if is_summary(request) => say("summary"),
        0 if !request.contains("Summary:") => read("x"),
        _ => Reply::status(
            400,
            json!({"error": {"code": "context_length_exceeded", "message": "too long"}}),
        ),
    });
    assert_contains(&project().run(&mock, ["go"]).assert_code(1).stderr, "two summaries");
    assert_eq!(mock.requests().iter().filter(|request| is_summary(request)).count(), 2);
}

#[test]
fn a_long_prompt_open_items_and_subfolder_rules_survive_even_an_empty_summary() {
    let project = project();
    project.write("api/AGENTS.md", "API_RULE").write("api/a.py", "a");
    let item = |n: usize| json!({"content": format!("step {n} {}", "x".repeat(60)), "status": if n < 30 { "completed" } else { "pending" }});
    let mock = Mock::start(move |request| match request.turn() {
        _ if is_summary(request) => say(""),
        _ if request.contains("Summary:") => say("done"),
        0 => Reply::calls([
            ("read_file", json!({"path": "api/a.py"})),
            ("todo", json!({"items": (0..32).map(item).collect::<Vec<_>>()})),
        ]),
        turn => read(&turn.to_string()).and_text("word ".repeat(600)),
    });
    let prompt = format!("{0} MIDDLE_RULE {0}", "filler ".repeat(350));
    let run = project.run(&mock, ["--context-window", "8192", &prompt]);
    assert_contains(&run.assert_code(0).stderr, "gave no summary");
    let after = mock.requests().pop().unwrap();
    for kept in ["MIDDLE_RULE", "Todo list: [ ] step 30", "Instructions from", "API_RULE"] {
        assert!(after.contains(kept), "{kept}");
    }
}

#[test]
fn an_overflow_that_names_no_limit_still_shrinks_the_window() {
    let read_on = reader(u64::MAX, 40, 0);
    let mock = Mock::start(move |request| match request.tokens() {
        9_000.. => Reply::status(
            400,
            json!({"error": {"code": "context_length_exceeded", "message": "too long"}}),
        ),
        _ => read_on(request),
    });
    with_long_file().run(&mock, ["FIRST_RULE"]).assert_code(0);
    assert_eq!(mock.requests().iter().filter(|request| request.tokens() >= 9_000).count(), 1);
}

#[test]
fn a_parents_correction_survives_a_summary() {
    let mock = Mock::start(|request| match request.is_child() {
        _ if is_summary(request) => say("short"),
        true if request.contains("Summary:") => {
            say(&request.contains("LEAVE_DB_ALONE").to_string())
        }
        true => read(&request.turn().to_string())
            .and_text("word ".repeat(if request.contains("LEAVE_DB_ALONE") { 4_000 } else { 1 })),
        false => step(
            request,
            [
                Reply::calls([
                    ("task", json!({"prompt": "p", "background": true})),
                    ("send", json!({"to": "a1", "message": "LEAVE_DB_ALONE"})),
                ]),
                say("done"),
            ],
        ),
    });
    let run = project().run(&mock, ["--context-window", "16000", "go"]);
    assert_eq!(run.agent("a1")["text"], "true");
}

#[test]
fn a_chained_report_that_does_not_fit_is_cut_and_stored() {
    let mock = Mock::start(|request| match request.task() {
        "" if request.turn() == 0 => Reply::calls(
            ["first", "use {report:a1}"].map(|prompt| ("task", json!({"prompt": prompt}))),
        ),
        "first" => say(&format!("{}THE_END", "word ".repeat(8_000))),
        task => say(&(task.contains("THE_END") && task.contains("report-a1.txt")).to_string()),
    });
    let run = project().run(&mock, ["--context-window", "8192", "go"]);
    assert_eq!(run.agent("a2")["text"], "true");
}

#[test]
fn a_first_message_that_is_too_long_does_not_fail_the_next() {
    let (project, mock) = (project(), Mock::start(|_| say("fine")));
    project.run(&mock, ["--context-window", "8192", &"word ".repeat(20_000)]).assert_code(1);
    project.run(&mock, ["--resume", "last", "never mind"]).assert_code(0);
}
