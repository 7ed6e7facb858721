//! Word lists and patterns, which cost nothing at start-up.

use regex::Regex;

/// A regular expression that is compiled when it is first used. Its parts are joined as they stand.
macro_rules! pattern {
    ($($part:expr),+ $(,)?) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| $crate::vocabulary::compile(&[$($part),+].concat()));
        &*PATTERN
    }};
}
pub(crate) use pattern;

/// Compiles with ASCII word classes, which is much faster. Chinese also puts no space before an English word.
#[expect(clippy::expect_used, reason = "the patterns are constants, and the tests use them all")]
pub(crate) fn compile(source: &str) -> Regex {
    let ascii = [(r"\b", r"(?-u:\b)"), (r"\w", "[0-9A-Za-z_]"), (r"\d", "[0-9]")];
    let source =
        ascii.iter().fold(source.to_owned(), |source, (from, to)| source.replace(from, to));
    Regex::new(&source).expect("a valid pattern")
}

/// A list whose entries are separated by spaces. Within an entry, `_` stands for a space.
#[derive(Clone, Copy)]
pub(crate) struct Words(pub &'static str);

impl Words {
    pub fn has(self, word: &str) -> bool {
        self.0.split_ascii_whitespace().any(|entry| entry == word)
    }

    pub fn has_any<'a>(self, words: impl IntoIterator<Item = &'a str>) -> bool {
        words.into_iter().any(|word| self.has(word))
    }

    /// Whether an entry is part of `text`. This suits phrases, and Chinese, which has no spaces.
    pub fn occur_in(self, text: &str) -> bool {
        self.0.split_ascii_whitespace().any(|entry| {
            if entry.contains('_') {
                text.contains(&entry.replace('_', " "))
            } else {
                text.contains(entry)
            }
        })
    }

    /// Strips the first entry that `text` starts with, ignoring case.
    pub fn strip_from(self, text: &str) -> Option<&str> {
        self.0.split_ascii_whitespace().find_map(|entry| {
            let (head, rest) = text.split_at_checked(entry.len())?;
            let same = |(wanted, found): (u8, u8)| {
                found.to_ascii_lowercase() == if wanted == b'_' { b' ' } else { wanted }
            };
            entry.bytes().zip(head.bytes()).all(same).then_some(rest)
        })
    }

    /// Strips all the entries and spaces that `text` starts with.
    pub fn trim_from(self, text: &str) -> &str {
        let mut rest = text.trim_start();
        while let Some(shorter) = self.strip_from(rest) {
            rest = shorter.trim_start();
        }
        rest
    }
}

/// The runs of ASCII letters, digits and apostrophes.
pub(crate) fn ascii_words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '\'').filter(|word| !word.is_empty())
}
