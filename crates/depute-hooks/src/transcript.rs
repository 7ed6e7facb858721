//! An agent's history as the JSON lines of a Claude Code transcript.

use std::path::Path;

use depute_types::{Entry, Event, Origin, Reply, StopReason, Usage};
use serde_json::{Value, json};

use crate::{ToolUse, dialect};

/// Turns one agent's entries into lines, in their order.
#[derive(Default)]
pub struct Transcript {
    model: String,
    previous: Option<String>,
}

impl Transcript {
    /// Returns the line for an entry, if it added to the history. Pictures are left out.
    pub fn line(&mut self, session: &str, cwd: &Path, entry: &Entry) -> Option<Value> {
        let uuid = format!("{:08x}-0000-4000-8000-{session:0>12}", entry.seq);
        let user = |content: Value| json!({"type": "user", "message": {"role": "user", "content": content}});
        let (mut line, flag) = match &entry.event {
            Event::Opened { model, .. } => {
                self.model.clone_from(model);
                return None;
            }
            Event::Input { origin, content, .. } => {
                let is_prompt = matches!(origin, Origin::User | Origin::Task | Origin::Parent);
                // Hooks take the first line for the prompt.
                if !is_prompt && self.previous.is_none() {
                    return None;
                }
                (user(content.text.as_str().into()), (!is_prompt).then_some("isMeta"))
            }
            Event::Compacted { opening, .. } => {
                (user(opening.as_str().into()), Some("isCompactSummary"))
            }
            Event::CallFinished { result, .. } => {
                let block = json!({
                    "type": "tool_result",
                    "tool_use_id": result.call_id,
                    "content": result.content.text,
                    "is_error": result.is_error,
                });
                (user(json!([block])), None)
            }
            Event::Replied { reply, stop, usage, .. } => {
                let message = self.message(&uuid, cwd, reply, *stop, usage);
                (json!({"type": "assistant", "message": message}), None)
            }
            _ => return None,
        };
        let time = jiff::Timestamp::from_millisecond(entry.at.cast_signed()).unwrap_or_default();
        line["uuid"] = uuid.as_str().into();
        line["parentUuid"] = self.previous.replace(uuid).into();
        line["timestamp"] = format!("{time:.3}").into();
        line["sessionId"] = session.into();
        line["entrypoint"] = "depute".into();
        line["cwd"] = cwd.to_string_lossy().into();
        line["isSidechain"] = (!entry.agent.is_main()).into();
        if !entry.agent.is_main() {
            line["agentId"] = entry.agent.to_string().into();
        }
        if let Some(flag) = flag {
            line[flag] = true.into();
        }
        Some(line)
    }

    fn message(
        &self,
        id: &str,
        cwd: &Path,
        reply: &Reply,
        stop: StopReason,
        usage: &Usage,
    ) -> Value {
        let texts = [("thinking", &reply.thinking), ("text", &reply.text)];
        let texts = texts.into_iter().filter(|(_, text)| !text.is_empty());
        let calls = reply.calls.iter().map(|call| {
            let tool = ToolUse { name: &call.name, input: &call.arguments, id: &call.id };
            let (name, input) = (dialect::export_name(tool.name), tool.exported_input(cwd));
            json!({"type": "tool_use", "id": tool.id, "name": name, "input": input})
        });
        let content: Value =
            texts.map(|(kind, text)| json!({"type": kind, kind: text})).chain(calls).collect();
        let stop_reason = match stop {
            StopReason::Done if reply.calls.is_empty() => "end_turn",
            StopReason::Done => "tool_use",
            StopReason::Truncated | StopReason::Runaway => "max_tokens",
            StopReason::Paused => "pause_turn",
            StopReason::Refused => "refusal",
        };
        json!({
            "id": id,
            "type": "message",
            "role": "assistant",
            "model": self.model,
            "content": content,
            "stop_reason": stop_reason,
            "usage": {
                "input_tokens": usage.input,
                "cache_read_input_tokens": usage.cache_read,
                "cache_creation_input_tokens": usage.cache_write,
                "output_tokens": usage.output,
            },
        })
    }
}
