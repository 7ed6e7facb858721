//! The one path by which a child's work reaches its parent: its status, its capped report and its receipt.

use depute_agent::text::{brief, clip, head_of, list};
use depute_agent::{Scope, frame};
use depute_log::{AgentId, AgentState, Report, State, Status};

use crate::receipt::describe_receipt;

const REPORT_CHARS: usize = 8_000;
const TURN_CHARS: usize = 32_000;
const RECEIPT_BYTES: usize = 2_400;
/// The tags, and the note on where the rest is.
const FRAME_BYTES: usize = 180;
const CUT_NOTE_BYTES: usize = 90;
/// Less than this for one child says nothing.
const LEAST_BYTES: usize = 300;

/// The space for one of the results of a turn.
#[derive(Clone, Copy)]
pub(crate) struct Room {
    window: usize,
    results: usize,
}

impl Room {
    pub fn new(free_tokens: u64, results: usize) -> Self {
        // Half of what is free, at three bytes a token.
        let window = usize::try_from((free_tokens / 2).saturating_mul(3))
            .unwrap_or(usize::MAX)
            .max(4 * LEAST_BYTES);
        Self { window, results: results.max(1) }
    }

    pub fn window_bytes(self) -> usize {
        self.window
    }

    /// One result's share.
    pub fn bytes(self) -> usize {
        (self.window.min(TURN_CHARS) / self.results).max(LEAST_BYTES)
    }
}

/// The result of a call that waited for `children`.
pub(crate) fn result(parent: &Scope, state: &State, children: &[AgentId], room: Room) -> String {
    let reported = children
        .iter()
        .filter_map(|id| state.agent(*id))
        .filter_map(|child| Some((child, child.report.as_deref()?)));
    let mut reported: Vec<_> = reported.collect();
    if let [(child, report)] = reported[..] {
        return one(parent, state, child, report, room.bytes());
    }
    let failed = |report: &Report| !matches!(report.status, Status::Completed | Status::Idle);
    reported.sort_by_key(|(_, report)| {
        (!failed(report), !(parent.services.checks_reports && has_problem(report)))
    });
    let failures = reported.iter().filter(|(_, report)| failed(report)).count();
    let mut text = format!(
        "{} sub-agents: {} completed, {failures} did not.",
        reported.len(),
        reported.len() - failures
    );
    let room_for_all = room.bytes().saturating_sub(3 * LEAST_BYTES);
    let each = (room_for_all / reported.len().max(1)).max(LEAST_BYTES);
    let mut rest = reported.iter().peekable();
    while let Some((child, report)) = rest.next_if(|_| text.len() <= room_for_all) {
        text = format!("{text}\n{}", one(parent, state, child, report, each));
    }
    let left_out: Vec<_> =
        rest.map(|(child, report)| format!("{} {}", child.id, report.status)).collect();
    if !left_out.is_empty() {
        text += &format!("\n[No room for: {}.]", list(&left_out, LEAST_BYTES / 2));
    }
    if !left_out.is_empty() || reported.iter().any(|(_, report)| report.text.len() > each) {
        text += &store_all(parent, state, &reported);
    }
    text
}

/// Keeps every report, uncut, in one file. Returns the line that says where.
fn store_all(parent: &Scope, state: &State, reported: &[(&AgentState, &Report)]) -> String {
    let Some(first) = reported.iter().map(|(child, _)| child.id).min() else {
        return String::new();
    };
    let whole = reported.iter().map(|(child, report)| {
        framed(child, report, &report.text, &receipt(parent, state, child, report, usize::MAX))
            + "\n"
    });
    parent.services.store(format_args!("reports-{first}"), &whole.collect::<String>())
}

/// The message that a background child's report arrives in.
pub(crate) fn announcement(
    parent: &Scope,
    state: &State,
    from: AgentId,
    report: &Report,
    room: Room,
) -> String {
    let Some(child) = state.agent(from) else { return String::new() };
    let body = match child.fan_out() {
        Some(fan_out) => result(parent, state, state.started_by(fan_out), room),
        None => one(parent, state, child, report, room.bytes().saturating_sub(60)),
    };
    format!("[From a background sub-agent, not from the user.]\n{body}")
}

fn has_problem(report: &Report) -> bool {
    !report.receipt.warnings.is_empty()
}

fn one(parent: &Scope, state: &State, child: &AgentState, report: &Report, bytes: usize) -> String {
    let receipt = receipt(parent, state, child, report, bytes);
    let room = bytes.saturating_sub(receipt.len() + FRAME_BYTES).max(LEAST_BYTES / 3);
    // A cut must save more than the note of it costs.
    let room =
        if report.text.len() <= room + CUT_NOTE_BYTES { room + CUT_NOTE_BYTES } else { room };
    framed(child, report, &page(parent, child.id, &report.text, 0, room), &receipt)
}

fn framed(child: &AgentState, report: &Report, text: &str, receipt: &str) -> String {
    let mut attributes = format!("id=\"{}\" status=\"{}\"", child.id, report.status);
    attributes.extend(child.spec.name.iter().map(|name| format!(" name=\"{name}\"")));
    format!("{}\n{receipt}", frame::wrap("agent_report", &attributes, text))
}

/// What the harness has to say of a report that takes `bytes` in all.
fn receipt(
    parent: &Scope,
    state: &State,
    child: &AgentState,
    report: &Report,
    bytes: usize,
) -> String {
    let mut notes = Vec::new();
    notes.extend(child.assignment.item.iter().map(|item| format!("item: {}", brief(item, 80))));
    notes.extend(report.reason.iter().map(|reason| {
        format!("Not completed, so any report is partial: {}", clip(reason, bytes / 3))
    }));
    notes.extend(report.worktree.iter().map(|worktree| head_of(worktree, bytes / 3).to_owned()));
    notes.extend(state.board.held_by(child.id).map(|task| {
        format!(
            "It holds task {} of the board and has not marked it done, so it claims no other.",
            task.id
        )
    }));
    if parent.services.checks_reports {
        notes.push(describe_receipt(&report.receipt, RECEIPT_BYTES.min(bytes / 3)));
    }
    if notes.is_empty() { String::new() } else { frame::wrap("receipt", "", &notes.join("\n")) }
}

/// Part of a report from character `offset`, with the way to the rest.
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
    if reader.tools.get("agents").is_some() {
        let next = offset + shown.chars().count();
        return format!(
            "{shown}\n[Cut at {next} of {} characters. For more: agents read, id {author}, offset {next}.]",
            text.chars().count()
        );
    }
    format!("{shown}\n[Cut.]{}", reader.services.store(format_args!("report-{author}"), text))
}
