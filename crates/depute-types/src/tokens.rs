//! Estimates token counts without a tokenizer. The estimates tend to be high.

use serde_json::Value;

use crate::{Content, Message, ToolSpec};

const IMAGE: u64 = 1_600;
/// The role markers and brackets around a message, a call or a tool.
const FRAMING: u64 = 8;

pub fn estimate_tokens(text: &str) -> u64 {
    tokens_in(text.len())
}

/// Counts one token for three bytes. Code and prose come a little under that, and a CJK character is one token.
pub fn tokens_in(bytes: usize) -> u64 {
    (bytes as u64).div_ceil(3)
}

impl Message {
    pub fn estimated_tokens(&self) -> u64 {
        FRAMING
            + match self {
                Self::User(content) => of_content(content),
                Self::Tool(result) => FRAMING + of_content(&result.content),
                Self::Assistant(reply) => {
                    let calls = reply.calls.iter().map(|call| {
                        FRAMING + estimate_tokens(&call.name) + of_json(&call.arguments)
                    });
                    estimate_tokens(&reply.text)
                        + estimate_tokens(&reply.thinking)
                        + calls.sum::<u64>()
                }
            }
    }
}

impl ToolSpec {
    pub fn estimated_tokens(&self) -> u64 {
        FRAMING
            + estimate_tokens(&self.name)
            + estimate_tokens(&self.description)
            + of_json(&self.parameters)
    }
}

fn of_content(content: &Content) -> u64 {
    estimate_tokens(&content.text) + IMAGE * content.images.len() as u64
}

fn of_json(value: &Value) -> u64 {
    1 + match value {
        Value::String(text) => estimate_tokens(text),
        Value::Array(items) => items.iter().map(of_json).sum(),
        Value::Object(fields) => {
            fields.iter().map(|(key, value)| estimate_tokens(key) + of_json(value)).sum()
        }
        _ => 1,
    }
}
