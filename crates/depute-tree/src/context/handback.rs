//! The one path by which an agent's work reaches another: its status, its capped report and its receipt.

use std::sync::Arc;

use depute_agent::{Scope, Services, frame};
use depute_display::{clip, describe_receipt, head_of, list, truncate_line};
use depute_log::{AgentId, Report, State};

const REPORT_CHARS: usize = 8_000;
const TURN_CHARS: usize = 32_000;
const RECEIPT_BYTES: usize = 2_400;
/// The room for a report's tags, and for the note that says where the rest is.
const FRAME_BYTES: usize = 180;
const CUT_NOTE_BYTES: usize = 90;
/// A child's share is never smaller than this, since less would say nothing.
const MIN_BYTES: usize = 300;
const MAX_WARNINGS: usize = 10;
const WARNING_BYTES: usize = 1_000;

/// The space for one of the results of a turn.
#[derive(Clone, Copy)]
pub(crate) struct Allowance {
    window: usize,
    results: usize,
}

impl Allowance {
    pub fn new(free_tokens: u64, results: usize) -> Self {
        // Results get half of the free window, at three bytes a token.
        let window = usize::try_from((free_tokens / 2).saturating_mul(3))
            .unwrap_or(usize::MAX)
            .max(4 * MIN_BYTES);
        Self { window, results: results.max(1) }
    }

    pub fn window_bytes(self) -> usize {
        self.window
    }

    /// Returns the share of one result.
    pub fn bytes(self) -> usize {
        (self.window.min(TURN_CHARS) / self.results).max(MIN_BYTES)
    }
}

/// A report and its child's details, copied from the state so that they are formatted outside the log's lock.
struct ChildReport {
    id: AgentId,
    name: Option<String>,
    item: Option<String>,
    /// The board's task that the child has claimed and not finished.
    held_task: Option<u32>,
    report: Arc<Report>,
}

impl ChildReport {
    /// Takes the child's latest report, unless an earlier one is given.
    fn of(state: &State, id: AgentId, report: Option<&Arc<Report>>) -> Option<Self> {
        let child = state.agent(id)?;
        Some(Self {
            id,
            name: child.spec.name.clone(),
            item: child.assignment.item.clone(),
            held_task: state.board.held_by(id).map(|task| task.id),
            report: report.or(child.report.as_ref())?.clone(),
        })
    }

    /// Formats the report and its receipt in about `bytes`.
    fn within(&self, parent: &Scope, bytes: usize) -> String {
        let (text, receipt) = (&self.report.text, self.receipt(parent, bytes));
        let room = bytes.saturating_sub(receipt.len() + FRAME_BYTES).max(MIN_BYTES / 3);
        // A cut must save more than the note of it costs.
        let room = if text.len() <= room + CUT_NOTE_BYTES { room + CUT_NOTE_BYTES } else { room };
        format!("{}\n{receipt}", self.framed(&page(parent, self.id, text, 0, room)))
    }

    fn framed(&self, text: &str) -> String {
        let mut attributes = format!("id=\"{}\" status=\"{}\"", self.id, self.report.status);
        attributes.extend(self.name.iter().map(|name| format!(" name=\"{name}\"")));
        frame::wrap("agent_report", &attributes, text)
    }

    /// Formats the harness's notes on a report, for a result of `bytes` in all.
    fn receipt(&self, parent: &Scope, bytes: usize) -> String {
        let (report, mut notes) = (&self.report, Vec::new());
        notes.extend(self.item.iter().map(|item| format!("item: {}", truncate_line(item, 80))));
        notes.extend(report.reason.iter().map(|reason| {
            format!("Not completed, so any report is partial: {}", clip(reason, bytes / 3))
        }));
        notes.extend(
            report
                .worktree
                .iter()
                .map(|outcome| head_of(&outcome.to_string(), bytes / 3).to_owned()),
        );
        notes.extend(self.held_task.map(|task| {
            format!("It holds task {task} of the board and has not marked it done, so it claims no other.")
        }));
        if parent.checks_reports() {
            notes.push(describe_receipt(&report.receipt, RECEIPT_BYTES.min(bytes / 3)));
        }
        if notes.is_empty() { String::new() } else { frame::wrap("receipt", "", &notes.join("\n")) }
    }
}

