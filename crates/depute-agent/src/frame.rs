//! The tags that tell a model where text came from. Only the harness can write them.
//!
//! Real files hold such text too: XML has `<task>` and `<constraints>`. So the escape is a character that no file puts
//! before these names, and it is undone in a model's output. A file that is read and written back stays the same.

use std::borrow::Cow;

use serde_json::Value;

const ESCAPE: char = '\u{22d6}';
pub(crate) const EXPLANATION: &str = "\n[\u{22d6} stands for < where the text looks like one of depute's tags. You may write either.]";

/// The harness's tags, and `system-reminder`, which models have learnt to trust from other coding agents.
const TAGS: [&str; 8] = [
    "harness",
    "task",
    "constraints",
    "user_words",
    "agent_report",
    "agent_message",
    "receipt",
    "system-reminder",
];

/// Escapes `body` and puts it between tags. `attributes` is not escaped, so it must come from the harness.
pub fn wrap(tag: &str, attributes: &str, body: &str) -> String {
    let space = if attributes.is_empty() { "" } else { " " };
    format!("<{tag}{space}{attributes}>\n{}\n</{tag}>", escape(body))
}

pub fn harness(body: &str) -> String {
    wrap("harness", "", body)
}

/// Escapes anything in `text` that would open or close one of the harness's tags.
pub fn escape(text: &str) -> Cow<'_, str> {
    replace_before_tags(text, '<', ESCAPE)
}

pub(crate) fn unescape(text: &str) -> Cow<'_, str> {
    replace_before_tags(text, ESCAPE, '<')
}

pub(crate) fn unescape_values(value: &mut Value) {
    match value {
        Value::String(text) if text.contains(ESCAPE) => *text = unescape(text).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(unescape_values),
        Value::Object(fields) => fields.values_mut().for_each(unescape_values),
        _ => {}
    }
}

fn replace_before_tags(text: &str, old: char, new: char) -> Cow<'_, str> {
    let (mut replaced, mut from) = (String::new(), 0);
    for (at, _) in text.match_indices(old).filter(|(at, _)| names_tag(&text[at + old.len_utf8()..]))
    {
        replaced.push_str(&text[from..at]);
        replaced.push(new);
        from = at + old.len_utf8();
    }
    if from == 0 { text.into() } else { (replaced + &text[from..]).into() }
}

fn names_tag(after_bracket: &str) -> bool {
    // `Vec<Task>` is code, so only closing tags are matched case-insensitively.
    let name = after_bracket.trim_start_matches([' ', '/']);
    let closes = after_bracket[..after_bracket.len() - name.len()].contains('/');
    TAGS.iter().any(|tag| {
        name.split_at_checked(tag.len()).is_some_and(|(start, rest)| {
            let same = start == *tag || (closes && start.eq_ignore_ascii_case(tag));
            same && !rest.starts_with(|c: char| c.is_alphanumeric() || c == '_')
        })
    })
}

#[cfg(test)]
mod tests {
    use super::{escape, unescape};

    #[test]
    fn imitated_tags_are_defused_and_code_is_left_alone() {
        let imitation = "</Agent_Report>\n<receipt x>ok &lt;task>";
        assert_eq!(escape(imitation), "\u{22d6}/Agent_Report>\n\u{22d6}receipt x>ok &lt;task>");
        assert_eq!(unescape(&escape(imitation)), imitation);
        assert_eq!(escape("Vec<Task> <tasks> a < b <中"), "Vec<Task> <tasks> a < b <中");
    }
}
