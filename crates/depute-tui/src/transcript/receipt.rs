//! Draws reports and receipts.

use depute_display::{command_ending, count, files_read, list, receipt_facts};
use depute_log::{AgentId, Receipt, Report, Status};
use ratatui::style::Style;

use super::render::{RenderOptions, under};
use crate::text::{Row, hang, markdown, paragraph, span};
use crate::theme::{ACCENT, AGENT, BAD, CAUTION, FAINT, GOOD, PLAIN, STRONG, WARNING};

const LIST_BYTES: usize = 600;

/// Each kind of status has a shape of its own, so that none depends on colour.
pub fn status_mark(status: Status, has_warnings: bool) -> (&'static str, Style) {
    match status {
        Status::Completed | Status::Idle if has_warnings => ("▲", WARNING),
        Status::Completed => ("✓", GOOD),
        Status::Running => ("●", ACCENT),
        Status::Queued | Status::Idle => ("○", FAINT),
        Status::Cancelled | Status::Interrupted | Status::Blocked => ("■", CAUTION),
        _ => ("✗", BAD),
    }
}

/// Draws a child's report in its parent's transcript: the first lines, and every warning.
pub fn handback(
    agent: AgentId,
    title: &str,
    report: &Report,
    options: RenderOptions<'_>,
) -> Vec<Row> {
    let (mark, style) = status_mark(report.status, !report.receipt.warnings.is_empty());
    let head = vec![
        span(format!("{mark} "), style),
        span(format!("{agent} "), AGENT),
        span(title, STRONG),
        span(format!(" · {} · {}", words(report.status), tally(&report.receipt)), FAINT),
    ];
    let mut body = options.fold(markdown(&report.text, options.room(4)), 2);
    body.extend(remarks(report, options.room(4)));
    under(head.into(), body)
}

/// Draws the receipt that ends an agent's own transcript.
pub fn receipt(report: &Report, options: RenderOptions<'_>) -> Vec<Row> {
    let (receipt, room) = (&report.receipt, options.room(4));
    let (mark, style) = status_mark(report.status, !receipt.warnings.is_empty());
    let head = vec![
        span(format!("{mark} {}", words(report.status)), style.patch(STRONG)),
        span(format!(" · receipt: {}", tally(receipt)), FAINT),
    ];
    let mut facts = Vec::new();
    let mut add = |name: &str, style, text: String| {
        let rows = paragraph(&text, style, options.room(12));
        facts.extend(hang(span(format!("{name:<8}"), FAINT), rows));
    };
    add("changed", PLAIN, list(&receipt.changed, LIST_BYTES));
    add("read", PLAIN, list(&files_read(receipt), LIST_BYTES));
    for (title, items) in receipt_facts(receipt) {
        add("", PLAIN, format!("{title}: {}", list(&items, LIST_BYTES)));
    }
    for run in &receipt.commands {
        let end = command_ending(run);
        let style = if run.exit == Some(0) { PLAIN } else { BAD };
        add("ran", style, format!("{} ({end})", run.command));
    }
    for cited in &receipt.citations {
        let fault = cited.verdict.fault();
        let text = fault.or(cited.text.as_deref()).unwrap_or_default();
        let style = if fault.is_some() { CAUTION } else { PLAIN };
        add("cited", style, format!("{}:{}  {text}", cited.path, cited.line));
    }
    under(head.into(), [remarks(report, room), options.fold(facts, 12)].concat())
}

fn words(status: Status) -> String {
    status.to_string().replace('_', " ")
}

fn remarks(report: &Report, width: usize) -> Vec<Row> {
    let mut rows = Vec::new();
    if let Some(reason) = report.reason.as_ref().filter(|_| report.status != Status::Cancelled) {
        rows.extend(paragraph(reason, status_mark(report.status, false).1, width));
    }
    for warning in &report.receipt.warnings {
        rows.extend(paragraph(&format!("Warning: {}", warning.message), WARNING, width));
    }
    for review in report.receipt.review.iter().filter(|review| !review.findings.is_empty()) {
        rows.extend(paragraph(&format!("Reviewer: {}", review.findings), PLAIN, width));
    }
    rows.extend(
        report.worktree.iter().flat_map(|outcome| paragraph(&outcome.to_string(), FAINT, width)),
    );
    rows
}

fn tally(receipt: &Receipt) -> String {
    let counts = [
        ("read", receipt.read.len(), "file"),
        ("changed", receipt.changed.len(), "file"),
        ("ran", receipt.commands.len(), "command"),
    ];
    let counts = counts.into_iter().filter(|(_, number, _)| *number > 0);
    let counts =
        counts.map(|(verb, number, noun)| format!("{verb} {}", count(number as u64, noun)));
    let verdict = |passed| if passed { "passed" } else { "failed" };
    let check = receipt.check.iter().map(|check| format!("check {}", verdict(check.passed)));
    let review = receipt.review.iter().map(|review| format!("review {}", verdict(review.passed)));
    let parts: Vec<_> = counts.chain(check).chain(review).collect();
    if parts.is_empty() { "no files or commands".to_owned() } else { parts.join(", ") }
}
