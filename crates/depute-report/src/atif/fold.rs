//! The fold of a session's events into the steps of every agent.

use std::collections::BTreeMap;
use std::sync::Arc;

use depute_log::{AgentId, AgentState, Entry, Event, State};

use super::context::Contexts;
use super::step::Steps;

pub(super) fn fold<'a>(state: &State, entries: &'a [Arc<Entry>]) -> BTreeMap<AgentId, Steps<'a>> {
    let contexts = Contexts::new(entries);
    let mut all = BTreeMap::<AgentId, Steps>::new();
    for entry in entries {
        let Some(agent) = state.agent(entry.agent) else { continue };
        if let Event::Assigned { assignment } = &entry.event
            && let Some(parent) = agent.spec.parent.and_then(|parent| all.get_mut(&parent))
        {
            // Reviewers, tries and the items of `map` are started by no call, so they get a step of their own.
            match assignment.call.and_then(|call| parent.outcome(call)) {
                Some(outcome) => outcome.assignees.push(agent.id),
                None => parent.push(entry),
            }
        }
        let steps = all.entry(agent.id).or_default();
        let earlier_prompt = steps.system_prompt();
        steps.apply(entry);
        match &entry.event {
            Event::Opened { fork: Some(_), .. } => steps.list.extend(contexts.after(entry)),
            Event::Opened { .. } if steps.system_prompt() != earlier_prompt => steps.push(entry),
            // ATIF takes nothing from before such a step as context, so what stays must be repeated after it.
            Event::Compacted { .. } | Event::Rewound { .. } => {
                steps.push(entry);
                steps.list.extend(contexts.after(entry).filter(|step| step.entry.seq != entry.seq));
            }
            Event::Trimmed { .. }
            | Event::Billed { .. }
            | Event::Retried { .. }
            | Event::Reported { .. } => steps.push(entry),
            _ if is_unread_request(agent, entry) => steps.push(entry),
            _ => {}
        }
    }
    all
}

/// Whether the entry asks for work and never reached a model, as happens to a chooser or to an agent in the queue.
fn is_unread_request(agent: &AgentState, entry: &Entry) -> bool {
    match &entry.event {
        Event::Said { .. } => agent.inbox.iter().any(|queued| queued.seq == entry.seq),
        Event::Assigned { assignment } => {
            !assignment.prompt.is_empty() && agent.round.since == entry.seq && !agent.round.has_task
        }
        _ => false,
    }
}
