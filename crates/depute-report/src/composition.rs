//! What an agent's history consists of. A server counts only whole requests, so the shares are estimates.

use depute_log::{Entry, Event};
use depute_model::{Content, Message, ToolSpec, Usage, estimate_tokens};

use crate::row::Bar;

/// The size of an old result once it has been trimmed.
const STUB_TOKENS: u64 = 40;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Source {
    Conversation,
    Tool,
    /// Another agent's report or message.
    Agent,
}

#[derive(Clone)]
struct Part {
    seq: u64,
    source: Source,
    is_result: bool,
    tokens: u64,
}

#[derive(Clone, Default)]
pub(crate) struct Composition {
    head: u64,
    /// There is one part for each message.
    parts: Vec<Part>,
}

impl Composition {
    /// `source` is where the entry's text came from, if it has any.
    pub fn apply(&mut self, entry: &Entry, source: Source) {
        let is_result = matches!(entry.event, Event::CallFinished { .. });
        let part = |tokens| Part { seq: entry.seq, source, is_result, tokens };
        match &entry.event {
            Event::Opened { system, tools, .. } => {
                self.head = estimate_tokens(system) + tools.iter().map(tool_size).sum::<u64>();
            }
            Event::Input { content, .. } => self.parts.push(part(size(content))),
            Event::CallFinished { result, .. } => self.parts.push(part(size(&result.content))),
            Event::Replied { reply, .. } => {
                self.parts.push(part(Message::Assistant(reply.clone()).estimated_tokens()));
            }
            Event::Trimmed { keep } => {
                for old in self.parts.iter_mut().rev().skip(*keep).filter(|old| old.is_result) {
                    old.tokens = old.tokens.min(STUB_TOKENS);
                }
            }
            Event::Compacted { opening, keep } => {
                let cut = self.parts.len().saturating_sub(*keep);
                self.parts.splice(..cut, [part(estimate_tokens(opening))]);
            }
            Event::Rewound { to } => self.parts.retain(|part| part.seq < *to),
            _ => {}
        }
    }

    /// Returns the history that a fork at entry `seq` starts from.
    pub fn until(&self, seq: u64) -> Self {
        let parts = self.parts.iter().filter(|part| part.seq <= seq).cloned().collect();
        Self { head: self.head, parts }
    }

    /// Divides the request that the server counted as `usage` in the estimated proportions.
    pub fn bar(&self, usage: &Usage) -> Bar {
        let estimate = |source| -> u64 {
            self.parts.iter().filter(|part| part.source == source).map(|part| part.tokens).sum()
        };
        let (tools, agents) = (estimate(Source::Tool), estimate(Source::Agent));
        let whole = self.head + estimate(Source::Conversation) + tools + agents;
        let total = usage.context();
        let share =
            |part: u64| (u128::from(total) * u128::from(part) / u128::from(whole.max(1))) as u64;
        Bar { total, tools: share(tools), agents: share(agents), cached: usage.cache_read }
    }
}

/// Estimates the tokens of a message.
pub(crate) fn size(content: &Content) -> u64 {
    Message::User(content.clone()).estimated_tokens()
}

fn tool_size(tool: &ToolSpec) -> u64 {
    estimate_tokens(&tool.description) + estimate_tokens(&tool.parameters.to_string())
}

#[cfg(test)]
mod tests {
    use depute_log::AgentId;

    use super::*;

    fn tools_after(event: Event) -> u64 {
        let part = |seq, source| Part { seq, source, is_result: true, tokens: 1_000 };
        let parts = vec![part(1, Source::Tool), part(2, Source::Agent), part(3, Source::Tool)];
        let mut composition = Composition { head: 1_000, parts };
        composition
            .apply(&Entry { seq: 4, at: 0, agent: AgentId::MAIN, event }, Source::Conversation);
        composition.bar(&Usage { input: 6_000, ..Usage::default() }).tools
    }

    #[test]
    fn the_share_of_tool_results_follows_what_is_left_of_the_history() {
        assert_eq!(tools_after(Event::Running), 3_000);
        assert_eq!(tools_after(Event::Trimmed { keep: 0 }), 6_000 * 80 / 1_120);
        assert_eq!(tools_after(Event::Compacted { opening: String::new(), keep: 0 }), 0);
        assert_eq!(tools_after(Event::Rewound { to: 3 }), 2_000);
    }
}
