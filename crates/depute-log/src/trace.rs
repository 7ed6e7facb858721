//! Writes a `tracing` line for each entry that helps to diagnose a run. Prompts, replies and results are left out.

use tracing::{debug, info, warn};

use crate::{Entry, Event, Redactor, Status};

pub(crate) fn trace(session: &str, entry: &Entry, redactor: &Redactor) {
    let (agent, safe) = (entry.agent, |text| redactor.redact(text));
    match &entry.event {
        Event::Retried { attempt, wait_ms, reason } => {
            warn!(%session, %agent, attempt, wait_ms, reason = ?safe(reason), "request failed");
        }
        Event::Reported { report, .. } if report.status == Status::Failed => {
            let reason = report.reason.as_ref().map(safe).unwrap_or_default();
            warn!(%session, %agent, ?reason, "agent failed");
        }
        Event::Notice { text } => warn!(%session, %agent, text = ?safe(text), "notice"),
        Event::Configured { options } => {
            info!(%session, model = ?safe(&options.model), mode = ?options.mode, "configured");
        }
        Event::Running => info!(%session, %agent, "agent running"),
        Event::Reported { report, .. } => {
            info!(%session, %agent, status = %report.status, "agent reported");
        }
        Event::Denied { action, .. } => info!(%session, %agent, action = ?safe(action), "denied"),
        Event::Trimmed { keep } => info!(%session, %agent, keep, "old results trimmed"),
        Event::Compacted { keep, .. } => info!(%session, %agent, keep, "history summarised"),
        Event::Replied { stop, usage, elapsed_ms, .. } => {
            let (input, cached, output) = (usage.context(), usage.cache_read, usage.output);
            debug!(%session, %agent, ?stop, input, cached, output, elapsed_ms, "reply");
        }
        Event::CallStarted { tool, summary, .. } => {
            debug!(%session, %agent, tool = ?safe(tool), on = ?safe(summary), "call started");
        }
        Event::CallFinished { tool, result, .. } => {
            let (failed, bytes) = (result.is_error, result.content.text.len());
            debug!(%session, %agent, tool = ?safe(tool), failed, bytes, "call finished");
        }
        _ => {}
    }
}
