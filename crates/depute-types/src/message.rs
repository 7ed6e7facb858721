//! The messages of a conversation, independent of any wire protocol.

use std::borrow::Cow;
use std::fmt;
use std::ops::AddAssign;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{ParseError, parse_variant};

/// A wire protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Api {
    Anthropic,
    OpenaiChat,
    OpenaiResponses,
}

impl fmt::Display for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl FromStr for Api {
    type Err = ParseError;

    fn from_str(name: &str) -> Result<Self, ParseError> {
        parse_variant(name, "an API; use anthropic, openai-chat or openai-responses")
    }
}

/// One message of a history. Codecs merge adjacent messages where their protocol requires it.
#[derive(Clone, Debug, PartialEq)]
pub enum Message {
    User(Content),
    Assistant(Reply),
    Tool(ToolResult),
}

/// Text, with the pictures that go with it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Content {
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
}

impl<T: Into<String>> From<T> for Content {
    fn from(text: T) -> Self {
        Self { text: text.into(), images: Vec::new() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Image {
    pub media_type: String,
    pub base64: String,
}

/// What a model said in one turn.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub text: String,
    /// The model's readable reasoning, if the server sent any.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub thinking: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    /// The model wrote its calls as text, and `calls` holds what was read from that.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub calls_were_text: bool,
    /// This is replayed verbatim to the model that wrote it. If it is absent, codecs use the other fields.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub native: Option<Native>,
}

impl Reply {
    /// Replaces the text, also in what is replayed to the model.
    pub fn replace_text(&mut self, text: String) {
        match &mut self.native {
            Some(Native { api: Api::Anthropic, data: Value::Array(blocks), .. }) => {
                // Some servers refuse a call without the thinking blocks before it, so those stay.
                let mut unplaced = Some(text.as_str()).filter(|text| !text.trim().is_empty());
                blocks.retain_mut(|block| {
                    block["type"] != "text"
                        || unplaced.take().map(|text| block["text"] = text.into()).is_some()
                });
            }
            // Encrypted reasoning is valid only with the very item that followed it.
            Some(Native { api: Api::OpenaiResponses, .. }) => self.native = None,
            _ => {}
        }
        self.text = text;
    }

    /// Drops signed reasoning. A signature covers all earlier messages, so rewriting the history invalidates it.
    pub fn drop_signed_reasoning(&mut self) {
        self.native = self.native.take().and_then(|native| {
            // Plain reasoning is not signed, and some servers refuse a turn without it.
            let field = native.data.get("reasoning_field")?.clone();
            Some(Native { data: serde_json::json!({ "reasoning_field": field }), ..native })
        });
    }
}

/// A reply in its provider's own blocks: signatures, encrypted reasoning and their order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Native {
    pub api: Api,
    pub model: String,
    pub data: Value,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    /// The provider's id for the call. It may repeat across turns, so it is not a unique key.
    pub id: String,
    pub name: String,
    /// The arguments are always an object, so that a replay is valid whatever the model sent.
    pub arguments: Value,
    /// Why this call must not run: it was cut off, or its arguments were not a JSON object.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,
}

impl ToolCall {
    /// The tool through which a model calls an MCP tool that is not listed for it.
    pub const INDIRECT: &str = "mcp_call";

    /// Returns the call that this one stands for. Only the model's own history keeps the indirect form.
    pub fn direct(&self) -> Cow<'_, Self> {
        if self.name == "bash"
            && let Some(arguments) = crate::shell_patch::patch_arguments(&self.arguments)
        {
            return Cow::Owned(Self { name: "apply_patch".to_owned(), arguments, ..self.clone() });
        }
        let unwrapped = || {
            let mut fields = self.arguments.as_object()?.clone();
            let name = fields.shift_remove("name")?.as_str()?.trim().to_owned();
            let arguments = match fields.shift_remove("arguments") {
                // Some models put the arguments beside the name.
                None | Some(Value::Null) => fields.into(),
                Some(Value::String(text)) => serde_json::from_str(&text).ok()?,
                Some(arguments) => arguments,
            };
            let is_valid = name.starts_with("mcp__") && arguments.is_object();
            is_valid.then(|| Self {
                id: self.id.clone(),
                name,
                arguments,
                fault: self.fault.clone(),
            })
        };
        (self.name == Self::INDIRECT)
            .then(unwrapped)
            .flatten()
            .map_or(Cow::Borrowed(self), Cow::Owned)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolResult {
    pub call_id: String,
    #[serde(flatten)]
    pub content: Content,
    pub is_error: bool,
}

/// A tool as the model sees it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON Schema of the arguments.
    pub parameters: Value,
}

/// Why a model stopped writing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    /// The model ended its turn, with or without tool calls.
    Done,
    /// The model reached its output limit or filled its window.
    Truncated,
    /// The server paused the turn, and the history must be sent back unchanged.
    Paused,
    /// The model declined. The reply's text holds only the reason.
    Refused,
    /// The reply repeated itself or would not end, and was cut short. It holds only its distinct whole calls.
    Runaway,
}

/// The tokens that were billed. `input` excludes cached tokens on every protocol.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
    /// The cost is `None` if the price of any of these tokens is unknown.
    pub cost_usd: Option<f64>,
}

impl Usage {
    /// The size of the request, cached tokens included.
    pub fn context(&self) -> u64 {
        self.input.saturating_add(self.cache_read).saturating_add(self.cache_write)
    }

    pub fn total(&self) -> u64 {
        self.context().saturating_add(self.output)
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.cost_usd = match (self.cost_usd, other.cost_usd) {
            (Some(ours), Some(theirs)) => Some(ours + theirs),
            (None, theirs) if self.total() == 0 => theirs,
            (ours, None) if other.total() == 0 => ours,
            _ => None,
        };
        self.input = self.input.saturating_add(other.input);
        self.cache_read = self.cache_read.saturating_add(other.cache_read);
        self.cache_write = self.cache_write.saturating_add(other.cache_write);
        self.output = self.output.saturating_add(other.output);
    }
}
