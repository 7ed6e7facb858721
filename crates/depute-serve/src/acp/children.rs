//! A child's work on one assignment, as a card that shows its latest steps and then its report.

use std::collections::VecDeque;

use agent_client_protocol::v1::schema::{SessionUpdate, ToolCall, ToolCallStatus, ToolKind};
use depute_display::{activity, count, describe_receipt, one_line};
use depute_log::{Assignment, Event, Report, Status};

use super::calls::Card;
use super::content::plain;

const STEPS_SHOWN: usize = 8;
const RECEIPT_BYTES: usize = 4_000;

pub(super) struct Child {
    card: Card,
    title: String,
    steps: VecDeque<String>,
}

impl Child {
    pub fn new(seq: u64, who: &str, assignment: &Assignment) -> Self {
        let title = one_line(&format!("{who}: {}", assignment.description));
        let card = Card::new(ToolCall::new(format!("agent-{seq}"), &title).kind(ToolKind::Think));
        Self { card, title, steps: VecDeque::new() }
    }

    pub fn follow(&mut self, event: &Event) -> Option<SessionUpdate> {
        match event {
            Event::Assigned { .. } => return Some(self.card.show(ToolCallStatus::Pending)),
            Event::Reported { report, .. } => return Some(self.report(report)),
            Event::Running => self.card.call.title.clone_from(&self.title),
            _ => {
                self.steps.push_back(activity::line(event)?);
                self.steps.drain(..self.steps.len().saturating_sub(STEPS_SHOWN));
                self.card.call.content = vec![plain(&self.steps.make_contiguous().join("\n"))];
            }
        }
        Some(self.card.show(ToolCallStatus::InProgress))
    }

    /// The title holds the status and the count of warnings, because editors show cards folded.
    fn report(&mut self, report: &Report) -> SessionUpdate {
        let warnings = match report.receipt.warnings.len() {
            0 => String::new(),
            number => format!(", {}", count(number as u64, "warning")),
        };
        self.card.call.title = format!("{} ({}{warnings})", self.title, report.status);
        let receipt = describe_receipt(&report.receipt, RECEIPT_BYTES);
        let worktree = report.worktree.as_ref().map(ToString::to_string);
        let parts = [Some(&report.text), report.reason.as_ref(), worktree.as_ref(), Some(&receipt)];
        let parts = parts.into_iter().flatten().filter(|part| !part.is_empty());
        self.card.call.content = parts.map(|part| plain(part)).collect();
        self.card.show(match report.status {
            Status::Completed | Status::Idle => ToolCallStatus::Completed,
            _ => ToolCallStatus::Failed,
        })
    }
}
