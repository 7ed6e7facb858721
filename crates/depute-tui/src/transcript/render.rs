//! Draws a block as rows.

use depute_display::{STORED_NOTICE, clip, count, head_of};
use depute_log::{JobId, TodoItem, TodoStatus};
use depute_snapshot::Change;
use ratatui::style::Style;

use super::attempts::attempts;
use super::block::{Block, Call};
use super::receipt::{handback, receipt};
use crate::input::without_attachments;
use crate::text::{Row, diff, fit, fold, fold_start, hang, markdown, paragraph, span, wrap};
use crate::theme::{ACCENT, AGENT, BAD, CHOSEN, FAINT, GOOD, PLAIN, STRONG};

const MAX_SHOWN_BYTES: usize = 400_000;
const LIVE_ROWS: usize = 5;

/// Gives the unified diff of recorded changes.
pub type Differ = dyn Fn(&[Change]) -> String;

#[derive(Clone, Copy)]
pub struct RenderOptions<'a> {
    pub width: usize,
    /// Whether blocks show in full, with nothing folded.
    pub expanded: bool,
    pub differ: &'a Differ,
}

impl RenderOptions<'_> {
    pub(super) fn fold(&self, rows: Vec<Row>, keep: usize) -> Vec<Row> {
        if self.expanded { rows } else { fold(rows, keep) }
    }

    /// Returns the width that is left after an indent.
    pub(super) fn room(&self, indent: usize) -> usize {
        self.width.saturating_sub(indent).max(2)
    }
}

/// Returns a block's rows, after one empty row. A block with nothing to show has no rows.
pub fn render(block: &Block, options: RenderOptions<'_>) -> Vec<Row> {
    let room = options.room(2);
    let mut rows = match block {
        Block::Welcome { folder } => welcome(folder, room),
        Block::User { text, .. } => {
            let text = if options.expanded { text } else { without_attachments(text) };
            hang(span("❯ ", CHOSEN), options.fold(plain(text, STRONG, room), 12))
        }
        Block::Message { title, text, keep } => {
            let body = options.fold(plain(text, PLAIN, options.room(4)), *keep);
            under(span(format!("◆ {title}"), AGENT).into(), body)
        }
        Block::Thinking(text) if text.trim().is_empty() => Vec::new(),
        Block::Thinking(text) if options.expanded => {
            hang(span("∴ ", FAINT), plain(text.trim(), FAINT.italic(), room))
        }
        Block::Thinking(text) => {
            let latest = text.trim().lines().next_back().unwrap_or_default();
            let latest = fit(head_of(latest, 2_000), room);
            vec![span(format!("∴ {}", latest.trim_end()), FAINT.italic()).into()]
        }
        Block::Answer(text) => hang("● ".into(), markdown(&clip(text, MAX_SHOWN_BYTES), room)),
        Block::Call(call) => tool_call(call, options),
        Block::Todo(items) => under(
            Row::from(vec![span("● ", GOOD), span("todo", STRONG)]),
            items.iter().flat_map(|item| todo(item, options.room(6))).collect(),
        ),
        Block::Handback { agent, title, report } => handback(*agent, title, report, options),
        Block::Receipt(report) => receipt(report, options),
        Block::Attempts(choice, diffs) => attempts(choice, diffs, options),
        Block::Note(style, text) => hang(span("· ", *style), plain(text, *style, room)),
        Block::Page(text) => hang("  ".into(), markdown(text, room)),
        Block::Changes(changes) => changes.rows(options.width),
    };
    if !rows.is_empty() {
        rows.insert(0, Row::default());
    }
    rows
}

fn plain(text: &str, style: Style, width: usize) -> Vec<Row> {
    paragraph(&clip(text, MAX_SHOWN_BYTES), style, width)
}

pub(super) fn under(head: Row, body: Vec<Row>) -> Vec<Row> {
    [head].into_iter().chain(hang(span("  └ ", FAINT), body)).collect()
}

fn welcome(folder: &str, width: usize) -> Vec<Row> {
    let version = format!(" {}  {folder}", env!("CARGO_PKG_VERSION"));
    let mut rows = wrap(&vec![span("depute", CHOSEN), span(version, FAINT)].into(), width);
    let tips = "/ for commands, @ to attach a file, ! to run a command, /help for keys";
    rows.extend(paragraph(tips, FAINT, width));
    hang(span("◆ ", ACCENT), rows)
}

fn tool_call(call: &Call, options: RenderOptions<'_>) -> Vec<Row> {
    let mark = match call.output {
        None => span("○ ", ACCENT),
        Some(_) if call.failed => span("✗ ", BAD),
        Some(_) => span("● ", GOOD),
    };
    let mut head =
        Row::from(vec![span(&call.tool, STRONG), " ".into(), span(&call.summary, PLAIN)]);
    let (output, room) = (call.output.as_deref().unwrap_or_default().trim_end(), options.room(4));
    let mut body = match call.tool.as_str() {
        _ if call.output.is_none() => {
            let mut rows = plain(call.so_far.trim_end(), FAINT, room);
            let hidden = if options.expanded { 0 } else { rows.len().saturating_sub(LIVE_ROWS) };
            rows.split_off(hidden)
        }
        "bash" if let Some(job) = started_job(output).filter(|_| !options.expanded) => {
            plain(&format!("Running in the background as {job}."), FAINT, room)
        }
        "bash" if !options.expanded => {
            let printed = output.split(STORED_NOTICE).next().unwrap_or(output).trim_end();
            let mut rows = plain(printed, if call.failed { BAD } else { FAINT }, room);
            // A failure's first line says how the command ended.
            let (first, last) = if call.failed { (rows.len().min(1), 5) } else { (0, 3) };
            let rest = rows.split_off(first);
            rows.extend(fold_start(rest, last));
            rows
        }
        _ if call.failed => options.fold(plain(output, BAD, room), 6),
        "!" | "ask" => options.fold(plain(output, PLAIN, room), 30),
        "edit_file" | "write_file" | "apply_patch" if !call.changes.is_empty() => Vec::new(),
        _ if options.expanded => plain(output, FAINT, room),
        // Each child's report has a block of its own.
        "task" | "agents" => Vec::new(),
        "read_file" | "grep" | "glob" | "refs" | "skill" | "web_fetch" | "web_search"
            if !output.is_empty() =>
        {
            let lines = count(output.lines().count() as u64, "line");
            head.push_span(span(format!(" · {lines}"), FAINT));
            Vec::new()
        }
        _ => options.fold(plain(output, FAINT, room), 3),
    };
    if !call.changes.is_empty() {
        let mut changed = diff(&(options.differ)(&call.changes), room);
        changed.retain(|row| row.to_string() != call.summary);
        body.extend(options.fold(changed, 16));
    }
    let mut rows = hang(mark, wrap(&head, options.room(2)));
    rows.extend(hang(span("  └ ", FAINT), body));
    rows
}

/// The rest of this result tells the model how to wait for the command.
fn started_job(output: &str) -> Option<JobId> {
    JobId::parse(output.strip_prefix("Started ")?.split_once(" in the background. ")?.0)
}

fn todo(item: &TodoItem, width: usize) -> Vec<Row> {
    let (mark, style) = match item.status {
        TodoStatus::Pending => (span("○ ", PLAIN), PLAIN),
        TodoStatus::InProgress => (span("▸ ", CHOSEN), CHOSEN),
        TodoStatus::Completed => (span("✓ ", GOOD), FAINT),
    };
    hang(mark, paragraph(&item.content, style, width))
}
