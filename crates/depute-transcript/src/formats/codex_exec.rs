//! The output of `codex exec --json`.

use std::collections::HashSet;

use serde_json::Value;

use super::Reader;
use super::codex::{is_cut, script_of};
use crate::step::{Printed, Step};
use crate::timeline::{Timeline, hash};
use crate::tools::{items, number, text};

pub(super) fn has(entry: &Value) -> bool {
    matches!(
        text(&entry["type"]),
        "thread.started" | "turn.started" | "item.started" | "item.completed"
    )
}

#[derive(Default)]
pub(super) struct CodexExec {
    /// The hashed ids of the commands that have not ended.
    running: HashSet<u64>,
}

impl Reader for CodexExec {
    fn read(&mut self, entry: &Value, timeline: &mut Timeline) {
        let item = &entry["item"];
        match text(&entry["type"]) {
            "turn.started" => {
                self.running.clear();
                timeline.add(Step::Prompt(""));
            }
            "turn.completed" => timeline.add(Step::Answered),
            "turn.failed" => timeline.add(Step::Interrupted),
            "item.started" if item["type"] == "command_execution" => {
                timeline.note_call();
                self.running.insert(hash(text(&item["id"])));
            }
            "item.completed" => self.complete(item, timeline),
            _ => {}
        }
    }
}

impl CodexExec {
    fn complete(&mut self, item: &Value, timeline: &mut Timeline) {
        self.running.remove(&hash(text(&item["id"])));
        match item["type"].as_str().unwrap_or(text(&item["item_type"])) {
            "reasoning" | "todo_list" | "web_search" | "error" | "plan" => return,
            "agent_message" | "assistant_message" => {
                // The agent may have seen the output of a command that runs on.
                if !self.running.is_empty() {
                    timeline.add(Step::Unseen);
                }
                timeline.add(Step::Interrupted);
                return timeline.add(Step::Said(text(&item["text"])));
            }
            "command_execution" if item["status"] == "declined" => {
                timeline.add(Step::Denied(text(&item["command"])));
            }
            "command_execution" => {
                let (command, output) = (text(&item["command"]), text(&item["aggregated_output"]));
                let words = shlex::split(command).unwrap_or_default();
                let script = script_of(&words).unwrap_or(command);
                let result =
                    Printed { output, exit: number(&item["exit_code"]), is_cut: is_cut(output) };
                timeline.add(Step::Ran { script, job: None, result });
            }
            "file_change" => {
                for path in items(&item["changes"]).iter().map(|change| text(&change["path"])) {
                    let is_made = item["status"] != "failed";
                    timeline.add(if is_made {
                        Step::Edited { path, replaced: None }
                    } else {
                        Step::NotEdited(path)
                    });
                }
            }
            _ => timeline.add(Step::Unseen),
        }
        timeline.note_call();
    }
}
