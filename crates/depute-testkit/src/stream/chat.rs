use serde_json::{Value, json};

use super::{Events, frame};
use crate::reply::Stop;
use crate::{Reply, Request, Usage};

pub fn events(request: &Request, reply: &Reply, usage: Usage) -> Events {
    let position = request.position_after(request.tail());
    let id = position.id("chatcmpl", 0, false);
    let chunk = |choices: Value| json!({"id": id, "object": "chat.completion.chunk", "created": 1, "model": request.model, "choices": choices});
    let delta = |delta: Value| chunk(json!([{"index": 0, "delta": delta, "finish_reason": null}]));

    let mut events = Events::opened_by(delta(json!({"role": "assistant", "content": ""})));
    events.failure =
        frame(&json!({"error": {"type": "server_error", "code": 503, "message": "Overloaded"}}));

    let thinking = reply.thinking.as_deref().unwrap_or_default();
    let text_field = if reply.stop == Stop::Refused { "refusal" } else { "content" };
    for (field, text) in [("reasoning_content", thinking), (text_field, &reply.text)] {
        if !text.is_empty() {
            events.push_halves(text, |half| delta(json!({field: half})));
        }
    }
    for (index, (tool, arguments)) in reply.calls.iter().enumerate() {
        events.push(delta(json!({"tool_calls": [{
            "index": index, "id": position.id("call", index, !thinking.is_empty()), "type": "function",
            "function": {"name": tool, "arguments": ""},
        }]})));
        events.push_halves(arguments, |half| {
            delta(json!({"tool_calls": [{"index": index, "function": {"arguments": half}}]}))
        });
    }

    let reason = match reply.stop {
        Stop::Truncated => "length",
        _ if reply.calls.is_empty() => "stop",
        _ => "tool_calls",
    };
    events.push(chunk(json!([{"index": 0, "delta": {}, "finish_reason": reason}])));
    if request.settings["stream_options"]["include_usage"] == true && !reply.hides_usage {
        let mut last = chunk(json!([]));
        last["usage"] = json!({
            "prompt_tokens": usage.input + usage.cache_read,
            "prompt_tokens_details": {"cached_tokens": usage.cache_read},
            "completion_tokens": usage.output,
            "total_tokens": usage.total(),
        });
        events.push(last);
    }
    events.text += "data: [DONE]\n\n";
    events
}
