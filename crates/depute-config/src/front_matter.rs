//! YAML front matter, read as its author meant it.
//!
//! The block is cut into top-level fields by line, and only structured values go to the YAML
//! parser. So a colon in a description costs nothing, and a mistake in one field cannot take
//! another with it.

use serde_json::Value;

use crate::error::nearest;

const MAX_BYTES: usize = 64 << 10;

/// Keys that limit an agent. A slip in one of these is never passed over.
pub(crate) const RESTRICTIONS: &[&str] = &[
    "tools",
    "allowed_tools",
    "disallowed_tools",
    "permission",
    "permissions",
    "permission_mode",
    "sandbox_mode",
    "read_only",
    "readonly",
    "isolation",
];

/// The other keys of agent files and skills, in every dialect.
pub(crate) const KEYS: &[&str] = &[
    "name",
    "description",
    "model",
    "effort",
    "max_turns",
    "check",
    "background",
    "instructions",
    "skills",
    "mcp_servers",
    "hooks",
    "prompt",
    "system",
    "developer_instructions",
    "model_reasoning_effort",
    "variant",
    "steps",
    "max_steps",
    "omit_claude_md",
    "disable",
    "disabled",
    "hidden",
    "mode",
    "when_to_use",
    "argument_hint",
    "arguments",
    "disable_model_invocation",
    "user_invocable",
    "paths",
    "color",
    "memory",
    "initial_prompt",
    "temperature",
    "top_p",
    "options",
    "request",
    "nickname_candidates",
    "auto_compact_window",
    "observer",
    "observer_message",
    "critical_system_reminder_experimental",
    "license",
    "compatibility",
    "metadata",
    "version",
    "author",
    "category",
    "tags",
];

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    /// In snake case, however it was written.
    pub key: String,
    pub line: usize,
    /// A plain value stays text: `no` is a name as well as a switch.
    pub value: Value,
    /// The value is not valid YAML, and is given as the text that was written.
    pub repaired: bool,
}

impl Field {
    pub(crate) fn text(&self) -> Option<String> {
        match &self.value {
            Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
            Value::Number(_) | Value::Bool(_) => Some(self.value.to_string()),
            _ => None,
        }
    }

    /// A list, or words separated by commas or spaces. Brackets keep `Agent(a, b)` whole.
    pub(crate) fn words(&self) -> Option<Vec<String>> {
        let text = match &self.value {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            Value::Array(items) => {
                items.iter().map(Value::as_str).collect::<Option<Vec<_>>>()?.join(",")
            }
            _ => return None,
        };
        let mut depth = 0_usize;
        let words = text.split(|c: char| {
            match c {
                '(' | '{' => depth += 1,
                ')' | '}' => depth = depth.saturating_sub(1),
                _ => {}
            }
            depth == 0 && (c.is_whitespace() || ",;，、".contains(c))
        });
        let words = words.map(|word| word.trim_matches(|c| "\"'`“”‘’[]".contains(c)));
        Some(words.filter(|word| !matches!(*word, "" | "-")).map(str::to_owned).collect())
    }
}

#[derive(Debug, PartialEq)]
pub struct Parsed<'a> {
    /// `None` when the file has no front matter.
    pub fields: Option<Vec<Field>>,
    pub body: &'a str,
}

/// Splits a Markdown file. An error is a line and what is wrong there.
pub fn parse(text: &str) -> Result<Parsed<'_>, (usize, &'static str)> {
    let is_fence =
        |line: &str| line.starts_with("---") && line.trim_end().bytes().all(|byte| byte == b'-');
    let trimmed = text.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    let opening = crate::document::line_at(text, text.len() - trimmed.len());
    let Some((_, rest)) = trimmed.split_once('\n').filter(|(line, _)| is_fence(line)) else {
        return Ok(Parsed { fields: None, body: text.trim() });
    };
    let mut length = 0;
    for line in rest.split_inclusive('\n') {
        if is_fence(line) || line.trim_end() == "..." {
            let fields = fields(&rest[..length], opening + 1)?;
            return Ok(Parsed { fields: Some(fields), body: rest[length + line.len()..].trim() });
        }
        length += line.len();
        if length > MAX_BYTES {
            return Err((
                opening,
                "the front matter is longer than the limit of 64 KiB; move text to the body",
            ));
        }
    }
    Err((opening, "the front matter never ends; add a line of `---` after its last field"))
}

/// A field's lines, before they are read.
struct Entry<'a> {
    key: String,
    line: usize,
    first: &'a str,
    rest: Vec<&'a str>,
    /// Prose has run on at the margin, where YAML allows only keys.
    overflows: bool,
}

fn fields(block: &str, first_line: usize) -> Result<Vec<Field>, (usize, &'static str)> {
    let indent = |line: &str| line.chars().take_while(|c| c.is_whitespace()).count();
    let is_blank = |line: &str| line.trim().is_empty() || line.trim_start().starts_with('#');
    let margin = block.lines().find(|line| !is_blank(line)).map_or(0, indent);
    let mut entries: Vec<Entry> = Vec::new();
    for (number, line) in (first_line..).zip(block.lines()) {
        if line.contains('\x1b') {
            return Err((number, "holds a terminal's colour code; remove it"));
        }
        let at_margin = indent(line) <= margin;
        if at_margin && !entries.last().is_some_and(|entry| entry.overflows) && lacks_colon(line) {
            return Err((number, "expected a colon after the field's name"));
        }
        match (
            split_key(line).filter(|(key, _)| starts_field(key, line, at_margin, entries.last())),
            entries.last_mut(),
        ) {
            (Some((key, first)), _) => {
                entries.push(Entry { key, line: number, first, rest: Vec::new(), overflows: false })
            }
            _ if at_margin && line.trim_start().starts_with('#') => {}
            (None, Some(entry)) => {
                entry.overflows |=
                    at_margin && !is_blank(line) && !line.trim_start().starts_with('-');
                entry.rest.push(line);
            }
            (None, None) if is_blank(line) => {}
            (None, None) => return Err((number, "expected a field, written `name: value`")),
        }
    }
    Ok(entries.into_iter().map(Entry::read).collect())
}

