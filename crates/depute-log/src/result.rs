//! Makes the result object of a run from its state.

use depute_types::MessageResult;

use crate::{AgentResult, AgentState, Event, RunResult, State, Status};

impl State {
    /// Unless a process still runs the session (`is_running`), agents that have not ended count as interrupted.
    pub fn result(&self, session: &str, is_running: bool) -> RunResult {
        let agents: Vec<_> = self.agents().iter().map(|agent| agent.result(is_running)).collect();
        let root = agents.first();
        RunResult {
            session: session.to_owned(),
            status: root.map_or(Status::Interrupted, |root| root.status),
            text: root.map(|root| root.text.clone()).unwrap_or_default(),
            error: root.and_then(|root| root.error.clone()),
            usage: self.usage,
            agents,
            messages: messages(self),
            board: self.board.clone(),
        }
    }
}

impl AgentState {
    pub fn result(&self, is_running: bool) -> AgentResult {
        let report = self.report.as_deref();
        AgentResult {
            id: self.id,
            parent: self.spec.parent,
            agent_type: self.spec.agent_type.clone(),
            name: self.spec.name.clone(),
            model: self.model.clone(),
            status: if self.status.is_alive() && !is_running {
                Status::Interrupted
            } else {
                self.status
            },
            turns: self.turns,
            tool_calls: self.tool_calls,
            peak_context: self.peak_context,
            usage: self.usage,
            text: report.map(|report| report.text.clone()).unwrap_or_default(),
            error: report.and_then(|report| report.reason.clone()),
            receipt: report.map_or_else(|| self.ledger.receipt(), |report| report.receipt.clone()),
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
                .binary_search_by_key(&entry.seq, |queued| queued.seq)
                .is_err(),
        })
    });
    rows.collect()
}
