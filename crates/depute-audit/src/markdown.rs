//! Just enough of a report's structure: prose, fenced code, sentences and code spans.

use std::ops::Range;

/// Longer sentences are split. Work within a sentence may be quadratic, so this keeps the whole linear.
const MAX_SENTENCE_BYTES: usize = 1000;

pub(crate) enum Block<'a> {
    /// One line, trimmed.
    Prose(&'a str),
    Code {
        language: &'a str,
        lines: Vec<&'a str>,
    },
}

pub(crate) fn blocks(report: &str) -> Vec<Block<'_>> {
    let mut lines = report.lines().map(str::trim);
    let mut blocks = Vec::new();
    while let Some(line) = lines.next() {
        let language = line.trim_start_matches(['`', '~']);
        let fence = &line[..line.len() - language.len()];
        blocks.push(if fence.len() >= 3 && !language.contains('`') {
            let lines = lines.by_ref().take_while(|line| !line.starts_with(fence)).collect();
            Block::Code { language: language.trim(), lines }
        } else {
            Block::Prose(line)
        });
    }
    blocks
}

/// The text of a list item.
pub(crate) fn list_item(line: &str) -> Option<&str> {
    let unnumbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let markers: &[&str] = if unnumbered.len() < line.len() {
        &[". ", ") ", "、"]
    } else {
        &["- ", "* ", "+ ", "•"]
    };
    markers.iter().find_map(|marker| unnumbered.strip_prefix(marker)).map(str::trim_start)
}

pub(crate) fn sentences(line: &str) -> Vec<&str> {
    let (mut found, mut start, mut in_code) = (Vec::new(), 0, false);
    for (at, c) in line.char_indices() {
        let end = at + c.len_utf8();
        in_code ^= c == '`';
        let is_abbreviation =
            || ["e.g", "i.e", "vs", "cf", ".."].iter().any(|short| line[..at].ends_with(short));
        let before_space = || line[end..].starts_with(' ') || line[end..].starts_with("** ");
        let is_stop = matches!(c, '。' | '！' | '？')
            || matches!(c, '.' | '!' | '?') && before_space() && !is_abbreviation();
        if is_stop && !in_code || end == line.len() || end - start >= MAX_SENTENCE_BYTES {
            found.push(line[start..end].trim());
            start = end;
        }
    }
    found
}

/// What stands between each pair of backticks.
pub(crate) fn code_spans(text: &str) -> Vec<Range<usize>> {
    let (mut spans, mut open, mut at) = (Vec::new(), None, 0);
    while let Some(offset) = text[at..].find('`') {
        let start = at + offset;
        at = text.len() - text[start..].trim_start_matches('`').len();
        match open {
            None => open = Some((at, at - start)),
            Some((inside, ticks)) if ticks == at - start => {
                spans.push(inside..start);
                open = None;
            }
            Some(_) => {}
        }
    }
    spans
}
