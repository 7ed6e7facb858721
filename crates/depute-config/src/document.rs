//! TOML files, JSON files and the environment as one kind of tree, whose errors name their place.

use std::fmt::Display;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use depute_files::FileError;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::ConfigError;
use crate::error::unknown_key;
use crate::limits::NoRepeatedLimit;

const MAX_FILE_BYTES: u64 = 1 << 20;

/// A file's text, or `None` when there is no such file.
pub(crate) fn read(path: &Path) -> Result<Option<String>, ConfigError> {
    let error = |message: &dyn Display| ConfigError::new(path.display(), message);
    match path.metadata() {
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Err(cause) => Err(error(&cause)),
        // Python environments are often called `.env`, and reading a pipe would never end.
        Ok(metadata) if !metadata.is_file() => Ok(None),
        Ok(metadata) if metadata.len() > MAX_FILE_BYTES => {
            Err(error(&"larger than the limit of 1 MiB; shorten it"))
        }
        Ok(_) => match depute_files::read_text(path, MAX_FILE_BYTES) {
            Ok(text) if text.contains('\r') => Ok(Some(text.replace('\r', "\n"))),
            Ok(text) => Ok(Some(text)),
            Err(FileError::Binary { .. }) => Err(error(&"not a text file; save it as UTF-8")),
            Err(cause) => Err(error(&cause)),
        },
    }
}

/// Settings pasted from a page come with no-break spaces, which no rule would match, or inside a
/// code fence.
pub(crate) fn unpasted(text: &str) -> String {
    let text = text.replace('\u{a0}', " ");
    let fenced = text.strip_prefix("```").and_then(|rest| rest.trim_end().strip_suffix("```"));
    fenced.map_or(text.as_str(), |inner| inner.trim_start_matches(char::is_alphanumeric)).to_owned()
}

/// The line, from 1, that holds the byte at `offset`.
pub(crate) fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

pub(crate) fn toml_error(path: &Path, text: &str, error: &toml::de::Error) -> ConfigError {
    let line = line_at(text, error.span().map_or(0, |span| span.start));
    ConfigError::at(
        path,
        line,
        format_args!("not valid TOML: {}; correct this line", error.message().trim_end()),
    )
}

/// A switch as people write it.
pub(crate) fn truth(value: &Value) -> Option<bool> {
    match value {
        Value::Bool(on) => Some(*on),
        Value::Number(number) => truth(&number.to_string().into()),
        Value::String(word) => match word.trim().to_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Some(true),
            "false" | "no" | "off" | "0" => Some(false),
            _ => None,
        },
        _ => None,
    }
}

pub(crate) struct Document {
    /// Empty for the environment.
    pub path: PathBuf,
    text: String,
    value: Value,
}

impl Document {
    pub fn toml(path: PathBuf) -> Result<Option<Self>, ConfigError> {
        let Some(text) = read(&path)?.as_deref().map(unpasted) else { return Ok(None) };
        let value = toml::from_str::<NoRepeatedLimit>(&text).and_then(|_| toml::from_str(&text));
        let value = value.map_err(|error| toml_error(&path, &text, &error))?;
        Ok(Some(Self { path, text, value }))
    }

    pub fn json(path: PathBuf) -> Result<Option<Self>, ConfigError> {
        let Some(text) = read(&path)?.as_deref().map(unpasted) else { return Ok(None) };
        let json = strict_json(&text);
        if json.trim_ascii().is_empty() {
            return Ok(None);
        }
        let value = serde_json::from_slice::<NoRepeatedLimit>(&json)
            .and_then(|_| serde_json::from_slice(&json));
        let value = value.map_err(|error| {
            ConfigError::at(
                &path,
                error.line(),
                format_args!("not valid JSON: {error}; correct it"),
            )
        })?;
        Ok(Some(Self { path, text, value }))
    }

    /// Settings from `DEPUTE_*` variables, keyed by the rest of the name.
    pub fn environment(values: Map<String, Value>) -> Self {
        Self { path: PathBuf::new(), text: String::new(), value: values.into() }
    }

    pub fn root(&self) -> Node<'_> {
        Node { document: self, keys: Vec::new(), value: &self.value, is_item: false }
    }
}

/// Blanks out the comments and trailing commas that editors allow in JSON; lines keep their
/// numbers.
fn strict_json(text: &str) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    let (mut at, mut comma) = (0, None);
    while let Some(rest @ [first, ..]) = text.as_bytes().get(at..) {
        let mut length = 1;
        match rest {
            [b'"', ..] => {
                while let Some(&byte) = rest.get(length).filter(|&&byte| byte != b'"') {
                    length += if byte == b'\\' { 2 } else { 1 };
                }
                (length, comma) = (length + 1, None);
            }
            [b'/', kind @ (b'/' | b'*'), body @ ..] => {
                let end: &[u8] = if *kind == b'/' { b"\n" } else { b"*/" };
                length = body
                    .windows(end.len())
                    .position(|part| part == end)
                    .map_or(rest.len(), |n| n + end.len() + 2);
                bytes[at..at + length]
                    .iter_mut()
                    .filter(|byte| **byte != b'\n')
                    .for_each(|byte| *byte = b' ');
            }
            [b',', ..] => comma = Some(at),
            _ if first.is_ascii_whitespace() => {}
            _ => {
                if let (Some(comma), b'}' | b']') = (comma.take(), first) {
                    bytes[comma] = b' ';
                }
            }
        }
        at += length;
    }
    bytes
}

