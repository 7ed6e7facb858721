//! What providers refuse in a tool's schema. Any of them can stand behind a gateway, so all rules hold on every API.

use serde_json::Value;

use super::{Verdict, is_identifier};
use crate::Request;
use crate::message::list;

const TYPES: [&str; 7] = ["string", "integer", "number", "boolean", "object", "array", "null"];
/// Gemini's schema has no such fields. Moonshot takes a `$ref` only into `$defs`, and with no description beside it.
const REFUSED: [&str; 12] = [
    "$schema",
    "$id",
    "$ref",
    "$defs",
    "definitions",
    "const",
    "oneOf",
    "allOf",
    "not",
    "prefixItems",
    "exclusiveMinimum",
    "exclusiveMaximum",
];

pub fn check(request: &Request) -> Verdict {
    for (name, tool) in request.tools.iter().zip(&request.tool_specs) {
        let places = [&tool["input_schema"], &tool["parameters"], &tool["function"]["parameters"]];
        let schema = places.into_iter().find(|schema| !schema.is_null());
        schema
            .map_or(Ok(()), check_tool_schema)
            .map_err(|fault| format!("invalid schema for {name}: {fault}"))?;
    }
    Ok(())
}

/// Returns why some provider would refuse this schema of a tool's arguments.
pub fn check_tool_schema(schema: &Value) -> Verdict {
    // Anthropic and OpenAI both refuse a combination at the top.
    require!(schema["type"] == "object", "input_schema must describe an object");
    for name in
        schema["properties"].as_object().into_iter().flat_map(|properties| properties.keys())
    {
        require!(
            is_identifier(&name.replace('.', "_")),
            "Anthropic refuses the argument name {name:?}"
        );
    }
    check_node(schema)
}

fn check_node(schema: &Value) -> Verdict {
    let fields = schema.as_object().ok_or("a schema must be an object")?;
    if let Some(keyword) = REFUSED.iter().find(|keyword| fields.contains_key(**keyword)) {
        return Err(format!("unknown name {keyword:?}"));
    }
    if let Some(branches) = fields.get("anyOf") {
        // Moonshot refuses `type` beside it, and Gemini any field.
        require!(fields.len() == 1, "anyOf must be the only field");
        require!(!list(branches).is_empty(), "anyOf must list schemas");
        return list(branches).iter().try_for_each(check_node);
    }
    // Moonshot wants a type on every property, and Gemini takes no list of types.
    require!(TYPES.iter().any(|kind| schema["type"] == *kind), "type must be one known name");
    require!(
        schema["type"] != "array" || schema["items"].is_object(),
        "array schema missing items"
    );
    for value in list(&schema["enum"]) {
        require!(
            value.as_str().is_some_and(|text| !text.is_empty()),
            "Gemini refuses {value} in an enum"
        );
    }
    require!(
        schema["required"].is_null() || schema["required"].is_array(),
        "required must be a list"
    );
    for name in list(&schema["required"]) {
        let is_defined = name.as_str().is_some_and(|name| !schema["properties"][name].is_null());
        require!(is_defined, "required names {name}, which is not defined");
    }
    let properties = schema["properties"].as_object().into_iter().flat_map(|it| it.values());
    let others = fields.get("additionalProperties").filter(|others| !others.is_boolean());
    properties.chain(fields.get("items")).chain(others).try_for_each(check_node)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::check_tool_schema;

    #[test]
    fn each_form_that_a_provider_refuses_is_refused() {
        let with = |schema| json!({"type": "object", "properties": {"it": schema}});
        assert_eq!(check_tool_schema(&with(json!({"anyOf": [{"type": "string"}]}))), Ok(()));
        for schema in [
            json!(true),
            json!({"description": "No type"}),
            json!({"$ref": "#/definitions/It"}),
            json!({"type": ["string", "null"]}),
            json!({"type": "string", "anyOf": [{"type": "string"}]}),
            json!({"type": "array"}),
            json!({"type": "integer", "enum": [1]}),
            json!({"type": "number", "exclusiveMinimum": true}),
            json!({"type": "object", "required": ["absent"]}),
        ] {
            assert!(check_tool_schema(&with(schema.clone())).is_err(), "{schema}");
        }
    }
}
