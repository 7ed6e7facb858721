//! Reads a call's arguments as the model meant them.

use serde_json::{Map, Value};

/// Our argument names, each with the aliases that models have learnt from other coding agents.
const ALIASES: [(&str, &[&str]); 11] = [
    ("path", &["file_path", "filePath", "file", "filename"]),
    ("old_string", &["old_text", "oldString", "old_str", "oldText"]),
    ("new_string", &["new_text", "newString", "new_str", "newText"]),
    ("replace_all", &["replaceAll"]),
    ("command", &["cmd"]),
    ("background", &["run_in_background"]),
    ("agent_type", &["subagent_type", "type"]),
    ("prompt", &["task", "message"]),
    ("items", &["todos"]),
    ("glob", &["include"]),
    ("name", &["skill"]),
];

/// These arguments of other coding agents' tools have no effect here, whatever their value.
const IGNORED: [&str; 12] = [
    "description",
    "explanation",
    "reason",
    "justification",
    "summary",
    "title",
    "thought",
    "intent",
    "comment",
    "label",
    "-n",
    "prompt",
];
/// These arguments have no effect while they are `false`.
const IGNORED_IF_FALSE: [&str; 5] =
    ["append", "dry_run", "multiline", "dangerouslyDisableSandbox", "requires_approval"];

/// Drops the unknown arguments that would have no effect. A built-in tool refuses any other unknown argument.
pub(crate) fn without_ignored(mut arguments: Value, schema: &Value) -> Value {
    let has_no_effect = |name: &str, value: &Value| {
        IGNORED.contains(&name)
            || IGNORED_IF_FALSE.contains(&name) && *value == false
            || name == "output_mode" && *value == "content"
            || *value == ""
            || value.as_array().is_some_and(Vec::is_empty)
    };
    if let Some(given) = arguments.as_object_mut() {
        given.retain(|name, value| {
            schema["properties"].get(name).is_some() || !has_no_effect(name, value)
        });
    }
    arguments
}

/// Resolves aliases, drops meaningless nulls, and parses numbers, booleans, lists and objects that came as strings.
pub(crate) fn normalise(arguments: Value, schema: &Value) -> Value {
    let (Value::Object(given), Some(known)) = (&arguments, schema["properties"].as_object()) else {
        return arguments;
    };
    let mut normal = Map::new();
    for (name, value) in given
        .iter()
        .filter(|(name, value)| !value.is_null() || known.get(*name).is_some_and(takes_null))
    {
        let ours = ALIASES.iter().find(|(ours, others)| {
            others.contains(&name.as_str())
                && known.contains_key(*ours)
                && !given.contains_key(*ours)
        });
        let name =
            ours.filter(|_| !known.contains_key(name)).map_or(name.as_str(), |(ours, _)| ours);
        let expected = known.get(name).and_then(|property| property["type"].as_str());
        normal.insert(name.to_owned(), coerce(value, expected).unwrap_or_else(|| value.clone()));
    }
    normal.into()
}

fn takes_null(property: &Value) -> bool {
    let any_in = |key, test: fn(&Value) -> bool| {
        property[key].as_array().is_some_and(|list| list.iter().any(test))
    };
    property["type"] == "null"
        || property["nullable"] == true
        || any_in("type", |kind| kind == "null")
        || any_in("anyOf", takes_null)
        || any_in("oneOf", takes_null)
}

fn coerce(value: &Value, expected: Option<&str>) -> Option<Value> {
    match (value, expected?) {
        (Value::Number(number), "string") => Some(number.to_string().into()),
        (Value::Number(number), "integer") if number.is_f64() => {
            Some((number.as_f64()?.ceil() as i64).into())
        }
        (Value::String(text), "array") => Some(
            serde_json::from_str(text)
                .ok()
                .filter(Value::is_array)
                .unwrap_or_else(|| vec![text.clone()].into()),
        ),
        (Value::String(text), "integer" | "number" | "boolean" | "object") => {
            serde_json::from_str(text).ok()
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::normalise;

    #[test]
    fn other_spellings_and_stringly_values_are_read_as_meant() {
        let schema =
            json!({"properties": {"path": {"type": "string"}, "limit": {"type": "integer"}}});
        let given = json!({"file_path": "a.py", "limit": "20", "offset": null});
        assert_eq!(normalise(given, &schema), json!({"path": "a.py", "limit": 20}));
    }

    #[test]
    fn a_null_that_the_schema_allows_is_kept() {
        let schema = json!({"properties": {
            "a": {"type": ["string", "null"]}, "b": {"anyOf": [{"type": "null"}]}, "c": {"type": "string"},
        }});
        let given = json!({"a": null, "b": null, "c": null});
        assert_eq!(normalise(given, &schema), json!({"a": null, "b": null}));
    }
}