/// A value and the keys that lead to it.
#[derive(Clone)]
pub(crate) struct Node<'a> {
    pub document: &'a Document,
    pub value: &'a Value,
    keys: Vec<&'a str>,
    is_item: bool,
}

impl<'a> Node<'a> {
    pub fn key(&self) -> &'a str {
        self.keys.last().copied().unwrap_or_default()
    }

    /// The key in its usual spelling: `max-turns`, `maxTurns` and `MAX_TURNS` are all `max_turns`.
    pub fn name(&self) -> String {
        crate::front_matter::snake_case(self.key())
    }

    /// The entries of a table, without JSON's nulls.
    pub fn entries(&self) -> Result<Vec<Self>, ConfigError> {
        let table =
            self.value.as_object().ok_or_else(|| self.expected("a table of names and values"))?;
        let child = |(key, value): (&'a String, &'a Value)| Self {
            keys: [&self.keys[..], &[key.as_str()]].concat(),
            value,
            ..*self
        };
        // TOML has no null: there it stands for `nan` or `inf`, which must be reported.
        let is_json = self.document.path.extension().is_some_and(|extension| extension == "json");
        Ok(table.iter().filter(|(_, value)| !(is_json && value.is_null())).map(child).collect())
    }

    /// The items of a list; a lone value is a list of one.
    pub fn items(&self) -> Vec<Self> {
        let values = self.value.as_array().map_or(std::slice::from_ref(self.value), Vec::as_slice);
        values.iter().map(|value| Self { value, is_item: true, ..self.clone() }).collect()
    }

    pub fn text(&self) -> Result<&'a str, ConfigError> {
        self.value
            .as_str()
            .map(str::trim)
            .filter(|text| !text.is_empty())
            .ok_or_else(|| self.expected("text in quotes"))
    }

    pub fn switch(&self) -> Result<bool, ConfigError> {
        truth(self.value).ok_or_else(|| self.expected("true or false"))
    }

    /// A number of at least `least`, with or without quotes.
    pub fn number<T: FromStr + PartialOrd + Display>(&self, least: T) -> Result<T, ConfigError> {
        let text = self
            .value
            .as_str()
            .map_or_else(|| self.value.to_string(), |text| text.trim().replace('_', ""));
        let finite = text.parse().is_ok_and(f64::is_finite);
        let number = text
            .strip_suffix(".0")
            .unwrap_or(&text)
            .parse()
            .ok()
            .filter(|number| finite && *number >= least);
        number.ok_or_else(|| self.expected(format_args!("a plain number, {least} or more")))
    }

    /// One of an enum's names, in any case.
    pub fn choice<T: DeserializeOwned>(&self) -> Result<T, ConfigError> {
        let word = self.text()?.to_lowercase();
        serde_json::from_value(word.into())
            .map_err(|error| self.error(error.to_string().replace("variant", "value")))
    }

    pub fn unknown(&self, known: &[&str]) -> String {
        self.placed(unknown_key(self.key(), known)).to_string()
    }

    pub fn error(&self, message: impl Display) -> ConfigError {
        match self.keys.as_slice() {
            [] => self.placed(message),
            keys => self.placed(format_args!("`{}`: {message}", keys.join("."))),
        }
    }

    fn expected(&self, what: impl Display) -> ConfigError {
        self.error(format_args!(
            "expected {what}, found {}",
            crate::listing::shorten(&self.value.to_string(), 60)
        ))
    }

    fn placed(&self, message: impl Display) -> ConfigError {
        match &self.document.path {
            path if path.as_os_str().is_empty() => {
                ConfigError::new(format!("DEPUTE_{}", self.key().to_uppercase()), message)
            }
            path => ConfigError::at(path, self.line(), message),
        }
    }

    /// Finds each key in turn in the text: the JSON parser keeps no positions, and only messages
    /// need them.
    pub fn line(&self) -> usize {
        let text = &self.document.text;
        let mut at = 0;
        for key in &self.keys {
            let is_key = |start: &usize| {
                let (before, after) = (&text[..*start], &text[start + key.len()..]);
                after.trim_start_matches(['"', '\'', ' ', '\t']).starts_with([':', '=', '.', ']'])
                    && !before.ends_with(|c: char| c.is_alphanumeric() || c == '_')
                    && !before
                        .rsplit('\n')
                        .next()
                        .is_some_and(|line| line.trim_start().starts_with(['#', '/']))
            };
            at = text[at..]
                .match_indices(key)
                .map(|(start, _)| at + start)
                .find(is_key)
                .unwrap_or(at);
        }
        if self.is_item {
            at += text[at..].find(&self.value.to_string()).unwrap_or(0);
        }
        line_at(text, at)
    }
}
