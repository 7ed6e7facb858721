//! Fingerprints of a request's beginning, on which caching, signatures and ids all rest.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value;

/// Hashes alike in every server of a test run, so that a session can be resumed against another server.
pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

pub fn tokens_in(bytes: usize) -> u64 {
    bytes.div_ceil(4) as u64
}

/// Everything up to the end of one block.
#[derive(Clone, Copy, Debug, Default)]
pub struct Prefix {
    pub hash: u64,
    pub tokens: u64,
    /// How many blocks so far carry `cache_control`.
    pub marks: usize,
    /// Whether the last block carries `cache_control`.
    pub marked: bool,
}

impl Prefix {
    /// Appends `block`. Neither its cache mark nor the order of its keys changes the hash.
    pub fn push(&mut self, speaker: &str, block: &Value) -> Self {
        let mut block = block.clone();
        let mark = block.as_object_mut().and_then(|fields| fields.remove("cache_control"));
        block.sort_all_objects();
        let text = block.to_string();
        self.marked = mark.is_some_and(|mark| !mark.is_null());
        self.marks += usize::from(self.marked);
        self.tokens += tokens_in(text.len());
        self.hash = digest((self.hash, speaker, text));
        *self
    }
}

/// A position in a conversation: the hash of the tools, system prompt and messages before a reply.
///
/// The server keeps no record of what it said. It derives ids and signatures from the position, and derives them again
/// to check a replay.
#[derive(Clone, Copy, Hash)]
pub struct Position(pub u64);

impl Position {
    pub fn signature(self, thinking: &str) -> String {
        format!("sig_{:016x}", digest((self, thinking)))
    }

    /// The id of a reply's `index`th item, which also records whether the reply had reasoning.
    pub fn id(self, kind: &str, index: usize, reasoned: bool) -> String {
        format!("{kind}_{:016x}_{index}{}", self.0, if reasoned { REASONED } else { "" })
    }
}

const REASONED: &str = "_rsn";

/// Whether `id` was issued by [`Position::id`] as a `kind`, in a reply that had reasoning.
pub fn came_with_reasoning(kind: &str, id: &str) -> bool {
    id.starts_with(kind) && id.ends_with(REASONED)
}