/// Returns the result of a call that waited for `children`. Children with a problem come first.
pub(crate) fn result(parent: &Scope, children: &[AgentId], allowance: Allowance) -> String {
    let mut reported: Vec<_> = parent
        .read(|state| children.iter().filter_map(|id| ChildReport::of(state, *id, None)).collect());
    if let [child] = &reported[..] {
        return child.within(parent, allowance.bytes());
    }
    reported.sort_by_key(|ChildReport { report, .. }| {
        (!report.is_partial(), !parent.checks_reports() || report.receipt.warnings.is_empty())
    });
    let failures = reported.iter().filter(|child| child.report.is_partial()).count();
    let (all, completed) = (reported.len(), reported.len() - failures);
    let mut text = format!("{all} sub-agents: {completed} completed, {failures} did not.");
    let room_for_all = allowance.bytes().saturating_sub(3 * MIN_BYTES);
    let each = (room_for_all / all.max(1)).max(MIN_BYTES);
    let mut rest = reported.iter().peekable();
    while let Some(child) = rest.next_if(|_| text.len() <= room_for_all) {
        text = format!("{text}\n{}", child.within(parent, each));
    }
    let left_out: Vec<_> =
        rest.map(|child| format!("{} {}", child.id, child.report.status)).collect();
    if !left_out.is_empty() {
        text += &format!("\n[No room for: {}.]", list(&left_out, MIN_BYTES / 2));
    }
    if !left_out.is_empty() || reported.iter().any(|child| child.report.text.len() > each) {
        text += &store_all(parent, &reported);
    }
    text
}

/// Keeps every report, uncut, in one file. Returns the line that says where.
fn store_all(parent: &Scope, reported: &[ChildReport]) -> String {
    let Some(first) = reported.iter().map(|child| child.id).min() else { return String::new() };
    let whole = reported.iter().map(|child| {
        format!("{}\n{}\n", child.framed(&child.report.text), child.receipt(parent, usize::MAX))
    });
    parent.store(format_args!("reports-{first}"), &whole.collect::<String>())
}

/// Returns the message in which a background child's report arrives.
pub(crate) fn announcement(
    parent: &Scope,
    from: AgentId,
    report: &Arc<Report>,
    allowance: Allowance,
) -> String {
    let fan_out =
        parent.read(|state| Some(state.started_by(state.agent(from)?.fan_out()?).to_vec()));
    let body = match (fan_out, parent.read(|state| ChildReport::of(state, from, Some(report)))) {
        (Some(members), _) => result(parent, &members, allowance),
        (None, Some(child)) => child.within(parent, allowance.bytes().saturating_sub(60)),
        (None, None) => String::new(),
    };
    format!("[From a background sub-agent, not from the user.]\n{body}")
}

/// Returns more of a report that was cut, from character `offset`, or `None` if the child has not reported.
pub(crate) fn continuation(
    parent: &Scope,
    child: AgentId,
    offset: usize,
    allowance: Allowance,
) -> Option<String> {
    let child = parent.read(|state| ChildReport::of(state, child, None))?;
    Some(child.framed(&page(parent, child.id, &child.report.text, offset, allowance.bytes())))
}

/// Quotes a report inside other text: a sibling's task, or the feedback from a failed review.
pub(crate) fn quotation(
    services: &Services,
    author: AgentId,
    report: &Report,
    max_bytes: usize,
) -> String {
    let mut text = match report.is_partial() {
        true => format!("[{author} ended as {}, so this is partial] ", report.status),
        false => String::new(),
    };
    text += &clip(&report.text, max_bytes);
    if report.text.len() > max_bytes {
        text += &services.store(format_args!("report-{author}"), &report.text);
    }
    let warnings = report.receipt.warnings.iter().filter(|_| services.checks_reports);
    text.extend(warnings.take(MAX_WARNINGS).map(|warning| {
        format!("\n[Warning on the report of {author}: {}]", clip(&warning.message, WARNING_BYTES))
    }));
    text
}

/// Returns part of a text from character `offset`, with a note on how to read the rest.
pub(crate) fn page(
    reader: &Scope,
    author: impl std::fmt::Display,
    text: &str,
    offset: usize,
    max_bytes: usize,
) -> String {
    let rest = text.char_indices().nth(offset).map_or("", |(at, _)| &text[at..]);
    let within_chars = rest.char_indices().nth(REPORT_CHARS).map_or(rest, |(at, _)| &rest[..at]);
    let shown = head_of(within_chars, max_bytes);
    if shown.len() == rest.len() {
        return shown.to_owned();
    }
    if reader.has_tool("agents") {
        let next = offset + shown.chars().count();
        return format!(
            "{shown}\n[Cut at {next} of {} characters. For more: agents read, id {author}, offset {next}.]",
            text.chars().count()
        );
    }
    format!("{shown}\n[Cut.]{}", reader.store(format_args!("report-{author}"), text))
}
