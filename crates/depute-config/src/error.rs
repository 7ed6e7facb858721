use std::fmt::Display;
use std::path::Path;

/// Something wrong in the user's configuration: where it is, and what to do.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {message}")]
pub struct ConfigError {
    place: String,
    message: String,
}

impl ConfigError {
    pub(crate) fn new(place: impl Display, message: impl Display) -> Self {
        Self { place: printable(&place.to_string()), message: printable(&message.to_string()) }
    }

    pub(crate) fn at(path: &Path, line: usize, message: impl Display) -> Self {
        Self::new(format_args!("{}:{line}", path.display()), message)
    }
}

/// One line that a terminal shows as it is: control and direction-changing characters are spelled
/// out.
pub(crate) fn printable(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            line.extend(c.escape_default());
        } else {
            line.push(c);
        }
    }
    line
}

/// The known name that `name` is probably a slip for.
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
