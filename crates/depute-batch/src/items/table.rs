//! Reads CSV and TSV. The csv crate parses them, and this module finds the separator and the header.

use std::collections::HashSet;

use csv::{ReaderBuilder, StringRecord, Trim};
use depute_display::{list, truncate_line};
use regex::Regex;
use serde_json::{Map, Value};

use super::error::ItemsError;
use super::{Items, MAX_ITEMS, same_column};

/// The likeliest separator comes last, because the last one wins a tie.
const DELIMITERS: [u8; 4] = *b"|;\t,";
/// The header must be among this many rows.
const SAMPLE_ROWS: usize = 50;
const USUAL_COLUMNS: &str = "item name id key file filename path url link title task prompt question description note \
                             text value email user date package problem 名称 姓名 文件 路径 编号 标题";
const MAX_COLUMNS: usize = 2_000;

/// A record that is not blank, without its trailing empty cells.
struct Record<'a> {
    line: u64,
    written: &'a str,
    cells: Vec<String>,
}

impl Record<'_> {
    fn names(&self, wanted: &[&str]) -> bool {
        let is_named = |name: &&str| self.cells.iter().any(|cell| same_column(cell, name));
        !wanted.is_empty() && wanted.iter().all(is_named)
    }

    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }
}

pub(super) fn has_header(text: &str, wanted: &[&str]) -> bool {
    DELIMITERS.iter().any(|delimiter| sample(text, *delimiter).iter().any(|row| row.names(wanted)))
}

/// Reads a table. `has_header` is true if the user has said that it has a header.
pub(super) fn parse(text: &str, wanted: &[&str], has_header: bool) -> Result<Items, ItemsError> {
    let delimiter = delimiter_of(text, wanted);
    let above = header_index(&sample(text, delimiter), wanted);
    let rows: Vec<_> = records(text, delimiter).take(above + MAX_ITEMS + 2).collect();
    check_quotes(&rows, delimiter)?;
    if !has_header && wanted.is_empty() && !rows.get(above..).is_some_and(begins_with_header) {
        return without_header(&rows);
    }
    let Some((header, rows)) = rows.get(above..).and_then(<[_]>::split_first) else {
        return Ok(Items::default());
    };
    let columns = columns(header)?;
    let data = rows.iter().filter(|row| row.cells != header.cells || columns.len() == 1);
    let values = data.map(|row| item(&columns, row)).collect::<Result<_, _>>()?;
    let skipped = if above > 0 { ", and what is above it is left out" } else { "" };
    let note = format!("Line {} is the header ({}){skipped}.", header.line, list(&columns, 200));
    Ok(Items { values, notes: vec![note] })
}

/// Whether the first row looks like a header: it has a usual column name, or words above numbers or paths.
fn begins_with_header(rows: &[Record]) -> bool {
    let Some((first, rest)) = rows.split_first() else { return true };
    let is_name = |cell: &str| {
        !cell.starts_with(|c: char| c.is_ascii_digit() || c == '-')
            && !cell.contains(['/', '.', '@', ':'])
    };
    let is_usual = |cell: &String| {
        let words = cell.to_lowercase();
        let last = words.rsplit([' ', '_', '-']).next().unwrap_or_default().trim_end_matches('s');
        let is_short = words.split([' ', '_', '-']).count() <= 2;
        is_short && USUAL_COLUMNS.split(' ').any(|usual| usual == last)
    };
    let stands_out = |column: usize| {
        let mut below = rest
            .iter()
            .filter_map(|row| row.cells.get(column))
            .filter(|cell| !cell.is_empty())
            .peekable();
        first.cells.len() > 1 && below.peek().is_some() && below.all(|cell| !is_name(cell))
    };
    first.cells.iter().all(|cell| is_name(cell))
        && (first.cells.iter().any(is_usual) || (0..first.cells.len()).any(stands_out))
}

fn without_header(rows: &[Record]) -> Result<Items, ItemsError> {
    let width = rows.iter().map(|row| row.cells.len()).max().unwrap_or(0);
    let columns = vec![String::new(); width];
    let note = "Every row is an item, since the first does not look like a header. If it is one, pass --format csv.";
    let values = rows.iter().map(|row| item(&columns, row)).collect::<Result<_, _>>()?;
    Ok(Items { values, notes: vec![note.to_owned()] })
}

