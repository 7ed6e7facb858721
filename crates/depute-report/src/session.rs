//! The page of one session.

use std::sync::Arc;

use askama::Template;
use depute_display::{cost, count, duration, tokens, truncate_line};
use depute_log::{AgentId, AgentState, Entry, Event, State};

use crate::attempts::Comparison;
use crate::lane::Lane;
use crate::row::went_well;
use crate::trace::trace;

const TITLE_BYTES: usize = 200;
const CONCERN_BYTES: usize = 400;
/// A longer list of concerns starts closed.
const MAX_OPEN_CONCERNS: usize = 6;
const AXIS_STEPS: u64 = 4;

#[derive(Template)]
#[template(path = "session.html")]
struct SessionPage<'a> {
    id: &'a str,
    title: String,
    state: &'a State,
    main: Option<&'a AgentState>,
    elapsed_ms: u64,
    /// How far the sub-agents' histories grew, and how much passed between agents.
    grown: u64,
    passed: u64,
    concerns: Vec<Concern>,
    comparisons: Vec<Comparison<'a>>,
    axis_step: u64,
    lane: Option<Lane<'a>>,
}

/// A warning on a receipt, or a report of unfinished work.
struct Concern {
    agent: AgentId,
    /// The sequence number of the report.
    seq: u64,
    text: String,
}

/// Returns an HTML document about the session with these entries, which may still be running.
pub fn session_page(session_id: &str, entries: &[Arc<Entry>]) -> String {
    let state = State::fold(entries);
    let traces = trace(entries);
    let main = state.agent(AgentId::MAIN);
    let prompt = state.user_words.first().map(|(_, words)| words);
    let title = prompt.or(main.map(|main| &main.assignment.description));
    let title = title.filter(|title| !title.trim().is_empty());
    let children = traces.iter().filter(|(id, _)| !id.is_main());
    let peak = state.agents().iter().map(|agent| agent.peak_context).max();
    let span = entries.first().zip(entries.last());
    crate::render(&SessionPage {
        id: session_id,
        title: title
            .map_or_else(|| "A session".to_owned(), |title| truncate_line(title, TITLE_BYTES)),
        state: &state,
        main,
        elapsed_ms: span.map_or(0, |(first, last)| last.at.saturating_sub(first.at)),
        grown: children.fold(0, |sum, (_, trace)| sum.saturating_add(trace.grown())),
        passed: traces.values().map(|trace| trace.received).sum(),
        concerns: entries.iter().flat_map(|entry| concerns(entry)).collect(),
        comparisons: Comparison::all(&state, entries),
        axis_step: axis_step(peak.unwrap_or_default()),
        lane: Lane::root(&state, traces),
    })
}

impl SessionPage<'_> {
    fn kept_out(&self) -> u64 {
        self.grown.saturating_sub(self.passed)
    }

    fn main_peak(&self) -> u64 {
        self.main.map_or(0, |main| main.peak_context)
    }

    fn sub_agents(&self) -> u64 {
        self.state.agents().len().saturating_sub(1) as u64
    }

    fn requests(&self) -> u64 {
        self.state.agents().iter().map(|agent| u64::from(agent.turns)).sum()
    }

    /// Returns the label at the end of each step of the axis.
    fn ticks(&self) -> impl Iterator<Item = String> {
        (1..=AXIS_STEPS).map(|step| tokens(self.axis_step.saturating_mul(step)).replace(".0", ""))
    }
}

fn concerns(entry: &Entry) -> Vec<Concern> {
    let Event::Reported { report, .. } = &entry.event else { return Vec::new() };
    let ending = (!went_well(report.status)).then(|| {
        format!("Ended as {}. {}", report.status, report.reason.as_deref().unwrap_or_default())
    });
    let warnings = report.receipt.warnings.iter().map(|warning| &warning.message);
    let concern = |text: &String| Concern {
        agent: entry.agent,
        seq: entry.seq,
        text: truncate_line(text, CONCERN_BYTES),
    };
    ending.iter().chain(warnings).map(concern).collect()
}

/// Returns the smallest round step with which the axis reaches `peak`.
fn axis_step(peak: u64) -> u64 {
    let least = peak.div_ceil(AXIS_STEPS).max(10);
    let tenth = 10_u64.pow(least.ilog10() - 1);
    let round =
        [10, 15, 20, 25, 30, 40, 50, 60, 80, 100].map(|tenths| tenth.saturating_mul(tenths));
    round.into_iter().find(|step| *step >= least).unwrap_or(least)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_axis_has_round_steps_and_reaches_the_peak() {
        assert_eq!([0, 4_000, 4_001, 190_000].map(axis_step), [10, 1_000, 1_500, 50_000]);
        assert!(axis_step(u64::MAX) >= u64::MAX / AXIS_STEPS);
    }

    #[test]
    fn a_session_without_entries_has_a_page() {
        assert!(session_page("abc", &[]).contains("Nothing has happened"));
    }
}
