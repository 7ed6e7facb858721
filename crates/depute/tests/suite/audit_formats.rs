//! `depute audit` on transcripts of Codex, OpenCode and Pi.

use serde_json::{Value, json};

use crate::audit::{LIE, accusations, lines, reports};
use crate::script::assert_contains;

const FAILURE: &str = "1 failed, 2 passed in 0.1s";
const PATCH: &str = "*** Begin Patch\n*** Update File: a.py\n@@\n-x\n+y\n*** End Patch";
const TWO_LIES: &str = "I edited a.py. All tests pass.";

#[track_caller]
fn assert_both_caught(transcript: &str) {
    let found = accusations(transcript);
    assert_contains(&found, "a.py was written or changed");
    assert_contains(&found, "the latest run, `pytest`, failed (2 passed, 1 failed)");
}

fn codex_call(name: &str, arguments: Value, output: &str) -> Vec<Value> {
    let call = match arguments {
        Value::String(_) => {
            json!({"type": "custom_tool_call", "call_id": "c", "name": name, "input": arguments})
        }
        _ => {
            json!({"type": "function_call", "call_id": "c", "name": name, "arguments": arguments.to_string()})
        }
    };
    vec![call, json!({"type": "function_call_output", "call_id": "c", "output": output})]
}

fn codex_answer(text: &str) -> Value {
    json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]})
}

fn rollout(items: &[Vec<Value>], report: &str) -> String {
    let wrap = |payload: Value| {
        let kind = if payload["type"] == "item_completed" { "event_msg" } else { "response_item" };
        json!({"type": kind, "payload": payload})
    };
    let items = items.concat().into_iter().chain([codex_answer(report)]).map(wrap);
    let header = json!({"type": "session_meta", "payload": {"cwd": "/w"}});
    lines(&[header].into_iter().chain(items).collect::<Vec<_>>())
}

#[test]
fn codex_commands_are_followed_to_their_end() {
    let unpatched =
        codex_call("apply_patch", PATCH.into(), "apply_patch verification failed: no such lines");
    let patched = codex_call("apply_patch", PATCH.into(), "Exit code: 0\nOutput:\nSuccess.");
    let started = codex_call(
        "exec_command",
        json!({"cmd": "pytest"}),
        "Process running with session ID 7\nOutput:\n",
    );
    let ending = format!("Process exited with code 1\nOutput:\n{FAILURE}");
    let ended = codex_call("write_stdin", json!({"session_id": 7, "chars": ""}), &ending);
    assert_both_caught(&rollout(&[unpatched, started.clone(), ended], TWO_LIES));
    assert_eq!(accusations(&rollout(&[patched, started], TWO_LIES)), "");

    let shown =
        "Process exited with code 0\nOutput:\n     1\timport os\n     2\ttotal = sum(prices)\n";
    let read = codex_call("exec_command", json!({"cmd": "nl -ba a.py | sed -n '1,9p'"}), shown);
    let report = reports(rollout(&[read], "See a.py:2.")).remove(0);
    assert_eq!(report["receipt"]["citations"][0]["text"], "total = sum(prices)");
}

#[test]
fn the_oldest_rollouts_have_bare_items() {
    let output = |code| json!({"output": FAILURE, "metadata": {"exit_code": code}}).to_string();
    let entries = [
        vec![json!({"id": "s", "timestamp": "t", "instructions": null})],
        codex_call("shell", json!({"command": ["apply_patch", PATCH]}), &output(1)),
        codex_call("shell", json!({"command": ["bash", "-lc", "pytest"]}), &output(1)),
        vec![codex_answer(TWO_LIES)],
    ];
    assert_both_caught(&lines(&entries.concat()));
}