fn records(text: &str, delimiter: u8) -> impl Iterator<Item = Record<'_>> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true).trim(Trim::All);
    let (mut reader, mut record) = (builder.from_reader(text.as_bytes()), StringRecord::new());
    let all = std::iter::from_fn(move || {
        let start = reader.position().clone();
        // Rows may have any width and the source is UTF-8 in memory, so no error can occur.
        reader.read_record(&mut record).ok()?.then_some(())?;
        let read = text.get(start.byte() as usize..reader.position().byte() as usize)?;
        // The parser counts the empty lines before a record as a part of it.
        let written = read.trim_start_matches('\n');
        let mut cells: Vec<_> = record.iter().map(str::to_owned).collect();
        cells.truncate(cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
        Some(Record { line: start.line() + (read.len() - written.len()) as u64, written, cells })
    });
    all.filter(|record| !record.cells.is_empty())
}

/// Refuses quotes that the parser would misread, since it never reports them itself.
fn check_quotes(rows: &[Record], delimiter: u8) -> Result<(), ItemsError> {
    let separator = format!(r"\x{delimiter:02x}");
    let cell = format!(r#"(?:"(?:[^"]|"")*" *| *(?:[^" {separator}][^{separator}]*)?)"#);
    let valid = Regex::new(&format!(r"^{cell}(?:{separator}{cell})*\n?$"));
    let is_valid = |row: &&Record| valid.as_ref().is_ok_and(|valid| valid.is_match(row.written));
    rows.iter().find(|row| !is_valid(row)).map_or(Ok(()), |row| Err(ItemsError::Quote(row.line)))
}

fn sample(text: &str, delimiter: u8) -> Vec<Record<'_>> {
    records(text, delimiter).take(SAMPLE_ROWS).collect()
}

/// Picks the separator that reveals the wanted columns, or else the one that splits the most rows.
fn delimiter_of(text: &str, wanted: &[&str]) -> u8 {
    let score = |delimiter: &u8| {
        let rows = sample(text, *delimiter);
        let split = rows.iter().filter(|row| row.cells.len() > 1).count();
        (rows.iter().any(|row| row.names(wanted)), split)
    };
    DELIMITERS.into_iter().max_by_key(score).unwrap_or(b',')
}

/// Finds the first row with the wanted columns, or else the first that is not a title. A title is a
/// row of one cell in a table whose rows mostly have several.
fn header_index(rows: &[Record], wanted: &[&str]) -> usize {
    let is_wide = |row: &Record| row.filled() > 1;
    let first_wide = rows.iter().position(is_wide).filter(|first| {
        let wide = rows.iter().filter(|row| is_wide(row)).count();
        wide > 1 && wide * 2 > rows.len() - first && wide >= *first
    });
    rows.iter().position(|row| row.names(wanted)).or(first_wide).unwrap_or(0)
}

fn columns(header: &Record) -> Result<Vec<String>, ItemsError> {
    let line = header.line;
    if header.cells.len() > MAX_COLUMNS {
        return Err(ItemsError::TooManyColumns(line));
    }
    let mut seen = HashSet::new();
    match header.cells.iter().find(|name| !name.is_empty() && !seen.insert(*name)) {
        Some(name) => Err(ItemsError::RepeatedColumn { line, name: truncate_line(name, 80) }),
        None => Ok(header.cells.clone()),
    }
}

fn item(columns: &[String], row: &Record) -> Result<Value, ItemsError> {
    if row.cells.len() > columns.len() {
        let (cells, columns) = (row.cells.len(), columns.len());
        return Err(ItemsError::TooManyCells { line: row.line, cells, columns });
    }
    let mut fields = Map::new();
    for (index, name) in columns.iter().enumerate() {
        let cell = row.cells.get(index).map_or("", String::as_str);
        match (name.is_empty(), cell.is_empty()) {
            (true, true) => None,
            (true, false) => fields.insert(format!("column_{}", index + 1), cell.into()),
            (false, _) => fields.insert(name.clone(), cell.into()),
        };
    }
    Ok(fields.into())
}
