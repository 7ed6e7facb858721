//! Tables whose widest columns wrap until the whole fits.

use super::{Row, span, wrap};
use crate::theme::FAINT;

const GAP: usize = 2;

/// Draws a table whose first row is the header.
pub fn table(cells: &[Vec<Row>], width: usize) -> Vec<Row> {
    let count = cells.iter().map(Vec::len).max().unwrap_or(0);
    let widest = |column| cells.iter().filter_map(|row| row.get(column)).map(Row::width).max();
    let wanted: Vec<usize> = (0..count).map(|column| widest(column).unwrap_or(0)).collect();
    let total = |cap: usize| wanted.iter().map(|wanted| cap.min(*wanted) + GAP).sum::<usize>();
    let cap = (2..=width).rev().find(|cap| total(*cap) <= width + GAP).unwrap_or(2);
    let widths: Vec<usize> = wanted.iter().map(|wanted| cap.min(*wanted)).collect();

    let mut rows = Vec::new();
    for (number, row) in cells.iter().enumerate() {
        let wrapped: Vec<_> = row.iter().map(|cell| wrap(cell, cap)).collect();
        rows.extend(columns(&wrapped, &widths));
        if number == 0 {
            let rules: Vec<_> = widths.iter().map(|width| "─".repeat(*width)).collect();
            rows.push(span(rules.join(&" ".repeat(GAP)), FAINT).into());
        }
    }
    rows
}

/// Puts blocks of rows next to each other, each padded to its width.
pub fn columns(blocks: &[Vec<Row>], widths: &[usize]) -> Vec<Row> {
    let join = |line| {
        let mut joined = Row::default();
        for (block, width) in blocks.iter().zip(widths) {
            let part: Row = block.get::<usize>(line).cloned().unwrap_or_default();
            let padding = " ".repeat((width + GAP).saturating_sub(part.width()));
            joined.spans.extend(part.spans);
            joined.push_span(padding);
        }
        joined
    };
    (0..blocks.iter().map(Vec::len).max().unwrap_or(0)).map(join).collect()
}
