//! Lists of items as people save them: lines, CSV or JSON, in any encoding.

mod json;
pub(crate) mod numbers;
mod table;
#[cfg(test)]
mod tests;

use std::io::Read;
use std::path::Path;
use std::str::FromStr;

use serde_json::Value;

use crate::BatchError;

const MAX_BYTES: u64 = 256 << 20;
const MAX_ITEMS: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ItemFormat {
    Lines,
    /// With a header, and commas, semicolons, tabs or bars.
    Csv,
    /// JSON Lines, or one array.
    Json,
}

impl FromStr for ItemFormat {
    type Err = String;

    /// Takes a file's extension too.
    fn from_str(name: &str) -> Result<Self, String> {
        match name.to_ascii_lowercase().as_str() {
            "lines" => Ok(Self::Lines),
            "csv" | "tsv" => Ok(Self::Csv),
            "json" | "jsonl" | "ndjson" => Ok(Self::Json),
            _ => Err("the formats are lines, csv and json".to_owned()),
        }
    }
}

#[derive(Debug, Default)]
pub struct Items {
    /// A string for a line, an object for a row.
    pub(crate) values: Vec<Value>,
    /// How the file was understood, where that took a decision.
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
            .map_err(|fault| BatchError::Input(format!("{}: {fault}", name.display())))
    }

    fn parse(
        text: &str,
        format: Option<ItemFormat>,
        wanted: &[&str],
        has_header: bool,
    ) -> Result<Self, String> {
        let text = without_fence(text);
        let items = match format.unwrap_or_else(|| guess_format(text, wanted)) {
            ItemFormat::Lines => Self { values: lines(text), notes: Vec::new() },
            ItemFormat::Csv => table::parse(text, wanted, has_header)?,
            ItemFormat::Json => Self { values: json::parse(text, wanted)?, notes: Vec::new() },
        };
        if items.values.is_empty() {
            return Err("it holds no items".to_owned());
        }
        if items.values.len() > MAX_ITEMS {
            return Err("it holds over 100,000 items. Split it".to_owned());
        }
        Ok(items)
    }
}

fn text_of(source: impl Read) -> Result<String, String> {
    let mut bytes = Vec::new();
    source.take(MAX_BYTES + 1).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err("it is over 256 MiB. Split it".to_owned());
    }
    let text = depute_files::decode(&bytes)
        .ok_or("it is not text. Save a spreadsheet as CSV, and unpack an archive")?;
    // Files that were joined keep their BOMs, and old tools end a file with Ctrl-Z.
    let text = text.as_str().trim_end_matches('\x1a').replace('\u{feff}', "");
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// A list copied from a chat comes in a Markdown fence. The first line stays, empty, so that line numbers hold.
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
