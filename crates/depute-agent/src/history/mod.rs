//! The fold of one agent's events into the messages that its model sees.

mod conduct;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use depute_display::{STORED_NOTICE, head_of};
use depute_log::{
    AgentId, Entry, Event, ForkPoint, Log, LogError, Objection, Origin, without_rewound,
};
use depute_model::{
    Content, Message, Reply, StopReason, ToolCall, ToolResult, ToolSpec, estimate_tokens,
};

use self::conduct::Conduct;

/// Results up to this many bytes are not worth replacing by a stub.
const STUB_BYTES: usize = 200;

/// The start of every request of a history. Changing it invalidates the prompt cache and signed reasoning.
#[derive(Clone, Debug, PartialEq)]
pub struct Head {
    pub model: String,
    pub system: String,
    pub tools: Vec<ToolSpec>,
}

impl Head {
    pub(crate) fn estimated_tokens(&self) -> u64 {
        let tool = |tool: &ToolSpec| {
            estimate_tokens(&tool.description) + estimate_tokens(&tool.parameters.to_string())
        };
        estimate_tokens(&self.system) + self.tools.iter().map(tool).sum::<u64>()
    }
}

#[derive(Clone)]
pub(crate) struct OpenCall {
    pub call: ToolCall,
    pub started: bool,
    pub result: Option<ToolResult>,
}

#[derive(Default)]
pub(crate) struct History {
    pub head: Option<Arc<Head>>,
    /// The head that requests start with, which lacks the tools that `conduct` has unlisted.
    pub shown: Option<Arc<Head>>,
    pub conduct: Conduct,
    pub messages: Vec<Arc<Message>>,
    /// The calls of the latest reply, until they all have results.
    pub open: Vec<OpenCall>,
    pub last_reply: u64,
    /// The user's messages, the brief, the tasks and the parent's messages. A summary never replaces these.
    pub pinned: Vec<String>,
    /// The number of leading messages that a child shares with its siblings. It is cleared at the first reply.
    pub shared_prefix: Option<usize>,
    /// How many turns in a row made the same calls with the same results.
    pub repeats: u32,
    /// Our estimate of a request's size in tokens.
    pub estimated: u64,
    /// The server's token count for the latest request and reply, and our estimate of the same messages.
    pub measured: Option<(u64, u64)>,
    stop: Option<StopReason>,
    last_text: String,
    longest_text: String,
    /// The answer up to where the output limit cut it off, including trailing whitespace.
    unfinished_text: String,
    last_exchange: u64,
    /// The exchanges since the latest input, if calls come one at a time. A cycle of calls then spans several turns.
    single_exchanges: HashSet<u64>,
}

impl History {
    pub fn load(log: &Log, agent: AgentId) -> Result<Self, LogError> {
        Self::load_until(log, ForkPoint { agent, seq: u64::MAX })
    }

    fn load_until(log: &Log, point: ForkPoint) -> Result<Self, LogError> {
        let mut history = Self::default();
        for entry in without_rewound(log.entries(Some(point.agent))?, point.seq) {
            if let Event::Opened { fork: Some(fork), .. } = entry.event
                && fork.agent < point.agent
            {
                history = Self::load_until(log, fork)?;
                history.close_parents_calls();
            }
            history.apply(&entry);
        }
        Ok(history)
    }

