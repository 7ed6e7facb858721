//! Folds a log's entries into spans, named by the GenAI semantic conventions. No span holds a prompt or a result.

use std::collections::HashMap;
use std::iter::successors;
use std::sync::Arc;

use depute_display::head_of;
use depute_log::{AgentId, CallKey, Entry, Event, Log, RunOptions, Spec, Status};
use depute_model::Usage;
use serde_json::json;

use super::span::{Kind, Span, SpanId};

/// A model can call a tool by any name.
const MAX_TOOL_NAME_BYTES: usize = 128;

pub struct SpanTree {
    session: String,
    options: RunOptions,
    agents: HashMap<AgentId, Agent>,
    assignments: HashMap<AgentId, Span>,
    calls: HashMap<CallKey, Span>,
}

struct Agent {
    spec: Arc<Spec>,
    model: String,
    /// The agent's latest span. Its children's spans stay under that span even if they outlast it.
    latest: Option<SpanId>,
    /// The number of failed attempts since the agent's last reply.
    retries: u32,
}

impl Agent {
    fn new(spec: &Arc<Spec>, model: &str) -> Self {
        Self { spec: spec.clone(), model: model.to_owned(), latest: None, retries: 0 }
    }
}

impl SpanTree {
    pub fn new(log: &Log) -> Self {
        log.read(|state| Self {
            session: log.id().to_owned(),
            options: state.options.clone(),
            agents: (state.agents().iter())
                .map(|agent| (agent.id, Agent::new(&agent.spec, &agent.model)))
                .collect(),
            assignments: HashMap::new(),
            calls: HashMap::new(),
        })
    }

    /// Returns the span that the entry ends, if any.
    pub fn apply(&mut self, entry: &Entry) -> Option<Span> {
        let (id, at) = (entry.agent, entry.at);
        match &entry.event {
            Event::Configured { options } => self.options.clone_from(options),
            Event::Defined { spec } => {
                self.agents.entry(id).or_insert_with(|| Agent::new(spec, "")).spec = spec.clone();
            }
            Event::Opened { model, .. } => self.agents.get_mut(&id)?.model.clone_from(model),
            Event::Assigned { assignment } => drop(self.open_agent(id, assignment.call, at)),
            // A resumed agent, or a teammate that wakes, has no new assignment.
            Event::Running => drop(self.open_agent(id, None, at)),
            Event::Retried { .. } => self.agents.get_mut(&id)?.retries += 1,
            Event::Replied { stop, usage, elapsed_ms, .. } => {
                let span = self.request(id, usage, at.saturating_sub(*elapsed_ms))?;
                return Some(
                    span.with("gen_ai.response.finish_reasons", json!([stop])).end(at, None),
                );
            }
            Event::CallStarted { call, tool, .. } => {
                let span = self.call(id, tool, at)?;
                self.calls.entry(*call).or_insert(span);
            }
            Event::CallFinished { call, tool, result, .. } => {
                // A call that was refused never started.
                let span = self.calls.remove(call).or_else(|| self.call(id, tool, at))?;
                let span = span.with("gen_ai.tool.call.id", result.call_id.as_str());
                return Some(span.end(at, result.is_error.then_some("tool_error")));
            }
            Event::Reported { report, .. } => {
                let status = report.status.to_string();
                let is_fine = matches!(report.status, Status::Completed | Status::Idle);
                let span = self.assignments.remove(&id)?.with("depute.status", status.as_str());
                let span = span.with("depute.warnings", report.receipt.warnings.len());
                return Some(self.on_model(id, span).end(at, (!is_fine).then_some(&status)));
            }
            _ => {}
        }
        None
    }

    /// Ends the spans that are still open.
    pub fn interrupt(self, at: u64) -> impl Iterator<Item = Span> {
        let open = self.calls.into_values().chain(self.assignments.into_values());
        open.map(move |span| span.end(at, Some("interrupted")))
    }

    fn open_agent(&mut self, id: AgentId, call: Option<CallKey>, at: u64) -> Option<SpanId> {
        if let Some(open) = self.assignments.get(&id) {
            return Some(open.id);
        }
        let spec = self.agents.get(&id)?.spec.clone();
        let caller = call.and_then(|call| self.calls.get(&call)).map(|call| call.id);
        let parent = caller.or_else(|| self.agents.get(&spec.parent?)?.latest);
        let span = Span::start("invoke_agent", &spec.agent_type, Kind::Internal, parent, at)
            .with("gen_ai.conversation.id", self.session.as_str())
            .with("gen_ai.agent.id", id.to_string())
            .with("gen_ai.agent.name", spec.agent_type.as_str());
        let opened = Some(span.id);
        self.assignments.insert(id, span);
        self.agents.get_mut(&id)?.latest = opened;
        opened
    }

    fn request(&mut self, id: AgentId, usage: &Usage, at: u64) -> Option<Span> {
        let agent = self.agents.get_mut(&id)?;
        let (parent, retries) = (agent.latest, std::mem::take(&mut agent.retries));
        let span = Span::start("chat", &agent.model, Kind::Client, parent, at)
            .with("gen_ai.conversation.id", self.session.as_str())
            .with("gen_ai.usage.input_tokens", usage.context())
            .with("gen_ai.usage.cache_read.input_tokens", usage.cache_read)
            .with("gen_ai.usage.cache_creation.input_tokens", usage.cache_write)
            .with("gen_ai.usage.output_tokens", usage.output)
            .with("depute.cost_usd", usage.cost_usd)
            .with("depute.retries", retries);
        Some(self.on_model(id, span))
    }

    fn call(&self, id: AgentId, tool: &str, at: u64) -> Option<Span> {
        let (tool, parent) = (head_of(tool, MAX_TOOL_NAME_BYTES), self.agents.get(&id)?.latest);
        let span = Span::start("execute_tool", tool, Kind::Internal, parent, at);
        Some(span.with("gen_ai.tool.name", tool))
    }

    fn on_model(&self, id: AgentId, span: Span) -> Span {
        let model = self.agents.get(&id).map(|agent| agent.model.as_str());
        span.with("gen_ai.provider.name", self.provider_of(id)).with("gen_ai.request.model", model)
    }

    /// Returns the provider of the model that the agent or its nearest ancestor was given, or else the session's.
    fn provider_of(&self, id: AgentId) -> &str {
        let lineage =
            successors(self.agents.get(&id), |agent| self.agents.get(&agent.spec.parent?));
        let given = lineage.filter_map(|agent| agent.spec.model.as_deref());
        let mut providers =
            given.chain([self.options.model.as_str()]).filter_map(|model| model.split_once('/'));
        // On a `--base-url` endpoint, a slash is part of the model's name.
        providers
            .next()
            .filter(|_| self.options.base_url.is_none())
            .map_or("custom", |(name, _)| name)
    }
}
