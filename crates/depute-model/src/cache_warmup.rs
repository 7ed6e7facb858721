//! Anthropic caches a prefix only once a response to it has begun, so sibling requests let one go first.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{Instant, timeout};

use crate::{Message, Request};

/// This is a little under the five minutes that a cache entry lives.
const CACHE_LIFE: Duration = Duration::from_secs(280);
/// A longer wait would cost more than the cache saves.
const MAX_WAIT: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(crate) struct CacheWarmup {
    prefixes: Mutex<HashMap<u64, (Instant, watch::Receiver<()>)>>,
}

/// The guard of the request that goes first. Dropping it releases the others.
pub(crate) type LeaderGuard = watch::Sender<()>;

impl CacheWarmup {
    /// Waits for the first request with this prefix, or makes this request the first.
    pub async fn wait(&self, request: &Request<'_>, min_cached_tokens: u64) -> Option<LeaderGuard> {
        let prefix =
            Request { messages: request.messages.get(..request.shared_prefix?)?, ..*request };
        if prefix.estimated_tokens() < min_cached_tokens {
            return None;
        }
        let key = fingerprint(&prefix);
        let mut first = {
            let mut prefixes = self.prefixes.lock();
            prefixes.retain(|_, (used, _)| used.elapsed() < CACHE_LIFE);
            let Some((used, first)) = prefixes.get_mut(&key) else {
                let (leader, first) = watch::channel(());
                prefixes.insert(key, (Instant::now(), first));
                return Some(leader);
            };
            *used = Instant::now();
            first.clone()
        };
        let _ = timeout(MAX_WAIT, first.changed()).await;
        None
    }
}

/// Hashes a prefix cheaply rather than exactly. A collision costs only a short wait or a cache miss.
fn fingerprint(prefix: &Request<'_>) -> u64 {
    let mut hasher = DefaultHasher::new();
    prefix.system.hash(&mut hasher);
    prefix.tools.iter().for_each(|tool| tool.name.hash(&mut hasher));
    for message in prefix.messages {
        let text = match &**message {
            Message::User(content) => &content.text,
            Message::Assistant(reply) => &reply.text,
            Message::Tool(result) => &result.content.text,
        };
        (text.len(), &text.as_bytes()[..text.len().min(64)]).hash(&mut hasher);
    }
    hasher.finish()
}
