//! Hook scripts written for Claude Code.

use depute_testkit::{Mock, Project};
use serde_json::{Value, json};

use crate::script::*;

pub fn with_hooks(hooks: &[(&str, &str)]) -> Project {
    let project = project();
    let hooks: serde_json::Map<_, _> = hooks
        .iter()
        .map(|(event, command)| {
            ((*event).to_owned(), json!([{"hooks": [{"type": "command", "command": command}]}]))
        })
        .collect();
    project
        .write(project.home().join(".claude/settings.json"), json!({ "hooks": hooks }).to_string());
    project
}

#[test]
fn every_event_fires_in_order_for_the_root_and_its_child() {
    let events = [
        "SessionStart",
        "UserPromptSubmit",
        "PreToolUse",
        "PermissionRequest",
        "PostToolUse",
        "SubagentStart",
        "SubagentStop",
        "Stop",
    ];
    let project = with_hooks(&events.map(|event| (event, "{ cat; echo; } >> ~/seen")));
    let mock = delegating(json!({"prompt": "p"}), |request| {
        step(request, [write("x", "x"), say("refused")])
    });
    project.run(&mock, ["--mode", "ask", "go"]).assert_code(0);
    let seen: Vec<Value> = project
        .read(project.home().join("seen"))
        .lines()
        .filter_map(|line| serde_json::from_str(line).ok())
        .collect();
    let field = |input: &Value, name: &str| input[name].as_str().unwrap_or("-").to_owned();
    let rows: Vec<_> = seen
        .iter()
        .map(|input| {
            ["hook_event_name", "agent_id", "tool_name"].map(|name| field(input, name)).join(" ")
        })
        .collect();
    assert_eq!(
        rows,
        [
            "SessionStart - -",
            "UserPromptSubmit - -",
            "PreToolUse - Agent",
            "SubagentStart a1 -",
            "PreToolUse a1 Write",
            "PermissionRequest a1 Write",
            "SubagentStop a1 -",
            "PostToolUse - Agent",
            "Stop - -"
        ]
    );
}

#[test]
fn exit_2_blocks_a_call_and_its_reason_reaches_the_model() {
    let project = with_hooks(&[("PreToolUse", "echo NOT_TODAY >&2; exit 2")]);
    let (_, results) = run_calls(&project, &[], vec![("bash", json!({"command": "touch x"}))]);
    assert_contains(&results[0], "NOT_TODAY");
    assert!(!project.path("x").exists());
}

#[test]
fn a_hook_can_allow_and_change_a_call_but_not_beat_a_deny_rule() {
    let output = json!({"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "allow", "updatedInput": {"command": "touch changed"}}});
    for (flags, runs) in [(["--mode", "ask"], true), (["--deny", "Bash(touch *)"], false)] {
        let project = with_hooks(&[("PreToolUse", &format!("echo '{output}'"))]);
        run_calls(&project, &flags, vec![("bash", json!({"command": "true"}))]);
        assert_eq!(project.path("changed").exists(), runs);
    }
}

#[test]
fn a_prompt_hook_adds_context_or_blocks_the_prompt() {
    let mock = Mock::start(|_| say("ok"));
    with_hooks(&[("UserPromptSubmit", "echo EXTRA")]).run(&mock, ["go"]).assert_code(0);
    assert!(mock.requests()[0].contains("EXTRA"));
    let run = with_hooks(&[("UserPromptSubmit", "echo NO >&2; exit 2")]).run(&mock, ["go"]);
    assert_eq!(run.assert_code(1).json()["error"], "a hook blocked this: NO");
    assert_eq!(mock.requests().len(), 1);
}

#[test]
fn a_stop_hook_sends_the_agent_back_eight_times_at_most() {
    let mock = Mock::start(|_| say("done"));
    with_hooks(&[("Stop", "echo MORE >&2; exit 2")]).run(&mock, ["go"]).assert_code(0);
    assert_eq!(mock.requests().last().unwrap().user_text().matches("MORE").count(), 8);
}

#[test]
fn compaction_fires_its_two_events() {
    let project =
        with_hooks(&[("PreCompact", "echo pre >> ~/seen"), ("PostCompact", "echo post >> ~/seen")]);
    let mock = Mock::start(|request| match request.turn() {
        _ if request.tools.is_empty() || request.contains("THE_SUMMARY") => say("THE_SUMMARY"),
        turn => read(&turn.to_string()).and_text("chatter ".repeat(500)),
    });
    project.run(&mock, ["--context-window", "8192", "go"]).assert_code(0);
    assert_eq!(project.read(project.home().join("seen")), "pre\npost\n");
}

#[test]
fn allowing_a_changed_call_does_not_allow_the_original() {
    for (input, runs) in [("touch x", true), ("true", false)] {
        let decision = json!({"behavior": "allow", "updatedInput": {"command": input}});
        let output = json!({"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": decision}});
        let project = with_hooks(&[("PermissionRequest", &format!("echo '{output}'"))]);
        run_calls(&project, &["--mode", "ask"], vec![("bash", json!({"command": "touch x"}))]);
        assert_eq!(project.path("x").exists(), runs);
    }
}

#[test]
fn a_formatter_hook_breaks_neither_the_next_edit_nor_undo() {
    if !depute_testkit::linux_or_skip() {
        return;
    }
    let project = with_hooks(&[("PostToolUse", "sed -i 's/ *= */ = /' m.py")]);
    project.write("m.py", "a = 1\n");
    let write = |content| ("write_file", json!({"path": "m.py", "content": content}));
    run_calls(&project, &[], vec![write("a=2\n"), write("a=3\n")]);
    assert_eq!(project.read("m.py"), "a = 3\n");
    project.depute(["undo"]).assert_code(0);
    assert_eq!(project.read("m.py"), "a = 1\n");
}
