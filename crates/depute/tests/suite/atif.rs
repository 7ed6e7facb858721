//! `depute show --atif`

pub mod oracle;

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use depute_testkit::{Api, Latch, Mock, Project, Reply};
use serde_json::{Value, json};

use self::oracle::*;
use crate::attempts::{Conduct, repository};
use crate::script::*;

fn store(project: &Project) -> rusqlite::Connection {
    rusqlite::Connection::open(project.depute_home().join("state/store.db")).unwrap()
}

#[test]
fn nested_continued_and_forked_children_lie_in_their_parents_with_their_receipts() {
    let project = project();
    let prices = "[models.mock-model]\ninput_price = 3.0\noutput_price = 7.0\n";
    project.write("a.txt", "ALPHA\n").write(project.depute_home().join("config.toml"), prices);
    let mock = Mock::start(|request| match request.task() {
        "lead" => step(request, [task(json!({"prompt": "leaf"})), say("Led.")]),
        "leaf" => step(request, [read("a.txt"), say("I fixed a.txt, and all tests pass.")]),
        "" => step(
            request,
            [
                task(json!({"prompt": "lead"})).thinking("PONDERED"),
                task(json!({"prompt": "more", "task_id": "a1"})),
                task(json!({"prompt": "{item}", "items": ["x", "y"], "context": "fork"})),
                say("ROOT_DONE"),
            ],
        ),
        _ => say("Nothing to add."),
    });
    project.run(&mock, ["--api", "anthropic", "--max-depth", "2", "go"]).assert_code(0);
    let top = export(&project, &mock);

    let replies = steps_of(&top, "reply");
    let started: Vec<_> = replies.iter().map(|step| references(step)).collect();
    assert_eq!(started, [vec!["a1"], vec!["a1"], vec!["a3", "a4"], vec![]]);
    assert_eq!(replies[0]["reasoning_content"], "PONDERED");
    let totals = &top["final_metrics"];
    assert!(totals["total_cost_usd"].is_f64() && totals["total_cached_tokens"] != 0, "{totals}");
    let (lead, fork) = (&top["subagent_trajectories"][0], &top["subagent_trajectories"][1]);
    assert_eq!(steps_of(lead, "report").len(), 2);
    let forking = list(&fork["steps"]).iter().rfind(|step| step["tool_calls"].is_array()).unwrap();
    let told = forking["observation"]["results"][0]["content"].as_str().unwrap();
    assert!(mock.requests().iter().any(|request| request.contains(told)), "{told}");
    let leaf = &lead["subagent_trajectories"][0];
    assert!(
        warning_codes(&steps_of(leaf, "report")[0]["extra"]["report"])
            .contains(&"unsupported_claim")
    );
    let result = &steps_of(leaf, "reply")[0]["observation"]["results"][0];
    assert_contains(result["content"].as_str().unwrap(), "ALPHA");
    assert!(
        list(&fork["steps"]).iter().any(|it| is_copy(it) && it["reasoning_content"] == "PONDERED")
    );

    assert_eq!(project.depute(["show", "--atif"]).assert_code(0).json(), top);
    let part = project.depute(["show", "--atif", "--agent", "a1"]).assert_code(0).json();
    assert_eq!((&part["steps"], tree(&part).len()), (&lead["steps"], 2));
    project.depute(["show", "--atif", "--json"]).assert_code(2);
    project.depute(["show", "-o", "out.json"]).assert_code(2);
    assert_contains(
        &project.depute(["show", "--atif", "-o", "no/such"]).assert_code(1).stderr,
        "no/such",
    );

    let mut broken = top.clone();
    broken["subagent_trajectories"][0]["subagent_trajectories"][0]["steps"][1]["step_id"] =
        json!(9);
    project.write(project.home().join("broken.json"), broken.to_string());
    if let Some(run) = validate(&project, "broken.json") {
        assert_contains(&run.assert_code(1).stderr, "step_id: expected 2");
    }
}

