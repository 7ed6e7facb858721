//! Runs `task`. Every call starts children of one root, so all calls share its budget and its slots.

use depute_log::{AgentId, AgentState, Log, Status};
use depute_tree::{Options, Session, SessionError, Task};
use rmcp::RoleServer;
use rmcp::model::{CallToolResult, ContentBlock};
use rmcp::service::RequestContext;
use serde_json::{Value, json};
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use super::progress;

/// The structured result may enter the caller's window too, so it has caps of its own.
const MAX_LISTED_AGENTS: usize = 100;
const MAX_LISTED_PATHS: usize = 50;
const MAX_DATA_BYTES: usize = 32_000;

pub(super) struct Delegator {
    options: Options,
    client_gone: CancellationToken,
    /// The first call opens the session. After a failure the next call tries again, since a model may be up by then.
    session: OnceCell<Session>,
}

impl Delegator {
    pub fn new(options: Options, client_gone: CancellationToken) -> Self {
        Self { options, client_gone, session: OnceCell::new() }
    }

    pub async fn close(&self) {
        let Some(session) = self.session.get() else { return };
        session.cancel_all();
        // If the log has failed, every call since has said so.
        let _ = session.end_delegating(Status::Completed, String::new());
        session.close().await;
    }

    fn with_flags_applied(&self, task: Task) -> Task {
        let options = &self.options;
        Task {
            agent_type: options.agent_type.clone().or(task.agent_type),
            check: options.check.clone().or(task.check),
            review: options.review || task.review,
            max_turns: options.flags.max_turns.or(task.max_turns),
            ..task
        }
    }

    async fn open(&self) -> Result<Session, SessionError> {
        let session = Session::open(&Options { agent_type: None, ..self.options.clone() }).await?;
        session.begin_delegating("Tasks from an MCP client")?;
        Ok(session)
    }

    pub async fn call(
        &self,
        task: Task,
        context: &RequestContext<RoleServer>,
    ) -> Result<CallToolResult, SessionError> {
        let session = self.session.get_or_try_init(|| self.open()).await?;
        let updates = session.log().subscribe();
        let children = session.delegate(self.with_flags_applied(task)).await?;
        tokio::select! {
            biased;
            () = context.ct.cancelled() => {}
            () = self.client_gone.cancelled() => {}
            () = progress::relay(session.log(), updates, &children, context) => {}
            _ = all_reported(session, &children) => {}
        }
        // Children that are still at work are no longer wanted. They are cancelled, and report what they have.
        let is_alive = |id: &&AgentId| session.log().about(**id, |child| child.status.is_alive());
        children.iter().filter(is_alive).for_each(|id| session.cancel(*id));
        all_reported(session, &children).await?;
        Ok(result(session.log(), &children, &session.hand_back(&children)?))
    }
}

async fn all_reported(session: &Session, children: &[AgentId]) -> Result<(), SessionError> {
    for child in children {
        session.report_of(*child).await?;
    }
    Ok(())
}

fn result(log: &Log, children: &[AgentId], text: &str) -> CallToolResult {
    let text = log.redactor().redact(text);
    let (listed, all_failed) = log.read(|state| {
        let agents = || children.iter().filter_map(|id| state.agent(*id));
        let listed: Vec<_> = agents()
            .take(MAX_LISTED_AGENTS)
            .map(|agent| {
                outline(log, agent, MAX_DATA_BYTES / children.len().min(MAX_LISTED_AGENTS))
            })
            .collect();
        (listed, agents().all(|agent| agent.status == Status::Failed))
    });
    let content = vec![ContentBlock::text(&*text)];
    let mut result =
        if all_failed { CallToolResult::error(content) } else { CallToolResult::success(content) };
    // Some clients give their model only the structured content, so it holds the text as well.
    result.structured_content = Some(json!({"session": log.id(), "text": text, "agents": listed}));
    result
}

fn outline(log: &Log, agent: &AgentState, max_data_bytes: usize) -> Value {
    let mut outline = json!({
        "id": agent.id,
        "type": agent.spec.agent_type,
        "status": agent.status,
        "usage": agent.usage,
    });
    let Some(report) = &agent.report else { return outline };
    let receipt = &report.receipt;
    outline["changed"] = receipt.changed.iter().take(MAX_LISTED_PATHS).cloned().collect();
    outline["check_passed"] = receipt.check.as_ref().map(|check| check.passed).into();
    outline["warnings"] = receipt.warnings.iter().map(|warning| json!(warning.code)).collect();
    let is_data = agent.assignment.schema.is_some() && report.status == Status::Completed;
    if is_data && report.text.len() <= max_data_bytes {
        outline["data"] =
            serde_json::from_str(&log.redactor().redact(&report.text)).unwrap_or_default();
    }
    outline
}
