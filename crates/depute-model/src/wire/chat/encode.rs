//! The body of a Chat Completions request, borrowed from the history.

use std::borrow::Cow;
use std::sync::LazyLock;

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::wire::dialect::{Dialect, Echo};
use crate::wire::history::{AsString, DataUrl, Entry, Kind, cache_key, is_blank, wire_name};
use crate::{Image, Reply, Request, ToolSpec};

/// The signature that Gemini accepts for a call that lost its own, or that another model made.
static NO_SIGNATURE: LazyLock<Value> = LazyLock::new(
    || json!({ "extra_content": { "google": { "thought_signature": "skip_thought_signature_validator" } } }),
);

#[derive(Serialize)]
pub(in crate::wire) struct Body<'a> {
    model: &'a str,
    stream: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    messages: Vec<Turn<'a>>,
    #[serde(flatten)]
    options: Value,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    function: &'a ToolSpec,
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub(super) enum Turn<'a> {
    System { content: &'a str },
    User { content: Content<'a> },
    Assistant(Assistant<'a>),
    Tool { tool_call_id: &'a str, content: &'a str },
}

#[derive(Default, Serialize)]
pub(super) struct Assistant<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_content: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<Call<'a>>,
    #[serde(flatten)]
    pub extra: Option<&'a Map<String, Value>>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Content<'a> {
    Text(Cow<'a, str>),
    Parts(Vec<Part<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Part<'a> {
    Text { text: Cow<'a, str> },
    ImageUrl { image_url: ImageUrl<'a> },
}

#[derive(Serialize)]
pub(super) struct ImageUrl<'a> {
    url: AsString<DataUrl<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
pub(super) struct Call<'a> {
    id: &'a str,
    pub function: Function<'a>,
    #[serde(flatten)]
    extra: Option<&'a Map<String, Value>>,
}

#[derive(Serialize)]
pub(super) struct Function<'a> {
    pub name: &'a str,
    pub arguments: AsString<&'a Value>,
}

pub(in crate::wire) fn body<'a>(
    model: &'a str,
    dialect: Dialect,
    request: &Request<'a>,
    entries: &'a [Entry<'a>],
) -> Body<'a> {
    let mut messages = Vec::with_capacity(entries.len() + 1);
    if !is_blank(request.system) {
        messages.push(Turn::System { content: request.system });
    }
    // A tool message cannot hold images, so they follow the last result in a user message.
    let mut result_images = Vec::new();
    for (index, entry) in entries.iter().enumerate() {
        match &entry.kind {
            Kind::User(content) => {
                messages.push(user(&content.text, content.images.iter().collect()))
            }
            Kind::Assistant { reply, ids, native } => {
                messages.push(Turn::Assistant(assistant(dialect, reply, ids, *native)))
            }
            Kind::Result { id, content, .. } => {
                messages.push(Turn::Tool { tool_call_id: id, content: &content.text });
                result_images.extend(content.images);
                let is_last = !matches!(
                    entries.get(index + 1),
                    Some(Entry { kind: Kind::Result { .. }, .. })
                );
                if is_last && !result_images.is_empty() {
                    let images = std::mem::take(&mut result_images);
                    messages.push(user("The images of the tool results above:", images));
                }
            }
        }
    }
    let messages = dialect.template.fit(messages);
    let tools = request.tools.iter().map(|function| Tool { function }).collect();
    Body { model, stream: dialect.stream, tools, messages, options: options(dialect, request) }
}

fn user<'a>(text: &'a str, images: Vec<&'a Image>) -> Turn<'a> {
    if images.is_empty() {
        return Turn::User { content: Content::Text(text.into()) };
    }
    let images = (images.into_iter())
        .map(|image| Part::ImageUrl { image_url: ImageUrl { url: AsString(DataUrl(image)) } });
    let parts = [Part::Text { text: text.into() }].into_iter().chain(images);
    Turn::User { content: Content::Parts(parts.collect()) }
}

fn assistant<'a>(
    dialect: Dialect,
    reply: &'a Reply,
    ids: &'a [Cow<'a, str>],
    native: Option<&'a Value>,
) -> Assistant<'a> {
    let native = native.unwrap_or(&Value::Null);
    // Kimi takes a space for missing reasoning, but not an empty string.
    let thinking = if reply.thinking.is_empty() { " " } else { &reply.thinking };
    let field = match dialect.echo {
        Echo::Never => None,
        Echo::AsReceived => native["reasoning_field"].as_str(),
        Echo::Always => native["reasoning_field"].as_str().or(Some("reasoning_content")),
    };
    let signed = native["calls"][0].get("extra_content").is_some();
    let calls = reply.calls.iter().zip(ids).enumerate().map(|(index, (call, id))| Call {
        id,
        function: Function { name: wire_name(&call.name), arguments: AsString(&call.arguments) },
        extra: if dialect.signed_calls && !signed && index == 0 {
            &NO_SIGNATURE
        } else {
            &native["calls"][index]
        }
        .as_object(),
    });
    let omits_content = dialect.omit_empty_content && is_blank(&reply.text) && !ids.is_empty();
    Assistant {
        content: (!omits_content).then(|| reply.text.as_str().into()),
        reasoning_content: (field == Some("reasoning_content")).then_some(thinking),
        reasoning: (field == Some("reasoning")).then_some(thinking),
        tool_calls: calls.collect(),
        // This protocol cannot ask the server to drop thinking that no longer fits.
        extra: native["message"].as_object().filter(|_| !dialect.drop_unbound_thinking),
    }
}

fn options(dialect: Dialect, request: &Request<'_>) -> Value {
    let limit = if dialect.max_completion_tokens { "max_completion_tokens" } else { "max_tokens" };
    let mut options = json!({ limit: request.max_output_tokens.max(1) });
    let has_tools = !request.tools.is_empty();
    if dialect.stream && dialect.stream_options {
        options["stream_options"] = json!({ "include_usage": true });
    }
    if request.forbid_calls && dialect.tool_choice && has_tools {
        options["tool_choice"] = "none".into();
    }
    if dialect.asks_for_one_call(request) {
        options["parallel_tool_calls"] = false.into();
    }
    if dialect.eager_arguments && has_tools {
        options["tool_stream"] = true.into();
    }
    match dialect.effort(request) {
        Some(effort) if dialect.openrouter => options["reasoning"] = json!({ "effort": effort }),
        Some(effort) => options["reasoning_effort"] = effort.into(),
        None => {}
    }
    if let Some(key) = cache_key(request.cache_key, dialect) {
        options["prompt_cache_key"] = key.into();
    }
    if dialect.openrouter && dialect.claude.is_some() {
        options["cache_control"] = json!({ "type": "ephemeral" });
    }
    options
}
