//! The result object that `--output json` and `show --json` print.

use depute_model::Usage;
use serde::Serialize;

use crate::{AgentId, AgentState, Board, Event, MailKind, Receipt, State, Status};

#[derive(Clone, Debug, Serialize)]
pub struct RunResult {
    pub session: String,
    pub status: Status,
    pub text: String,
    /// Why the run did not complete.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    pub usage: Usage,
    pub agents: Vec<AgentResult>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub messages: Vec<MessageResult>,
    #[serde(skip_serializing_if = "Board::is_empty")]
    pub board: Board,
}

#[derive(Clone, Debug, Serialize)]
pub struct AgentResult {
    pub id: AgentId,
    pub parent: Option<AgentId>,
    #[serde(rename = "type")]
    pub agent_type: String,
    pub name: Option<String>,
    pub model: String,
    pub status: Status,
    pub turns: u32,
    pub tool_calls: u32,
    pub peak_context: u64,
    pub usage: Usage,
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    pub receipt: Receipt,
}

#[derive(Clone, Debug, Serialize)]
pub struct MessageResult {
    seq: u64,
    from: String,
    to: String,
    kind: MailKind,
    message: String,
    request_id: Option<String>,
    approve: Option<bool>,
    delivered: bool,
}

impl RunResult {
    /// `driven`: a process is still at work on the session. Without one, whoever has not ended was interrupted.
    pub fn new(session: &str, state: &State, driven: bool) -> Self {
        let agents: Vec<_> =
            state.agents().iter().map(|agent| AgentResult::new(agent, driven)).collect();
        let root = agents.first();
        Self {
            session: session.to_owned(),
            status: root.map_or(Status::Interrupted, |root| root.status),
            text: root.map(|root| root.text.clone()).unwrap_or_default(),
            error: root.and_then(|root| root.error.clone()),
            usage: state.usage,
            agents,
            messages: messages(state),
            board: state.board.clone(),
        }
    }
}

impl AgentResult {
    pub fn new(agent: &AgentState, driven: bool) -> Self {
        let report = agent.report.as_deref();
        Self {
            id: agent.id,
            parent: agent.spec.parent,
            agent_type: agent.spec.agent_type.clone(),
            name: agent.spec.name.clone(),
            model: agent.model.clone(),
            status: if agent.status.is_alive() && !driven {
                Status::Interrupted
            } else {
                agent.status
            },
            turns: agent.turns,
            tool_calls: agent.tool_calls,
            peak_context: agent.peak_context,
            usage: agent.usage,
            text: report.map(|report| report.text.clone()).unwrap_or_default(),
            error: report.and_then(|report| report.reason.clone()),
            receipt: report.map_or_else(|| agent.ledger.receipt(), |report| report.receipt.clone()),
        }
    }
}

fn messages(state: &State) -> Vec<MessageResult> {
    let rows = state.mail.iter().filter_map(|entry| {
        let Event::Mail { mail } = &entry.event else { return None };
        let recipient = state.agent(entry.agent)?;
        Some(MessageResult {
            seq: entry.seq,
            from: state.agent(mail.from)?.handle(),
            to: recipient.handle(),
            kind: mail.kind,
            message: mail.message.clone(),
            request_id: mail.request_id.clone(),
            approve: mail.approve,
            delivered: recipient
                .inbox
                .binary_search_by_key(&entry.seq, |letter| letter.seq)
                .is_err(),
        })
    });
    rows.collect()
}
