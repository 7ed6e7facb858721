//! Reads a call's arguments as the model meant them.

use serde_json::{Map, Value};

/// Spellings that models have learnt from other agents, each with ours.
const SPELLINGS: [(&str, &[&str]); 11] = [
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

/// Arguments of other agents' tools that change nothing here, whatever their value.
const REMARKS: [&str; 12] = [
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
/// These change nothing while they are off.
const SWITCHES: [&str; 5] =
    ["append", "dry_run", "multiline", "dangerouslyDisableSandbox", "requires_approval"];

/// Drops the arguments that a tool of ours does not have and that ask for nothing. The tool refuses any others.
pub(crate) fn without_remarks(mut arguments: Value, schema: &Value) -> Value {
    let asks_nothing = |name: &str, value: &Value| {
        REMARKS.contains(&name)
            || SWITCHES.contains(&name) && *value == false
            || name == "output_mode" && *value == "content"
            || *value == ""
            || value.as_array().is_some_and(Vec::is_empty)
    };
    if let Some(given) = arguments.as_object_mut() {
        given.retain(|name, value| {
            schema["properties"].get(name).is_some() || !asks_nothing(name, value)
        });
    }
    arguments
}

/// Renames other spellings, drops nulls that mean nothing, and unpacks a number, flag, list or object that came as a string.
pub(crate) fn normalise(arguments: Value, schema: &Value) -> Value {
    let (Value::Object(given), Some(known)) = (&arguments, schema["properties"].as_object()) else {
        return arguments;
    };
    let mut normal = Map::new();
    for (name, value) in given
        .iter()
        .filter(|(name, value)| !value.is_null() || known.get(*name).is_some_and(takes_null))
    {
        let ours = SPELLINGS.iter().find(|(ours, others)| {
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
