//! Lists of items as people save them: lines, CSV or JSON, in any encoding.

mod error;
mod json;
pub(crate) mod numbers;
mod table;
#[cfg(test)]
mod tests;

use std::io::Read;
use std::path::Path;
use std::str::FromStr;

use serde_json::Value;

use self::error::ItemsError;
use crate::BatchError;

const MAX_BYTES: u64 = 256 << 20;
const MAX_ITEMS: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ItemFormat {
    Lines,
    /// A table with a header, whose cells are separated by commas, semicolons, tabs or bars.
    Csv,
    /// JSON Lines, or one array.
    Json,
}

impl FromStr for ItemFormat {
    type Err = &'static str;

    /// Accepts a format's name or a file's extension.
    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name.to_ascii_lowercase().as_str() {
            "lines" => Ok(Self::Lines),
            "csv" | "tsv" => Ok(Self::Csv),
            "json" | "jsonl" | "ndjson" => Ok(Self::Json),
            _ => Err("the formats are lines, csv and json"),
        }
    }
}

#[derive(Debug, Default)]
pub struct Items {
    /// A line becomes a string, and a row becomes an object.
    pub(crate) values: Vec<Value>,
    /// Notes for the user on what was guessed about the file.
    pub notes: Vec<String>,
}

impl Items {
    /// Reads all of `source`. `wanted` are the columns that the templates name, which help to find the header.
    pub(crate) fn read(
        source: impl Read,
        name: &Path,
        format: Option<ItemFormat>,
        wanted: &[&str],
    ) -> Result<Self, BatchError> {
        let has_header = format == Some(ItemFormat::Csv);
        let format = format.or_else(|| name.extension()?.to_str()?.parse().ok());
        text_of(source)
            .and_then(|text| Self::parse(&text, format, wanted, has_header))
            .map_err(|error| BatchError::Input(format!("{}: {error}", name.display())))
    }

    fn parse(
        text: &str,
        format: Option<ItemFormat>,
        wanted: &[&str],
        has_header: bool,
    ) -> Result<Self, ItemsError> {
        let text = without_fence(text);
        let items = match format.unwrap_or_else(|| guess_format(text, wanted)) {
            ItemFormat::Lines => Self { values: lines(text), notes: Vec::new() },
            ItemFormat::Csv => table::parse(text, wanted, has_header)?,
            ItemFormat::Json => Self { values: json::parse(text, wanted)?, notes: Vec::new() },
        };
        if items.values.is_empty() {
            return Err(ItemsError::Empty);
        }
        if items.values.len() > MAX_ITEMS {
            return Err(ItemsError::TooManyItems);
        }
        Ok(items)
    }
}

fn text_of(source: impl Read) -> Result<String, ItemsError> {
    let mut bytes = Vec::new();
    source.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(ItemsError::TooLarge);
    }
    let text = depute_files::decode(&bytes).ok_or(ItemsError::Binary)?;
    // Files that were joined keep their BOMs, and old tools end a file with Ctrl-Z.
    let text = text.trim_end_matches('\x1a').replace('\u{feff}', "");
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Removes the Markdown fence around a list that was copied from a chat, and keeps the line numbers.
fn without_fence(text: &str) -> &str {
    let fenced = text.trim().strip_prefix("```").and_then(|rest| rest.strip_suffix("\n```"));
    fenced.and_then(|inside| Some(&inside[inside.find('\n')?..])).unwrap_or(text)
}

fn guess_format(text: &str, wanted: &[&str]) -> ItemFormat {
    if json::begins(text) {
        ItemFormat::Json
    } else if table::has_header(text, wanted) {
        ItemFormat::Csv
    } else {
        ItemFormat::Lines
    }
}

fn lines(text: &str) -> Vec<Value> {
    let filled = text.lines().map(str::trim).filter(|line| !line.is_empty());
    filled.take(MAX_ITEMS + 1).map(Value::from).collect()
}

/// Column names match whatever their case, and whether their words are joined by spaces, `_` or `-`.
pub(crate) fn same_column(one: &str, other: &str) -> bool {
    fn folded(name: &str) -> impl Iterator<Item = char> {
        let joined = |c: char| if c.is_whitespace() || c == '-' { '_' } else { c };
        name.chars().flat_map(char::to_lowercase).map(joined)
    }
    folded(one).eq(folded(other))
}
