//! The events of a Responses stream.

use serde_json::{Value, json};

use crate::failure::Failure;
use crate::wire::assembler::{Decode, Draft, MAX_PARTS, OnProgress, openai_usage, text, too_large};
use crate::wire::calls::{arguments_text, finish_call};
use crate::{Reply, StopReason};

#[derive(Default)]
pub(in crate::wire) struct Decoder {
    /// The finished output items, each a JSON object.
    items: Vec<Value>,
    /// A call that has begun but not ended.
    open_call: Option<Value>,
    finished_calls: usize,
}

impl Decode for Decoder {
    fn event(
        &mut self,
        mut event: Value,
        draft: &mut Draft,
        on_progress: OnProgress<'_>,
    ) -> Result<bool, Failure> {
        let delta = text(&event["delta"]);
        match text(&event["type"]).strip_prefix("response.").unwrap_or_default() {
            "output_text.delta" => return Ok(draft.add_text(delta, on_progress)),
            "reasoning_summary_text.delta" | "reasoning_text.delta" => {
                return Ok(draft.add_thinking(delta, on_progress));
            }
            "reasoning_summary_part.added" if !draft.reply.thinking.is_empty() => {
                _ = draft.add_thinking("\n\n", on_progress)
            }
            "refusal.delta" => draft.refusal.push_str(delta),
            "output_item.added" if event["item"]["type"] == "function_call" => {
                draft.watch.begin_call(text(&event["item"]["name"]));
                self.open_call = Some(event["item"].take())
            }
            "function_call_arguments.delta" if !delta.is_empty() => {
                draft.watch.add_arguments(delta)
            }
            "created" | "output_item.added" => {}
            "output_item.done" if event["item"].is_object() => {
                if self.items.len() == MAX_PARTS {
                    return Err(too_large(&format!("{MAX_PARTS} items")));
                }
                let item = &event["item"];
                self.open_call.take_if(|open| open["call_id"] == item["call_id"]);
                if item["type"] == "function_call" {
                    self.finished_calls += 1;
                    // A server may send a call only once it is whole.
                    if draft.watch.calls < self.finished_calls {
                        draft.watch.begin_call(text(&item["name"]));
                    }
                    draft.watch.end_call(&arguments_text(&item["arguments"]));
                }
                self.items.push(event["item"].take());
            }
            "completed" | "incomplete" | "failed" | "done" => self.end(&event, draft)?,
            _ => return Ok(!delta.is_empty()),
        }
        Ok(true)
    }

    fn events_of(&self, body: Value) -> Option<Vec<Value>> {
        let is_whole =
            body["output"].is_array() && !matches!(text(&body["status"]), "queued" | "in_progress");
        is_whole.then(|| vec![json!({ "type": "response.done", "response": body })])
    }

    fn end_after_first_call(&mut self) {
        if let Some(at) = self.items.iter().position(|item| item["type"] == "function_call") {
            self.items.truncate(at + 1);
            self.open_call = None;
        }
    }

    fn finish(&mut self, reply: &mut Reply, truncated: bool) -> Option<Value> {
        let mut items = std::mem::take(&mut self.items);
        if let Some(mut call) = self.open_call.take() {
            call["status"] = "incomplete".into();
            call["arguments"] = Value::Null;
            items.push(call);
        }
        let count = items.len();
        for (at, item) in
            items.iter_mut().enumerate().filter(|(_, item)| item["type"] == "function_call")
        {
            let maybe_cut = item["status"] == "incomplete" || (truncated && at + 1 == count);
            let call = finish_call(
                text(&item["call_id"]),
                text(&item["name"]),
                &arguments_text(&item["arguments"]),
                maybe_cut,
            );
            let as_sent = item["arguments"]
                .as_str()
                .and_then(|json| serde_json::from_str::<Value>(json).ok());
            if as_sent.as_ref() != Some(&call.arguments) {
                item["arguments"] = call.arguments.to_string().into();
            }
            reply.calls.push(call);
        }

        // If there is a final answer, the commentary that led to it is left out of the text.
        let has_answer = items.iter().any(|item| item["phase"] == "final_answer");
        let messages = items.iter().filter(|item| {
            item["type"] == "message" && !(has_answer && item["phase"] == "commentary")
        });
        let written: String = messages.flat_map(parts).map(|part| text(&part["text"])).collect();
        if !written.is_empty() {
            reply.text = written;
        } else if !reply.text.is_empty() {
            // The items lack the text that was streamed, so they cannot stand for this reply.
            return None;
        }
        Some(replayable(items).into())
    }
}

impl Decoder {
    fn end(&mut self, event: &Value, draft: &mut Draft) -> Result<(), Failure> {
        let response = &event["response"];
        draft.usage = openai_usage(&response["usage"], "input_tokens", "output_tokens");
        if event["type"] == "response.failed" || response["status"] == "failed" {
            return Err(Failure::from_event(&response["error"]));
        }
        if self.items.is_empty()
            && let Some(output) = response["output"].as_array().filter(|output| !output.is_empty())
        {
            self.items
                .extend(output.iter().filter(|item| item.is_object()).take(MAX_PARTS).cloned());
            self.open_call = None;
        }
        if draft.refusal.is_empty() {
            draft.refusal =
                self.items.iter().flat_map(parts).map(|part| text(&part["refusal"])).collect();
        }
        let incomplete =
            event["type"] == "response.incomplete" || response["status"] == "incomplete";
        draft.stop = Some(match text(&response["incomplete_details"]["reason"]) {
            "content_filter" => StopReason::Refused,
            _ if incomplete => StopReason::Truncated,
            _ => StopReason::Done,
        });
        draft.ended = true;
        Ok(())
    }
}

fn parts(item: &Value) -> impl Iterator<Item = &Value> {
    item["content"].as_array().into_iter().flatten()
}

/// The server stores nothing, so reasoning can be replayed only with its content and the item that followed it.
fn replayable(mut items: Vec<Value>) -> Vec<Value> {
    let count = items.len();
    items
        .retain(|item| item["type"] != "reasoning" || !text(&item["encrypted_content"]).is_empty());
    // An id ties an item to the reasoning before it.
    let keep_ids = items.len() == count;
    while items.pop_if(|item| item["type"] == "reasoning").is_some() {}
    for item in &mut items {
        if item["type"] == "reasoning" && !item["summary"].is_array() {
            item["summary"] = Value::Array(Vec::new());
        }
        if let Some(fields) = item.as_object_mut() {
            fields.retain(|key, value| !value.is_null() && (keep_ids || key != "id"));
        }
    }
    items
}