#[test]
fn a_teammate_has_its_mail_and_a_report_for_each_time_that_it_went_idle() {
    let project = project();
    let mock = Mock::start(|request| match request.turn() {
        _ if request.is_child() => say("Idle."),
        0 => task(json!({"prompt": "wait", "name": "mate"})),
        _ if request.contains("Idle.") && !request.contains("MORE_WORK") => {
            Reply::call("send", json!({"to": "mate", "message": "MORE_WORK"}))
        }
        _ => say("Waiting."),
    });
    project.run(&mock, ["go"]).assert_code(0);
    let top = export(&project, &mock);
    let mate = &top["subagent_trajectories"][0];
    assert_eq!(mate["extra"]["result"]["name"], "mate");
    assert_contains(&steps_of(mate, "input").last().unwrap().to_string(), "MORE_WORK");
    assert!(steps_of(mate, "report").len() >= 2);
    let from_users = steps_of(&top, "input").into_iter().filter(|step| step["source"] == "user");
    assert_eq!(from_users.count(), 1, "a teammate's report is not the user's word");
}

#[test]
fn a_chooser_that_asks_no_model_has_its_task_its_tries_and_its_choice() {
    let project = repository();
    let mock = Mock::start(|request| Conduct::Writes("right\n").reply(request));
    project
        .run(&mock, ["--attempts", "2", "--check", "sh tests/check.sh", "THE_TASK"])
        .assert_code(0);
    let top = export(&project, &mock);
    assert!(steps_of(&top, "reply").is_empty());
    let asked = list(&top["steps"]).iter().filter(|step| step["source"] == "user");
    assert_eq!(Vec::from_iter(asked.map(|step| &step["message"])), ["THE_TASK"]);
    let started: Vec<_> = steps_of(&top, "delegation").into_iter().flat_map(references).collect();
    assert_eq!(started[..2], ["a1", "a2"]);
    assert!(top["extra"]["result"]["receipt"]["attempts"].is_object());
}

#[test]
fn what_stays_after_a_summary_is_repeated_also_in_a_later_fork_and_the_summary_is_billed() {
    let (project, turn) = (project(), AtomicUsize::new(0));
    project.write("long.txt", "a line of some forty characters, or so\n".repeat(200));
    let mock = Mock::builder().window(16_000).start(move |request| {
        if request.tools.is_empty() || request.is_child() {
            return say("Nothing happened.");
        }
        let lines =
            |offset| ("read_file", json!({"path": "long.txt", "offset": offset, "limit": 9}));
        match turn.fetch_add(1, SeqCst) {
            turn @ ..30 => Reply::calls([lines(turn + 1), lines(turn + 99)])
                .and_text(format!("word{turn} ").repeat(300)),
            30 => task(json!({"prompt": "forked", "context": "fork"})),
            _ => say("done"),
        }
    });
    project.run(&mock, ["--context-window", "16000", "go"]).assert_code(0);
    let top = export(&project, &mock);
    let summaries = steps_of(&top, "compaction").len();
    assert!(summaries > 1 && steps_of(&top, "billed").len() == summaries, "{summaries}");
    assert!(list(&top["steps"]).iter().any(|step| is_copy(step) && step["source"] == "agent"));
    assert_eq!(top["subagent_trajectories"][0]["steps"][1]["extra"]["kind"], "summary");
    assert_eq!(top["final_metrics"]["total_completion_tokens"], mock.billed().output);
}

