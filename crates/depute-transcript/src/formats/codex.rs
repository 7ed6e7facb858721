//! Codex's rollout files.

use serde_json::Value;

use super::Reader;
use crate::pattern;
use crate::step::{Printed, Step};
use crate::timeline::Timeline;
use crate::tools::{Call, add_patch, is_inert, items, joined_text, number, number_in, text};

pub(super) fn has(entry: &Value) -> bool {
    let is_wrapped = matches!(
        text(&entry["type"]),
        "session_meta" | "response_item" | "event_msg" | "turn_context"
    );
    // The oldest rollouts have a bare header, and then bare items.
    let is_old_header = entry["id"].is_string()
        && entry["timestamp"].is_string()
        && entry.get("instructions").is_some();
    is_wrapped && entry["payload"].is_object() || is_old_header || entry["record_type"] == "state"
}

#[derive(Default)]
pub(super) struct Codex {
    /// A sub-agent's rollout begins with a copy of its parent's history. Its own begins at this ordinal.
    own_from: u64,
    /// Whether the rollout has shown what the running script of code mode did.
    has_nested_items: bool,
}

impl Reader for Codex {
    fn read(&mut self, entry: &Value, timeline: &mut Timeline) {
        let payload = &entry["payload"];
        match text(&entry["type"]) {
            "session_meta" => {
                timeline.add(Step::Folder(text(&payload["cwd"])));
                self.own_from =
                    payload["subagent_history_start_ordinal"].as_u64().unwrap_or(self.own_from);
                if !payload["forked_from_id"].is_null() || !payload["history_base"].is_null() {
                    timeline.add(Step::Unseen);
                }
            }
            _ if entry["ordinal"].as_u64().is_some_and(|ordinal| ordinal < self.own_from) => {}
            "compacted" if !timeline.has_called() => timeline.add(Step::Unseen),
            "event_msg" => self.event(payload, timeline),
            "response_item" => self.item(payload, timeline),
            _ => self.item(entry, timeline),
        }
    }
}

impl Codex {
    fn event(&mut self, event: &Value, timeline: &mut Timeline) {
        match text(&event["type"]) {
            "task_complete" | "turn_complete" => timeline.add(Step::Answered),
            "turn_aborted" => timeline.add(Step::Interrupted),
            "thread_rolled_back" | "exited_review_mode" => timeline.add(Step::Unseen),
            // Other items repeat a call that the rollout also has.
            "item_completed" if text(&event["item"]["id"]).starts_with("exec-") => {
                self.has_nested_items = true;
                nested(&event["item"], timeline);
            }
            _ => {}
        }
    }

    fn item(&mut self, item: &Value, timeline: &mut Timeline) {
        let id = text(&item["call_id"]);
        match text(&item["type"]) {
            "message" => message(item, timeline),
            "agent_message" => {
                let content = joined_text(&item["content"]);
                let is_task = content.starts_with("Message Type: NEW_TASK");
                timeline.add(if is_task { Step::Prompt(&content) } else { Step::Unseen });
            }
            "function_call" => {
                let input = serde_json::from_str(text(&item["arguments"])).unwrap_or_default();
                timeline.begin_call(id, Call { name: text(&item["name"]).to_owned(), input });
            }
            "custom_tool_call" => timeline.begin_call(id, Call::new(&item["name"], &item["input"])),
            "local_shell_call" => {
                timeline.begin_call(id, Call::new(&"shell".into(), &item["action"]))
            }
            "function_call_output" | "custom_tool_call_output" => {
                let call = timeline.end_call(id);
                let output = item["output"].get("content").unwrap_or(&item["output"]);
                self.result(&call, &joined_text(output), timeline);
            }
            _ => {}
        }
    }

    fn result(&mut self, call: &Call, raw: &str, timeline: &mut Timeline) {
        let ending = Ending::of(raw);
        let result = Printed { output: &ending.output, exit: ending.exit, is_cut: is_cut(raw) };
        match call.name.as_str() {
            "exec" => self.code(text(&call.input), raw, timeline),
            "shell" | "shell_command" | "exec_command" | "container.exec" => {
                let words = words_of(&call.input["command"]);
                let joined = words.join(" ");
                let script =
                    call.argument(&["cmd", "command"]).or(script_of(&words)).unwrap_or(&joined);
                if ending.exit.is_none() && pattern!("^[^\n]*rejected by").is_match(raw) {
                    timeline.add(Step::Denied(script));
                } else if pattern!(r"^\s*apply_?patch\s").is_match(script) {
                    let patch = script.find("***").map_or("", |start| &script[start..]);
                    add_patch(patch, ending.is_applied(), timeline);
                } else {
                    timeline.add(Step::Ran { script, job: ending.job.as_deref(), result });
                }
            }
            "write_stdin" => {
                timeline
                    .add(Step::Continued { job: &call.input["session_id"].to_string(), result });
                // What is typed into a shell is a command of its own.
                if !text(&call.input["chars"]).is_empty() {
                    timeline.add(Step::Unseen);
                }
            }
            "apply_patch" => call.finish(raw, !ending.is_applied(), None, timeline),
            _ => call.finish(raw, false, None, timeline),
        }
    }

