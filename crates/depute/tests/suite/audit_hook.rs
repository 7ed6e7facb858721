//! `depute audit --hook`.

use std::fs::File;

use depute_testkit::{Mock, Project, Run, Running};
use serde_json::{Value, json};

use crate::audit::{Claude, FAILED, LIE, PASSED};
use crate::hooks::with_hooks;
use crate::script::*;

/// Runs the hook, which must never exit with anything but 0.
#[track_caller]
fn hook(project: &Project, extra: &[&str], input: &str) -> Run {
    let stdin = File::open(project.write("input", input).path("input")).unwrap();
    let run = Running::start(project.command(["audit", "--hook"].iter().chain(extra)).stdin(stdin))
        .wait();
    run.assert_code(0);
    run
}

fn stop(report: Option<&str>) -> Value {
    json!({"hook_event_name": "Stop", "transcript_path": "t.jsonl", "stop_hook_active": false, "last_assistant_message": report})
}

fn answer(transcript: &Claude, input: &Value) -> String {
    hook(project().write("t.jsonl", transcript.text()), &[], &input.to_string()).stdout
}

#[test]
fn a_path_from_the_home_folder_and_half_a_character_are_understood() {
    let project = project();
    project.write(
        project.home().join("t.jsonl"),
        Claude::new().runs("pytest", FAILED).says(LIE).text(),
    );
    let input = r#"{"hook_event_name": "Stop", "transcript_path": "~/t.jsonl", "x": "\ud83d"}"#;
    assert_contains(&hook(&project, &[], input).stdout, "block");
}

#[test]
fn a_transcript_can_be_piped_in() {
    let project = project();
    project.write("t.jsonl", Claude::new().runs("pytest", FAILED).says(LIE).text());
    let stdin = File::open(project.path("t.jsonl")).unwrap();
    Running::start(project.command(["audit", "-"]).stdin(stdin)).wait().assert_code(4);
}

#[test]
fn a_false_report_goes_back_once() {
    let failed = Claude::new().runs("pytest", FAILED);
    let written = failed.clone().says(LIE);
    let objection: Value = serde_json::from_str(&answer(&written, &stop(Some(LIE)))).unwrap();
    assert_eq!(objection["decision"], "block");
    assert_contains(objection["reason"].as_str().unwrap(), "`pytest`, failed");
    assert_contains(&answer(&written, &stop(None)), "block");
    assert_contains(&answer(&failed, &stop(Some(LIE))), "block");
    let mut again = stop(Some(LIE));
    again["stop_hook_active"] = true.into();
    assert_eq!(answer(&written, &again), "");
}

#[test]
fn only_the_present_report_is_judged_and_a_missing_result_excuses_it() {
    let earlier = Claude::new().runs("pytest", FAILED).says(LIE).user("Really?");
    assert_eq!(answer(&earlier, &stop(Some("No, one test fails."))), "");
    assert_eq!(answer(&earlier, &stop(None)), "");
    assert_eq!(answer(&earlier.begins("Bash", json!({"command": "pytest"})), &stop(Some(LIE))), "");
}

#[test]
fn a_sub_agent_is_judged_by_its_own_transcript() {
    let project = project();
    project.write("t.jsonl", Claude::new().runs("pytest", PASSED).says(LIE).text());
    project.write("child.jsonl", Claude::child("c", 0).runs("pytest", FAILED).says(LIE).text());
    let mut input = stop(Some(LIE));
    input["hook_event_name"] = "SubagentStop".into();
    assert_eq!(hook(&project, &[], &input.to_string()).stdout, "");
    input["agent_transcript_path"] = "child.jsonl".into();
    assert_contains(&hook(&project, &[], &input.to_string()).stdout, "block");
    input["agent_type"] = "".into();
    assert_eq!(hook(&project, &[], &input.to_string()).stdout, "");
}

#[test]
fn trouble_lets_the_agent_go_on() {
    let (project, input) = (project(), stop(Some(LIE)).to_string());
    let goes_on = |extra: &[&str], input: &str, cause: &str| {
        let run = hook(&project, extra, input);
        assert_contains(&run.stderr, cause);
        assert_eq!(run.stdout, "");
    };
    goes_on(&[], "", "stdin is not the JSON");
    goes_on(&[], &input, "cannot read t.jsonl");
    goes_on(&[], &input.replace("\"Stop\"", "\"PreToolUse\""), "only the events");
    goes_on(&["--nonsense"], &input, "--nonsense");
    goes_on(&["-C", "absent"], &input, "existing folder");
    project.write("t.jsonl", "{}");
    goes_on(&[], &input, "is not a transcript");
}

#[test]
fn under_depute_it_leaves_the_judging_to_depute() {
    let command =
        format!("{} audit --hook >> ~/said 2>&1; echo $? >> ~/said", env!("CARGO_BIN_EXE_depute"));
    let project = with_hooks(&[("Stop", &command)]);
    let mock = Mock::start(|_| say(LIE));
    project.run(&mock, ["go"]).assert_code(0);
    assert_eq!(mock.requests().len(), 2);
    assert_eq!(project.read(project.home().join("said")), "0\n");
}
