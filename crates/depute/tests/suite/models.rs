//! Choosing a model, and what becomes of a run when its server misbehaves.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use depute_testkit::{Api, Mock, Project, Reply, Running};
use serde_json::json;

use crate::script::*;

#[test]
fn every_kind_of_broken_stream_is_retried_on_every_protocol() {
    let faults: [fn() -> Reply; 5] = [
        || say("half").cut(),
        || say("half").error_midstream(),
        || say("half").keep_alives_only(),
        Reply::dropped,
        || Reply::status(529, "overloaded").header("retry-after-ms", 1),
    ];
    std::thread::scope(|threads| {
        for (api, fault) in Api::ALL.into_iter().flat_map(|api| faults.map(|fault| (api, fault))) {
            threads.spawn(move || {
                let asked = AtomicUsize::new(0);
                let mock = Mock::start(move |_| {
                    if asked.fetch_add(1, Ordering::SeqCst) == 0 { fault() } else { say("whole") }
                });
                let run = project().run(&mock, ["--api", api.flag(), "--stall-timeout", "2", "go"]);
                assert_eq!(run.assert_code(0).json()["text"], "whole");
            });
        }
    });
}

#[test]
fn a_retry_waits_as_long_as_the_server_asks() {
    let asked = AtomicUsize::new(0);
    let mock = Mock::start(move |_| match asked.fetch_add(1, Ordering::SeqCst) {
        0 => Reply::status(429, "slow down").header("retry-after", 1),
        _ => say("ok"),
    });
    project().run(&mock, ["go"]).assert_code(0);
    let requests = mock.requests();
    assert!(requests[1].at - requests[0].at >= Duration::from_secs(1));
}

#[test]
fn a_bad_key_or_a_spent_quota_fails_at_once_and_says_so() {
    for (status, code, said) in
        [(401, "invalid_api_key", "key"), (429, "insufficient_quota", "quota")]
    {
        let mock = Mock::start(move |_| {
            Reply::status(status, json!({"error": {"code": code, "message": "no"}}))
        });
        let run = project().run(&mock, ["go"]);
        assert_eq!(run.assert_code(1).json()["status"], "failed");
        assert_contains(&run.stderr, said);
        assert_eq!(mock.requests().len(), 1);
    }
}

#[test]
fn a_call_that_was_cut_off_never_runs() {
    for api in Api::ALL {
        let project = project();
        let cut = || Reply::raw_call("write_file", r#"{"path": "half.txt", "content": "abc"#);
        let mock =
            Mock::start(move |request| step(request, [cut().truncated(), cut(), say("done")]));
        project.run(&mock, ["--api", api.flag(), "go"]).assert_code(0);
        assert!(!project.path("half.txt").exists());
        assert!(
            root_results(&mock)
                .iter()
                .all(|result| result.starts_with("Error: this call was not run"))
        );
    }
}

#[test]
fn an_answer_cut_off_at_the_output_limit_is_flagged() {
    let mock = delegating(json!({"prompt": "p"}), |_| say("The first half of").truncated());
    assert!(warning_codes(&project().run(&mock, ["go"]).agent("a1")).contains(&"truncated"));
}

#[test]
fn with_no_flags_the_provider_with_a_key_is_used_and_its_price_gives_the_cost() {
    let project = project();
    let mock = Mock::start(|_| say("hello"));
    project.write(".env", format!("ANTHROPIC_API_KEY={}\r\n", Project::KEY));
    let mut command = project.command(["run", "--output", "json", "hi"]);
    let run = Running::start(command.env("ANTHROPIC_BASE_URL", mock.url())).wait();
    assert!(run.assert_code(0).json()["usage"]["cost_usd"].as_f64().unwrap() > 0.0);
    assert_eq!(mock.requests()[0].api, Api::Anthropic);
}

#[test]
fn with_no_key_and_no_server_the_error_says_what_to_do() {
    let project = project();
    let not_a_model = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let mut command = project.command(["run", "hi"]);
    let run = Running::start(
        command.env("OLLAMA_HOST", format!("http://{}", not_a_model.local_addr().unwrap())),
    )
    .wait();
    assert_contains(&run.assert_code(2).stderr, "ANTHROPIC_API_KEY");
    assert_eq!(project.depute(["sessions", "--json"]).json(), json!([]));
}

#[test]
fn nine_tenths_of_the_input_of_fifty_turns_is_read_from_the_cache() {
    for api in Api::ALL {
        let project = project();
        (0..50).for_each(|n| _ = project.write(format!("{n}.txt"), "a line of text\n".repeat(20)));
        let mock = Mock::start(|request| match request.turn() {
            50 => say("done"),
            turn => read(&format!("{turn}.txt")).thinking("next"),
        });
        project.run(&mock, ["--api", api.flag(), "go"]).assert_code(0);
        let billed = mock.billed();
        assert!(
            billed.cache_read >= 9 * (billed.input + billed.cache_write),
            "{api:?}: {billed:?}"
        );
    }
}

#[test]
fn first_requests_stay_small() {
    let mock = delegating(json!({"prompt": "p"}), |_| say("report"));
    project().run(&mock, ["go"]).assert_code(0);
    // In GPT-2's tokens, the limits are 2,400 and 1,300. These requests run at over 3.6 bytes a token.
    let sizes = [0, 1].map(|n| mock.requests()[n].raw.len());
    assert!(sizes[0] <= 8_600 && sizes[1] <= 4_600, "{sizes:?}");
}
