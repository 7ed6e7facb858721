//! Prices a request in tokens, with each provider's kind of prefix cache.

use std::collections::HashSet;
use std::ops::AddAssign;

use crate::prefix::{Prefix, digest};
use crate::{Api, Request};

/// Shorter prefixes are not cached.
const MIN_CACHED_TOKENS: u64 = 1024;
/// How many blocks, ending at a cache mark, Anthropic searches for an earlier entry.
const LOOK_BACK: usize = 20;

/// The billed tokens. `input` leaves out cached tokens, whichever way the API reports them.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub struct Usage {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
}

impl Usage {
    pub fn total(self) -> u64 {
        self.input + self.cache_read + self.cache_write + self.output
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input += other.input;
        self.cache_read += other.cache_read;
        self.cache_write += other.cache_write;
        self.output += other.output;
    }
}

/// What a request costs on arrival, and the entries that it adds once its reply begins.
#[derive(Default)]
pub struct Quote {
    pub usage: Usage,
    entries: Vec<u64>,
}

#[derive(Default)]
pub struct Cache(HashSet<u64>);

impl Cache {
    /// Prices a request. OpenAI caches every prefix for free. Anthropic caches marked ones, and bills the write.
    pub fn quote(&self, request: &Request) -> Quote {
        let automatic = request.api != Api::Anthropic;
        let last_is_marked = request.settings["cache_control"].is_object();
        let mut quote = Quote::default();
        let (mut reach, mut stored_tokens) = (0, 0);
        let cacheable =
            longest_first(request).take_while(|prefix| prefix.tokens >= MIN_CACHED_TOKENS);
        for (index, prefix) in cacheable.enumerate() {
            let entry = digest((request.api, &request.model, prefix.hash));
            if automatic || prefix.marked || (last_is_marked && index == 0) {
                reach = LOOK_BACK;
                stored_tokens = prefix.tokens.max(stored_tokens);
                quote.entries.push(entry);
            }
            if reach > 0 && self.0.contains(&entry) {
                quote.usage.cache_read = prefix.tokens;
                break;
            }
            reach = reach.saturating_sub(1);
        }
        let usage = &mut quote.usage;
        usage.cache_write = if automatic { 0 } else { stored_tokens - usage.cache_read };
        usage.input = request.tokens() - usage.cache_read - usage.cache_write;
        quote
    }

    pub fn store(&mut self, quote: Quote) {
        self.0.extend(quote.entries);
    }
}

fn longest_first(request: &Request) -> impl Iterator<Item = Prefix> {
    let head_tokens = request.head().tokens;
    let messages = request.conversation.messages.iter().flat_map(|message| &message.prefixes);
    let with_head = messages.map(move |&prefix| Prefix {
        hash: request.position_after(prefix).0,
        tokens: head_tokens + prefix.tokens,
        ..prefix
    });
    request.head_prefixes.iter().copied().chain(with_head).rev()
}
