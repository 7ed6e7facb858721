//! The events of a Chat Completions stream.

use serde_json::{Map, Value, json};

use crate::cause::Cause;
use crate::failure::Failure;
use crate::wire::assembler::{Decode, Draft, MAX_PARTS, OnProgress, openai_usage, text, too_large};
use crate::wire::calls::{arguments_text, finish_call};
use crate::wire::runaway::Watch;
use crate::{Reply, StopReason};

/// The suffixes of the finish reasons that mean a failed reply.
const FAILED_ENDINGS: [&str; 4] =
    ["error", "insufficient_system_resource", "abort", "MALFORMED_FUNCTION_CALL"];

#[derive(Default)]
pub(in crate::wire) struct Decoder {
    calls: Vec<Call>,
    /// The field in which reasoning came, and must be sent back.
    reasoning_field: Option<&'static str>,
    reasoning_details: Vec<Value>,
    extra_content: Value,
}

#[derive(Default)]
struct Call {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
    /// Fields of the server's own, such as a thought signature.
    extra: Map<String, Value>,
}

impl Decode for Decoder {
    fn event(
        &mut self,
        event: Value,
        draft: &mut Draft,
        on_progress: OnProgress<'_>,
    ) -> Result<bool, Failure> {
        let choice = &event["choices"][0];
        let places = [&event["usage"], &choice["usage"], &event["x_groq"]["usage"]];
        let usage = places
            .into_iter()
            .filter(|usage| usage.is_object())
            .find_map(|usage| openai_usage(usage, "prompt_tokens", "completion_tokens"));
        draft.usage = usage.or(draft.usage);
        if choice["error"].is_object() {
            return Err(Failure::from_event(choice));
        }

        let delta = &choice["delta"];
        let mut progressed = add_content(&delta["content"], draft, on_progress);
        // Some hosts send the same text under both names.
        if let Some(field) = ["reasoning_content", "reasoning"]
            .into_iter()
            .find(|field| !text(&delta[field]).is_empty())
        {
            self.reasoning_field = Some(field);
            progressed |= draft.add_thinking(text(&delta[field]), on_progress);
        }
        draft.refusal.push_str(text(&delta["refusal"]));
        if delta["extra_content"].is_object() {
            self.extra_content = delta["extra_content"].clone();
        }
        for detail in delta["reasoning_details"].as_array().into_iter().flatten() {
            self.add_detail(detail);
            progressed = true;
        }
        for piece in delta["tool_calls"].as_array().into_iter().flatten() {
            progressed |= self.add_to_call(piece, &mut draft.watch)?;
        }

        let stop = match text(&choice["finish_reason"]) {
            "" => return Ok(progressed),
            reason if FAILED_ENDINGS.iter().any(|ending| reason.ends_with(ending)) => {
                return Err(Failure::new(
                    Cause::Transient,
                    format!("the server ended the reply with `{reason}`"),
                ));
            }
            "length" | "max_tokens" | "model_length" | "model_context_window_exceeded" => {
                StopReason::Truncated
            }
            "content_filter" | "sensitive" | "refusal" => StopReason::Refused,
            _ => StopReason::Done,
        };
        let is_first = draft.stop.is_none();
        draft.stop = draft.stop.filter(|earlier| *earlier != StopReason::Done).or(Some(stop));
        Ok(progressed || is_first)
    }

    fn events_of(&self, mut body: Value) -> Option<Vec<Value>> {
        let choice = body.pointer_mut("/choices/0")?.as_object_mut()?;
        let mut message = choice.remove("message").filter(Value::is_object)?;
        let calls = message["tool_calls"].as_array_mut().into_iter().flatten();
        for (index, call) in calls.filter_map(Value::as_object_mut).enumerate() {
            call.insert("index".into(), index.into());
        }
        choice.insert("delta".into(), message);
        Some(vec![body, json!({ "choices": [{ "finish_reason": "stop" }] })])
    }

    fn done(&mut self, draft: &mut Draft) {
        // Not every server gives a finish reason.
        if !draft.reply.text.is_empty() || !self.calls.is_empty() {
            draft.stop.get_or_insert(StopReason::Done);
        }
    }

    fn end_after_first_call(&mut self) {
        let first = self.calls.iter().position(|call| !call.name.is_empty());
        self.calls.truncate(first.map_or(usize::MAX, |at| at + 1));
    }

