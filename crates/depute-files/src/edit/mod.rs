//! Replacing text in a file while every other byte stays as it is.

mod hint;
mod indent;
mod splice;
mod view;

use memchr::memmem::Finder;

use self::view::View;
use crate::text::Charset;

const MAX_REPLACEMENTS: usize = 1_000_000;
const MAX_NEW_BYTES: usize = 256 << 20;
/// How many places an ambiguous match names.
const PLACES_NAMED: usize = 10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edited {
    pub bytes: Vec<u8>,
    pub replacements: usize,
    /// The first and last line of the first new text, counted from 1.
    pub lines: (usize, usize),
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum EditError {
    #[error(
        "this is a binary file, which cannot be edited as text. If it is UTF-16 without a BOM, convert it with iconv first."
    )]
    Binary,
    #[error("old_string is empty. Give the text to replace, or use write_file for a whole file.")]
    Empty,
    #[error("the edit would change nothing: new_string is what the file already holds.")]
    Unchanged,
    #[error("old_string is not in the file. {hint}")]
    NotFound { hint: String },
    #[error(
        "old_string matches more than once, at lines {lines:?}. Add lines around it to pick one, or set replace_all."
    )]
    Ambiguous { lines: Vec<usize> },
    #[error(
        "old_string matches only with other indentation, and more than once, at lines {lines:?}. Copy the indentation exactly, or add lines around it."
    )]
    AmbiguousIndentation { lines: Vec<usize> },
    #[error(
        "the file is stored as {encoding}, which cannot hold {character:?}. Use an escape sequence, or convert the file with iconv first."
    )]
    Unencodable { encoding: &'static str, character: char },
    #[error(
        "the edit would destroy bytes that are not valid {encoding} (shown as \u{FFFD}). Edit the text on each side of them separately."
    )]
    Damaged { encoding: &'static str },
    #[error(
        "the edit is too large: the limits are 1,000,000 replacements and 256 MiB of new text."
    )]
    TooLarge,
}

/// The same change at one or more places of a [`View`].
struct Replacement {
    starts: Vec<usize>,
    length: usize,
    new: String,
}

/// Replaces `old` by `new` in a file's bytes, whatever its encoding and line endings.
///
/// Without an exact match, a unique one that differs only in indentation is taken, and the file's indentation kept.
pub fn edit(bytes: &[u8], old: &str, new: &str, replace_all: bool) -> Result<Edited, EditError> {
    let charset = Charset::detect(bytes, None).ok_or(EditError::Binary)?;
    let content = charset.decode(bytes);
    let view = View::new(&content);
    let replacement =
        find(&view, &old.replace("\r\n", "\n"), &new.replace("\r\n", "\n"), replace_all)?;
    let Replacement { starts, length, new } = &replacement;
    if starts.len() > MAX_REPLACEMENTS || starts.len().saturating_mul(new.len()) > MAX_NEW_BYTES {
        return Err(EditError::TooLarge);
    }
    let matched = &view.text[starts[0]..starts[0] + length];
    if matched == new {
        return Err(EditError::Unchanged);
    }
    let changes = splice::smallest(matched, new);
    let splices = starts.iter().flat_map(|&start| {
        let view = &view;
        changes
            .iter()
            .map(move |(range, text)| view.restore(start + range.start..start + range.end, text))
    });
    let first = view.line_at(starts[0]);
    Ok(Edited {
        bytes: splice::apply(bytes, charset, &content, splices)?,
        replacements: starts.len(),
        lines: (first, first + new.lines().count().saturating_sub(1)),
    })
}

fn find(view: &View, old: &str, new: &str, replace_all: bool) -> Result<Replacement, EditError> {
    if old.is_empty() && !view.text.is_empty() {
        return Err(EditError::Empty);
    }
    let starts: Vec<usize> = if replace_all {
        view.text.match_indices(old).map(|(at, _)| at).take(MAX_REPLACEMENTS + 1).collect()
    } else {
        first_matches(&view.text, old)
    };
    match starts.len() {
        0 => indent::find(view, old, new)?
            .ok_or_else(|| EditError::NotFound { hint: hint::nearest(&view.text, old) }),
        2.. if !replace_all => {
            Err(EditError::Ambiguous { lines: starts.iter().map(|&at| view.line_at(at)).collect() })
        }
        _ => Ok(Replacement { starts, length: old.len(), new: new.to_owned() }),
    }
}

/// Overlapping matches count, since either could be the one meant.
fn first_matches(text: &str, wanted: &str) -> Vec<usize> {
    let finder = Finder::new(wanted);
    let from = |start: usize| Some(start + finder.find(text.as_bytes().get(start..)?)?);
    std::iter::successors(from(0), |at| from(at + 1)).take(PLACES_NAMED).collect()
}
