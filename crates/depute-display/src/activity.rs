//! One-line descriptions of what an agent is doing.

use depute_log::{AgentState, Event, Objection, Origin, job_ending};

use crate::{duration, one_line};

const LINE_CHARS: usize = 400;

/// Names an agent, as in `a1 explore`, or `a2 ada (code)` for a teammate.
pub fn who(agent: &AgentState) -> String {
    let (id, kind) = (agent.id, &agent.spec.agent_type);
    one_line(&match &agent.spec.name {
        Some(name) => format!("{id} {name} ({kind})"),
        None => format!("{id} {kind}"),
    })
}

/// Describes an event in one line, or returns `None` if the event is not worth showing as progress.
pub fn line(event: &Event) -> Option<String> {
    let line = match event {
        Event::Assigned { assignment } => format!("started: {}", assignment.description),
        Event::CallStarted { tool, summary, .. } => format!("{tool} {summary}"),
        Event::Denied { action, reason } => format!("denied {action}: {reason}"),
        Event::Retried { attempt, wait_ms, reason } => {
            format!("retry {attempt} in {}: {reason}", duration(*wait_ms))
        }
        Event::Checked { check, .. } if check.passed => format!("check passed: {}", check.command),
        Event::Checked { check, .. } => format!("check failed: {}", check.command),
        Event::Input { origin: Origin::SentBack(objection), .. } => {
            format!("sent back: {}", describe(*objection))
        }
        Event::JobEnded { job, exit: None, cause, .. } => {
            format!("background command {job} {}", job_ending(None, *cause))
        }
        Event::Chose { choice, .. } => choice.why.clone(),
        Event::Tightened { .. } => "is now asked for one call at a time".to_owned(),
        Event::Compacted { .. } => "summarised its history".to_owned(),
        Event::Notice { text } => text.clone(),
        Event::Reported { report, .. } => report.status.to_string(),
        _ => return None,
    };
    Some(match line.char_indices().nth(LINE_CHARS) {
        Some((end, _)) => one_line(&line[..end]) + "…",
        None => one_line(&line),
    })
}

fn describe(objection: Objection) -> &'static str {
    match objection {
        Objection::CutOff => "its answer was cut off",
        Objection::Board => "its board has open tasks",
        Objection::CallAsText => "it wrote a tool call as text",
        Objection::NoReport => "its last message was no report",
        Objection::Schema => "its report does not meet the schema",
        Objection::Audit => "its report does not match what it did",
        Objection::Check => "its check failed",
        Objection::Review => "its reviewer found faults",
        Objection::Verdict => "its review has no clear verdict",
        Objection::Hook => "a hook says that it is not done",
        Objection::Runaway => "its reply ran away and was cut short",
        Objection::BadCall => "the server rejected its tool call",
        Objection::NoWork => "it answered without doing the work",
    }
}
