//! Parses `.env` files.

use indexmap::IndexMap;

/// The name that a line sets, and the text after its `=`.
pub(crate) fn assignment(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.split_once('=')?;
    let name = match name.split_whitespace().collect::<Vec<_>>()[..] {
        [name] | ["export" | "set", name] => name,
        _ => return None,
    };
    name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_').then_some((name, value.trim()))
}

/// Values are literal: expanding `$NAME` would let a project's file copy one provider's key into
/// another's variable.
pub(crate) fn parse(text: &str) -> IndexMap<String, String> {
    let mut values = IndexMap::new();
    for (name, value) in text.lines().filter_map(assignment) {
        let quoted = [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’')]
            .into_iter()
            .find_map(|(open, close)| Some(value.strip_prefix(open)?.split_once(close)?.0));
        let value = quoted.unwrap_or_else(|| without_comment(value));
        if !value.is_empty() && !value.contains('\0') {
            values.insert(name.to_owned(), value.to_owned());
        }
    }
    values
}

fn without_comment(text: &str) -> &str {
    let comment = text
        .match_indices('#')
        .find(|(at, _)| *at == 0 || text[..*at].ends_with(char::is_whitespace));
    comment.map_or(text, |(at, _)| text[..at].trim_end())
}
