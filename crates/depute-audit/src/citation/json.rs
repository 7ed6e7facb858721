//! Finds citations in a JSON report, such as one that follows a schema.

use serde_json::{Map, Value};

use super::Citation;

/// Returns a citation for each object that has a file and a line. The parser bounds the depth.
pub(super) fn citations(report: &str) -> Vec<Citation> {
    let mut pending = Vec::from_iter(crate::json::parse(
        report.split("```").nth(1).map_or(report, |fenced| fenced.trim_start_matches("json")),
    ));
    let mut found = Vec::new();
    while let Some(value) = pending.pop() {
        match value {
            Value::Array(items) => pending.extend(items.into_iter().rev()),
            Value::Object(fields) => {
                found.extend(cited_by(&fields));
                pending.extend(fields.into_iter().rev().map(|(_, value)| value));
            }
            _ => {}
        }
    }
    found
}

fn cited_by(fields: &Map<String, Value>) -> Option<Citation> {
    let field = |names: &[&str]| names.iter().find_map(|name| fields.get(*name));
    let path = field(&["path", "file", "file_path", "filename"])?.as_str()?;
    let line = u32::try_from(field(&["line", "line_number", "lineno"])?.as_u64()?).ok()?;
    Some(Citation::new(path, (line, line), None))
}
