//! Showing the lines that a failed edit probably meant.

use std::collections::HashMap;

use crate::page::numbered;

const MAX_SHOWN: usize = 20;
const MAX_LINE_BYTES: usize = 300;
/// Comparing by likeness is slow, so it covers only the start of a giant file.
const MAX_COMPARED: usize = 20_000;
const MIN_LIKENESS: f64 = 0.4;

pub(super) fn nearest(text: &str, old: &str) -> String {
    let wanted: Vec<&str> = old.lines().map(str::trim).collect();
    let Some(start) = by_equal_lines(text, &wanted).or_else(|| by_likeness(text, &wanted)) else {
        return "Nothing like it is there. Read the file again and copy the text exactly."
            .to_owned();
    };
    // Of a long text, show the part where it first goes wrong.
    let agreeing = text
        .lines()
        .skip(start)
        .zip(&wanted)
        .take_while(|(line, wanted)| line.trim() == **wanted)
        .count();
    let first = (start + agreeing.saturating_sub(MAX_SHOWN / 2)).saturating_sub(1);
    let shown = text.lines().enumerate().skip(first).take((wanted.len() + 2).min(MAX_SHOWN));
    let rows: Vec<String> = shown
        .map(|(index, line)| numbered(index + 1, short(line), line.len() > MAX_LINE_BYTES))
        .collect();
    format!(
        "The nearest lines follow. Copy from them exactly, without the numbers.\n{}",
        rows.join("\n")
    )
}

/// Each line that is also in the wanted text votes, with its length, for where that text would start.
fn by_equal_lines(text: &str, wanted: &[&str]) -> Option<usize> {
    let offsets: HashMap<&str, usize> =
        wanted.iter().copied().zip(0..).filter(|(line, _)| line.len() > 3).collect();
    let mut votes: HashMap<usize, usize> = HashMap::new();
    for (index, line) in text.lines().map(str::trim).enumerate() {
        if let Some(offset) = offsets.get(line) {
            *votes.entry(index.saturating_sub(*offset)).or_default() += line.len();
        }
    }
    votes
        .into_iter()
        .max_by_key(|&(start, weight)| (weight, std::cmp::Reverse(start)))
        .map(|(start, _)| start)
}

fn by_likeness(text: &str, wanted: &[&str]) -> Option<usize> {
    let (offset, longest) = wanted.iter().enumerate().max_by_key(|(_, line)| line.len())?;
    let likeness = text
        .lines()
        .take(MAX_COMPARED)
        .map(|line| strsim::sorensen_dice(short(line), short(longest)));
    let (index, best) = likeness.enumerate().min_by(|a, b| b.1.total_cmp(&a.1))?;
    (best >= MIN_LIKENESS).then(|| index.saturating_sub(offset))
}

fn short(line: &str) -> &str {
    &line[..line.floor_char_boundary(MAX_LINE_BYTES)]
}
