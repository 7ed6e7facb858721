//! Calls in which the tool's name is part of the JSON.

use serde_json::{Map, Value};

use super::{Call, Context, Tool};
use crate::parse_literal;

const NAME_KEYS: [&str; 8] = [
    "name",
    "tool",
    "tool_name",
    "function",
    "function_name",
    "action",
    "recipient_name",
    "command",
];
const ARGUMENT_KEYS: [&str; 8] = [
    "arguments",
    "parameters",
    "args",
    "params",
    "input",
    "action_input",
    "tool_input",
    "tool_args",
];
/// The keys under which protocols put a call, or a list of calls.
const ENVELOPES: [&str; 6] =
    ["function", "function_call", "tool_call", "tool_calls", "tool_use", "tool_uses"];
/// The keys that may stand beside a call. Any other makes the object data.
const REMARKS: [&str; 9] =
    ["id", "type", "index", "tool_call_id", "call_id", "thought", "reasoning", "role", "content"];

/// Returns the calls that a value holds, or none if it is data. One that cannot be run is `None`.
pub(super) fn calls(value: &Value, is_marked: bool, context: &Context<'_>) -> Vec<Option<Call>> {
    match value {
        Value::Array(items) => {
            let each: Vec<_> = items.iter().map(|item| calls(item, is_marked, context)).collect();
            if each.iter().any(Vec::is_empty) { Vec::new() } else { each.concat() }
        }
        Value::Object(fields) if is_marked || !is_report(fields, context) => {
            let is_envelope = |key: &&str| fields.get(*key).is_some_and(|it| !it.is_string());
            match ENVELOPES.into_iter().find(is_envelope) {
                Some(key) if has_only(fields, &[key]) => calls(&fields[key], is_marked, context),
                _ => Vec::from_iter(call(fields, is_marked, context)),
            }
        }
        _ => Vec::new(),
    }
}

/// Whether the answer's schema asks for an object with these keys.
fn is_report(fields: &Map<String, Value>, context: &Context<'_>) -> bool {
    context.schema.map(Value::to_string).is_some_and(|schema| {
        fields.keys().next().is_some_and(|key| schema.contains(&format!("\"{key}\"")))
    })
}

fn has_only(fields: &Map<String, Value>, keys: &[&str]) -> bool {
    fields.keys().all(|key| keys.contains(&key.as_str()) || REMARKS.contains(&key.as_str()))
}

/// The outer option says whether the object is a call at all.
fn call(
    fields: &Map<String, Value>,
    is_marked: bool,
    context: &Context<'_>,
) -> Option<Option<Call>> {
    let named = NAME_KEYS.into_iter().find_map(|key| Some((key, fields.get(key)?.as_str()?)));
    let Some((name_key, name)) = named else {
        // The name may be the only key: `{"grep": {"pattern": "x"}}`.
        let (name, arguments) = fields.iter().next().filter(|_| is_marked && fields.len() == 1)?;
        return Some(Some(Call::of((context.tool)(name)?, arguments.as_object()?.clone())));
    };
    let tool = (context.tool)(name);
    let nested = ARGUMENT_KEYS.into_iter().find_map(|key| {
        let arguments = match fields.get(key).filter(|_| has_only(fields, &[name_key, key]))? {
            Value::String(text) => parse_literal(text)?,
            Value::Null => Map::new().into(),
            other => other.clone(),
        };
        let Value::Object(arguments) = arguments else { return None };
        Some((key, arguments))
    });
    let is_standard = |key| name_key == "name" && ["arguments", "parameters"].contains(&key);
    match nested {
        // A model that repeats the definition of a tool does not call it.
        Some((_, arguments)) if arguments.get("type").is_some_and(|kind| kind == "object") => None,
        Some((key, arguments)) if is_marked || is_standard(key) => {
            Some(tool.map(|tool| Call::of(tool, arguments)))
        }
        Some((_, arguments)) => Call::if_evident(tool?, name, arguments).map(Some),
        // Some models put the arguments beside the name.
        None => {
            let (tool, mut arguments) = (tool?, fields.clone());
            arguments.shift_remove(name_key);
            let mut required = tool.parameters["required"].as_array().into_iter().flatten();
            let is_complete =
                required.all(|key| key.as_str().is_some_and(|key| arguments.contains_key(key)));
            match (is_complete, is_marked) {
                (true, true) => Some(Some(Call::of(tool, arguments))),
                (true, false) if name_key != "name" => {
                    Call::if_evident(tool, name, arguments).map(Some)
                }
                // A report may well have a `name`, but hardly a tool's name with all of that tool's arguments.
                (true, false) => Call::if_evident(tool, name, arguments).map(|_| None),
                (false, _) => fields.contains_key("arguments").then_some(None),
            }
        }
    }
}

impl Call {
    pub(super) fn of(tool: Tool<'_>, arguments: Map<String, Value>) -> Self {
        Self { tool: tool.name.to_owned(), arguments }
    }

    /// A form that other things have too is a call only under the tool's own name, and with one of its arguments.
    pub(super) fn if_evident(
        tool: Tool<'_>,
        name: &str,
        arguments: Map<String, Value>,
    ) -> Option<Self> {
        let is_known = |key: &String| tool.parameters["properties"].get(key).is_some();
        let is_evident =
            name.contains(tool.name) && (tool.name.contains('_') || arguments.keys().any(is_known));
        is_evident.then(|| Self::of(tool, arguments))
    }
}