    fn finish(&mut self, reply: &mut Reply, truncated: bool) -> Option<Value> {
        self.calls.retain(|call| !(call.name.is_empty() && call.arguments.is_empty()));
        let count = self.calls.len();
        let calls = self.calls.iter().enumerate();
        reply.calls = calls
            .map(|(at, call)| {
                finish_call(&call.id, &call.name, &call.arguments, truncated && at + 1 == count)
            })
            .collect();

        let mut native = json!({});
        if !self.reasoning_details.is_empty() {
            native["message"]["reasoning_details"] =
                std::mem::take(&mut self.reasoning_details).into();
        } else if let Some(field) = self.reasoning_field {
            native["reasoning_field"] = field.into();
        }
        if self.extra_content.is_object() {
            native["message"]["extra_content"] = self.extra_content.take();
        }
        if self.calls.iter().any(|call| !call.extra.is_empty()) {
            native["calls"] = self.calls.drain(..).map(|call| call.extra).collect();
        }
        Some(native).filter(|native| *native != json!({}))
    }
}

impl Decoder {
    /// Adds a delta to its call. A new id starts a call. Otherwise the index picks the call, or the last continues.
    fn add_to_call(&mut self, piece: &Value, watch: &mut Watch) -> Result<bool, Failure> {
        let (index, id, name) =
            (piece["index"].as_u64(), text(&piece["id"]), text(&piece["function"]["name"]));
        let arguments = arguments_text(&piece["function"]["arguments"]);
        let same_index =
            |call: &Call| index.is_none() || call.index.is_none() || call.index == index;
        let known = self.calls.iter().rposition(|call| match (id.is_empty(), call.id.is_empty()) {
            (false, false) => call.id == id && (same_index(call) || name.is_empty()),
            (false, true) => index.is_some() && call.index == index,
            (true, _) => same_index(call),
        });
        // Without ids to tell them apart, a name and fresh arguments after a whole call are the next call.
        let starts_next = |call: &Call| {
            id.is_empty()
                && !name.is_empty()
                && arguments.starts_with('{')
                && serde_json::from_str::<Map<_, _>>(&call.arguments).is_ok()
        };
        let nameless = name.is_empty() && id.is_empty();
        let last = self.calls.len().checked_sub(1).filter(|_| nameless);
        let known = known.filter(|at| !starts_next(&self.calls[*at])).or(last);
        let at = known.unwrap_or(self.calls.len());
        if at == MAX_PARTS {
            return Err(too_large(&format!("{MAX_PARTS} tool calls")));
        }
        if known.is_none() {
            self.calls.push(Call { index, ..Call::default() });
        }

        let call = &mut self.calls[at];
        if call.name.is_empty() && !name.is_empty() {
            watch.begin_call(name);
        }
        for (field, value) in [(&mut call.id, id), (&mut call.name, name)] {
            if field.is_empty() {
                value.clone_into(field);
            }
        }
        call.arguments.push_str(&arguments);
        watch.add_arguments(&arguments);
        let fields = piece.as_object().into_iter().flatten();
        let extra = fields.filter(|(key, value)| {
            !value.is_null() && !matches!(key.as_str(), "index" | "id" | "type" | "function")
        });
        call.extra.extend(extra.map(|(key, value)| (key.clone(), value.clone())));
        Ok(known.is_none() || !arguments.is_empty())
    }

    /// Joins the fragments of one reasoning block, which must go back whole.
    fn add_detail(&mut self, detail: &Value) {
        let Some(fields) = detail.as_object() else { return };
        let continues = |last: &&mut Value| {
            last["type"] == detail["type"]
                && last["index"] == detail["index"]
                && detail["data"].is_null()
        };
        let Some(last) = self.reasoning_details.last_mut().filter(continues) else {
            return self.reasoning_details.push(detail.clone());
        };
        for (key, value) in fields.iter().filter(|(_, value)| !value.is_null() && *value != "") {
            match &mut last[key] {
                Value::String(so_far) if key == "text" || key == "summary" => {
                    so_far.push_str(text(value))
                }
                slot => *slot = value.clone(),
            }
        }
    }
}

/// Content is a string or, from Mistral, a list of text and thinking parts.
fn add_content(content: &Value, draft: &mut Draft, on_progress: OnProgress<'_>) -> bool {
    let mut progressed = draft.add_text(text(content), on_progress);
    for part in content.as_array().into_iter().flatten() {
        progressed |= draft.add_text(text(&part["text"]), on_progress);
        for thought in part["thinking"].as_array().into_iter().flatten() {
            progressed |= draft.add_thinking(text(&thought["text"]), on_progress);
        }
    }
    progressed
}
