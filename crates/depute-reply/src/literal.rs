//! Values as models write them: JSON, Python's literals, and Gemma's form with bare keys and tokens for quotes.
//!
//! Nothing is completed or guessed, so a value that was cut off does not parse.

use serde_json::{Map, Value};

const MAX_DEPTH: usize = 32;
/// Each quote, and whether a backslash escapes within it. Longer quotes come first.
const QUOTES: [(&str, bool); 6] = [
    ("<|\"|>", false),
    ("<escape>", false),
    ("\"\"\"", true),
    ("'''", true),
    ("\"", true),
    ("'", true),
];

/// Parses a text that is one value and nothing else.
pub fn parse_literal(mut text: &str) -> Option<Value> {
    value(&mut text).filter(|_| text.trim().is_empty())
}

/// Takes a value from the start of `rest`.
pub(crate) fn value(rest: &mut &str) -> Option<Value> {
    nested(rest, 0)
}

/// Takes `(name=value, …)` from the start of `rest`.
pub(crate) fn keyword_arguments(rest: &mut &str) -> Option<Map<String, Value>> {
    eat(rest, "(").then(|| fields(rest, ")", 0))?
}

/// Skips white space, and takes `token` if it comes next.
pub(crate) fn eat(rest: &mut &str, token: &str) -> bool {
    rest.trim_start().strip_prefix(token).map(|after| *rest = after).is_some()
}

fn nested(rest: &mut &str, depth: usize) -> Option<Value> {
    if depth > MAX_DEPTH {
        return None;
    }
    if eat(rest, "{") {
        return fields(rest, "}", depth).map(Value::Object);
    }
    if eat(rest, "[") {
        return list(rest, "]", |rest| nested(rest, depth + 1)).map(Value::Array);
    }
    match word(rest) {
        "" => string(rest, false).map(Value::String),
        "r" => string(rest, true).map(Value::String),
        word if word.eq_ignore_ascii_case("none") => Some(Value::Null),
        word => serde_json::from_str(&word.to_ascii_lowercase()).ok(),
    }
}

fn fields(rest: &mut &str, close: &str, depth: usize) -> Option<Map<String, Value>> {
    let field = |rest: &mut &str| {
        let key = match word(rest) {
            "" => string(rest, false)?,
            word => word.to_owned(),
        };
        (eat(rest, ":") || eat(rest, "=")).then_some(())?;
        Some((key, nested(rest, depth + 1)?))
    };
    Some(list(rest, close, field)?.into_iter().collect())
}

fn list<T>(rest: &mut &str, close: &str, item: impl Fn(&mut &str) -> Option<T>) -> Option<Vec<T>> {
    let mut items = Vec::new();
    while !eat(rest, close) {
        items.push(item(rest)?);
        if !eat(rest, ",") {
            return eat(rest, close).then_some(items);
        }
    }
    Some(items)
}

fn word<'a>(rest: &mut &'a str) -> &'a str {
    let text = rest.trim_start();
    *rest = text.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_-+.".contains(c));
    &text[..text.len() - rest.len()]
}

fn string(rest: &mut &str, is_raw: bool) -> Option<String> {
    let (quote, escapes) = QUOTES.into_iter().find(|(quote, _)| eat(rest, quote))?;
    if is_raw || !escapes {
        let (text, after) = rest.split_once(quote)?;
        *rest = after;
        return Some(text.to_owned());
    }
    let mut text = String::new();
    loop {
        if let Some(after) = rest.strip_prefix(quote) {
            *rest = after;
            return Some(text);
        }
        match character(rest)? {
            '\\' => escape(rest, &mut text)?,
            other => text.push(other),
        }
    }
}

fn escape(rest: &mut &str, text: &mut String) -> Option<()> {
    match character(rest)? {
        'n' => text.push('\n'),
        'r' => text.push('\r'),
        't' => text.push('\t'),
        'b' => text.push('\u{8}'),
        'f' => text.push('\u{c}'),
        'x' => text.push(char::from_u32(hex(rest, 2)?.into())?),
        'u' => {
            let mut units = vec![hex(rest, 4)?];
            if (0xD800..0xDC00).contains(&units[0]) {
                *rest = rest.strip_prefix("\\u")?;
                units.push(hex(rest, 4)?);
            }
            text.push_str(&String::from_utf16(&units).ok()?);
        }
        plain @ ('\\' | '/' | '"' | '\'') => text.push(plain),
        // Python keeps such a backslash, and so does a model that writes the pattern `\d` into JSON.
        other => text.extend(['\\', other]),
    }
    Some(())
}

fn character(rest: &mut &str) -> Option<char> {
    let next = rest.chars().next()?;
    *rest = &rest[next.len_utf8()..];
    Some(next)
}

fn hex(rest: &mut &str, digits: usize) -> Option<u16> {
    let (number, after) = rest.split_at_checked(digits)?;
    *rest = after;
    u16::from_str_radix(number, 16).ok()
}
