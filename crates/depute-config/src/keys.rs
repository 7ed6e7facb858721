//! Compares the keys of settings and front matter with the names that depute knows.

use heck::ToSnakeCase;

/// The settings that restrict an agent.
pub(crate) const LIMITS: [&str; 11] = [
    "permissions",
    "deny",
    "ask",
    "hooks",
    "mode",
    "default_mode",
    "max_turns",
    "max_depth",
    "max_parallel",
    "budget_tokens",
    "budget_usd",
];

/// Returns a key in its usual spelling: `max-turns`, `maxTurns` and `MAX_TURNS` are all `max_turns`.
/// A key such as `_hooks` stays as it is, because people add a prefix to turn a key off.
pub(crate) fn normalized(key: &str) -> String {
    if key.trim().starts_with(char::is_alphabetic) { key.to_snake_case() } else { key.to_owned() }
}

/// Whether a key is one of [`LIMITS`], or looks as if it was meant to set a limit.
pub(crate) fn is_limit(key: &str) -> bool {
    const WORDS: &str = "budget cost turns deny denied disallow disallowed block blocked";
    let name = normalized(key);
    nearest(&name, &LIMITS).is_some_and(|limit| limit != "mode" || name != "model")
        || name.split('_').any(|word| WORDS.split(' ').any(|known| known == word))
}

/// Returns the known name of which `name` is probably a misspelling.
pub(crate) fn nearest<'a>(name: &str, known: &[&'a str]) -> Option<&'a str> {
    let close = |known: &&'a str| {
        let (slack, gap) = ((known.len() / 4).clamp(1, 3), known.len().abs_diff(name.len()));
        let distance = (gap <= slack).then(|| strsim::osa_distance(name, known))?;
        (distance <= slack).then_some((distance, gap, *known))
    };
    known.iter().filter_map(close).min().map(|(.., known)| known)
}

pub(crate) fn unknown_key(key: &str, known: &[&str]) -> String {
    match nearest(&key.to_lowercase(), known) {
        Some(name) => format!("unknown key `{key}` is ignored; did you mean `{name}`?"),
        None => format!("unknown key `{key}` is ignored"),
    }
}
