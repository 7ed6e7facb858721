//! The ways to write line numbers. Each parser gives the spans and the text after them.

use crate::vocabulary::Words;

/// A first and a last line.
pub(super) type Span = (u32, u32);
type Parsed<'a> = Option<(Vec<Span>, &'a str)>;

const RANGE_MARKS: Words =
    Words("- – — ~ ～ .. _to_ _through_ _-_ _–_ 至 到 _至_ _到_ 行到第 行至第");
const LIST_MARKS: Words = Words(",_and_ _and_ _&_ ,_ , 、 和 _和_ 及");
/// Words that may follow the last number of a list. Before any other word, the number is a count.
const AFTER_LIST: Words = Words("and of in are both all where which respectively");

/// Numbers joined to a path: `:4`, `:4-7`, `:4:12`, `:4,9`, `#L4-L7` or `(4,12)`.
pub(super) fn attached(after_path: &str) -> Parsed<'_> {
    if let Some(inside) = after_path.strip_prefix('(') {
        let (line, rest) = number(inside)?;
        return Some((vec![(line, line)], without_column(rest, ",").strip_prefix(')')?));
    }
    let numbers = Words(": ： # `: **:").strip_from(after_path)?;
    let (spans, rest) = list(numbers)?;
    // "a.py：3 个调用" counts calls.
    let is_count = !after_path.starts_with([':', '#'])
        && rest.trim_start().starts_with(['个', '处', '次', '条', '项', '行']);
    (!is_count).then_some((spans, rest))
}

/// Parses labelled numbers: "line 4", "lines 4-7 and 9", "4th line", "L4", "第4行" or "行号 4".
pub(super) fn named(text: &str) -> Parsed<'_> {
    if let Some(rest) = Words("line_numbers line_number lines line ln. 行号").strip_from(text) {
        return list(rest.trim_start_matches([' ', ':', '：', '#', '*', '`', '~']));
    }
    if text.starts_with('L') {
        return list(text);
    }
    let unnumbered = text.trim_start_matches(|c: char| c.is_ascii_digit());
    if unnumbered.len() < text.len() {
        if let Some(rest) = Words("st_line nd_line rd_line th_line").strip_from(unnumbered) {
            return Some((list(&text[..text.len() - unnumbered.len()])?.0, rest));
        }
        // Without 第, "120 行" is a length, unless it is a range or is called a place.
        let (spans, rest) = list(text)?;
        let rest = rest.trim_start().strip_prefix('行')?;
        return (rest.starts_with('处') || spans[0].0 < spans[0].1).then_some((spans, rest));
    }
    let (spans, rest) = list(text.strip_prefix('第')?.trim_start())?;
    Some((spans, rest.trim_start().strip_prefix('行')?))
}

/// Bare numbers and ranges, as in a table's cell.
pub(super) fn list(text: &str) -> Parsed<'_> {
    let (first, mut rest) = span(text)?;
    let mut spans = vec![first];
    while let Some((next, after)) =
        LIST_MARKS.strip_from(rest).and_then(|more| span(more.trim_start_matches([':', '第'])))
    {
        let word =
            after.trim_start().split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
        if !(word.is_empty() || word.starts_with(['行', '和']) || AFTER_LIST.has(word)) {
            break;
        }
        spans.push(next);
        rest = after;
    }
    Some((spans, rest))
}

fn span(text: &str) -> Option<(Span, &str)> {
    let (first, rest) = number(text)?;
    let rest = without_column(rest, ":");
    Some(match RANGE_MARKS.strip_from(rest).and_then(number) {
        Some((last, rest)) if last >= first => ((first, last), without_column(rest, ":")),
        _ => ((first, first), rest),
    })
}

fn without_column<'a>(text: &'a str, mark: &str) -> &'a str {
    text.strip_prefix(mark).and_then(number).map_or(text, |(_, rest)| rest)
}

/// A whole number that is not the start of a version or a name.
fn number(text: &str) -> Option<(u32, &str)> {
    let text = text.strip_prefix('L').unwrap_or(text);
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let digits = &text[..text.len() - rest.len()];
    let goes_on =
        matches!(rest.as_bytes(), [b'.', b'0'..=b'9', ..] | [b'a'..=b'z' | b'%' | b'_' | b'/', ..]);
    (!digits.is_empty() && !goes_on).then(|| (digits.parse().unwrap_or(u32::MAX), rest))
}
