//! Notices a reply that is unlikely to end by itself, and keeps what is of use in it.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};

use super::repetition::{Follower, second_round};
use crate::{Reply, Request};

/// So many calls in a row that only repeat earlier ones are not meant. A few may be, to compare their results.
const MAX_REPEATS: usize = 12;
/// The most calls that differ only in their digits.
const MAX_ALIKE: usize = 80;
/// A file has better reasons to repeat itself than prose has.
const ARGUMENTS_FACTOR: usize = 4;

/// In such a window the results of a turn share a few kilobytes.
const SMALL_WINDOW: u64 = 8_192;

/// What one reply may hold before it is suspected of running away.
#[derive(Clone, Copy)]
pub(crate) struct Bounds {
    calls: usize,
    loop_bytes: usize,
    pub(super) one_call: bool,
    pub(super) output_tokens: u64,
}

impl Bounds {
    /// A small window has no room for many results, and is soon filled by a loop.
    pub fn new(window: u64, request: &Request<'_>) -> Self {
        Self {
            calls: if window <= SMALL_WINDOW { 8 } else { (window / 512).min(256) as usize },
            loop_bytes: (window / 16).clamp(1_024, 4_096) as usize,
            one_call: request.one_call,
            output_tokens: request.max_output_tokens,
        }
    }
}

impl Default for Bounds {
    fn default() -> Self {
        Self::new(u64::MAX, &Request { max_output_tokens: u64::MAX, ..Request::default() })
    }
}

/// Follows a reply as it streams.
#[derive(Default)]
pub(super) struct Watch {
    pub bounds: Bounds,
    /// The number of calls that have begun.
    pub calls: usize,
    /// The size of all the calls so far.
    pub call_bytes: usize,
    /// The calls before the latest one.
    tally: Tally,
    name: String,
    arguments: String,
    in_text: Follower,
    in_thinking: Follower,
    in_arguments: Follower,
    /// The part that grew last ends in a loop.
    is_looping: bool,
}

impl Watch {
    pub fn new(bounds: Bounds) -> Self {
        Self { bounds, ..Self::default() }
    }

    pub fn begin_call(&mut self, name: &str) {
        // A server may announce all the calls before it sends their arguments.
        if !self.arguments.is_empty() {
            self.tally.add(&self.name, &self.arguments);
        }
        name.clone_into(&mut self.name);
        self.arguments.clear();
        self.calls += 1;
        self.call_bytes += name.len();
        (self.in_arguments, self.is_looping) = (Follower::default(), false);
    }

    pub fn add_arguments(&mut self, piece: &str) {
        self.arguments.push_str(piece);
        self.call_bytes += piece.len();
    }

    /// Takes the whole arguments of the latest call, unless they have come in pieces.
    pub fn end_call(&mut self, arguments: &str) {
        if self.arguments.is_empty() {
            self.add_arguments(arguments);
        }
    }

    /// Looks at what the latest event has added.
    pub fn read(&mut self, reply: &Reply) {
        let least = self.bounds.loop_bytes;
        let verdicts = [
            self.in_thinking.follow(&reply.thinking, least),
            self.in_text.follow(&reply.text, least),
            self.in_arguments.follow(&self.arguments, least * ARGUMENTS_FACTOR),
        ];
        self.is_looping = verdicts.into_iter().flatten().last().unwrap_or(self.is_looping);
    }

    pub fn has_unwanted_call(&self) -> bool {
        self.bounds.one_call && self.calls > 1
    }

    pub fn is_suspect(&self) -> bool {
        self.is_looping
            || self.has_unwanted_call()
            || self.calls > self.bounds.calls
            || self.tally.has_looped
            || self.tally.most_alike >= MAX_ALIKE
    }

    /// Leaves the distinct whole calls of `reply`, and one round of a loop in its text.
    pub fn salvage(&self, reply: &mut Reply) {
        let mut kept = Tally::default();
        reply.calls.retain(|call| {
            let has_room = kept.seen.len() < self.bounds.calls && kept.most_alike < MAX_ALIKE;
            has_room && call.fault.is_none() && kept.add(&call.name, &call.arguments.to_string())
        });
        for text in [&mut reply.text, &mut reply.thinking] {
            text.truncate(second_round(text, self.bounds.loop_bytes).unwrap_or(text.len()));
        }
        // The provider's own blocks still hold all that was dropped.
        reply.drop_signed_reasoning();
    }
}

/// Whether the calls of a finished reply go round in a loop.
pub(super) fn repeats_calls(reply: &Reply) -> bool {
    let mut tally = Tally::default();
    reply.calls.len() > MAX_REPEATS
        && reply.calls.iter().any(|call| {
            tally.add(&call.name, &call.arguments.to_string());
            tally.has_looped
        })
}

#[derive(Default)]
struct Tally {
    hasher: RandomState,
    seen: HashSet<u64>,
    /// How many distinct calls have each shape, which is a call without its digits.
    shapes: HashMap<u64, usize>,
    most_alike: usize,
    repeats_in_a_row: usize,
    has_looped: bool,
}

impl Tally {
    /// Returns whether the call is new.
    fn add(&mut self, name: &str, arguments: &str) -> bool {
        let is_new = self.seen.insert(self.hasher.hash_one((name, arguments)));
        if is_new {
            let shape = (name, arguments.replace(|c: char| c.is_ascii_digit(), ""));
            let alike = self.shapes.entry(self.hasher.hash_one(shape)).or_default();
            *alike += 1;
            self.most_alike = self.most_alike.max(*alike);
        }
        self.repeats_in_a_row = if is_new { 0 } else { self.repeats_in_a_row + 1 };
        self.has_looped |= self.repeats_in_a_row >= MAX_REPEATS;
        is_new
    }
}
