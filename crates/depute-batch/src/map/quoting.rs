//! Puts a value into a shell command as one word, whatever quotes are open at that place.

use super::error::TemplateError;

/// Tracks which quotes and brackets are open while a command is read from its start.
#[derive(Default)]
pub(super) struct Quoting {
    open: Vec<Open>,
    /// The command so far, with a letter in place of each character that has no meaning to the shell.
    code: String,
    escaping: bool,
    /// The first syntax with quoting rules of its own. No value can be quoted safely after it.
    unsupported: Option<&'static str>,
}

#[derive(Clone, Copy, PartialEq)]
enum Open {
    Single,
    Double,
    Parenthesis,
    Variable,
}

impl Quoting {
    pub fn read(&mut self, text: &str) {
        text.chars().for_each(|c| self.step(c));
    }

    pub fn quote(&mut self, value: &str) -> Result<String, TemplateError> {
        if let Some(syntax) = self.unsupported.or(self.escaping.then_some("a backslash")) {
            return Err(TemplateError::Unquotable(syntax));
        }
        if value.contains('\0') {
            return Err(TemplateError::Nul);
        }
        self.code.push('x');
        let escaped = value.replace('\'', r"'\''");
        Ok(match self.open.last() {
            Some(Open::Single) => escaped,
            Some(Open::Double) => format!("\"'{escaped}'\""),
            _ => format!("'{escaped}'"),
        })
    }

    fn step(&mut self, c: char) {
        let within = self.open.last().copied();
        if std::mem::take(&mut self.escaping) || (within == Some(Open::Single) && c != '\'') {
            return self.code.push('x');
        }
        self.unsupported = self.unsupported.or(self.special_syntax(c));
        let after_dollar = self.code.ends_with('$');
        match (within, c) {
            (_, '\\') => self.escaping = true,
            (Some(Open::Single), '\'')
            | (Some(Open::Double), '"')
            | (Some(Open::Parenthesis), ')')
            | (Some(Open::Variable), '}') => drop(self.open.pop()),
            (_, '(') if after_dollar => self.open.push(Open::Parenthesis),
            (_, '{') if after_dollar => self.open.push(Open::Variable),
            (Some(Open::Double), _) => {}
            (_, '(') => self.open.push(Open::Parenthesis),
            (_, '\'') => self.open.push(Open::Single),
            (_, '"') => self.open.push(Open::Double),
            _ => {}
        }
        self.code.push(c);
    }

    fn special_syntax(&self, c: char) -> Option<&'static str> {
        let (within, last) = (self.open.last(), self.code.chars().next_back().unwrap_or(' '));
        match (last, c) {
            (_, '`') => Some("a backtick"),
            ('$', '[') | ('(', '(') => Some("arithmetic"),
            _ if within == Some(&Open::Variable) => {
                (!c.is_alphanumeric() && !"_}".contains(c)).then_some("a parameter expansion")
            }
            _ if within == Some(&Open::Double) => None,
            ('<', '<') => Some("a here-document"),
            ('$', '\'') => Some("$'"),
            (_, '#') if last.is_whitespace() || ";&|()".contains(last) => Some("a comment"),
            (_, ' ') if within.is_some() && self.code.ends_with("case") => Some("a nested case"),
            _ => None,
        }
    }
}
