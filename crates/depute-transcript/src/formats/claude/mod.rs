//! Claude Code's session files, and those of its sub-agents.

mod children;

use std::collections::HashMap;
use std::path::Path;

use serde_json::Value;

use self::children::Children;
use super::Reader;
use crate::pattern;
use crate::step::{Printed, Step};
use crate::timeline::{Timeline, hash};
use crate::tools::{Call, items, joined_text, number, number_in, text};

const MAX_REMEMBERED_ENTRIES: usize = 500_000;

pub(super) fn has(entry: &Value) -> bool {
    let kind = text(&entry["type"]);
    matches!(kind, "user" | "assistant") && !entry["message"]["content"].is_null()
        || matches!(kind, "file-history-snapshot" | "queue-operation" | "fork-context-ref")
        || entry["uuid"].is_string() && entry.get("parentUuid").is_some()
        || entry["leafUuid"].is_string()
}

pub(super) struct Claude {
    children: Children,
    /// The turn of each entry so far, by the hash of its id.
    turns: HashMap<u64, u32>,
    turn: u32,
    /// Whether an entry was the main agent's. Those of a sidechain are then another agent's.
    is_main: bool,
}

impl Claude {
    pub fn new(path: &Path) -> Self {
        Self { children: Children::of(path), turns: HashMap::new(), turn: 0, is_main: false }
    }

    fn knows(&self, id: &Value) -> bool {
        self.turns.contains_key(&hash(text(id)))
    }
}

impl Reader for Claude {
    fn read(&mut self, entry: &Value, timeline: &mut Timeline) {
        self.is_main |= entry["isSidechain"] == false;
        if self.is_main && entry["isSidechain"] == true {
            return self.children.read_inline(entry, timeline);
        }
        // A resumed session may repeat entries, and `stream-json` has parts of its sub-agents' work.
        if entry["uuid"].is_string() && self.knows(&entry["uuid"])
            || entry["parent_tool_use_id"].is_string()
        {
            return;
        }
        timeline.add(Step::Folder(text(&entry["cwd"])));
        if entry["entrypoint"] == "depute" {
            // A fork's history, a check's run and an undo are not in depute's transcript.
            if !std::mem::replace(&mut timeline.is_deputes, true) || entry["isMeta"] == true {
                timeline.add(Step::Answered);
                timeline.add(Step::Unseen);
            }
        }
        match text(&entry["type"]) {
            "assistant" => self.assistant(entry, timeline),
            "user" => self.user(entry, timeline),
            "attachment" => self.attachment(&entry["attachment"], timeline),
            "system"
                if matches!(text(&entry["subtype"]), "turn_duration" | "stop_hook_summary") =>
            {
                timeline.add(Step::Answered);
            }
            "fork-context-ref" => timeline.add(Step::Unseen),
            _ => {}
        }
        if let Some(id) = entry["uuid"].as_str() {
            if self.turns.len() >= MAX_REMEMBERED_ENTRIES {
                self.turns.clear();
            }
            self.turns.insert(hash(id), self.turn);
        }
    }

    fn finish(&mut self, timeline: &mut Timeline) {
        self.children.finish(timeline);
    }
}

impl Claude {
    fn assistant(&mut self, entry: &Value, timeline: &mut Timeline) {
        let message = &entry["message"];
        // Claude Code writes its own errors as messages of this model.
        if message["model"] == "<synthetic>" || entry["isApiErrorMessage"] == true {
            return timeline.add(Step::Interrupted);
        }
        self.children.catch_up(entry["timestamp"].as_str(), timeline);
        if message["stop_reason"] != "tool_use" {
            timeline.add(Step::Said(&joined_text(&message["content"])));
        }
        for block in items(&message["content"]).iter().filter(|block| block["type"] == "tool_use") {
            timeline.begin_call(text(&block["id"]), Call::new(&block["name"], &block["input"]));
        }
    }

    fn user(&mut self, entry: &Value, timeline: &mut Timeline) {
        let content = &entry["message"]["content"];
        let words = joined_text(content);
        let mut results = items(content).iter().filter(|it| it["type"] == "tool_result").peekable();
        if results.peek().is_some() {
            results.for_each(|block| self.result(block, entry, timeline));
            return timeline.add(Step::Told(&words));
        }
        let is_interruption = words.starts_with("[Request interrupted");
        timeline.add(if is_interruption { Step::Interrupted } else { Step::Answered });
        // After a rewind, the files may or may not have been put back. A parent that is not here hides history too.
        let is_rewound = match entry.get("parentUuid") {
            Some(Value::String(parent)) => self.turns.get(&hash(parent)) != Some(&self.turn),
            Some(_) => timeline.has_called(),
            None => false,
        };
        let is_summary = entry["isCompactSummary"] == true;
        if is_rewound || is_summary && !timeline.has_called() {
            timeline.add(Step::Unseen);
        }
        if is_interruption || is_summary || entry["isMeta"] == true {
            timeline.add(Step::Told(&words));
        } else if !self.notice(&words, timeline) {
            self.turn += 1;
            timeline.add(Step::Prompt(&words));
        }
    }

