//! Pi's session files, and the output of `pi --mode json`.

use serde_json::Value;

use super::Reader;
use crate::pages::Page;
use crate::pattern;
use crate::step::{Printed, Step};
use crate::timeline::Timeline;
use crate::tools::{Call, items, joined_text, number, number_in, text};

pub(super) fn has(entry: &Value) -> bool {
    entry["type"] == "session" && entry["id"].is_string() && entry["cwd"].is_string()
}

#[derive(Default)]
pub(super) struct Pi {
    previous: Option<String>,
}

impl Reader for Pi {
    fn read(&mut self, entry: &Value, timeline: &mut Timeline) {
        if let Some(parent) = entry.get("parentId") {
            // A new branch leaves the files as the old one had them, unless the user has put them back.
            if parent.as_str() != self.previous.as_deref() {
                timeline.add(Step::Unseen);
            }
            self.previous = entry["id"].as_str().map(str::to_owned);
        }
        match text(&entry["type"]) {
            "session" => timeline.add(Step::Folder(text(&entry["cwd"]))),
            "message" | "message_end" => message(&entry["message"], timeline),
            "compaction" | "branch_summary" => timeline.add(Step::Told(text(&entry["summary"]))),
            "custom_message" => timeline.add(Step::Unseen),
            _ => {}
        }
    }
}

fn message(message: &Value, timeline: &mut Timeline) {
    let content = joined_text(&message["content"]);
    match text(&message["role"]) {
        "system" => {}
        "user" => timeline.add(Step::Prompt(&content)),
        // The calls of a reply that was cut short never run.
        "assistant" if matches!(text(&message["stopReason"]), "aborted" | "error") => {}
        "assistant" => {
            timeline.add(Step::Said(&content));
            for call in items(&message["content"]).iter().filter(|it| it["type"] == "toolCall") {
                timeline
                    .begin_call(text(&call["id"]), Call::new(&call["name"], &call["arguments"]));
            }
            timeline.add(Step::Answered);
        }
        "toolResult" => {
            let call = timeline.end_call(text(&message["toolCallId"]));
            result(&call, &content, message["isError"] == true, timeline);
        }
        // The user's own commands and the messages of extensions are work that the agent may speak of.
        _ => timeline.add(Step::Unseen),
    }
}

fn result(call: &Call, output: &str, is_error: bool, timeline: &mut Timeline) {
    match call.name.as_str() {
        "bash" => {
            let code = pattern!(r"Command exited with code (-?[0-9]+)\s*$");
            let exit = if is_error { number_in(code, output) } else { Some(0) };
            let result = Printed { output, exit, is_cut: output.contains("\n\n[Showing l") };
            timeline.add(Step::Ran { script: text(&call.input["command"]), job: None, result });
        }
        "read" if !is_error => {
            timeline.add(page(call, output).map_or(Step::Told(output), Step::Read))
        }
        _ => call.finish(output, is_error, None, timeline),
    }
}

/// Pi does not number the lines that it shows. A note at the end says if there are more.
fn page(call: &Call, output: &str) -> Option<Page> {
    if output.starts_with("Read image file") || output.starts_with("[Line ") {
        return None;
    }
    let first = number(&call.input["offset"]).unwrap_or(1_usize).max(1);
    let note =
        pattern!(r"\n\n\[(Showing lines [0-9]+-[0-9]+ of |[0-9]+ more lines in file)[^\n]*\]$");
    let end = note.find(output).map_or(output.len(), |note| note.start());
    let (lines, note) = output.split_at(end);
    let page = Page::new(call.path(), first, lines.to_owned(), None)?;
    let of = match note {
        "" => Some(page.last),
        _ => number_in(pattern!(" of ([0-9]+)"), note)
            .or_else(|| page.last.checked_add(number_in(pattern!("([0-9]+) more"), note)?)),
    };
    Some(Page { of, ..page })
}
