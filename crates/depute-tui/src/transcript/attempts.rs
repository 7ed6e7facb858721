//! Draws the tries of one choice side by side.

use depute_display::try_figures;
use depute_log::{Choice, Standing};

use super::render::{RenderOptions, under};
use crate::text::{Row, columns, diff, paragraph, span};
use crate::theme::{AGENT, BAD, CAUTION, FAINT, GOOD, PLAIN, STRONG};

const MIN_COLUMN: usize = 24;
const GAP: usize = 2;
const DIFF_ROWS: usize = 10;

pub fn attempts(choice: &Choice, diffs: &[String], options: RenderOptions<'_>) -> Vec<Row> {
    let room = options.room(4);
    let abreast = ((room + GAP) / (MIN_COLUMN + GAP)).clamp(1, choice.tries.len().max(1));
    let width = ((room + GAP) / abreast - GAP).max(2);
    let draw = |(standing, diff): (&Standing, &String)| {
        column(standing, diff, choice.is_won_by(standing.agent), RenderOptions { width, ..options })
    };
    let drawn: Vec<_> = choice.tries.iter().zip(diffs).map(draw).collect();
    let mut body = paragraph(&choice.why, if choice.winner.is_some() { PLAIN } else { BAD }, room);
    for band in drawn.chunks(abreast) {
        body.push(Row::default());
        body.extend(columns(band, &vec![width; band.len()]));
    }
    if choice.tries.iter().any(|it| it.worktree.is_some()) {
        body.extend(paragraph("To take another, use /take ID.", FAINT, room));
    }
    under(
        vec![span("◆ ", AGENT), span(format!("{} tries", choice.tries.len()), STRONG)].into(),
        body,
    )
}

fn column(
    standing: &Standing,
    change: &str,
    has_won: bool,
    options: RenderOptions<'_>,
) -> Vec<Row> {
    let (mark, style) = if has_won { ("✓", GOOD) } else { ("·", PLAIN) };
    let mut rows =
        paragraph(&format!("{mark} {} {}", standing.agent, standing.outcome), style, options.width);
    rows.extend(paragraph(&try_figures(standing), FAINT, options.width));
    rows.extend(standing.dissent.iter().flat_map(|text| paragraph(text, CAUTION, options.width)));
    // Git's lines about a file's hashes and mode would take most of a narrow column.
    let is_header = |line: &&str| {
        ["index ", "new file mode", "deleted file mode"].iter().any(|it| line.starts_with(it))
    };
    let change: String = change.split_inclusive('\n').filter(|line| !is_header(line)).collect();
    rows.extend(options.fold(diff(&change, options.width), DIFF_ROWS));
    rows
}
