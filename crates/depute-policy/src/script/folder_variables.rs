//! Variables that stand for a program's folder, as in `$HOME/bin/tool`.
//!
//! In quotes, any variable stays within its word. Unquoted, bash splits it, so `$X/a` runs `git push /a` if `X` is `git
//! push `. Only a few unquoted variables are therefore trusted to be folders. Variables last between commands, so a
//! command that could put more than a folder into one of those few is itself marked as unclear.

use super::{Script, Word};

const FOLDERS: [&str; 4] = ["HOME", "PWD", "TMPDIR", "VIRTUAL_ENV"];
/// Builtins that set the variables which their arguments name.
const SETTERS: [&str; 8] =
    ["declare", "getopts", "local", "mapfile", "printf", "read", "readarray", "typeset"];
const CHANGED: &str = "it changes a variable that commands use as a folder";

impl Word {
    /// Whether this word names a program whose folder, but not whose name, comes from variables.
    pub fn has_variable_folder(&self) -> bool {
        !self.is_known() && !self.program().contains('$') && is_one_word(&self.written, true)
    }
}

impl Script {
    pub(super) fn watch_folder_variables(&mut self, words: &[Word]) {
        let is_setter = words.first().is_some_and(|name| SETTERS.contains(&name.program()));
        let changes_one = |word: &Word| match word.text.split_once('=') {
            Some((name, value)) if FOLDERS.contains(&name.trim_end_matches('+')) => {
                // A `for` loop's variable comes here without a value.
                value.is_empty() || (value != "$(mktemp -d)" && !is_one_word(value, false))
            }
            Some((_, value)) => is_setter && FOLDERS.contains(&value),
            None => is_setter && FOLDERS.contains(&word.text.as_str()),
        };
        if words.iter().any(changes_one) {
            self.mark_unclear(CHANGED);
        }
    }

    /// Marks a script that mentions `IFS` as unclear, since `IFS` changes where bash splits words.
    pub(super) fn watch_separators(&mut self, source: &str) {
        let mut programs = self.parts.iter().filter_map(|part| part.words().first());
        if source.contains("IFS") && programs.any(Word::has_variable_folder) {
            self.mark_unclear("it changes how words are split");
        }
    }
}

/// Whether the text is made of a path's characters and of plain variables that bash will not split.
fn is_one_word(mut text: &str, has_quoting: bool) -> bool {
    let mut is_quoted = false;
    while let Some(first) = text.chars().next() {
        text = &text[first.len_utf8()..];
        match first {
            '"' if has_quoting => is_quoted = !is_quoted,
            '$' => match variable(text) {
                Some((name, rest)) if is_quoted || FOLDERS.contains(&name) => text = rest,
                _ => return false,
            },
            ' ' if is_quoted => {}
            _ if first.is_alphanumeric() || "/._-+@~".contains(first) => {}
            _ => return false,
        }
    }
    true
}

/// The name after a `$`, and the text after that.
fn variable(text: &str) -> Option<(&str, &str)> {
    let is_other = |c: char| !c.is_ascii_alphanumeric() && c != '_';
    let (name, rest) = match text.strip_prefix('{') {
        Some(braced) => braced.split_once('}')?,
        None => text.split_at(text.find(is_other).unwrap_or(text.len())),
    };
    (!name.is_empty() && !name.contains(is_other)).then_some((name, rest))
}
