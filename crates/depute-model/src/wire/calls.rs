//! Turns the pieces of a tool call into a call that is safe to run and to replay.

use serde_json::{Map, Value};

use crate::ToolCall;

/// This leaves room, under the parser's own limit, for the log record and the request around the arguments.
pub(super) const MAX_DEPTH: usize = 64;

/// Why a call cannot be run. The message goes to the model as the call's result.
#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error("the call names no tool, so it was not run")]
    NoName,
    #[error(
        "the call was cut off before its arguments ended, so it was not run; send it again, in smaller pieces if it was long"
    )]
    CutOff,
    #[error("the arguments nest over {MAX_DEPTH} deep, so the call was not run")]
    TooDeep,
    #[error("the arguments were not a JSON object, so the call was not run")]
    NotAnObject,
    #[error("the arguments were not valid JSON ({0}), so the call was not run")]
    InvalidJson(serde_json::Error),
}

/// `maybe_cut` marks the last call of a truncated reply, where empty arguments may mean that none got through.
pub(super) fn finish_call(id: &str, name: &str, arguments: &str, maybe_cut: bool) -> ToolCall {
    let parsed = match parse(arguments) {
        _ if name.is_empty() => Err(Fault::NoName),
        Ok(fields) if fields.is_empty() && maybe_cut => Err(Fault::CutOff),
        parsed => parsed,
    };
    let (fields, fault) = match parsed {
        Ok(fields) => (fields, None),
        Err(fault) => (Map::new(), Some(fault.to_string())),
    };
    ToolCall {
        id: if id.is_empty() { format!("call_{:016x}", fastrand::u64(..)) } else { id.to_owned() },
        name: if name.is_empty() { "unnamed" } else { name }.to_owned(),
        arguments: Value::Object(fields),
        fault,
    }
}

/// Arguments as text, whether they came as a string or as an object.
pub(super) fn arguments_text(arguments: &Value) -> String {
    match arguments {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn parse(arguments: &str) -> Result<Map<String, Value>, Fault> {
    if arguments.trim().is_empty() {
        return Ok(Map::new());
    }
    match serde_json::from_str(arguments) {
        Ok(value) if depth(&value) > MAX_DEPTH => Err(Fault::TooDeep),
        Ok(Value::Object(fields)) => Ok(fields),
        Ok(Value::Null) => Ok(Map::new()),
        // Some models encode the object twice.
        Ok(Value::String(inner)) if inner.trim_start().starts_with(['{', '"']) => parse(&inner),
        Ok(Value::Array(items)) if items.len() == 1 && items[0].is_object() => {
            parse(&items[0].to_string())
        }
        Ok(_) => Err(Fault::NotAnObject),
        Err(error) if error.is_eof() => Err(Fault::CutOff),
        Err(error) => Err(Fault::InvalidJson(error)),
    }
}

pub(super) fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}
