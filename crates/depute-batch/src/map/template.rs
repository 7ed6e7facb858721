//! Fills in `{item}` and `{column}` in a prompt or a command.

use std::borrow::Cow;

use depute_display::{list, truncate_line};
use serde_json::Value;

use super::error::TemplateError;
use super::quoting::Quoting;
use crate::items::same_column;

const ITEM: &str = "item";

/// Text cut at its placeholders. It is filled in one pass, so a value is never read as a placeholder.
pub(super) struct Template<'a> {
    pieces: Vec<Piece<'a>>,
    is_command: bool,
}

enum Piece<'a> {
    Text(&'a str),
    /// A pair of braces. `name` is the text between them, and `written` includes them.
    Braces {
        name: &'a str,
        written: &'a str,
        after_dollar: bool,
    },
}

impl<'a> Template<'a> {
    pub fn prompt(text: &'a str) -> Self {
        Self { pieces: split(text), is_command: false }
    }

    /// A template whose values are quoted for the shell.
    pub fn command(text: &'a str) -> Self {
        Self { pieces: split(text), is_command: true }
    }

    /// The columns that the items must have.
    pub fn columns(&self) -> impl Iterator<Item = &'a str> {
        self.pieces.iter().filter_map(|piece| match piece {
            Piece::Braces { name, after_dollar: false, .. } if is_word(name) && *name != ITEM => {
                Some(*name)
            }
            _ => None,
        })
    }

    /// Fills in the placeholders. A prompt that has none gets the item appended.
    pub fn fill(&self, item: &Value) -> Result<String, TemplateError> {
        let (mut filled, mut has_item) = (String::new(), false);
        let mut quoting = self.is_command.then(Quoting::default);
        for piece in &self.pieces {
            let text = match *piece {
                Piece::Text(text) => text,
                Piece::Braces { written, after_dollar: true, .. } if self.is_command => written,
                Piece::Braces { name, written, after_dollar } => match value_of(item, name) {
                    Some(value) => {
                        has_item = true;
                        filled += &match &mut quoting {
                            Some(quoting) => quoting.quote(&value)?.into(),
                            None => value,
                        };
                        continue;
                    }
                    None if is_word(name) && !after_dollar => return Err(unknown(name, item)),
                    None => written,
                },
            };
            filled += text;
            quoting.iter_mut().for_each(|quoting| quoting.read(text));
        }
        if !has_item && !self.is_command {
            filled = format!("{filled}\n\n{}", whole(item));
        }
        Ok(filled)
    }
}

fn split(text: &str) -> Vec<Piece<'_>> {
    let (mut pieces, mut from) = (Vec::new(), 0);
    for (open, _) in text.match_indices('{') {
        let inside = &text[open + 1..];
        let Some(length) = inside.find(['{', '}']).filter(|at| inside[*at..].starts_with('}'))
        else {
            continue;
        };
        let (name, end) = (&inside[..length], open + length + 2);
        let (before, written) = (&text[from..open], &text[open..end]);
        match before.strip_suffix('{').filter(|_| is_word(name) && text[end..].starts_with('}')) {
            Some(before) => {
                pieces.extend([Piece::Text(before), Piece::Text(written)]);
                from = end + 1;
            }
            None => {
                let after_dollar = before.ends_with('$');
                pieces.extend([Piece::Text(before), Piece::Braces { name, written, after_dollar }]);
                from = end;
            }
        }
    }
    pieces.push(Piece::Text(&text[from..]));
    pieces
}

/// A word in braces must name a column. Other text in braces is left as it is, unless it names one.
fn is_word(name: &str) -> bool {
    name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-')
}

fn value_of<'a>(item: &'a Value, name: &str) -> Option<Cow<'a, str>> {
    let field = item.get(name).or_else(|| {
        item.as_object()?.iter().find(|(key, _)| same_column(key, name)).map(|(_, value)| value)
    });
    field.map(as_text).or_else(|| (name == ITEM).then(|| whole(item)))
}

/// Returns a row as JSON, or its only cell as text.
fn whole(item: &Value) -> Cow<'_, str> {
    let only = item.as_object().filter(|row| row.len() == 1).and_then(|row| row.values().next());
    as_text(only.unwrap_or(item))
}

fn as_text(value: &Value) -> Cow<'_, str> {
    match value {
        Value::Null => "".into(),
        other => crate::items::numbers::text_of(other).into(),
    }
}

fn unknown(name: &str, item: &Value) -> TemplateError {
    let known = match item.as_object() {
        Some(row) => format!("Its columns: {}", list(&row.keys().collect::<Vec<_>>(), 400)),
        None => "It was read as a plain value, which is {item}; for a table, pass --format csv"
            .to_owned(),
    };
    TemplateError::UnknownColumn { name: truncate_line(name, 80), known }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_placeholders_are_filled_and_only_once() {
        let row = json!({"a": "{b}", "b": 2, "First name": "Bo"});
        let template = r#"{a} ${b} {first_name} {First name} {{a}} {"k": {b}} x{2} {} ${HOME} {"#;
        assert_eq!(
            Template::prompt(template).fill(&row).unwrap(),
            r#"{b} $2 Bo Bo {a} {"k": 2} x{2} {} ${HOME} {"#
        );
        assert_eq!(Template::prompt("Sum up").fill(&json!("x")).unwrap(), "Sum up\n\nx");
        assert_eq!(Template::command("echo ${b} {b}").fill(&row).unwrap(), "echo ${b} '2'");
    }

    #[test]
    fn the_shell_reads_a_value_as_one_word_however_the_placeholder_is_quoted() {
        let value = "a b'\"; $(echo x) `echo y` \\ $HOME *\n#!";
        for word in ["{item}", "'{item}'", "\"{item}\"", "\"$( (printf %s {item}) )\""] {
            let template = format!("printf '[%s]' ${{NONE}}{word}");
            let script = Template::command(&template).fill(&json!(value)).unwrap();
            let mut bash = std::process::Command::new("/bin/bash");
            let output = bash.env_clear().args(["-c", &script]).output().unwrap();
            assert_eq!(String::from_utf8_lossy(&output.stdout), format!("[{value}]"), "{script}");
        }
    }

    #[test]
    fn a_placeholder_is_refused_where_quotes_would_not_hold() {
        let commands = [
            "echo `cat {item}`",
            "cat <<E\n{item}\nE",
            "echo $(( {item} ))",
            "true # {item}",
            "echo \\{item}",
            "echo $'{item}'",
            "echo \"${x:-{item} }\"",
        ];
        for command in commands {
            assert!(Template::command(command).fill(&json!("x")).is_err(), "{command}");
        }
    }
}
