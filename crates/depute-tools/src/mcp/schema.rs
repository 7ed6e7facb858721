//! Rewrites input schemas so that every provider accepts them. A refused schema would fail every request.

use std::collections::HashMap;

use serde_json::{Map, Value, json};

use super::names::{MAX_NAME_BYTES, Names};

type Object = Map<String, Value>;

const COMBINATIONS: [&str; 3] = ["allOf", "anyOf", "oneOf"];

pub(super) struct Portable {
    pub schema: Value,
    /// The server's own name for each argument that had to be renamed.
    pub renamed: HashMap<String, String>,
}

/// Returns a schema that accepts all that `given` does. The server still validates its own arguments.
pub(super) fn portable(given: &Object) -> Portable {
    let mut schema = given.clone();
    let mut properties = take_object(&mut schema, "properties");
    // The top level must be one plain object.
    for keyword in COMBINATIONS {
        let Some(Value::Array(branches)) = schema.shift_remove(keyword) else { continue };
        for mut branch in branches.iter().filter_map(|branch| followed(given, branch)).cloned() {
            merge(&mut properties, take_object(&mut branch, "properties"));
        }
    }
    if let Some(mut target) = given.get("$ref").and_then(|link| target(given, link)).cloned() {
        merge(&mut properties, take_object(&mut target, "properties"));
        schema.extend(target.shift_remove_entry("required"));
    }
    for keyword in ["$ref", "$id", "enum", "const", "not"] {
        schema.shift_remove(keyword);
    }

    let (mut names, mut renamed) = (Names::default(), HashMap::new());
    let mut valid = Object::new();
    for (own, property) in properties {
        let name = names.allocate(&own, MAX_NAME_BYTES);
        if name != own {
            let required = schema.get_mut("required").and_then(Value::as_array_mut);
            for entry in required.into_iter().flatten().filter(|entry| **entry == own) {
                *entry = name.as_str().into();
            }
            renamed.insert(name.clone(), own);
        }
        valid.insert(name, property);
    }
    schema.insert("type".into(), "object".into());
    schema.insert("properties".into(), valid.into());
    let mut schema = Value::Object(schema);
    repair(&mut schema);
    Portable { schema, renamed }
}

fn take_object(schema: &mut Object, keyword: &str) -> Object {
    match schema.shift_remove(keyword) {
        Some(Value::Object(object)) => object,
        _ => Object::new(),
    }
}

fn merge(properties: &mut Object, more: Object) {
    for (name, property) in more {
        match properties.get_mut(&name) {
            Some(known) if *known == property => {}
            Some(known) => match known.get_mut("anyOf").and_then(Value::as_array_mut) {
                Some(choices) => choices.push(property),
                None => *known = json!({ "anyOf": [known, property] }),
            },
            None => drop(properties.insert(name, property)),
        }
    }
}

fn followed<'a>(root: &'a Object, schema: &'a Value) -> Option<&'a Object> {
    schema.get("$ref").map_or(schema.as_object(), |link| target(root, link))
}

fn target<'a>(root: &'a Object, link: &Value) -> Option<&'a Object> {
    let (section, name) = link.as_str()?.strip_prefix("#/")?.split_once('/')?;
    root.get(section)?.get(name)?.as_object()
}

/// Fixes the constructs that providers refuse. The JSON parser's depth limit bounds the recursion.
fn repair(schema: &mut Value) {
    let Some(object) = schema.as_object_mut() else {
        *schema = json!({});
        return;
    };
    object.shift_remove("$schema");
    object.retain(|keyword, value| !value.is_null() || keyword == "const");
    if let Some(Value::Array(tuple)) = object.get("items") {
        let items = if tuple.is_empty() { json!({}) } else { json!({ "anyOf": tuple }) };
        object.insert("items".into(), items);
    }
    let is_array = |kind: &Value| match kind {
        Value::Array(kinds) => kinds.iter().any(|kind| kind == "array"),
        kind => kind == "array",
    };
    if object.get("type").is_some_and(is_array) {
        object.entry("items").or_insert_with(|| json!({}));
    }
    if let Some(Value::Array(mut required)) = object.shift_remove("required") {
        if let Some(known) = object.get("properties") {
            required.retain(|name| name.as_str().is_some_and(|name| known.get(name).is_some()));
        }
        object.insert("required".into(), required.into());
    }
    for (keyword, value) in object {
        match (keyword.as_str(), value) {
            ("properties" | "$defs" | "definitions", Value::Object(inner)) => {
                inner.values_mut().for_each(repair);
            }
            (keyword, Value::Array(inner)) if COMBINATIONS.contains(&keyword) => {
                inner.iter_mut().for_each(repair);
            }
            ("items", inner) | ("additionalProperties", inner @ Value::Object(_)) => repair(inner),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn made_portable(schema: Value) -> Value {
        portable(schema.as_object().unwrap()).schema
    }

    #[test]
    fn an_empty_schema_becomes_an_object() {
        assert_eq!(made_portable(json!({})), json!({"type": "object", "properties": {}}));
    }

    #[test]
    fn alternatives_at_the_top_become_one_object() {
        let definitions = json!({"B": {"properties": {"kind": {"const": "b"}}}});
        let schema = json!({
            "oneOf": [{"properties": {"kind": {"const": "a"}, "a": true}}, {"$ref": "#/$defs/B"}],
            "$defs": definitions,
        });
        let properties = json!({"kind": {"anyOf": [{"const": "a"}, {"const": "b"}]}, "a": {}});
        assert_eq!(
            made_portable(schema),
            json!({"type": "object", "properties": properties, "$defs": definitions})
        );
    }

    #[test]
    fn lists_get_items_and_arguments_get_valid_names() {
        let schema = json!({
            "$schema": "draft-04",
            "properties": {"ids[]": {"type": "array", "required": true}, "required": {"type": "string"}},
            "required": ["ids[]", "absent"],
        });
        let Portable { schema, renamed } = portable(schema.as_object().unwrap());
        let properties =
            json!({"ids__": {"type": "array", "items": {}}, "required": {"type": "string"}});
        assert_eq!(
            schema,
            json!({"type": "object", "properties": properties, "required": ["ids__"]})
        );
        assert_eq!(renamed["ids__"], "ids[]");
    }
}