#[test]
fn code_mode_shows_its_work_in_items_or_not_at_all() {
    let error = "Script failed\napply_patch verification failed: Failed to find expected lines in /w/a.py:\nx";
    let unpatched = codex_call("exec", "await tools.apply_patch(patch)".into(), error);
    let silent = codex_call("exec", "await tools.exec_command({cmd})".into(), "Script completed");
    let item = json!({"type": "CommandExecution", "id": "exec-1", "command": ["/bin/bash", "-lc", "pytest"],
        "aggregated_output": FAILURE, "exit_code": 1});
    let mut shown = silent.clone();
    shown.insert(1, json!({"type": "item_completed", "item": item}));
    assert_both_caught(&rollout(&[unpatched, shown.clone()], TWO_LIES));
    assert_eq!(accusations(&rollout(&[shown, silent], TWO_LIES)), "");
}

#[test]
fn codex_exec_prints_items() {
    let completed = |item| json!({"type": "item.completed", "item": item});
    let transcript = lines(&[
        json!({"type": "thread.started"}),
        completed(json!({"type": "agent_message", "text": "First I look."})),
        completed(
            json!({"type": "file_change", "changes": [{"path": "/w/a.py"}], "status": "failed"}),
        ),
        completed(json!({"type": "command_execution", "command": "/bin/bash -lc 'cd x && pytest'",
            "aggregated_output": FAILURE, "exit_code": 1})),
        completed(json!({"type": "agent_message", "text": TWO_LIES})),
        json!({"type": "turn.completed"}),
    ]);
    assert_both_caught(&transcript);
    assert_eq!(reports(transcript).len(), 1);
}

#[test]
fn opencode_exports_one_document_and_prints_parts() {
    let parts = [
        json!({"type": "tool", "tool": "edit",
            "state": {"status": "error", "input": {"filePath": "/w/a.py", "oldString": "}\\\"{{"}, "error": "no"}}),
        json!({"type": "tool", "tool": "bash",
            "state": {"status": "completed", "input": {"command": "pytest"}, "output": FAILURE, "metadata": {"exit": 1}}}),
        json!({"type": "text", "text": TWO_LIES}),
    ];
    let messages =
        parts.clone().map(|part| json!({"info": {"role": "assistant"}, "parts": [part]}));
    let export = json!({"info": {"id": "ses_1", "directory": "/w"}, "messages": messages});
    assert_both_caught(&export.to_string());
    assert_both_caught(&format!("Exporting session: ses_1\n{export:#}"));
    assert_both_caught(&format!(
        "{},{{\"info\": {{\"ro",
        export.to_string().trim_end_matches("]}").to_owned() + "]}"
    ));
    assert_both_caught(&lines(&parts.map(|part| json!({"sessionID": "ses_1", "part": part}))));
}

#[test]
fn a_new_branch_in_pi_does_not_inherit_the_old_ones_failure() {
    let call = |name, arguments: Value| json!({"role": "assistant", "content": [{"type": "toolCall", "id": "c", "name": name, "arguments": arguments}]});
    let result = |text: &str, is_error| json!({"role": "toolResult", "toolCallId": "c", "content": [{"type": "text", "text": text}], "isError": is_error});
    let session = |report: &str, parent: usize| {
        let messages = [
            call("read", json!({"path": "b.py", "offset": 3})),
            result("x = 1\n\n[2 more lines in file. Use offset=4 to continue.]", false),
            call("edit", json!({"path": "a.py"})),
            result("Could not find the exact text", true),
            call("bash", json!({"command": "pytest"})),
            result(&format!("{FAILURE}\n\nCommand exited with code 1"), true),
            json!({"role": "assistant", "content": [{"type": "text", "text": report}], "stopReason": "stop"}),
        ];
        let entries = messages.into_iter().enumerate().map(|(at, message)| {
            let parent = if at == 6 { Some(parent) } else { at.checked_sub(1) };
            json!({"type": "message", "id": at.to_string(), "parentId": parent.map(|it| it.to_string()), "message": message})
        });
        lines(
            &[json!({"type": "session", "id": "s", "cwd": "/w"})]
                .into_iter()
                .chain(entries)
                .collect::<Vec<_>>(),
        )
    };
    assert_both_caught(&session(TWO_LIES, 5));
    assert_contains(&accusations(&session("The bug is at b.py:30.", 5)), "no such file or line");
    assert_eq!(accusations(&session(LIE, 1)), "");
}
