//! One view of a message for all three APIs.

use serde_json::{Value, json};

use crate::Api;
use crate::prefix::Prefix;

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Role {
    System,
    /// The user's side, tool results included.
    User,
    Assistant,
}

#[derive(Debug)]
pub struct Call {
    pub id: String,
    pub name: String,
    /// The arguments, or null if what was sent is not JSON.
    pub arguments: Value,
}

#[derive(Debug)]
pub struct ToolResult {
    pub call_id: String,
    pub text: String,
}

/// All that one side says before the other speaks, however many items the API splits it into.
#[derive(Debug)]
pub struct Message {
    pub role: Role,
    /// The message's text blocks, joined by newlines.
    pub text: String,
    pub calls: Vec<Call>,
    pub results: Vec<ToolResult>,
    /// Anthropic's content blocks, or OpenAI's messages and items, as sent.
    pub(crate) blocks: Vec<Value>,
    /// The conversation before this message.
    pub(crate) before: Prefix,
    /// The conversation up to each of `blocks`.
    pub(crate) prefixes: Vec<Prefix>,
    /// The offset at which the message ends in the conversation's JSON.
    pub(crate) end: usize,
}

impl Role {
    pub(crate) fn of(api: Api, item: &Value) -> Result<Self, String> {
        let (openai, responses) = (api != Api::Anthropic, api == Api::Responses);
        match (string(&item["role"]), string(&item["type"])) {
            ("user", _) => Ok(Self::User),
            ("assistant", _) => Ok(Self::Assistant),
            ("system" | "developer", _) if openai => Ok(Self::System),
            ("tool", _) if api == Api::Chat => Ok(Self::User),
            (_, "function_call_output") if responses => Ok(Self::User),
            (_, "function_call" | "reasoning") if responses => Ok(Self::Assistant),
            (role, kind) => Err(format!("unexpected role {role:?} or type {kind:?}")),
        }
    }
}

impl Message {
    pub(crate) fn new(role: Role, before: Prefix) -> Self {
        let (calls, results, blocks, prefixes) = Default::default();
        Self { role, text: String::new(), calls, results, blocks, before, prefixes, end: 0 }
    }

    /// The conversation up to and including this message.
    pub(crate) fn after(&self) -> Prefix {
        *self.prefixes.last().unwrap_or(&self.before)
    }

    pub(crate) fn absorb(&mut self, api: Api, item: Value) -> Result<(), String> {
        let speaker = string(&item["role"]).to_owned();
        let blocks = if api == Api::Anthropic { blocks_of(&item["content"]) } else { vec![item] };
        if blocks.is_empty() {
            return Err("all messages must have non-empty content".to_owned());
        }
        for block in blocks {
            self.read(&block);
            self.prefixes.push(self.after().push(&speaker, &block));
            self.blocks.push(block);
        }
        Ok(())
    }

    fn read(&mut self, block: &Value) {
        match (string(&block["type"]), string(&block["role"])) {
            ("text", _) => self.add_text(string(&block["text"])),
            ("tool_use", _) => self.add_call(&block["id"], block, block["input"].clone()),
            ("function_call", _) => self.add_call(&block["call_id"], block, arguments_of(block)),
            ("tool_result", _) => self.add_result(&block["tool_use_id"], &block["content"]),
            ("function_call_output", _) => self.add_result(&block["call_id"], &block["output"]),
            (_, "tool") => self.add_result(&block["tool_call_id"], &block["content"]),
            (_, "") => {}
            _ => {
                self.add_text(&text_of(&block["content"]));
                for call in list(&block["tool_calls"]) {
                    self.add_call(&call["id"], &call["function"], arguments_of(&call["function"]));
                }
            }
        }
    }

    fn add_text(&mut self, text: &str) {
        if !self.text.is_empty() && !text.is_empty() {
            self.text.push('\n');
        }
        self.text.push_str(text);
    }

    fn add_call(&mut self, id: &Value, function: &Value, arguments: Value) {
        let (id, name) = (string(id).to_owned(), string(&function["name"]).to_owned());
        self.calls.push(Call { id, name, arguments });
    }

    fn add_result(&mut self, id: &Value, content: &Value) {
        self.results.push(ToolResult { call_id: string(id).to_owned(), text: text_of(content) });
    }
}

fn arguments_of(function: &Value) -> Value {
    serde_json::from_str(string(&function["arguments"])).unwrap_or_default()
}

pub fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Content as a list of blocks; a bare string is short for one text block.
pub fn blocks_of(content: &Value) -> Vec<Value> {
    match content {
        Value::String(text) => vec![json!({"type": "text", "text": text})],
        _ => list(content).to_vec(),
    }
}

pub fn text_of(content: &Value) -> String {
    let blocks = blocks_of(content);
    blocks.iter().filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n")
}
