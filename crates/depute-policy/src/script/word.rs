//! A shell word with its quoting removed.

use tree_sitter::Node;

#[derive(Clone, Debug, Default)]
pub(crate) struct Word {
    /// The word's value. Expansions stay as they were written.
    pub text: String,
    pub written: String,
    /// Where in `text` the first piece starts that is only known at run time.
    pub unknown_from: Option<usize>,
    pub has_glob: bool,
}

impl Word {
    pub fn literal(text: &str) -> Self {
        Self { text: text.to_owned(), written: text.to_owned(), ..Self::default() }
    }

    /// Returns a word that stands for arguments added at run time.
    pub fn unknown() -> Self {
        Self { unknown_from: Some(0), ..Self::literal("$@") }
    }

    pub fn is_known(&self) -> bool {
        self.unknown_from.is_none()
    }

    /// The program that the word names, without its folder.
    pub fn program(&self) -> &str {
        self.text.rsplit('/').next().unwrap_or_default()
    }

    pub fn append(&mut self, node: Node<'_>, source: &str) {
        let written = text_of(node, source);
        self.written.push_str(written);
        self.append_value(node, source);
        // A brace expansion such as `{a,b}` or `{a..c}` makes the rest of the word unknown.
        if !matches!(node.kind(), "string" | "raw_string")
            && let Some(open) = self.text.find('{')
            && (self.text[open..].contains(',') || self.text[open..].contains(".."))
        {
            self.unknown_from = Some(self.unknown_from.map_or(open, |at| at.min(open)));
        }
    }

    fn append_value(&mut self, node: Node<'_>, source: &str) {
        let text = text_of(node, source);
        let inside = |open: &str, close| text.strip_prefix(open)?.strip_suffix(close);
        match node.kind() {
            "command_name" | "concatenation" | "variable_assignment" => {
                node.children(&mut node.walk()).for_each(|piece| self.append_value(piece, source));
            }
            "raw_string" => self.text.push_str(inside("'", '\'').unwrap_or(text)),
            "ansi_c_string" if !text.contains('\\') => {
                self.text.push_str(inside("$'", '\'').unwrap_or(text));
            }
            "string" => self.append_escaped(inside("\"", '"').unwrap_or(text), true),
            _ if node.named_child_count() == 0 => self.append_escaped(text, false),
            _ => {
                self.unknown_from.get_or_insert(self.text.len());
                self.text.push_str(text);
            }
        }
    }

    fn append_escaped(&mut self, text: &str, quoted: bool) {
        let mut chars = text.chars().peekable();
        while let Some(c) = chars.next() {
            if c == '\\'
                && let Some(escaped) = chars.next_if(|next| !quoted || "$`\"\\\n".contains(*next))
            {
                self.text.extend(Some(escaped).filter(|c| *c != '\n'));
                continue;
            }
            if c == '`' || (c == '$' && (!quoted || chars.peek().is_some())) {
                self.unknown_from.get_or_insert(self.text.len());
            }
            self.has_glob |= !quoted && "*?[".contains(c);
            self.text.push(c);
        }
    }
}

pub(super) fn text_of<'a>(node: Node<'_>, source: &'a str) -> &'a str {
    source.get(node.byte_range()).unwrap_or_default()
}
