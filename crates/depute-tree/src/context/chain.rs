//! Fills in `{report:a1}` in a prompt, so that a child's report reaches a sibling without passing their parent.

use std::sync::Arc;

use depute_agent::{Services, Stop};
use depute_log::{AgentId, Event, Span, State, report_links};
use depute_receipt::shown;

use super::handback;

/// Returns the agent's prompt once every report that it names is in, with the lines that those reports vouch for.
pub(crate) async fn filled_prompt(
    services: &Arc<Services>,
    id: AgentId,
) -> Result<(String, Vec<Span>), Stop> {
    let log = &services.log;
    let (assignment, since, parent) =
        log.about(id, |agent| (agent.assignment.clone(), agent.round.since, agent.spec.parent));
    let (prompt, mut filled, mut from) = (&assignment.prompt, String::new(), 0);
    let mut spans = assignment.shows.clone();
    // An item of a map is data, and a try gets a prompt that its chooser has filled in.
    let is_literal =
        assignment.part.is_some() || (assignment.item.is_some() && assignment.call.is_none());
    let max_bytes =
        log.read(|state| bytes_for_reports(state, id)) / report_links(prompt).count().max(1);
    for (link, source) in report_links(prompt).filter(|_| !is_literal) {
        // An item of a fan-out may hold such text by chance.
        if source == id || log.about(source, |agent| agent.spec.parent) != parent {
            continue;
        }
        let has_reported = |state: &State| {
            let source = state.agent(source);
            source
                .is_none_or(|agent| agent.report.is_some() || agent.round.since > since)
                .then_some(())
        };
        log.until(source, has_reported).await?;
        let entries = services.entries(source).await?;
        let Some(report) = entries.iter().rev().find_map(|entry| match &entry.event {
            Event::Reported { report, .. } => Some(report),
            _ => None,
        }) else {
            continue;
        };
        filled += &prompt[from..link.start];
        filled += &handback::quotation(services, source, report, max_bytes);
        spans.extend(shown::vouched_by(&report.receipt));
        from = link.end;
    }
    Ok((filled + &prompt[from..], spans))
}

/// Returns about half of the agent's window in bytes. Only a window that is inherited from the parent is known yet.
fn bytes_for_reports(state: &State, id: AgentId) -> usize {
    let inherits = state.agent(id).filter(|agent| agent.spec.model.is_none() && !agent.spec.remote);
    let window =
        inherits.and_then(|agent| state.agent(agent.spec.parent?)).map(|parent| parent.window);
    let bytes = window.filter(|window| *window > 0).map(|window| window / 2 * 3);
    bytes.and_then(|bytes| bytes.try_into().ok()).unwrap_or(usize::MAX)
}
