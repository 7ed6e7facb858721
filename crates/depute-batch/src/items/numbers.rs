//! Keeps numbers as they were written. Parsing would turn `3.10` into `3.1` and round a long id.
//!
//! Such a number is held as a string that begins with a NUL, and is written out bare again.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use serde_json::{Number, Value};

/// Strings are matched too, so that digits within them are passed over.
#[allow(
    clippy::expect_used,
    reason = "the pattern is fixed, and any test would find a mistake in it"
)]
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""(?:[^"\\\n]|\\.)*"|-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?"#)
        .expect("a valid pattern")
});

/// Returns the JSON with each number that parsing would change turned into a marked string.
pub(super) fn protected(json: &str) -> String {
    let protect = |found: &Captures<'_>| match &found[0] {
        token
            if token.starts_with('"')
                || token.parse::<Number>().is_ok_and(|number| number.to_string() == token) =>
        {
            token.to_owned()
        }
        number => format!("\"\\u0000{number}\""),
    };
    TOKEN.replace_all(json, protect).into_owned()
}

/// Returns a string's own text, and any other value as JSON.
pub(crate) fn text_of(value: &Value) -> String {
    match value {
        Value::String(text) if !text.starts_with('\0') => text.clone(),
        other => json_of(other),
    }
}

fn json_of(value: &Value) -> String {
    let restore = |found: &Captures<'_>| {
        let number = found[0].strip_prefix("\"\\u0000").map(|rest| rest.trim_end_matches('"'));
        let is_number =
            |text: &&str| TOKEN.find(text).is_some_and(|token| token.len() == text.len());
        number.filter(is_number).unwrap_or(&found[0]).to_owned()
    };
    TOKEN.replace_all(&value.to_string(), restore).into_owned()
}

pub(crate) fn serialize<S: Serializer>(value: &Value, serializer: S) -> Result<S::Ok, S::Error> {
    RawValue::from_string(json_of(value)).map_err(serde::ser::Error::custom)?.serialize(serializer)
}
