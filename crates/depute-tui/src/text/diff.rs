//! Unified diffs, with line numbers and colour.

use super::{Row, hang, paragraph, span};
use crate::theme::{BAD, FAINT, GOOD, PLAIN, STRONG};

pub fn diff(text: &str, width: usize) -> Vec<Row> {
    let (mut rows, mut lines) = (Vec::new(), text.lines().peekable());
    // Each side holds the next line's number, and how many lines of the hunk are left.
    let (mut old, mut new) = ((0, 0), (0, 0));
    let mut is_first_hunk = true;
    while let Some(line) = lines.next() {
        if line.starts_with('\\') {
            continue;
        }
        if old.1 + new.1 > 0 {
            let (sign, style, number) = match line.chars().next() {
                Some('+') => ('+', GOOD, advance(&mut new)),
                Some('-') => ('-', BAD, advance(&mut old)),
                _ => {
                    advance(&mut old);
                    (' ', PLAIN, advance(&mut new))
                }
            };
            let body = line.strip_prefix(sign).unwrap_or(line);
            let gutter = span(format!("{number:>4} {sign} "), style.patch(FAINT));
            let room = width.saturating_sub(gutter.width());
            rows.extend(hang(gutter, paragraph(&format!("{body}\n"), style, room)));
        } else if let Some(ranges) = hunk(line) {
            (old, new) = ranges;
            if !std::mem::take(&mut is_first_hunk) {
                rows.push(span("   ⋮", FAINT).into());
            }
        } else if let Some(before) = line.strip_prefix("--- ")
            && let Some(after) = lines.next_if(|next| next.starts_with("+++ "))
        {
            let name = after.strip_prefix("+++ b/").or(before.strip_prefix("a/"));
            rows.extend(paragraph(name.unwrap_or(after), STRONG, width));
            is_first_hunk = true;
        } else if !line.starts_with("diff --git") {
            rows.extend(paragraph(line, FAINT, width));
        }
    }
    rows
}

type Side = (u32, u32);

fn advance((number, left): &mut Side) -> u32 {
    *left = left.saturating_sub(1);
    std::mem::replace(number, number.saturating_add(1))
}

fn hunk(line: &str) -> Option<(Side, Side)> {
    let (old, new) = line.strip_prefix("@@ -")?.split_once(" @@")?.0.split_once(" +")?;
    let side = |range: &str| {
        let (start, length) = range.split_once(',').unwrap_or((range, "1"));
        Some((start.parse().ok()?, length.parse::<u32>().ok()?.min(u32::MAX / 2)))
    };
    side(old).zip(side(new))
}