fn split_key(line: &str) -> Option<(String, &str)> {
    let (key, value) = line.split_once([':', '：', '='])?;
    let key = key.trim().trim_matches(['"', '\'']);
    let is_word = key.starts_with(char::is_alphabetic)
        && key.chars().all(|c| c.is_alphanumeric() || "_-. ".contains(c));
    let key = (is_word && key.len() <= 48).then(|| snake_case(key))?;
    let is_sentence = line.trim_start().split([':', '：', '=']).next()?.trim_end().contains(' ');
    (!is_sentence || RESTRICTIONS.contains(&key.as_str())).then_some((key, value.trim()))
}

fn lacks_colon(line: &str) -> bool {
    let first_word = line.split_whitespace().next().unwrap_or_default();
    RESTRICTIONS.contains(&snake_case(first_word).as_str()) && split_key(line).is_none()
}

fn starts_field(key: &str, line: &str, at_margin: bool, current: Option<&Entry>) -> bool {
    let Some(current) = current else { return true };
    let is_capitalised = line.trim_start().starts_with(char::is_uppercase);
    if !at_margin {
        // A restriction indented by mistake must not vanish into the text above it.
        let is_nested =
            current.first.is_empty() || current.first.starts_with(['|', '>', '[', '{', '#', '&']);
        return !is_nested && !is_capitalised && RESTRICTIONS.contains(&key);
    }
    let in_prose = current.key == "description"
        && (current.overflows
            || is_capitalised
            || matches!(key, "user" | "assistant" | "http" | "https"));
    !in_prose || KEYS.contains(&key) || nearest(key, RESTRICTIONS).is_some()
}

impl Entry<'_> {
    fn read(self) -> Field {
        let is_prose = matches!(self.key.as_str(), "description" | "when_to_use" | "argument_hint");
        let lines = || std::iter::once(self.first).chain(self.rest.iter().copied());
        let written = |separator| {
            let lines = lines()
                .map(|line| if is_prose { line.trim() } else { without_comment(line.trim()) });
            lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join(separator)
        };
        let is_structured = match self.first.chars().next() {
            Some('"' | '\'' | '|' | '>') => true,
            None | Some('[' | '{' | '#' | '&' | '!') => !is_prose,
            Some(_) => false,
        };
        // Most quoted values have nothing to unescape, and starting the YAML parser is the dearest
        // step.
        let simply_quoted = self.first.strip_prefix('"').and_then(|text| text.strip_suffix('"'));
        let simply_quoted = simply_quoted
            .filter(|text| self.rest.is_empty() && !text.contains('"') && !text.contains('\\'));
        let (value, repaired) = if let Some(text) = simply_quoted {
            (text.into(), false)
        } else if is_structured {
            // YAML forbids indenting with tabs, and a list at the margin needs its key before it.
            let indented = |line: &str| {
                let text = line.trim_start();
                " ".repeat(
                    line[..line.len() - text.len()]
                        .chars()
                        .map(|c| if c == '\t' { 4 } else { 1 })
                        .sum(),
                ) + text
            };
            let yaml = format!("field: {}\n", lines().map(indented).collect::<Vec<_>>().join("\n"));
            let options = serde_saphyr::options! { strict_booleans: true };
            match serde_saphyr::from_str_with_options::<Value>(&yaml, options) {
                Ok(mut table) if table.as_object().is_some_and(|table| table.len() == 1) => {
                    (table["field"].take(), false)
                }
                _ => (unquoted(&written("\n")).into(), true),
            }
        } else {
            let text = written(" ");
            let repaired = self.overflows || text.contains(": ");
            (unquoted(&if is_prose { text.replace("\\n", "\n") } else { text }).into(), repaired)
        };
        Field { key: self.key, line: self.line, value, repaired }
    }
}

fn unquoted(text: &str) -> &str {
    let quotes = [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’')];
    quotes
        .into_iter()
        .find_map(|(open, close)| text.strip_prefix(open)?.strip_suffix(close))
        .unwrap_or(text)
}

pub(crate) fn without_comment(text: &str) -> &str {
    let comment = text
        .match_indices('#')
        .find(|(at, _)| *at == 0 || text[..*at].ends_with(char::is_whitespace));
    comment.map_or(text, |(at, _)| text[..at].trim_end())
}

pub(crate) fn snake_case(key: &str) -> String {
    let mut snake = String::with_capacity(key.len() + 2);
    let mut after_lowercase = false;
    for c in key.trim().chars() {
        if after_lowercase && c.is_uppercase() {
            snake.push('_');
        }
        after_lowercase = c.is_lowercase();
        snake.push(if matches!(c, '-' | ' ') { '_' } else { c.to_ascii_lowercase() });
    }
    snake
}
