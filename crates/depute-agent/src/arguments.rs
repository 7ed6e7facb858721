//! Reads a call's arguments as the model meant them.

use depute_reply::{fold, parse_literal};
use serde_json::{Map, Value};

use crate::coercion::Expected;

/// Our argument names, each with the aliases that models have learnt from other coding agents.
const ALIASES: [(&str, &[&str]); 12] = [
    ("path", &["file_path", "filePath", "file", "filename"]),
    ("old_string", &["old_text", "oldString", "old_str", "oldText"]),
    ("new_string", &["new_text", "newString", "new_str", "newText"]),
    ("replace_all", &["replaceAll"]),
    ("input", &["patch", "patchText"]),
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

/// The keys under which a model may put all the arguments, as the protocols do.
const WRAPPERS: [&str; 8] =
    ["arguments", "parameters", "args", "params", "input", "tool_input", "kwargs", "properties"];
/// The endings of the files that hold one JSON value.
const JSON_FILES: [&str; 9] = [
    ".json",
    ".jsonc",
    ".json5",
    ".geojson",
    ".ipynb",
    ".webmanifest",
    ".babelrc",
    ".eslintrc",
    ".prettierrc",
];

/// Returns the arguments of `tool` that a model has put into one more object, which may name the tool too.
pub(crate) fn unwrapped(arguments: &Value, tool: &str, schema: &Value) -> Option<Value> {
    let known = Expected::by(schema);
    let is_label = |value: &Value| value.as_str().is_some_and(|name| name == tool);
    let mut fields = arguments.as_object()?.iter().filter(|(_, value)| !is_label(value));
    let (key, inner) = fields.next().filter(|_| fields.next().is_none())?;
    let is_wrapper = (WRAPPERS.contains(&key.as_str()) || key == tool) && !known.has_property(key);
    let inner = inner.as_str().map_or_else(|| Some(inner.clone()), parse_literal)?;
    let has_ours = inner.as_object()?.keys().any(|name| our_name(name, &known).is_some());
    (is_wrapper && has_ours).then_some(inner)
}

/// Turns an object or a list that is given as the content of a JSON file into that file's text.
pub(crate) fn write_out_json(arguments: &mut Value, schema: &Value) {
    let content = &arguments["content"];
    if !content.is_object() && !content.is_array() {
        return;
    }
    let path = normalise(arguments.clone(), schema)["path"].as_str().map(str::to_lowercase);
    if path.is_some_and(|path| JSON_FILES.iter().any(|ending| path.ends_with(ending))) {
        arguments["content"] = format!("{content:#}\n").into();
    }
}

/// Drops the arguments that would have no effect. A built-in tool refuses any other unknown argument. It also
/// rounds a fraction up where an integer is wanted, since its integers are limits. A server's may be anything.
pub(crate) fn for_built_in(mut arguments: Value, schema: &Value) -> Value {
    let has_no_effect = |name: &str, value: &Value| {
        IGNORED.contains(&name)
            || IGNORED_IF_FALSE.contains(&name) && *value == false
            || name == "output_mode" && *value == "content"
            || *value == ""
            || value.as_array().is_some_and(Vec::is_empty)
    };
    if let Some(given) = arguments.as_object_mut() {
        given.retain(|name, value| match schema["properties"].get(name) {
            Some(_) => !says_none(value) || Expected::by(schema).requires(name),
            None => !has_no_effect(name, value),
        });
        for (name, value) in given.iter_mut().filter(|(_, value)| value.is_f64()) {
            if let Some(number) =
                value.as_f64().filter(|_| schema["properties"][name]["type"] == "integer")
            {
                *value = (number.ceil() as i64).into();
            }
        }
    }
    arguments
}

/// Resolves aliases, drops meaningless blanks, and parses numbers, booleans, lists and objects that came as strings.
pub(crate) fn normalise(arguments: Value, schema: &Value) -> Value {
    let Value::Object(given) = &arguments else { return arguments };
    let (known, mut normal) = (Expected::by(schema), Map::new());
    for (name, value) in given {
        let name = our_name(name, &known).filter(|ours| !given.contains_key(*ours)).unwrap_or(name);
        let expected = known.property(name);
        let is_left_out = value.is_null()
            || (says_none(value) && known.has_property(name) && !known.requires(name));
        if !is_left_out || expected.fits(value) || expected.fits(&Value::Null) {
            normal.insert(name.to_owned(), expected.argument(value.clone()));
        }
    }
    normal.into()
}

/// Whether a text is what models fill in for an argument that they do not want.
fn says_none(value: &Value) -> bool {
    matches!(value.as_str(), Some("" | "null" | "None"))
}

/// Returns the schema's name for an argument that is given under that name, in another case, or under an alias.
fn our_name<'a>(name: &str, known: &Expected<'a>) -> Option<&'a str> {
    let is_alike = |other: &str| !name.starts_with('-') && fold(other) == fold(name);
    let aliased = ALIASES.iter().filter(|(_, others)| others.iter().any(|other| is_alike(other)));
    (known.properties().find(|ours| *ours == name))
        .or_else(|| known.properties().find(|ours| !ours.starts_with('-') && is_alike(ours)))
        .or_else(|| aliased.map(|(ours, _)| *ours).find(|ours| known.has_property(ours)))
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
