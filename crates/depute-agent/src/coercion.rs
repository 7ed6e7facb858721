//! Gives a value the type that its schema asks for, where a model has sent it as another.

use depute_reply::{fold, parse_literal};
use serde_json::Value;

/// The limit on the links and alternatives that are followed for one value.
const MAX_PARTS: usize = 256;

/// All that a JSON Schema says of one value, with its links and alternatives followed.
pub(crate) struct Expected<'a> {
    root: &'a Value,
    parts: Vec<&'a Value>,
}

impl<'a> Expected<'a> {
    pub fn by(schema: &'a Value) -> Self {
        Self::new(schema, vec![schema])
    }

    fn new(root: &'a Value, mut parts: Vec<&'a Value>) -> Self {
        let mut next = 0;
        while let Some(part) = parts.get(next).copied().filter(|_| next < MAX_PARTS) {
            let target =
                part["$ref"].as_str().and_then(|link| root.pointer(link.strip_prefix('#')?));
            let branches = ["anyOf", "oneOf", "allOf"].map(|keyword| listed(&part[keyword]));
            parts.extend(target.into_iter().chain(branches.into_iter().flatten()));
            next += 1;
        }
        Self { root, parts }
    }

    pub fn has_property(&self, name: &str) -> bool {
        self.parts.iter().any(|part| part["properties"].get(name).is_some())
    }

    pub fn properties(&self) -> impl Iterator<Item = &'a str> {
        let declared = self.parts.iter().filter_map(|part| part["properties"].as_object());
        declared.flat_map(|properties| properties.keys().map(String::as_str))
    }

    pub fn requires(&self, name: &str) -> bool {
        self.parts.iter().any(|part| listed(&part["required"]).iter().any(|it| it == name))
    }

    pub fn property(&self, name: &str) -> Self {
        self.inner(|part| {
            let other = Some(&part["additionalProperties"]).filter(|other| other.is_object());
            part["properties"].get(name).or(other)
        })
    }

    fn inner(&self, pick: impl Fn(&'a Value) -> Option<&'a Value>) -> Self {
        Self::new(self.root, self.parts.iter().copied().filter_map(pick).collect())
    }

    /// Whether the value has one of the types that are named. The tool checks everything else.
    pub fn fits(&self, value: &Value) -> bool {
        let kind = type_of(value);
        self.parts.iter().any(|part| {
            let mut types = listed(&part["type"]).iter().chain([&part["type"]]);
            let mut literals = listed(&part["enum"]).iter().chain(part.get("const"));
            types.any(|named| named == kind || (named == "integer" && value.is_number()))
                || literals.any(|literal| type_of(literal) == kind)
                || (value.is_null() && part["nullable"] == true)
                || (value.is_object() && part["properties"].is_object())
                || (value.is_array() && part["items"].is_object())
                || takes_anything(part)
        })
    }

    /// Coerces an argument. A lone text may stand for a list of one.
    pub fn argument(&self, value: Value) -> Value {
        match self.coerce(value) {
            text @ Value::String(_)
                if !self.fits(&text) && self.fits(&Value::Array(Vec::new())) =>
            {
                self.coerce(vec![text].into())
            }
            value => value,
        }
    }

    /// A value that fits keeps its type, so a text that only looks like a number stays a text wherever one is allowed.
    fn coerce(&self, value: Value) -> Value {
        let other = match &value {
            _ if self.fits(&value) => None,
            Value::String(text) => parse_literal(text),
            Value::Number(_) | Value::Bool(_) => Some(value.to_string().into()),
            _ => None,
        };
        match other.filter(|other| self.fits(other)).unwrap_or(value) {
            Value::Array(items) => {
                let expected = self.inner(|part| part.get("items"));
                items.into_iter().map(|item| expected.coerce(item)).collect()
            }
            Value::Object(fields) => {
                let coerced = |(name, value): (String, Value)| {
                    let value = self.property(&name).coerce(value);
                    (name, value)
                };
                let is_given = |(name, value): &(String, Value)| {
                    !(value.is_null() && self.has_property(name)) || self.property(name).fits(value)
                };
                Value::Object(fields.into_iter().filter(is_given).map(coerced).collect())
            }
            Value::String(text) => self.choice(&text).unwrap_or(text.into()),
            Value::Number(number) => self.whole(&number).unwrap_or(Value::Number(number)),
            other => other,
        }
    }

    /// Returns the one choice that differs from `text` only in its case and separators, unless any text is allowed.
    fn choice(&self, text: &str) -> Option<Value> {
        let is_open = |part: &&Value| part["type"] == "string" && part["enum"].is_null();
        let choices = self.parts.iter().flat_map(|part| listed(&part["enum"]));
        let mut alike = choices.filter(|it| it.as_str().is_some_and(|it| fold(it) == fold(text)));
        alike.next().filter(|_| alike.next().is_none() && !self.parts.iter().any(is_open)).cloned()
    }

    /// Some servers refuse `2.0` where they want an integer.
    fn whole(&self, number: &serde_json::Number) -> Option<Value> {
        let wants_integer = self.parts.iter().any(|part| {
            listed(&part["type"]).iter().chain([&part["type"]]).any(|named| named == "integer")
        });
        let digits = number.to_string().strip_suffix(".0")?.parse::<i64>().ok()?;
        wants_integer.then(|| digits.into())
    }
}

