//! Reads a JSON report, such as one that follows a schema.

use serde_json::Value;

/// Parses a report that is only JSON, with or without a fence. The parser bounds the depth.
pub(crate) fn parse(report: &str) -> Option<Value> {
    let json = report.trim().trim_start_matches("```json").trim_matches('`');
    serde_json::from_str(json).ok().filter(|value: &Value| value.is_object() || value.is_array())
}

/// A line for each field, so that `"files_changed": ["a.py"]` reads "files changed: a.py".
pub(crate) fn as_prose(value: &Value) -> String {
    match value {
        Value::Object(fields) => {
            let line = |(name, value): (&String, &Value)| {
                format!("\n\n{}: {}", name.replace('_', " "), as_prose(value))
            };
            fields.iter().map(line).collect()
        }
        Value::Array(items) => items.iter().map(as_prose).collect::<Vec<_>>().join(", "),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
