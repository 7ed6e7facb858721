//! Reads JSON items: a series of values, or one array that is bare or the only field of an object.

use serde_json::{Deserializer, Value};

use super::{MAX_ITEMS, numbers};

/// Whether `text` opens with an object or array that ends its line. `[1] Smith, 2020` does not.
pub(super) fn begins(text: &str) -> bool {
    let mut values = Deserializer::from_str(text).into_iter();
    matches!(values.next(), Some(Ok(Value::Object(_) | Value::Array(_))))
        && text[values.byte_offset()..].lines().next().is_none_or(|rest| rest.trim().is_empty())
}

pub(super) fn parse(text: &str, wanted: &[&str]) -> serde_json::Result<Vec<Value>> {
    // No line of JSON can begin like a comment, so none is lost.
    let is_comment =
        |line: &str| ["//", "#"].iter().any(|mark| line.trim_start().starts_with(mark));
    let lines: Vec<_> = text.lines().map(|line| if is_comment(line) { "" } else { line }).collect();
    let text = &numbers::protected(&lines.join("\n"));
    let values = Deserializer::from_str(text).into_iter().take(MAX_ITEMS + 1);
    let mut values = values.collect::<Result<Vec<Value>, _>>()?;
    Ok(match values.as_mut_slice() {
        [Value::Array(items)] => std::mem::take(items),
        // A wrapper such as {"items": [...]} is removed, unless the template asks for that field.
        [Value::Object(fields)] if fields.len() == 1 => match fields.iter_mut().next() {
            Some((name, Value::Array(items))) if !wanted.contains(&name.as_str()) => {
                std::mem::take(items)
            }
            _ => values,
        },
        _ => values,
    })
}