#[test]
fn a_crash_leaves_calls_without_results_and_a_resume_on_another_model_ends_them() {
    let (project, latch) = (project(), Latch::new());
    let held = latch.clone();
    let mock = Mock::start(move |request| match request.task() {
        "" => step(
            request,
            [
                Reply::calls([
                    ("task", json!({"prompt": "work"})),
                    ("bash", json!({"command": "true"})),
                ]),
                say("ROOT_DONE"),
            ],
        ),
        _ => say("Worked.").when(&held),
    });
    let running = project.spawn(&mock, ["go"]);
    mock.wait_for(|requests| requests.len() == 2);
    running.kill();
    running.wait();
    let top = export(&project, &mock);
    let reply = steps_of(&top, "reply")[0];
    let unfinished = list(&reply["tool_calls"]).iter().map(|call| &call["extra"]["unfinished"]);
    assert_eq!(Vec::from_iter(unfinished), ["started", "not_started"]);
    assert_eq!(
        (references(reply), &top["extra"]["result"]["status"]),
        (vec!["a1"], &json!("interrupted"))
    );

    latch.open();
    project.run(&mock, ["--resume", "last", "--model", "other"]).assert_code(0);
    let top = export(&project, &mock);
    let replies = steps_of(&top, "reply");
    assert_eq!(list(&replies[0]["observation"]["results"]).len(), 2);
    assert_eq!([&replies[0]["model_name"], &replies[1]["model_name"]], ["mock-model", "other"]);
}

#[test]
fn failed_requests_and_broken_calls_are_recorded_on_every_protocol() {
    for api in Api::ALL {
        let (project, count) = (project(), AtomicUsize::new(0));
        let mock = Mock::start(move |_| match count.fetch_add(1, SeqCst) {
            0 => say("LOST_TEXT").cut(),
            1 => Reply::raw_call("bash", "[1]"),
            _ => Reply::status(401, "no entry"),
        });
        project.run(&mock, ["--api", api.flag(), "go"]).assert_code(1);
        let top = export(&project, &mock);
        assert_eq!(steps_of(&top, "retry").len(), 1);
        assert!(!top.to_string().contains("LOST_TEXT"));
        let reply = steps_of(&top, "reply")[0];
        assert_eq!(reply["observation"]["results"][0]["extra"]["is_error"], true);
        assert_contains(top["extra"]["result"]["error"].as_str().unwrap(), "no entry");
    }
}

#[test]
fn pictures_become_files_beside_the_trajectory_or_else_a_line_of_text() {
    let project = project();
    image::RgbImage::new(8, 8).save(project.path("dot.png")).unwrap();
    run_calls(&project, &[], vec![("read_file", json!({"path": "dot.png"}))]);
    let picture =
        |top: &Value| steps_of(top, "reply")[0]["observation"]["results"][0]["content"][1].clone();
    let written = picture(&export_stored(&project, "last"));
    let file = project.home().join(written["source"]["path"].as_str().unwrap());
    assert_eq!(std::fs::read(&file).unwrap(), std::fs::read(project.path("dot.png")).unwrap());
    std::fs::remove_file(file).unwrap();
    if let Some(run) = validate(&project, "trajectory.json") {
        assert_contains(&run.assert_code(1).stderr, "does not exist");
    }
    assert_eq!(picture(&project.depute(["show", "--atif"]).json())["type"], "text");
    store(&project)
        .execute(r#"UPDATE events SET body = replace(body, '"base64":"', '"base64":"!')"#, [])
        .unwrap();
    assert_eq!(picture(&export_stored(&project, "last"))["type"], "text");
}

#[test]
fn a_session_of_format_1_is_valid_wherever_it_is_cut_off() {
    let project = project();
    let fixture = include_bytes!("../fixtures/format-1.db");
    project.write(project.depute_home().join("state/store.db"), fixture);
    let session: String =
        store(&project).query_row("SELECT id FROM sessions", [], |row| row.get(0)).unwrap();
    assert!(tree(&export_stored(&project, &session)).len() > 1);
    for last in [60, 25, 3] {
        store(&project).execute("DELETE FROM events WHERE seq > ?1", [last]).unwrap();
        export_stored(&project, &session);
    }
    store(&project).execute("DELETE FROM events", []).unwrap();
    let empty = project.depute(["show", &session, "--atif"]).assert_code(0).json();
    assert_eq!(empty["steps"][0]["extra"]["kind"], "empty");
    project.write(project.home().join("empty.json"), empty.to_string());
    validate(&project, "empty.json").inspect(|run| _ = run.assert_code(0));
}