    pub fn apply(&mut self, entry: &Entry) {
        self.conduct.apply(&entry.event);
        match &entry.event {
            Event::Opened { model, system, tools, .. } => {
                let head =
                    Head { model: model.clone(), system: system.clone(), tools: tools.clone() };
                if self.head.as_ref().is_some_and(|earlier| earlier.model != head.model) {
                    self.conduct.forgive();
                }
                if self.head.as_deref() != Some(&head) {
                    self.head = Some(Arc::new(head));
                    self.show_head();
                }
            }
            Event::Tightened { .. } => self.show_head(),
            Event::Input { origin, content, .. } => self.add_input(*origin, content),
            Event::Replied { reply, stop, usage, .. } => {
                self.add_reply(reply, *stop);
                self.last_reply = entry.seq;
                // The usage of a reply that ran away covers much that is not in the history.
                if *stop != StopReason::Runaway {
                    self.measured = Some((usage.total(), self.estimated));
                }
            }
            Event::CallStarted { call, .. } => {
                if let Some(open) = self.open.get_mut(call.index) {
                    open.started = true;
                }
            }
            Event::CallFinished { call, result, .. } => {
                if let Some(open) = self.open.get_mut(call.index) {
                    open.result = Some(result.clone());
                }
                self.close_turn();
            }
            Event::Trimmed { keep } => {
                let cut = self.messages.len().saturating_sub(*keep);
                self.rewrite(|index, message| stub(message).filter(|_| index < cut));
            }
            Event::Compacted { opening, keep } => {
                let cut = self.messages.len().saturating_sub(*keep);
                self.messages.splice(..cut, [Arc::new(Message::User(opening.into()))]);
                self.rewrite(|_, _| None);
            }
            _ => {}
        }
    }

    pub fn ends_with_reply(&self) -> bool {
        matches!(self.messages.last().map(Arc::as_ref), Some(Message::Assistant(_)))
    }

    pub fn has_answered(&self) -> bool {
        let is_unfinished = matches!(self.stop, Some(StopReason::Paused | StopReason::Runaway));
        self.ends_with_reply() && self.open.is_empty() && !is_unfinished
    }

    pub fn truncated(&self) -> bool {
        self.stop == Some(StopReason::Truncated)
    }

    /// Whether the next reply goes on with a text that the output limit cut off.
    pub fn is_mid_text(&self) -> bool {
        !self.unfinished_text.is_empty()
    }

    pub fn refused(&self) -> bool {
        self.stop == Some(StopReason::Refused)
    }

    pub fn last_text(&self) -> &str {
        &self.last_text
    }

    pub fn last_thinking(&self) -> &str {
        match self.messages.last().map(Arc::as_ref) {
            Some(Message::Assistant(reply)) => &reply.thinking,
            _ => "",
        }
    }

    pub fn answer(&self) -> &str {
        let says_nothing = !self.ends_with_reply() || depute_audit::is_pointer(&self.last_text);
        if says_nothing && !self.longest_text.is_empty() {
            &self.longest_text
        } else {
            &self.last_text
        }
    }

    /// The tokens that stubs would save in the first `count` messages.
    pub fn stub_savings(&self, count: usize) -> u64 {
        let saving = |message: &Arc<Message>| {
            Some(message.estimated_tokens().saturating_sub(stub(message)?.estimated_tokens()))
        };
        self.messages.iter().take(count).filter_map(saving).sum()
    }

    fn show_head(&mut self) {
        self.shown = self.head.clone();
        if let Some((head, unlisted)) = self.shown.as_mut().zip(self.conduct.unlisted.as_ref()) {
            Arc::make_mut(head).tools.retain(|tool| !unlisted.contains(&tool.name));
        }
        self.rewrite(|_, _| None);
    }

    fn push(&mut self, message: Message) {
        self.estimated += message.estimated_tokens();
        self.messages.push(Arc::new(message));
    }

    fn add_input(&mut self, origin: Origin, content: &Content) {
        if matches!(origin, Origin::User | Origin::Brief | Origin::Task | Origin::Parent) {
            // A reminder after the user's words, such as that of plan mode, may no longer hold.
            let reminded =
                content.text.rsplit_once("\n\n<harness>").filter(|_| origin == Origin::User);
            self.pinned.push(reminded.map_or(content.text.as_str(), |(words, _)| words).to_owned());
        }
        if matches!(origin, Origin::User | Origin::Brief | Origin::Task) {
            (self.last_text, self.longest_text, self.stop) = (String::new(), String::new(), None);
        }
        if matches!(
            origin,
            Origin::User | Origin::Task | Origin::Parent | Origin::Agent | Origin::LastTurn(_)
        ) {
            self.repeats = 0;
            self.single_exchanges.clear();
        }
        if origin != Origin::SentBack(Objection::CutOff) {
            self.unfinished_text.clear();
        }
        if origin == Origin::Task && self.last_reply == 0 {
            self.shared_prefix = Some(self.messages.len());
        }
        self.push(Message::User(content.clone()));
    }

