//! The body of a Messages request, borrowed from the history.

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::wire::Dialect;
use crate::wire::history::{Entry, Kind, NonBlank, is_blank, wire_name};
use crate::{Request, ToolCall};

const MIN_THINKING_BUDGET: u64 = 1_024;

#[derive(Serialize)]
pub(in crate::wire) struct Body<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<&'a str>,
    stream: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    system: Option<[CacheableBlock<'a>; 1]>,
    messages: Vec<Turn<'a>>,
    max_tokens: u64,
    #[serde(flatten)]
    options: Map<String, Value>,
}

#[derive(Serialize)]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    input_schema: &'a Value,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    eager_input_streaming: bool,
}

#[derive(Serialize)]
struct Turn<'a> {
    role: &'static str,
    content: Vec<CacheableBlock<'a>>,
}

#[derive(Serialize)]
struct CacheableBlock<'a> {
    #[serde(flatten)]
    block: Block<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<Ephemeral>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "ephemeral")]
struct Ephemeral {}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block<'a> {
    Text {
        text: &'a str,
    },
    Image {
        source: Source<'a>,
    },
    ToolUse {
        id: &'a str,
        name: &'a str,
        input: &'a Value,
    },
    ToolResult {
        tool_use_id: &'a str,
        content: Output<'a>,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        is_error: bool,
    },
    #[serde(untagged)]
    Verbatim(&'a Map<String, Value>),
}

#[derive(Serialize)]
#[serde(untagged)]
enum Output<'a> {
    Text(&'a str),
    Blocks(Vec<Block<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "base64")]
struct Source<'a> {
    media_type: &'a str,
    data: &'a str,
}

pub(in crate::wire) fn body<'a>(
    model: &'a str,
    dialect: Dialect,
    request: &Request<'a>,
    entries: &'a [Entry<'a>],
) -> Body<'a> {
    // These three cache marks and the system prompt's are the four allowed. A mark looks back only 20 blocks, so the
    // end of the previous request gets its own.
    let last_reply = entries.iter().rposition(|entry| matches!(entry.kind, Kind::Assistant { .. }));
    let marks = [
        request
            .shared_prefix
            .and_then(|shared| entries.iter().rposition(|entry| entry.position < shared)),
        last_reply.and_then(|index| index.checked_sub(1)),
        entries.len().checked_sub(1),
    ];
    let mut messages: Vec<Turn<'a>> = Vec::new();
    // A failed call's result may hold only text, so its images follow the turn's last result.
    let mut stray_images = Vec::new();
    for (index, entry) in entries.iter().enumerate() {
        let (role, mut blocks) = blocks_of(&entry.kind);
        if let Kind::Result { content, is_error: true, .. } = &entry.kind {
            stray_images.extend(image_blocks(content));
        }
        if !matches!(entries.get(index + 1), Some(Entry { kind: Kind::Result { .. }, .. })) {
            blocks.append(&mut stray_images);
        }
        let mut content: Vec<_> =
            blocks.into_iter().map(|block| CacheableBlock { block, cache_control: None }).collect();
        if marks.contains(&Some(index))
            && let Some(last) = content.iter_mut().rfind(|marked| !is_thinking(&marked.block))
        {
            last.cache_control = Some(Ephemeral {});
        }
        match messages.last_mut() {
            Some(turn) if turn.role == role => turn.content.append(&mut content),
            _ => messages.push(Turn { role, content }),
        }
    }

    let stripped = last_reply.is_some_and(|index| matches!(&entries[index].kind, Kind::Assistant { native: None, ids, .. } if !ids.is_empty()));
    let mut options = thinking_options(dialect, request, stripped);
    if request.forbid_calls && dialect.tool_choice && !request.tools.is_empty() {
        options.insert("tool_choice".into(), json!({ "type": "none" }));
    }
    if dialect.asks_for_one_call(request) {
        let choice = json!({ "type": "auto", "disable_parallel_tool_use": true });
        options.insert("tool_choice".into(), choice);
    }
    if request.searches_web {
        let tool = json!({ "type": "web_search_20250305", "name": "web_search", "max_uses": 1 });
        options.insert("tools".into(), json!([tool]));
    }
    if dialect.vertex {
        options.insert("anthropic_version".into(), "vertex-2023-10-16".into());
    }
    let tools = request.tools.iter();
    let system = CacheableBlock {
        block: Block::Text { text: request.system },
        cache_control: Some(Ephemeral {}),
    };
    Body {
        model: (!dialect.vertex).then_some(model),
        stream: dialect.stream,
        tools: tools
            .map(|tool| Tool {
                name: &tool.name,
                description: &tool.description,
                input_schema: &tool.parameters,
                eager_input_streaming: dialect.eager_arguments,
            })
            .collect(),
        system: (!is_blank(request.system)).then_some([system]),
        messages,
        max_tokens: request.max_output_tokens.max(1),
        options,
    }
}

