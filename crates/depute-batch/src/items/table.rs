//! CSV and its kin, with whatever a spreadsheet leaves around the data.

use std::collections::HashSet;

use csv::{ReaderBuilder, Trim};
use depute_display::{list, truncate_line};
use serde_json::{Map, Value};

use super::{Items, MAX_ITEMS, same_column};

/// The likeliest last, as it wins a tie.
const DELIMITERS: [u8; 4] = *b"|;\t,";
/// The header must be among this many rows.
const SAMPLE_ROWS: usize = 50;
const USUAL_COLUMNS: &str = "item name id key file filename path url link title task prompt question description note \
                             text value email user date package problem 名称 姓名 文件 路径 编号 标题";
const MAX_COLUMNS: usize = 2_000;
/// Put after the text. The parser reads an unclosed quote to the end without complaint, and so swallows this.
const END: &str = "\0";

/// A record that is not blank, without its trailing empty cells.
struct Record {
    line: u64,
    cells: Vec<String>,
}

impl Record {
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

/// `has_header`: the user says that it has one.
pub(super) fn parse(text: &str, wanted: &[&str], has_header: bool) -> Result<Items, String> {
    let delimiter = delimiter_of(text, wanted);
    let text = &requoted(text, delimiter.into());
    let above = header_place(&sample(text, delimiter), wanted);
    let text = format!("{text}\n{END}");
    let mut rows: Vec<_> = records(&text, delimiter).take(above + MAX_ITEMS + 3).collect();
    let is_whole = rows.len() < above + MAX_ITEMS + 3;
    if let Some(last) = rows.pop().filter(|last| is_whole && last.cells != [END]) {
        return Err(format!("a quote in the row at line {} is never closed", last.line));
    }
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

/// Whether the first row is surely no data. It is if it holds a usual name of a column, or words above numbers or paths.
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

fn without_header(rows: &[Record]) -> Result<Items, String> {
    let width = rows.iter().map(|row| row.cells.len()).max().unwrap_or(0);
    let columns = vec![String::new(); width];
    let note = "Every row is an item, since the first does not look like a header. If it is one, pass --format csv.";
    let values = rows.iter().map(|row| item(&columns, row)).collect::<Result<_, _>>()?;
    Ok(Items { values, notes: vec![note.to_owned()] })
}

/// Mends what people write and the parser would misread: spaces around a quoted cell, and a cell that only begins
/// with a quotation.
fn requoted(text: &str, delimiter: char) -> String {
    let ends_cell = |c| c == delimiter || c == '\n';
    let (mut mended, mut rest) = (String::with_capacity(text.len()), text);
    while !rest.is_empty() {
        let cell = rest.trim_start_matches(' ');
        let plain_end = cell.find(ends_cell).unwrap_or(cell.len());
        let after = match cell.starts_with('"').then(|| split_quoted(cell)) {
            None => {
                mended += &cell[..plain_end];
                &cell[plain_end..]
            }
            Some(None) => return mended + cell,
            Some(Some((quoted, after))) if after.chars().next().is_none_or(ends_cell) => {
                mended += quoted;
                after
            }
            Some(Some(_)) => {
                mended += &format!("\"{}\"", cell[..plain_end].replace('"', "\"\""));
                &cell[plain_end..]
            }
        };
        let mut chars = after.chars();
        mended.extend(chars.next());
        rest = chars.as_str();
    }
    mended
}

/// A cell up to its closing quote, and what follows that and any spaces.
fn split_quoted(cell: &str) -> Option<(&str, &str)> {
    let mut end = 0;
    while cell[end..].starts_with('"') {
        end += cell[end + 1..].find('"')? + 2;
    }
    Some((&cell[..end], cell[end..].trim_start_matches(' ')))
}

fn records(text: &str, delimiter: u8) -> impl Iterator<Item = Record> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true).trim(Trim::All);
    // With rows of any width and a source that is UTF-8 in memory, no error is left to occur.
    builder.from_reader(text.as_bytes()).into_records().flatten().filter_map(|record| {
        let mut cells: Vec<_> = record.iter().map(str::to_owned).collect();
        cells.truncate(cells.iter().rposition(|cell| !cell.is_empty())? + 1);
        // A record's position is before the empty lines that lead up to it.
        let start = record.position()?;
        let empty_lines = text.bytes().skip(start.byte() as usize).take_while(|b| *b == b'\n');
        Some(Record { line: start.line() + empty_lines.count() as u64, cells })
    })
}

fn sample(text: &str, delimiter: u8) -> Vec<Record> {
    records(text, delimiter).take(SAMPLE_ROWS).collect()
}

/// The one that reveals the wanted columns, and then the one that splits the most rows.
fn delimiter_of(text: &str, wanted: &[&str]) -> u8 {
    let merit = |delimiter: &u8| {
        let rows = sample(text, *delimiter);
        let split = rows.iter().filter(|row| row.cells.len() > 1).count();
        (rows.iter().any(|row| row.names(wanted)), split)
    };
    DELIMITERS.into_iter().max_by_key(merit).unwrap_or(b',')
}

/// The first row with the wanted columns. Failing that, the first that is no title: in a table whose rows mostly
/// have several cells, a title has one.
fn header_place(rows: &[Record], wanted: &[&str]) -> usize {
    let is_wide = |row: &Record| row.filled() > 1;
    let first_wide = rows.iter().position(is_wide).filter(|first| {
        let wide = rows.iter().filter(|row| is_wide(row)).count();
        wide > 1 && wide * 2 > rows.len() - first && wide >= *first
    });
    rows.iter().position(|row| row.names(wanted)).or(first_wide).unwrap_or(0)
}

fn columns(header: &Record) -> Result<Vec<String>, String> {
    if header.cells.len() > MAX_COLUMNS {
        return Err(format!("the header at line {} has over 2,000 columns", header.line));
    }
    let mut seen = HashSet::new();
    match header.cells.iter().find(|name| !name.is_empty() && !seen.insert(*name)) {
        Some(name) => Err(format!(
            "the header at line {} has `{}` twice. Rename one",
            header.line,
            truncate_line(name, 80)
        )),
        None => Ok(header.cells.clone()),
    }
}

fn item(columns: &[String], row: &Record) -> Result<Value, String> {
    if row.cells.len() > columns.len() {
        return Err(format!(
            "line {} has {} cells, but the header has {}. Put quotes around a value that holds the separator, or pass --format lines",
            row.line,
            row.cells.len(),
            columns.len()
        ));
    }
    let mut fields = Map::new();
    for (place, name) in columns.iter().enumerate() {
        let cell = row.cells.get(place).map_or("", String::as_str);
        match (name.is_empty(), cell.is_empty()) {
            (true, true) => None,
            (true, false) => fields.insert(format!("column_{}", place + 1), cell.into()),
            (false, _) => fields.insert(name.clone(), cell.into()),
        };
    }
    Ok(fields.into())
}