    fn add_reply(&mut self, reply: &Reply, stop: StopReason) {
        (self.stop, self.shared_prefix) = (Some(stop), None);
        let mut text = std::mem::take(&mut self.unfinished_text) + &reply.text;
        // Such text must not become the answer, even of an agent that fails.
        if stop == StopReason::Runaway {
            text.clear();
        }
        text.trim().clone_into(&mut self.last_text);
        if stop == StopReason::Truncated && reply.calls.is_empty() {
            self.unfinished_text = text;
        }
        if self.last_text.len() > self.longest_text.len()
            && !depute_audit::is_pointer(&self.last_text)
        {
            self.longest_text.clone_from(&self.last_text);
        }
        let open = |call: &ToolCall| OpenCall {
            call: call.direct().into_owned(),
            started: false,
            result: None,
        };
        self.open = reply.calls.iter().map(open).collect();
        self.push(Message::Assistant(reply.clone()));
    }

    /// Results enter the history together and in the order of their calls, whichever finished first.
    fn close_turn(&mut self) {
        if self.open.is_empty() || self.open.iter().rev().any(|open| open.result.is_none()) {
            return;
        }
        let mut exchange = DefaultHasher::new();
        for OpenCall { call, result, .. } in std::mem::take(&mut self.open) {
            let Some(result) = result else { continue };
            // The path of a stored result differs each time, even if the result does not, so it is not hashed.
            (call.name, call.arguments, result.content.text.split(STORED_NOTICE).next())
                .hash(&mut exchange);
            self.push(Message::Tool(result));
        }
        let exchange = exchange.finish();
        let is_cycle = self.conduct.is_tight() && !self.single_exchanges.insert(exchange);
        self.repeats =
            if exchange == self.last_exchange || is_cycle { self.repeats + 1 } else { 1 };
        self.last_exchange = exchange;
    }

    /// Answers the parent's open calls in a fork. All siblings get the same text, so they share one cache entry.
    fn close_parents_calls(&mut self) {
        for open in &mut self.open {
            open.result = Some(ToolResult {
                call_id: open.call.id.clone(),
                content: ForkPoint::OPEN_CALL.into(),
                is_error: false,
            });
        }
        self.close_turn();
        self.last_reply = 0;
    }

    /// Replaces messages. Signed reasoning covers all earlier messages, so it is dropped from the whole history.
    fn rewrite(&mut self, replace: impl Fn(usize, &Message) -> Option<Message>) {
        for (index, message) in self.messages.iter_mut().enumerate() {
            if let Some(replacement) = replace(index, message) {
                *message = Arc::new(replacement);
            } else if let Message::Assistant(reply) = Arc::make_mut(message) {
                reply.drop_signed_reasoning();
            }
        }
        let head = self.shown.as_deref().map_or(0, Head::estimated_tokens);
        self.estimated =
            head + self.messages.iter().map(|message| message.estimated_tokens()).sum::<u64>();
        (self.measured, self.shared_prefix) = (None, None);
    }
}

fn stub(message: &Message) -> Option<Message> {
    let Message::Tool(result) = message else { return None };
    let Content { text, images } = &result.content;
    (text.len() > STUB_BYTES || !images.is_empty()).then(|| {
        let stored =
            text.rfind(STORED_NOTICE).map_or("", |at| head_of(&text[at..], 2 * STUB_BYTES));
        let content = format!(
            "{}\n[The rest of this old result was removed to save space.]{stored}",
            head_of(text, STUB_BYTES / 2)
        );
        Message::Tool(ToolResult {
            call_id: result.call_id.clone(),
            content: content.into(),
            is_error: result.is_error,
        })
    })
}
