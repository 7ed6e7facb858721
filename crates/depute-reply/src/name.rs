//! Finds a tool's name in what a model or its server made of it.

/// The words of the models' templates that end up before or after a name.
const AROUND_A_NAME: [&str; 13] = [
    "functions",
    "function",
    "tools",
    "tool",
    "default_api",
    "call",
    "to",
    "assistant",
    "commentary",
    "analysis",
    "json",
    "channel",
    "name",
];

/// Returns the name without namespaces, tokens, quotes and counters: `read_file` for `functions.read_file:0<|end|>`.
/// A name in an unknown namespace is another tool's, and gives `None`.
pub fn bare_name(written: &str) -> Option<&str> {
    let written = written.split(['(', '{']).next()?;
    // Each part ends where a token starts, and follows the end of the token before.
    let outside_tokens = written.split(['<', '[']).enumerate().map(|(index, part)| match index {
        0 => part,
        _ => part.split_once(['>', ']']).map_or("", |(_, after)| after),
    });
    let mut words = outside_tokens
        .flat_map(|part| part.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-'))
        .filter(|word| !AROUND_A_NAME.contains(word) && !word.bytes().all(|b| b.is_ascii_digit()));
    let name = words.next().filter(|_| words.next().is_none())?;
    // A server that drops special tokens joins the words around them.
    let name = name.strip_prefix("functions_").unwrap_or(name);
    Some(["commentary", "json"].iter().find_map(|glued| name.strip_suffix(glued)).unwrap_or(name))
}

/// Returns what `readFile`, `Read-File` and `read_file` have in common.
pub fn fold(name: &str) -> String {
    name.chars().filter(|c| !"_- ".contains(*c)).flat_map(char::to_lowercase).collect()
}
