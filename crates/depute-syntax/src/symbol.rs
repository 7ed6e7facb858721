//! The name being looked for.

use crate::RefsError;

const MAX_CHARS: usize = 500;

pub struct Symbol<'a> {
    pub name: &'a str,
    /// The class or module written before the name.
    pub owner: Option<&'a str>,
}

impl<'a> Symbol<'a> {
    /// Reads `name`, `name()`, `Class.method`, `module::name` and the like.
    pub fn parse(spelling: &'a str) -> Result<Self, RefsError> {
        let bare = spelling.trim().trim_matches('`').trim_end_matches("()").trim_end_matches('!');
        let mut parts = bare.rsplit(['.', ':', '#']).filter(|part| !part.is_empty());
        let are_words = parts.clone().all(|part| part.chars().all(is_word_char));
        match parts.next() {
            Some(name) if are_words && bare.chars().count() <= MAX_CHARS => {
                let is_relative = |owner| matches!(owner, "self" | "Self" | "this" | "crate");
                Ok(Self { name, owner: parts.next().filter(|owner| !is_relative(*owner)) })
            }
            _ => Err(RefsError::NotASymbol(spelling.chars().take(80).collect())),
        }
    }
}

fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

/// The offsets at which `word` stands as a whole word.
pub fn find_word<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = usize> + 'a {
    // Only ASCII continues a word: Chinese prose puts no space around a name.
    let continues = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let bytes = text.as_bytes();
    memchr::memmem::find_iter(bytes, word).filter(move |&at| {
        !bytes[..at].last().is_some_and(continues)
            && !bytes.get(at + word.len()).is_some_and(continues)
    })
}

pub fn holds_word(text: &str, word: &str) -> bool {
    find_word(text, word).next().is_some()
}
