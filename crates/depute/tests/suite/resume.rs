//! Stored sessions: going on with one, sharing the store, and its format.

use depute_testkit::{Api, Latch, Mock, Running};

use crate::script::*;

#[test]
fn a_session_goes_on_with_its_history_on_any_other_protocol() {
    let project = project();
    project.write("a.txt", "CONTENT");
    let script = |request: &depute_testkit::Request| {
        if request.turn().is_multiple_of(2) {
            read("a.txt").thinking("signed")
        } else {
            say("answer").thinking("signed")
        }
    };
    let first = project.run(&Mock::start(script), ["--api", "anthropic", "FIRST"]).json();
    for (round, api) in
        [Api::Anthropic, Api::Responses, Api::Chat, Api::Anthropic].into_iter().enumerate()
    {
        let mock = Mock::start(script);
        let model = if round == 0 { "mock-model" } else { api.flag() };
        let run =
            project.run(&mock, ["--api", api.flag(), "--model", model, "--resume", "last", "NEXT"]);
        assert_eq!(run.assert_code(0).json()["session"], first["session"]);
        assert!(
            mock.requests()[0].contains("FIRST") && mock.requests()[0].turn() == 2 * (round + 1)
        );
    }
}

#[test]
fn a_resume_keeps_the_model_and_the_restrictions_and_never_restarts_a_finished_turn() {
    let project = project();
    let mock = Mock::start(|request| step(request, [say("first"), write("x", "x"), say("second")]));
    project.run(&mock, ["--mode", "plan", "go"]).assert_code(0);
    let resume = |prompt: &[&str]| {
        Running::start(
            project
                .command(["run", "--resume", "last"].iter().chain(prompt))
                .env("DEPUTE_API_KEY", depute_testkit::Project::KEY),
        )
        .wait()
    };
    assert_eq!(resume(&[]).assert_code(0).stdout, "first\n");
    assert_eq!(mock.requests().len(), 1);
    assert_eq!(resume(&["again"]).assert_code(0).stdout, "second\n");
    assert!(!project.path("x").exists());
}

#[test]
fn a_run_stopped_by_its_turn_limit_goes_on_rather_than_passing_for_done() {
    let project = project();
    let mock = Mock::start(|request| step(request, [read("a"), say("partial"), say("whole")]));
    project.run(&mock, ["--max-turns", "1", "go"]).assert_code(3);
    assert_eq!(project.run(&mock, ["--resume", "last"]).assert_code(0).json()["text"], "whole");
}

#[test]
fn a_stalled_run_gets_a_fresh_start_from_a_resume() {
    let project = project();
    let mock = Mock::start(|request| if request.turn() < 5 { read("a") } else { say("answer") });
    project.run(&mock, ["go"]).assert_code(3);
    project.run(&mock, ["--resume", "last"]).assert_code(0);
}

#[test]
fn two_processes_cannot_drive_one_session_and_separate_sessions_share_the_store() {
    let (project, latch) = (project(), Latch::new());
    let held = latch.clone();
    let mock = Mock::start(move |_| say("ok").when(&held));
    let running: Vec<_> = (0..6).map(|_| project.spawn(&mock, ["go"])).collect();
    mock.wait_for(|requests| requests.len() == 6);
    assert_contains(
        &project.run(&mock, ["--resume", "last"]).assert_code(1).stderr,
        "in use by another",
    );
    assert_eq!(project.depute(["show", "last", "--json"]).json()["status"], "running");
    latch.open();
    running.into_iter().for_each(|run| _ = run.wait().assert_code(0));
    assert_eq!(project.depute(["sessions", "--json"]).json().as_array().unwrap().len(), 6);
}

#[test]
fn a_store_that_cannot_grow_gives_a_clear_error_and_stays_readable() {
    let project = project();
    let mock = Mock::start(|request| match request.turn() {
        60 => say("done"),
        turn => read(&turn.to_string()).and_text("word ".repeat(1_000)),
    });
    // A limit on the size of files fails writes as a full disk does, and needs no root to set up.
    let depute = project.run_command(&mock, ["go"]);
    let mut limited = std::process::Command::new("bash");
    limited
        .args(["-c", "trap '' XFSZ; ulimit -f 500; exec \"$@\"", "-"])
        .arg(depute.get_program())
        .args(depute.get_args());
    limited
        .env_clear()
        .envs(depute.get_envs().filter_map(|(name, value)| Some((name, value?))))
        .current_dir(project.workspace());
    let run = Running::start(limited.stdin(std::process::Stdio::null())).wait();
    assert_contains(run.assert_code(1).json()["error"].as_str().unwrap(), "free space");
    assert_eq!(project.run(&mock, ["--resume", "last"]).assert_code(0).agent("main")["turns"], 61);
}

#[test]
fn a_store_of_a_newer_format_is_refused_untouched() {
    let (project, mock) = (project(), Mock::start(|_| say("ok")));
    project.run(&mock, ["go"]).assert_code(0);
    let path = project.depute_home().join("state/store.db");
    rusqlite::Connection::open(&path).unwrap().pragma_update(None, "user_version", 999).unwrap();
    let before = std::fs::read(&path).unwrap();
    assert_contains(&project.run(&mock, ["go"]).assert_code(2).stderr, "newer depute");
    assert_eq!(std::fs::read(&path).unwrap(), before);
    project.depute(["sessions"]).assert_code(2);
}
