//! The three protocols, and how each words an error.

use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Api {
    Anthropic,
    Chat,
    Responses,
}

impl Api {
    pub const ALL: [Self; 3] = [Self::Anthropic, Self::Chat, Self::Responses];

    /// The value of depute's `--api` that selects this protocol.
    pub fn flag(self) -> &'static str {
        match self {
            Self::Anthropic => "anthropic",
            Self::Chat => "openai-chat",
            Self::Responses => "openai-responses",
        }
    }

    pub(crate) fn path(self) -> &'static str {
        match self {
            Self::Anthropic => "/v1/messages",
            Self::Chat => "/v1/chat/completions",
            Self::Responses => "/v1/responses",
        }
    }

    pub(crate) fn invalid_request(self, message: &str) -> Value {
        self.error("invalid_request_error", None, message)
    }

    pub(crate) fn bad_key(self) -> Value {
        match self {
            Self::Anthropic => self.error("authentication_error", None, "invalid x-api-key"),
            _ => self.error(
                "invalid_request_error",
                Some("invalid_api_key"),
                "Incorrect API key provided.",
            ),
        }
    }

    pub(crate) fn overflow(self, tokens: u64, window: u64) -> Value {
        let message = match self {
            Self::Anthropic => format!("prompt is too long: {tokens} tokens > {window} maximum"),
            Self::Chat => format!(
                "This model's maximum context length is {window} tokens. \
                 However, your messages resulted in {tokens} tokens."
            ),
            Self::Responses => "Your input exceeds the context window of this model.".to_owned(),
        };
        self.error("invalid_request_error", Some("context_length_exceeded"), &message)
    }

    fn error(self, kind: &str, code: Option<&str>, message: &str) -> Value {
        match self {
            Self::Anthropic => {
                json!({"type": "error", "error": {"type": kind, "message": message}})
            }
            _ => json!({"error": {"message": message, "type": kind, "param": null, "code": code}}),
        }
    }
}