fn is_thinking(block: &Block<'_>) -> bool {
    matches!(block, Block::Verbatim(fields) if fields.contains_key("signature") || fields.contains_key("data"))
}

fn blocks_of<'a>(kind: &'a Kind<'a>) -> (&'static str, Vec<Block<'a>>) {
    match kind {
        Kind::User(content) => ("user", content_blocks(content)),
        Kind::Result { id, content, is_error } => {
            let content = if content.images.is_empty() || *is_error {
                Output::Text(&content.text)
            } else {
                Output::Blocks(content_blocks(content))
            };
            ("user", vec![Block::ToolResult { tool_use_id: id, content, is_error: *is_error }])
        }
        Kind::Assistant { reply, ids, native } => {
            let tool_use = |(call, id): (&'a ToolCall, &'a str)| Block::ToolUse {
                id,
                name: wire_name(&call.name),
                input: &call.arguments,
            };
            let mut calls = reply.calls.iter().zip(ids.iter().map(AsRef::as_ref)).map(tool_use);
            let mut blocks = Vec::new();
            match native.and_then(Value::as_array) {
                Some(own) => {
                    blocks.extend(own.iter().filter_map(|block| match block["type"].as_str() {
                        Some("tool_use") => calls.next(),
                        _ => block.as_object().map(Block::Verbatim),
                    }))
                }
                None if is_blank(&reply.text) => {}
                None => blocks.push(Block::Text { text: &reply.text }),
            }
            blocks.extend(calls);
            ("assistant", blocks)
        }
    }
}

fn content_blocks<'a>(content: &'a NonBlank<'a>) -> Vec<Block<'a>> {
    [Block::Text { text: &content.text }].into_iter().chain(image_blocks(content)).collect()
}

fn image_blocks<'a>(content: &'a NonBlank<'a>) -> impl Iterator<Item = Block<'a>> {
    content.images.iter().map(|image| Block::Image {
        source: Source { media_type: &image.media_type, data: &image.base64 },
    })
}

/// `stripped` says that the current tool turn has lost its thinking, which a fixed budget does not allow.
fn thinking_options(dialect: Dialect, request: &Request<'_>, stripped: bool) -> Map<String, Value> {
    let mut options = Map::new();
    if !dialect.reasons {
        return options;
    }
    if dialect.claude.is_some_and(|version| version < (4, 6)) {
        let wanted = match request.effort {
            None | Some("none" | "minimal") => 0,
            Some("low") => 2_048,
            Some("medium") => 8_192,
            Some(_) => 24_000,
        };
        let budget = wanted.min(request.max_output_tokens / 4 * 3);
        if budget >= MIN_THINKING_BUDGET && !stripped && dialect.claude >= Some((3, 7)) {
            options
                .insert("thinking".into(), json!({ "type": "enabled", "budget_tokens": budget }));
        }
        return options;
    }
    // From generation 5 a model thinks anyway, and only needs asking to show it.
    if request.effort.is_some_and(|effort| effort != "none")
        || dialect.claude >= Some((5, 0))
        || dialect.drop_unbound_thinking
    {
        let mut thinking = json!({ "type": "adaptive", "display": "summarized" });
        if dialect.drop_unbound_thinking {
            thinking["block_binding"] = json!({ "prefix_mismatch_behavior": "drop_block" });
        }
        options.insert("thinking".into(), thinking);
    }
    if let Some(effort) = dialect.effort(request) {
        let effort = if matches!(effort, "none" | "minimal") { "low" } else { effort };
        options.insert("output_config".into(), json!({ "effort": effort }));
    }
    options
}