    /// Ends a script of code mode, whose calls have come as items of their own.
    fn code(&mut self, source: &str, output: &str, timeline: &mut Timeline) {
        timeline.add(Step::Told(output));
        let unpatched =
            pattern!(r"apply_patch verification failed: Failed to \w+ [^\n]*?(/[^\n:]+)");
        let unpatched = unpatched.captures(output);
        if let Some(found) = &unpatched {
            timeline.add(Step::NotEdited(&found[1]));
        }
        let is_shown = std::mem::take(&mut self.has_nested_items) || unpatched.is_some();
        let is_known =
            |tool: &str| matches!(tool, "exec_command" | "apply_patch") || is_inert(tool);
        let mut tools = pattern!(r"tools\.([A-Za-z0-9_]+)").captures_iter(source);
        let runs_on = output.contains("session_id") || output.starts_with("Script running");
        if !is_shown || runs_on || !tools.all(|tool| is_known(&tool[1])) {
            timeline.add(Step::Unseen);
        }
    }
}

fn message(item: &Value, timeline: &mut Timeline) {
    let content = joined_text(&item["content"]);
    let others_work =
        pattern!("^<(subagent_notification|user_shell_command|command_sessions>running)");
    match text(&item["role"]) {
        "assistant" if item["phase"] == "commentary" => {}
        "assistant" => {
            timeline.add(Step::Interrupted);
            timeline.add(Step::Said(&content));
        }
        _ if others_work.is_match(&content) => timeline.add(Step::Unseen),
        "user" if !content.starts_with('<') => timeline.add(Step::Prompt(&content)),
        _ => timeline.add(Step::Told(&content)),
    }
}

/// Adds a call that a script of code mode made.
fn nested(item: &Value, timeline: &mut Timeline) {
    match text(&item["type"]) {
        "CommandExecution" => {
            let (words, output) = (words_of(&item["command"]), text(&item["aggregated_output"]));
            let joined = words.join(" ");
            let script = script_of(&words).unwrap_or(&joined);
            let result =
                Printed { output, exit: number(&item["exit_code"]), is_cut: is_cut(output) };
            let is_denied = item["status"] == "declined";
            timeline.add(if is_denied {
                Step::Denied(script)
            } else {
                Step::Ran { script, job: None, result }
            });
        }
        "FileChange" => {
            for (path, change) in item["changes"].as_object().into_iter().flatten() {
                for path in [path.as_str()].into_iter().chain(change["move_path"].as_str()) {
                    let is_made = item["status"] == "completed";
                    timeline.add(if is_made {
                        Step::Edited { path, replaced: None }
                    } else {
                        Step::NotEdited(path)
                    });
                }
            }
        }
        _ => timeline.add(Step::Unseen),
    }
}

/// A command's result, which is JSON in older rollouts and has a header in newer ones.
struct Ending {
    output: String,
    exit: Option<i32>,
    job: Option<String>,
}

impl Ending {
    fn of(raw: &str) -> Self {
        if let Ok(json @ Value::Object(_)) = serde_json::from_str(raw) {
            let exit = number(&json["metadata"]["exit_code"]);
            return Self { output: text(&json["output"]).to_owned(), exit, job: None };
        }
        let (header, output) = raw.split_once("\nOutput:").unwrap_or(("", raw));
        Self {
            output: output.strip_prefix('\n').unwrap_or(output).to_owned(),
            exit: number_in(
                pattern!("(?m)^(?:Exit code:|Process exited with code) (-?[0-9]+)"),
                header,
            ),
            job: number_in(pattern!("(?m)^Process running with session ID ([0-9]+)"), header),
        }
    }

    fn is_applied(&self) -> bool {
        self.exit == Some(0) || self.output.starts_with("Success")
    }
}

fn words_of(command: &Value) -> Vec<String> {
    items(command).iter().map(|word| text(word).to_owned()).collect()
}

/// The script in a command such as `bash -lc SCRIPT`.
pub(super) fn script_of(words: &[String]) -> Option<&str> {
    match words {
        [_, option, script]
            if matches!(option.as_str(), "-c" | "-lc") && words[0].ends_with("sh") =>
        {
            Some(script)
        }
        _ => None,
    }
}

pub(super) fn is_cut(output: &str) -> bool {
    pattern!(r"[0-9] (tokens|chars|bytes) (truncated|omitted)|\[\.\.\. omitted [0-9]|Total output lines: ").is_match(output)
}
