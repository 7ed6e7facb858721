//! Reading a file a page at a time.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use crate::open::open_regular;
use crate::stream::{HEAD_BYTES, Lines, fill};
use crate::{FileError, Fingerprint};

const MAX_LINE_CHARS: usize = 2000;
/// This many characters are kept free for the note at the end of a page.
const NOTE_CHARS: usize = 100;
/// What follows the part of a long line that is shown.
pub const CUT_MARK: &str = " [line cut]";
const MAX_CITED_LINES: usize = 10_000;

/// Part of a file or of a folder's listing, ready to show to a model.
#[derive(Clone, Debug)]
pub struct Page {
    /// Rows of `number|line`, then a note on how to read on if there is more.
    pub text: String,
    /// The first and last line shown. An empty file and a folder have none.
    pub lines: Option<(usize, usize)>,
    /// How many lines the file has, unless it is too large to count.
    pub total: Option<usize>,
    /// The fingerprint of the whole file.
    pub fingerprint: Fingerprint,
}

/// Reads from `first_line` (counted from 1) until `limit` lines or `max_chars` are reached, and at least one line.
pub fn read_page(
    path: &Path,
    first_line: usize,
    limit: Option<usize>,
    max_chars: usize,
) -> Result<Page, FileError> {
    let failed = FileError::at(path);
    let first = first_line.max(1);
    let mut rows = Rows::new(limit, max_chars);
    if path.is_dir() {
        return list_folder(path, first, rows).map_err(failed);
    }
    let (head, file, size) = read_head(path)?;
    let is_small = head.len() < HEAD_BYTES;
    let fingerprint = if is_small {
        Fingerprint::of_bytes(&head)
    } else {
        Fingerprint::of_file(&file, size).map_err(failed)?
    };
    let mut lines =
        Lines::new(head, file).ok_or_else(|| FileError::Binary { path: path.to_owned(), size })?;

    let skipped = lines.skip(first - 1).map_err(failed)?;
    if lines.at_end().map_err(failed)? {
        return match skipped {
            0 => Ok(Page {
                text: "[The file is empty.]".to_owned(),
                lines: None,
                total: Some(0),
                fingerprint,
            }),
            _ => Err(FileError::PastEnd { path: path.to_owned(), lines: skipped, wanted: first }),
        };
    }
    let line_chars =
        max_chars.saturating_sub(NOTE_CHARS + 2 * CUT_MARK.len()).clamp(1, MAX_LINE_CHARS);
    let mut has_more = false;
    while !has_more && let Some((line, cut)) = lines.next(line_chars).map_err(failed)? {
        has_more = !rows.push(&numbered(first + rows.count, &line, cut));
    }
    let last = first + rows.count - 1;
    // Counting the lines of a giant file would cost more than reading the page.
    let total = match (has_more, is_small) {
        (false, _) => Some(last),
        (true, true) => Some(last + 1 + lines.skip(usize::MAX).map_err(failed)?),
        (true, false) => None,
    };
    if has_more {
        let total = total
            .map_or_else(|| format!("of a {} MiB file", size >> 20), |total| format!("of {total}"));
        rows.text += &format!("[Lines {first}-{last} {total}. Read on with offset={}.]", last + 1);
    }
    Ok(Page { text: rows.finish(), lines: Some((first, last)), total, fingerprint })
}

/// Reads those of the lines `first..=last` that exist, up to 10,000, and cuts each to 2,000
/// characters.
pub fn read_lines(path: &Path, first: usize, last: usize) -> Result<Vec<String>, FileError> {
    let failed = FileError::at(path);
    if first == 0 {
        return Ok(Vec::new());
    }
    let (head, file, size) = read_head(path)?;
    let mut lines =
        Lines::new(head, file).ok_or_else(|| FileError::Binary { path: path.to_owned(), size })?;
    lines.skip(first - 1).map_err(failed)?;
    (first..=last)
        .take(MAX_CITED_LINES)
        .map_while(|_| lines.next(MAX_LINE_CHARS).transpose())
        .map(|line| line.map(|(text, _)| text).map_err(failed))
        .collect()
}

/// No tab follows the number, because models copy it into their edits as indentation.
pub(crate) fn numbered(number: usize, line: &str, cut: bool) -> String {
    format!("{number}|{line}{}", if cut { CUT_MARK } else { "" })
}

fn read_head(path: &Path) -> Result<(Vec<u8>, File, u64), FileError> {
    let (file, size) = open_regular(path)?;
    let mut head = Vec::with_capacity(size.min(HEAD_BYTES as u64) as usize + 1);
    fill(&mut head, &file, HEAD_BYTES).map_err(FileError::at(path))?;
    Ok((head, file, size))
}

fn list_folder(path: &Path, first: usize, mut rows: Rows) -> io::Result<Page> {
    let mut names = Vec::new();
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        let slash = if entry.file_type()?.is_dir() { "/" } else { "" };
        names.push(format!("{}{slash}", entry.file_name().to_string_lossy()));
    }
    names.sort_unstable();
    let has_more = !names.iter().skip(first - 1).all(|name| rows.push(name));
    rows.text += &format!("[This is a folder. Entries: {}.", names.len());
    rows.text += &if has_more {
        format!(" Read on with offset={}.]", first + rows.count)
    } else {
        "]".to_owned()
    };
    Ok(Page {
        text: rows.finish(),
        lines: None,
        total: None,
        fingerprint: Fingerprint::of_bytes(names.join("\n").as_bytes()),
    })
}

/// Rows of text within a budget.
struct Rows {
    text: String,
    count: usize,
    limit: usize,
    chars_left: usize,
}

impl Rows {
    fn new(limit: Option<usize>, max_chars: usize) -> Self {
        let limit = limit.filter(|&limit| limit > 0).unwrap_or(usize::MAX);
        Self {
            text: String::new(),
            count: 0,
            limit,
            chars_left: max_chars.saturating_sub(NOTE_CHARS),
        }
    }

    /// Adds a row if it fits, and says whether it did. The first row is always added.
    fn push(&mut self, row: &str) -> bool {
        let chars = row.chars().count() + 1;
        if self.count > 0 && (self.count == self.limit || chars > self.chars_left) {
            return false;
        }
        self.text.extend([row, "\n"]);
        self.count += 1;
        self.chars_left = self.chars_left.saturating_sub(chars);
        true
    }

    fn finish(mut self) -> String {
        if self.text.ends_with('\n') {
            self.text.pop();
        }
        self.text
    }
}
