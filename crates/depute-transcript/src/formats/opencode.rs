//! The output of `opencode export`, and that of `opencode run --format json`. Both are made of the same parts.

use serde_json::Value;

use super::Reader;
use crate::pattern;
use crate::step::{Printed, Step};
use crate::timeline::Timeline;
use crate::tools::{Call, items, number, number_in, text};

pub(super) fn has(entry: &Value, is_document: bool) -> bool {
    match is_document {
        true => text(&entry["id"]).starts_with("ses") || entry["parts"].is_array(),
        false => entry["sessionID"].is_string() && entry["part"].is_object(),
    }
}

pub(super) struct OpenCode;

impl Reader for OpenCode {
    fn read(&mut self, entry: &Value, timeline: &mut Timeline) {
        timeline.add(Step::Folder(text(&entry["directory"])));
        let (info, parts) = (&entry["info"], items(&entry["parts"]));
        let texts = || parts.iter().map(|part| text(&part["text"])).collect::<Vec<_>>().join("\n");
        match text(&info["role"]) {
            "user" => timeline.add(Step::Prompt(&texts())),
            "assistant" if info["summary"] == true => timeline.add(Step::Told(&texts())),
            "assistant" => {
                parts.iter().for_each(|it| part(it, timeline));
                // Text that follows a call in the same message was written before the call's result.
                let is_final =
                    info["error"].is_null() && !parts.iter().any(|it| it["type"] == "tool");
                timeline.add(if is_final { Step::Answered } else { Step::Interrupted });
            }
            _ if entry["type"] == "step_finish" => {
                let is_final = entry["part"]["reason"] != "tool-calls";
                timeline.add(if is_final { Step::Answered } else { Step::Interrupted });
            }
            _ => part(&entry["part"], timeline),
        }
    }
}

fn part(part: &Value, timeline: &mut Timeline) {
    match text(&part["type"]) {
        "text" => timeline.add(Step::Said(text(&part["text"]))),
        "tool" => {
            tool(&Call::new(&part["tool"], &part["state"]["input"]), &part["state"], timeline)
        }
        _ => {}
    }
}

fn tool(call: &Call, state: &Value, timeline: &mut Timeline) {
    timeline.note_call();
    let is_error = state["status"] == "error";
    let output = text(&state[if is_error { "error" } else { "output" }]);
    let refusal = pattern!("^(Error: )?The user (rejected permission|has specified a rule)");
    let is_denied = is_error && refusal.is_match(output);
    if is_denied {
        timeline.add(Step::Denied(&call.summary()));
    }
    match call.name.as_str() {
        _ if !is_error && state["status"] != "completed"
            || is_error && output.contains("aborted") =>
        {
            timeline.add(Step::Unseen);
        }
        "bash" if is_denied => {}
        "bash" => {
            let metadata = &state["metadata"];
            let is_cut = metadata["truncated"] == true
                || output.is_empty() && !state["time"]["compacted"].is_null();
            let result = Printed { output, exit: number(&metadata["exit"]), is_cut };
            timeline.add(Step::Ran { script: text(&call.input["command"]), job: None, result });
        }
        _ => {
            let length =
                pattern!(r"\n\((?:End of file - total|Showing lines [0-9]+-[0-9]+ of) ([0-9]+)");
            call.finish(output, is_error, number_in(length, output), timeline);
        }
    }
}
