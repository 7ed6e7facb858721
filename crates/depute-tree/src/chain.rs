//! `{report:a1}` in a prompt: one child's report reaches another without passing through their parent.

use std::ops::Range;

use depute_agent::Stop;
use depute_agent::text::{clip, head_of};
use depute_log::{AgentId, Event, Span, Status};

use crate::receipt::shown;
use crate::tree::Tree;

const OPENING: &str = "{report:";
const MAX_WARNINGS: usize = 10;
const WARNING_BYTES: usize = 1_000;

/// Each placeholder's place in `prompt`, and the agent that it names.
pub(crate) fn links(prompt: &str) -> impl Iterator<Item = (Range<usize>, AgentId)> {
    prompt.match_indices(OPENING).filter_map(|(start, _)| {
        let (id, _) = head_of(&prompt[start + OPENING.len()..], 16).split_once('}')?;
        Some((start..start + OPENING.len() + id.len() + 1, id.trim().parse().ok()?))
    })
}

impl Tree {
    /// The agent's prompt, once every report that it names is in, and the lines that those reports vouch for.
    pub async fn filled_prompt(&self, id: AgentId) -> Result<(String, Vec<Span>), Stop> {
        let (assignment, since, parent) = self
            .log()
            .about(id, |agent| (agent.assignment.clone(), agent.round.since, agent.spec.parent));
        let (prompt, mut filled, mut from) = (&assignment.prompt, String::new(), 0);
        let mut spans = assignment.shows.clone();
        let is_mapped = assignment.item.is_some() && assignment.call.is_none();
        let max_bytes = self.room_for_reports(id) / links(prompt).count().max(1);
        for (place, source) in links(prompt).filter(|_| !is_mapped) {
            // An item of a fan-out may hold such text by chance.
            if source == id || self.log().about(source, |agent| agent.spec.parent) != parent {
                continue;
            }
            let reported = |state: &depute_log::State| {
                state
                    .agent(source)
                    .is_none_or(|agent| agent.report.is_some() || agent.round.since > since)
                    .then_some(())
            };
            self.log().until(source, reported).await?;
            let entries = self.log().entries(Some(source))?;
            let Some(report) = entries.iter().rev().find_map(|entry| match &entry.event {
                Event::Reported { report, .. } => Some(report),
                _ => None,
            }) else {
                continue;
            };
            filled += &prompt[from..place.start];
            if !matches!(report.status, Status::Completed | Status::Idle) {
                filled += &format!("[{source} ended as {}, so this is partial] ", report.status);
            }
            filled += &clip(&report.text, max_bytes);
            if report.text.len() > max_bytes {
                filled += &self.services.store(format_args!("report-{source}"), &report.text);
            }
            if self.services.checks_reports {
                let warnings = report.receipt.warnings.iter().take(MAX_WARNINGS);
                filled.extend(warnings.map(|warning| {
                    format!(
                        "\n[Warning on the report of {source}: {}]",
                        clip(&warning.message, WARNING_BYTES)
                    )
                }));
            }
            spans.extend(shown::vouched_by(&report.receipt));
            from = place.end;
        }
        Ok((filled + &prompt[from..], spans))
    }

    /// About half of the agent's window, in bytes. That of a model other than its parent's is not known yet.
    fn room_for_reports(&self, id: AgentId) -> usize {
        let state = self.log().state();
        let inherits =
            state.agent(id).filter(|agent| agent.spec.model.is_none() && !agent.spec.remote);
        let window =
            inherits.and_then(|agent| state.agent(agent.spec.parent?)).map(|parent| parent.window);
        let bytes = window.filter(|window| *window > 0).map(|window| window / 2 * 3);
        bytes.and_then(|bytes| bytes.try_into().ok()).unwrap_or(usize::MAX)
    }
}
