//! Carrying a change of text over to the stored bytes.

use std::borrow::Cow;
use std::ops::Range;

use similar::DiffTag;

use super::EditError;
use crate::diff::align;
use crate::text::Charset;

/// The parts of `old` that really change, in order, so that context keeps its own bytes and line endings.
pub(super) fn smallest(old: &str, new: &str) -> Vec<(Range<usize>, String)> {
    let old_lines: Vec<&str> = old.split_inclusive('\n').collect();
    let new_lines: Vec<&str> = new.split_inclusive('\n').collect();
    let (mut changes, mut at) = (Vec::new(), 0);
    for step in align(&old_lines, &new_lines) {
        let (before, after) = (&old_lines[step.old_range()], &new_lines[step.new_range()]);
        let line_by_line = before.len() == after.len();
        if step.tag() == DiffTag::Equal {
            at += before.iter().map(|line| line.len()).sum::<usize>();
        } else if line_by_line {
            changes.extend(
                before.iter().zip(after).map(|(before, after)| core(&mut at, before, after)),
            );
        } else {
            changes.push(core(&mut at, &before.concat(), &after.concat()));
        }
    }
    changes
}

/// Drops what the texts share at both ends, and moves `at` past `before`.
fn core(at: &mut usize, before: &str, after: &str) -> (Range<usize>, String) {
    fn shared(a: impl Iterator<Item = char>, b: impl Iterator<Item = char>) -> usize {
        a.zip(b).take_while(|(a, b)| a == b).map(|(c, _)| c.len_utf8()).sum()
    }
    let head = shared(before.chars(), after.chars());
    let tail = shared(before[head..].chars().rev(), after[head..].chars().rev());
    let start = *at + head;
    *at += before.len();
    (start..*at - tail, after[head..after.len() - tail].to_owned())
}

/// Applies ordered changes of `content` to the `file` that it was decoded from.
pub(super) fn apply<'a>(
    file: &[u8],
    charset: Charset,
    content: &str,
    changes: impl Iterator<Item = (Range<usize>, Cow<'a, str>)>,
) -> Result<Vec<u8>, EditError> {
    let encoding = charset.encoding.name();
    let (bom, mut stored) = file.split_at(charset.bom);
    let mut take =
        |text: &str| stored.split_off(..charset.stored_len(stored, text)).unwrap_or_default();
    let (mut bytes, mut expected, mut at) = (bom.to_vec(), String::new(), 0);
    for (range, new) in changes {
        let (kept, removed) = (&content[at..range.start], &content[range.clone()]);
        bytes.extend_from_slice(take(kept));
        let removed_bytes = take(removed);
        if new.contains(char::REPLACEMENT_CHARACTER)
            && charset.encode(removed).as_deref() != Ok(removed_bytes)
        {
            return Err(EditError::Damaged { encoding });
        }
        bytes.extend(
            charset
                .encode(&new)
                .map_err(|character| EditError::Unencodable { encoding, character })?,
        );
        expected.extend([kept, &new]);
        at = range.end;
    }
    bytes.extend_from_slice(stored);
    expected.push_str(&content[at..]);
    // Stray bytes that now stand side by side could read as something else.
    if charset.decode(&bytes) == expected {
        Ok(bytes)
    } else {
        Err(EditError::Damaged { encoding })
    }
}
