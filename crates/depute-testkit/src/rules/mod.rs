//! What the real APIs answer with 400.

/// Rejects the request with the message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(format!($($message)+));
        }
    };
}

mod anthropic;
mod chat;
mod responses;
mod schemas;

use std::collections::BTreeSet;

pub use self::schemas::check_tool_schema;
use crate::{Api, Message, Request, Role};

type Verdict = Result<(), String>;

pub fn check(request: &Request) -> Verdict {
    require!(!request.model.is_empty(), "model is required");
    require!(request.settings["stream"] == true, "this server only streams");
    require!(!request.messages.is_empty(), "at least one message is required");
    check_tools(request)?;
    match request.api {
        Api::Anthropic => anthropic::check_settings(request),
        Api::Chat => chat::check_settings(request),
        Api::Responses => responses::check_settings(request),
    }?;
    schemas::check(request)?;

    let conversation = &request.conversation;
    let already_checked =
        if conversation.accepted_with == request.head().hash { conversation.reused } else { 0 };
    for index in already_checked..conversation.messages.len() {
        check_message(request, index).map_err(|fault| format!("message {index}: {fault}"))?;
    }
    Ok(())
}

/// `known` holds the names of the fields, separated by spaces.
fn check_fields(object: &serde_json::Value, known: &str) -> Verdict {
    for field in object.as_object().into_iter().flat_map(|fields| fields.keys()) {
        require!(known.split(' ').any(|name| name == field), "unknown parameter: {field}");
    }
    Ok(())
}

fn check_tools(request: &Request) -> Verdict {
    let mut seen = BTreeSet::new();
    for name in &request.tools {
        require!(is_identifier(name), "tool name {name:?} does not match {IDENTIFIER}");
        require!(seen.insert(name), "tool names must be unique: {name}");
    }
    let has_choice = !request.settings["tool_choice"].is_null();
    require!(
        !has_choice || !seen.is_empty(),
        "tool_choice is only allowed when tools are specified"
    );
    Ok(())
}

fn check_message(request: &Request, index: usize) -> Verdict {
    let messages = &request.conversation.messages;
    let message = &messages[index];
    require!(index == 0 || message.role != Role::System, "the system message must come first");
    for call in &message.calls {
        require!(!call.id.is_empty() && !call.name.is_empty(), "a call needs an id and a name");
        require!(call.arguments.is_object(), "the arguments of {} are not a JSON object", call.id);
    }
    let is_last = index + 1 == messages.len();
    require!(!is_last || message.calls.is_empty(), "call {} has no result", message.calls[0].id);
    check_pairs(index.checked_sub(1).map(|previous| &*messages[previous]), message)?;
    match request.api {
        Api::Anthropic => anthropic::check_message(request, message, index + 2 == messages.len()),
        Api::Chat => chat::check_message(message),
        Api::Responses => responses::check_message(message),
    }
}

fn check_pairs(previous: Option<&Message>, message: &Message) -> Verdict {
    let mut unanswered = BTreeSet::new();
    for call in previous.iter().flat_map(|previous| &previous.calls) {
        require!(unanswered.insert(&call.id), "call ids must be unique: {}", call.id);
    }
    for result in &message.results {
        let id = &result.call_id;
        require!(unanswered.remove(id), "result {id} answers no call of the previous message");
    }
    unanswered.first().map_or(Ok(()), |id| Err(format!("call {id} has no result")))
}

const IDENTIFIER: &str = "^[a-zA-Z0-9_-]{1,64}$";

fn is_identifier(text: &str) -> bool {
    (1..=64).contains(&text.len())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}
