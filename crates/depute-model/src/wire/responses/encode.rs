//! The body of a Responses request, borrowed from the history.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Value, json};

use crate::wire::Dialect;
use crate::wire::history::{
    AsString, DataUrl, Entry, Kind, NonBlank, cache_key, is_blank, wire_name,
};
use crate::{Reply, Request, ToolSpec};

/// The API rejects a smaller limit.
const MIN_OUTPUT_TOKENS: u64 = 16;

#[derive(Serialize)]
pub(in crate::wire) struct Body<'a> {
    model: &'a str,
    stream: bool,
    store: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    #[serde(skip_serializing_if = "str::is_empty")]
    instructions: &'a str,
    input: Vec<Item<'a>>,
    #[serde(flatten)]
    options: Value,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    #[serde(flatten)]
    spec: &'a ToolSpec,
    /// Strict mode is on unless this field is sent, and would make optional arguments required.
    strict: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item<'a> {
    Message {
        role: &'static str,
        content: Vec<Part<'a>>,
    },
    FunctionCall {
        call_id: &'a str,
        name: &'a str,
        arguments: AsString<&'a Value>,
    },
    FunctionCallOutput {
        call_id: &'a str,
        output: Output<'a>,
    },
    #[serde(untagged)]
    Verbatim(&'a Value),
}

#[derive(Serialize)]
#[serde(untagged)]
enum Output<'a> {
    Text(&'a str),
    Parts(Vec<Part<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part<'a> {
    InputText { text: &'a str },
    InputImage { image_url: AsString<DataUrl<'a>>, detail: &'static str },
    OutputText { text: &'a str },
}

pub(in crate::wire) fn body<'a>(
    model: &'a str,
    dialect: Dialect,
    request: &Request<'a>,
    entries: &'a [Entry<'a>],
) -> Body<'a> {
    let mut input = Vec::with_capacity(entries.len());
    for entry in entries {
        match &entry.kind {
            Kind::User(content) => {
                input.push(Item::Message { role: "user", content: parts(content) })
            }
            Kind::Assistant { reply, ids, native } => add_reply(&mut input, reply, ids, *native),
            Kind::Result { id, content, .. } => {
                let output = if content.images.is_empty() {
                    Output::Text(&content.text)
                } else {
                    Output::Parts(parts(content))
                };
                input.push(Item::FunctionCallOutput { call_id: id, output });
            }
        }
    }

    let mut options =
        json!({ "max_output_tokens": request.max_output_tokens.max(MIN_OUTPUT_TOKENS) });
    if dialect.reasons {
        options["include"] = json!(["reasoning.encrypted_content"]);
        if let Some(effort) = dialect.effort(request) {
            options["reasoning"]["effort"] = effort.into();
        }
        if dialect.reasoning_summary {
            options["reasoning"]["summary"] = "auto".into();
        }
    }
    if request.forbid_calls && dialect.tool_choice && !request.tools.is_empty() {
        options["tool_choice"] = "none".into();
    }
    if dialect.asks_for_one_call(request) {
        options["parallel_tool_calls"] = false.into();
    }
    if request.searches_web {
        options["tools"] = json!([{ "type": "web_search" }]);
        options["max_tool_calls"] = 1.into();
        // The reply is never replayed, so its reasoning is not needed.
        options["include"] = json!(["web_search_call.action.sources"]);
    }
    if let Some(key) = cache_key(request.cache_key, dialect) {
        options["prompt_cache_key"] = key.into();
    }
    let tools = request.tools.iter().map(|spec| Tool { spec, strict: false }).collect();
    Body {
        model,
        stream: dialect.stream,
        store: false,
        tools,
        instructions: request.system,
        input,
        options,
    }
}

fn add_reply<'a>(
    input: &mut Vec<Item<'a>>,
    reply: &'a Reply,
    ids: &'a [Cow<'a, str>],
    native: Option<&'a Value>,
) {
    let mut calls = reply.calls.iter().zip(ids).map(|(call, id)| Item::FunctionCall {
        call_id: id,
        name: wire_name(&call.name),
        arguments: AsString(&call.arguments),
    });
    match native.and_then(Value::as_array) {
        Some(items) => input.extend(items.iter().filter_map(|item| {
            if item["type"] != "function_call" {
                return Some(Item::Verbatim(item));
            }
            match calls.next()? {
                Item::FunctionCall { call_id, name, .. }
                    if item["call_id"] == call_id && item["name"] == name =>
                {
                    Some(Item::Verbatim(item))
                }
                renamed => Some(renamed),
            }
        })),
        None if is_blank(&reply.text) => {}
        None => input.push(Item::Message {
            role: "assistant",
            content: vec![Part::OutputText { text: &reply.text }],
        }),
    }
    input.extend(calls);
}

fn parts<'a>(content: &'a NonBlank<'a>) -> Vec<Part<'a>> {
    let images = content
        .images
        .iter()
        .map(|image| Part::InputImage { image_url: AsString(DataUrl(image)), detail: "auto" });
    [Part::InputText { text: &content.text }].into_iter().chain(images).collect()
}
