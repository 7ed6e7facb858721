//! What the chat templates and validators of open models refuse, on Chat Completions.

use serde_json::{Value, json};

use crate::message::{list, string};

#[derive(Clone, Copy, Debug)]
pub enum Template {
    /// Mistral Nemo's Jinja template, behind llama.cpp.
    Mistral,
    /// The validator of `mistral-common` for its older tokenizers, behind vLLM.
    MistralCommon,
    /// Gemma 2's Jinja template, which has neither a system role nor a role for tools.
    Gemma,
    /// Llama 3.1's Jinja template.
    Llama,
}

impl Template {
    /// Returns the status and the body of the error, if the request raises one.
    pub(crate) fn refusal(self, body: &Value) -> Option<(u16, Value)> {
        let code = if matches!(self, Self::Mistral) { 500 } else { 400 };
        let message = self.fault(list(&body["messages"]))?;
        Some((code, json!({"error": {"code": code, "message": message}})))
    }

    fn fault(self, messages: &[Value]) -> Option<&'static str> {
        let has_calls = |message: &Value| !message["tool_calls"].is_null();
        let turns = || messages.iter().filter(|message| message["role"] != "system");
        let is_nine = |id: &str| id.len() == 9 && id.bytes().all(|it| it.is_ascii_alphanumeric());
        let mut calls = messages.iter().flat_map(|message| list(&message["tool_calls"]));
        let has_bad_id = calls.any(|call| !is_nine(string(&call["id"])));
        let faults = match self {
            Self::Mistral => vec![
                (
                    !alternate(turns().filter(|it| it["role"] != "tool" && !has_calls(it))),
                    "After the optional system message, conversation roles must alternate user/assistant/...",
                ),
                (has_bad_id, "Tool call IDs should be alphanumeric strings with length 9!"),
            ],
            Self::MistralCommon => vec![
                (
                    messages
                        .windows(2)
                        .any(|it| it[0]["role"] == "tool" && it[1]["role"] == "user"),
                    "Unexpected role 'user' after role 'tool'",
                ),
                (
                    messages.iter().any(|it| has_calls(it) && !string(&it["content"]).is_empty()),
                    "Assistant message must have either content or tool_calls, but not both.",
                ),
                (has_bad_id, "Tool call id must be a-z, A-Z, 0-9, with a length of 9."),
            ],
            Self::Gemma => vec![
                (turns().count() < messages.len(), "System role not supported"),
                (!alternate(turns()), "Conversation roles must alternate user/assistant/..."),
            ],
            Self::Llama => vec![(
                messages.iter().any(|message| list(&message["tool_calls"]).len() > 1),
                "This model only supports single tool-calls at once!",
            )],
        };
        faults.into_iter().find_map(|(is_raised, message)| is_raised.then_some(message))
    }
}

fn alternate<'a>(messages: impl Iterator<Item = &'a Value>) -> bool {
    messages.enumerate().all(|(at, message)| (message["role"] == "user") == (at % 2 == 0))
}