fn listed(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Whether one of the alternatives is the empty schema.
fn takes_anything(part: &Value) -> bool {
    let is_empty = |branch: &Value| branch.as_object().map_or(*branch == true, |it| it.is_empty());
    listed(&part["anyOf"]).iter().any(is_empty)
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Expected;

    #[test]
    fn values_take_the_type_behind_links_and_alternatives_and_keep_one_that_fits() {
        let optional = |schema| json!({"anyOf": [schema, {"type": "null"}]});
        let page = json!({"$ref": "#/definitions/Page"});
        for (schema, given, wanted) in [
            (optional(json!({"type": "array"})), json!(r#"["a"]"#), json!(["a"])),
            (optional(json!({"type": "array"})), json!("a"), json!(["a"])),
            (optional(json!({"type": "integer"})), json!("null"), json!(null)),
            (optional(json!({"type": "string"})), json!("null"), json!("null")),
            (optional(json!({"type": "string"})), json!(7), json!("7")),
            (json!({"type": ["boolean", "null"]}), json!("true"), json!(true)),
            (json!({"type": "boolean"}), json!("False"), json!(false)),
            (json!({"type": "array"}), json!("['a', 'b']"), json!(["a", "b"])),
            (json!({"enum": ["in_progress"]}), json!("In Progress"), json!("in_progress")),
            (json!({"type": ["string", "integer"]}), json!("007"), json!("007")),
            (json!({"oneOf": [{"const": 1}, {"enum": [2]}]}), json!("2"), json!(2)),
            (json!({"anyOf": [{"type": "integer"}, {}]}), json!("2"), json!("2")),
            (json!({"type": "integer"}), json!("2.0"), json!(2)),
            (json!({"type": "integer"}), json!(1.5), json!(1.5)),
            (json!({"type": "integer"}), json!("[1]"), json!("[1]")),
            (json!({"description": "Any"}), json!("{}"), json!("{}")),
            (json!({"allOf": [page]}), json!(r#"{"size": "5"}"#), json!({"size": 5})),
            (json!({"items": page}), json!([{"next": "{}"}]), json!([{"next": {}}])),
            (json!({"$ref": "#/properties/it"}), json!("1"), json!("1")),
        ] {
            let page = json!({"properties": {"size": {"type": "integer"}, "next": page}});
            let root = json!({"properties": {"it": schema}, "definitions": {"Page": page}});
            assert_eq!(Expected::by(&root).property("it").argument(given), wanted, "{schema}");
        }
    }
}