    fn attachment(&mut self, attachment: &Value, timeline: &mut Timeline) {
        match text(&attachment["type"]) {
            "prompt_snapshot" => {}
            "queued_command" => {
                let words = joined_text(&attachment["prompt"]);
                timeline.add(Step::Answered);
                if !self.notice(&words, timeline) {
                    timeline.add(Step::Told(&words));
                }
            }
            _ => timeline.add(Step::Told(&attachment.to_string())),
        }
    }

    /// Adds a message about work that was done elsewhere, and says whether it was one.
    fn notice(&mut self, words: &str, timeline: &mut Timeline) -> bool {
        if !pattern!(
            r"^\s*<(task-notification|bash-(input|stdout|notification)|[a-z-]+-message [a-z])"
        )
        .is_match(words)
        {
            return false;
        }
        let job = pattern!("<task-id>([^<]*)").captures(words);
        let exit = pattern!(r"exit code (-?[0-9]+)\)?</summary>");
        match (job, number_in(exit, words)) {
            (Some(job), _) if self.children.has(&job[1]) => {}
            (Some(job), exit @ Some(_)) => {
                let result = Printed { output: "", exit, is_cut: true };
                timeline.add(Step::Continued { job: &job[1], result });
            }
            _ => timeline.add(Step::Unseen),
        }
        timeline.add(Step::Told(words));
        true
    }

    fn result(&mut self, block: &Value, entry: &Value, timeline: &mut Timeline) {
        let call = timeline.end_call(text(&block["tool_use_id"]));
        let (output, details) = (joined_text(&block["content"]), &entry["toolUseResult"]);
        let is_error = block["is_error"] == true;
        let refusal = pattern!(
            "^(<tool_use_error>)?(The user doesn't want|Permission (to|for) |Claude requested permission|PreToolUse:",
            "|This (Bash )?command (requires|contains))"
        );
        let is_denied = is_error && refusal.is_match(&output);
        if is_denied {
            timeline.add(Step::Denied(&call.summary()));
        }
        match call.name.as_str() {
            "Bash" if is_denied || is_error && output.starts_with("<tool_use_error>") => {}
            "Bash" => return bash(&call, &output, is_error, details, timeline),
            "Agent" | "Task" => self.children.start(&call, &output, details, timeline),
            "SubagentHandback" if !is_error => {
                timeline.add(Step::Said(text(&call.input["message"])));
                timeline.add(Step::Answered);
            }
            "TaskOutput" | "BashOutput" => {
                let job = call.argument(&["task_id", "bash_id"]).unwrap_or_default();
                if !self.children.has(job) {
                    let exit = number_in(pattern!("<exit_code>(-?[0-9]+)"), &output);
                    let result = Printed { output: &output, exit, is_cut: true };
                    return timeline.add(Step::Continued { job, result });
                }
            }
            _ => return call.finish(&output, is_error, length(&call, &output, details), timeline),
        }
        timeline.add(Step::Told(&output));
    }
}

/// The number of lines in the file that a call read. Sub-agents' entries have no details.
fn length(call: &Call, output: &str, details: &Value) -> Option<usize> {
    /// A read shows at most 2,000 lines, and may also be cut at a number of tokens.
    const SURELY_WHOLE_BYTES: usize = 20_000;
    number(&details["file"]["totalLines"]).or_else(|| {
        let is_whole = call.name == "Read"
            && call.input.as_object().is_some_and(|input| input.len() == 1)
            && output.len() < SURELY_WHOLE_BYTES;
        let page = crate::pages::Page::of_numbered("", output, None).filter(|_| is_whole)?;
        (page.first == 1 && page.last < 2_000 && !output.contains("offset")).then_some(page.last)
    })
}

fn bash(call: &Call, output: &str, is_error: bool, details: &Value, timeline: &mut Timeline) {
    let moved = pattern!("^Command [^\n]*background[^\n]*?ID: ([A-Za-z0-9_-]+)").captures(output);
    let job = details["backgroundTaskId"].as_str().or(moved.as_ref().map(|found| &found[1]));
    let exit = if is_error {
        number_in(pattern!("^(?:Error: )?[Ee]xit code (-?[0-9]+)"), output)
    } else if job.is_some()
        || call.input["run_in_background"] == true
        || details["interrupted"] == true
    {
        None
    } else {
        // Claude Code does not call it an error when `grep` or `diff` exits with 1.
        Some(details["returnCodeInterpretation"].is_string().into())
    };
    let exit = exit.filter(|_| !output.contains("[Request interrupted"));
    let cut = pattern!(
        r"^<persisted-output>|\.\.\. \[[0-9]+ (lines|characters) truncated\]|\[The whole text is in "
    );
    let result = Printed { output, exit, is_cut: cut.is_match(output) };
    timeline.add(Step::Ran { script: text(&call.input["command"]), job, result });
}
