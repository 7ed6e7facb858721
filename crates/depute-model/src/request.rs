//! What goes into one model call, and what comes out.

use std::sync::Arc;
use std::time::Duration;

use crate::{Message, Reply, StopReason, ToolSpec, Usage, estimate_tokens};

#[derive(Clone, Copy, Debug, Default)]
pub struct Request<'a> {
    pub system: &'a str,
    pub tools: &'a [ToolSpec],
    pub messages: &'a [Arc<Message>],
    pub max_output_tokens: u64,
    pub effort: Option<&'a str>,
    /// Asks for text only. The tools are still sent, so that the cached prefix holds.
    pub forbid_calls: bool,
    /// Asks for at most one call, and ends the reply if the server lets a second one begin.
    pub one_call: bool,
    /// How many leading messages sibling agents share.
    pub shared_prefix: Option<usize>,
    /// Sends requests with one prefix to one cache, where the provider takes such a hint.
    pub cache_key: &'a str,
    /// Another model can take over, so an overloaded server is given up on sooner.
    pub has_fallback: bool,
    /// Lets the provider run one web search. Such a request has no `tools`.
    pub searches_web: bool,
}

impl Request<'_> {
    /// The size of the input: system prompt, tools and messages.
    pub fn estimated_tokens(&self) -> u64 {
        estimate_tokens(self.system)
            + self.tools.iter().map(ToolSpec::estimated_tokens).sum::<u64>()
            + self.messages.iter().map(|message| message.estimated_tokens()).sum::<u64>()
    }
}

/// News from a call under way.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Progress<'a> {
    Text(&'a str),
    Thinking(&'a str),
    /// The stream is open, and this is what it has cost so far. The input is 0 if the server has not stated it.
    Spent(Usage),
    /// Attempt number `attempt` failed at the cost of `billed`. Discard its text: the next one starts over.
    Retry {
        attempt: u32,
        wait: Duration,
        reason: &'a str,
        billed: Option<Usage>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Completion {
    pub reply: Reply,
    pub stop: StopReason,
    /// `None` if the server reported none. A reply that was cut short may have only an estimate of its output.
    pub usage: Option<Usage>,
}

impl Completion {
    pub(crate) fn refusal(reason: &str, usage: Option<Usage>) -> Self {
        let reply = Reply { text: reason.to_owned(), ..Reply::default() };
        Self { reply, stop: StopReason::Refused, usage }
    }
}
