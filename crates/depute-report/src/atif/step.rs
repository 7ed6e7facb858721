//! The steps of one agent, as they are gathered from its events.

use depute_log::{AgentId, CallKey, Entry, Event};
use depute_model::ToolResult;

/// Each step stands for one entry of the log.
#[derive(Clone)]
pub(super) struct Step<'a> {
    pub entry: &'a Entry,
    /// The model that the agent had at the time.
    pub model: Option<&'a str>,
    /// What became of each call of a reply.
    pub outcomes: Vec<Outcome<'a>>,
    /// The step happened earlier or to another agent, and is repeated because it is in the model's context.
    pub is_copy: bool,
}

#[derive(Clone, Default)]
pub(super) struct Outcome<'a> {
    pub has_started: bool,
    /// The call was open when its agent was forked, so the fork has a note in place of the result.
    pub is_parents: bool,
    /// The result, and the number of its entry.
    pub result: Option<(u64, &'a ToolResult)>,
    /// The agents that the call gave an assignment to.
    pub assignees: Vec<AgentId>,
}

#[derive(Default)]
pub(super) struct Steps<'a> {
    pub list: Vec<Step<'a>>,
    /// The latest entry that set the model, the system prompt and the tools.
    pub head: Option<&'a Entry>,
}

impl<'a> Steps<'a> {
    /// Applies the events that make up a conversation, and ignores all others.
    pub fn apply(&mut self, entry: &'a Entry) {
        match &entry.event {
            Event::Opened { .. } => self.head = Some(entry),
            Event::Input { .. } | Event::Replied { .. } => self.push(entry),
            Event::CallStarted { call, .. } => {
                if let Some(outcome) = self.outcome(*call) {
                    outcome.has_started = true;
                }
            }
            Event::CallFinished { call, result, .. } => {
                if let Some(outcome) = self.outcome(*call) {
                    outcome.result = Some((entry.seq, result));
                }
            }
            _ => {}
        }
    }

    pub fn push(&mut self, entry: &'a Entry) {
        let calls = match &entry.event {
            Event::Replied { reply, .. } => reply.calls.len(),
            _ => 0,
        };
        let model = self.head.and_then(|head| match &head.event {
            Event::Opened { model, .. } => Some(model.as_str()),
            _ => None,
        });
        let outcomes = vec![Outcome::default(); calls];
        self.list.push(Step { entry, model, outcomes, is_copy: false });
    }

    /// Closes the last reply's calls as a fork does, unless all of them have ended.
    pub fn close_parents_calls(&mut self) {
        let last_reply = self.list.iter_mut().rfind(|step| !step.outcomes.is_empty());
        let is_open = |step: &&mut Step| step.outcomes.iter().any(|it| it.result.is_none());
        if let Some(step) = last_reply.filter(is_open) {
            step.outcomes.fill(Outcome { is_parents: true, ..Outcome::default() });
        }
    }

    /// Looks from the end, because a call that a rewind has opened again ends in the copy of its reply.
    pub fn outcome(&mut self, call: CallKey) -> Option<&mut Outcome<'a>> {
        let step = self.list.iter_mut().rfind(|step| step.entry.seq == call.reply)?;
        step.outcomes.get_mut(call.index)
    }

    pub fn system_prompt(&self) -> Option<&'a str> {
        match &self.head?.event {
            Event::Opened { system, .. } => Some(system),
            _ => None,
        }
    }
}
