//! The events of a Messages stream.

use serde_json::{Value, json};

use crate::failure::Failure;
use crate::wire::assembler::{Decode, Draft, MAX_PARTS, OnProgress, text, too_large};
use crate::wire::calls::{arguments_text, finish_call};
use crate::wire::history::is_blank;
use crate::{Reply, StopReason};

#[derive(Default)]
pub(in crate::wire) struct Decoder {
    blocks: Vec<Block>,
    stop: Option<StopReason>,
}

struct Block {
    index: Option<u64>,
    /// The block's JSON, which is always an object.
    fields: Value,
    partial_json: String,
}

impl Decode for Decoder {
    fn event(
        &mut self,
        mut event: Value,
        draft: &mut Draft,
        on_progress: OnProgress<'_>,
    ) -> Result<bool, Failure> {
        let index = event["index"].as_u64();
        match text(&event["type"]) {
            "message_start" => overwrite_usage(&event["message"]["usage"], draft),
            "content_block_start" if event["content_block"].is_object() => {
                if self.blocks.len() == MAX_PARTS {
                    return Err(too_large(&format!("{MAX_PARTS} blocks")));
                }
                let fields = event["content_block"].take();
                draft.add_text(text(&fields["text"]), on_progress);
                draft.add_thinking(text(&fields["thinking"]), on_progress);
                if fields["type"] == "tool_use" {
                    draft.watch.begin_call(text(&fields["name"]));
                    if fields["input"] != json!({}) {
                        draft.watch.add_arguments(&arguments_text(&fields["input"]));
                    }
                }
                self.blocks.push(Block { index, fields, partial_json: String::new() });
            }
            "content_block_delta" => {
                let block = self.blocks.iter_mut().rfind(|block| block.index == index);
                return Ok(
                    block.is_some_and(|block| block.add(&event["delta"], draft, on_progress))
                );
            }
            "message_delta" => {
                overwrite_usage(&event["usage"], draft);
                let delta = &event["delta"];
                self.stop = match text(&delta["stop_reason"]) {
                    "" => self.stop,
                    "max_tokens" | "model_context_window_exceeded" => Some(StopReason::Truncated),
                    "pause_turn" => Some(StopReason::Paused),
                    "refusal" => {
                        let details = &delta["stop_details"];
                        draft.refusal = details["explanation"]
                            .as_str()
                            .unwrap_or(text(&details["category"]))
                            .to_owned();
                        Some(StopReason::Refused)
                    }
                    _ => Some(StopReason::Done),
                };
            }
            "message_stop" => {
                draft.stop = Some(self.stop.unwrap_or(StopReason::Done));
                draft.ended = true;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn events_of(&self, body: Value) -> Option<Vec<Value>> {
        let blocks = body["content"].as_array()?.iter();
        let starts =
            blocks.map(|block| json!({ "type": "content_block_start", "content_block": block }));
        let end = [
            json!({ "type": "message_delta", "delta": body, "usage": body["usage"] }),
            json!({ "type": "message_stop" }),
        ];
        Some(starts.chain(end).collect())
    }

    fn end_after_first_call(&mut self) {
        let first = self.blocks.iter().position(|block| block.fields["type"] == "tool_use");
        self.blocks.truncate(first.map_or(usize::MAX, |at| at + 1));
    }

    fn finish(&mut self, reply: &mut Reply, truncated: bool) -> Option<Value> {
        let count = self.blocks.len();
        let mut native = Vec::with_capacity(count);
        let mut blocks = self.blocks.drain(..).enumerate().peekable();
        while let Some((at, Block { mut fields, partial_json, .. })) = blocks.next() {
            let parts_thoughts = native.last().is_some_and(is_sealed_thinking)
                && blocks.peek().is_some_and(|(_, next)| is_sealed_thinking(&next.fields));
            match text(&fields["type"]) {
                // Joining two thinking blocks breaks their signatures, and an empty text between them is rejected.
                "text" if parts_thoughts => {
                    if text(&fields["text"]).is_empty() {
                        fields["text"] = " ".into();
                    }
                }
                "text" if is_blank(text(&fields["text"])) => continue,
                // A thinking block that was cut off before its signature would be rejected.
                "thinking" if truncated && text(&fields["signature"]).is_empty() => continue,
                "tool_use" => {
                    let arguments = if partial_json.is_empty() {
                        arguments_text(&fields["input"])
                    } else {
                        partial_json
                    };
                    let call = finish_call(
                        text(&fields["id"]),
                        text(&fields["name"]),
                        &arguments,
                        truncated && at + 1 == count,
                    );
                    // The block only marks the call's position. The arguments are stored once, in the call.
                    fields["input"] = Value::Object(serde_json::Map::new());
                    reply.calls.push(call);
                }
                _ => {
                    if let Ok(input) = serde_json::from_str(&partial_json) {
                        fields["input"] = input;
                    }
                }
            }
            native.push(fields);
        }
        Some(native.into())
    }
}

impl Block {
    fn add(&mut self, delta: &Value, draft: &mut Draft, on_progress: OnProgress<'_>) -> bool {
        let field = match text(&delta["type"]) {
            "text_delta" => "text",
            "thinking_delta" => "thinking",
            "signature_delta" => "signature",
            "input_json_delta" => "partial_json",
            _ => return false,
        };
        let piece = text(&delta[field]);
        match field {
            "text" => _ = draft.add_text(piece, on_progress),
            "thinking" => _ = draft.add_thinking(piece, on_progress),
            _ => {}
        }
        if field == "partial_json" {
            self.partial_json.push_str(piece);
            draft.watch.add_arguments(piece);
        } else if let Value::String(so_far) = &mut self.fields[field] {
            so_far.push_str(piece);
        } else {
            self.fields[field] = piece.into();
        }
        !piece.is_empty()
    }
}

fn is_sealed_thinking(fields: &Value) -> bool {
    fields["type"] == "redacted_thinking" || !text(&fields["signature"]).is_empty()
}

/// Counts are cumulative, and an event may give only some of them.
fn overwrite_usage(counts: &Value, draft: &mut Draft) {
    let usage = draft.usage.get_or_insert_default();
    for (field, count) in [
        ("input_tokens", &mut usage.input),
        ("cache_read_input_tokens", &mut usage.cache_read),
        ("cache_creation_input_tokens", &mut usage.cache_write),
        ("output_tokens", &mut usage.output),
    ] {
        *count = counts[field].as_u64().unwrap_or(*count);
    }
}
