//! What an agent is doing, in a line for a client to show.

use depute_agent::text::brief;
use depute_display::{duration, one_line};
use depute_log::{AgentState, Event, Origin};

const LINE_BYTES: usize = 300;

/// `a1 explore`, or `a2 ada (code)` for a teammate.
pub(crate) fn who(agent: &AgentState) -> String {
    let (id, kind) = (agent.id, &agent.spec.agent_type);
    one_line(&match &agent.spec.name {
        Some(name) => format!("{id} {name} ({kind})"),
        None => format!("{id} {kind}"),
    })
}

/// `None` for an event that is no news to someone who watches.
pub(crate) fn line(event: &Event) -> Option<String> {
    let line = match event {
        Event::Assigned { assignment } => format!("started: {}", assignment.description),
        Event::CallStarted { tool, summary, .. } => format!("{tool} {summary}"),
        Event::Denied { action, reason } => format!("denied {action}: {reason}"),
        Event::Retried { attempt, wait_ms, reason } => {
            format!("retry {attempt} in {}: {reason}", duration(*wait_ms))
        }
        Event::Checked { check } if check.passed => format!("check passed: {}", check.command),
        Event::Checked { check } => format!("check failed: {}", check.command),
        Event::Input { origin: Origin::SentBack(_), .. } => "its answer was sent back".to_owned(),
        Event::Compacted { .. } => "summarised its history".to_owned(),
        Event::Notice { text } => text.clone(),
        Event::Reported { report, .. } => report.status.to_string(),
        _ => return None,
    };
    Some(one_line(&brief(&line, LINE_BYTES)))
}
