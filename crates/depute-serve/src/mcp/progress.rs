//! Progress notifications for one call.

use std::collections::HashSet;
use std::time::Duration;

use depute_display::activity;
use depute_log::{AgentId, Log, Update};
use rmcp::RoleServer;
use rmcp::model::ProgressNotificationParam;
use rmcp::service::RequestContext;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::timeout;

/// Clients give up on a call that stays silent, and a slow model can think for minutes.
const LONGEST_SILENCE: Duration = Duration::from_secs(15);

/// Tells the client what `children` and their descendants do. Returns only when the client cannot be reached.
pub(super) async fn relay(
    log: &Log,
    mut updates: UnboundedReceiver<Update>,
    children: &[AgentId],
    context: &RequestContext<RoleServer>,
) {
    let Some(token) = context.meta.get_progress_token() else {
        drop(updates);
        return std::future::pending().await;
    };
    let children = children.iter().copied().collect();
    for step in 1..=u32::MAX {
        let news = timeout(LONGEST_SILENCE, next_news(log, &mut updates, &children)).await;
        let message = news.ok().flatten().unwrap_or_else(|| "still at work".to_owned());
        let progress =
            ProgressNotificationParam::new(token.clone(), step.into()).with_message(message);
        if context.peer.notify_progress(progress).await.is_err() {
            return;
        }
    }
}

async fn next_news(
    log: &Log,
    updates: &mut UnboundedReceiver<Update>,
    children: &HashSet<AgentId>,
) -> Option<String> {
    loop {
        let Update::Entry(entry) = updates.recv().await? else { continue };
        let Some(line) = activity::line(&entry.event) else { continue };
        if log.read(|state| state.lineage(entry.agent).any(|agent| children.contains(&agent.id))) {
            let who = log.about(entry.agent, activity::who);
            return Some(format!("{who}: {}", log.redactor().redact(line)));
        }
    }
}
