//! A model that can be called.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use reqwest::Method;

use crate::cache_warmup::{CacheWarmup, LeaderGuard};
use crate::cause::Cause;
use crate::endpoint::Endpoint;
use crate::failure::Failure;
use crate::limiter::Limiter;
use crate::pictures::Pictures;
use crate::retry::Retries;
use crate::wire::{self, Assembler, Bounds, Dialect, OnProgress};
use crate::{
    Api, Completion, ErrorKind, ModelError, Price, Progress, Request, Selection, Usage, attempt,
};

/// How often one call may be sent again in a changed dialect.
const MAX_ADAPTATIONS: u32 = 8;
/// A window of this size is nearly filled by the tools and the system prompt.
const CRAMPED_WINDOW: u64 = 4_096;
/// A smaller number in an error is not the size of a window.
const LEAST_WINDOW: u64 = 1_024;

/// The settings that were fixed when a model was chosen.
pub(crate) struct Profile {
    pub endpoint: Endpoint,
    pub address: String,
    pub name: String,
    pub window: u64,
    pub max_output: u64,
    pub images: bool,
    pub price: Option<Price>,
    pub stall_timeout: Duration,
    pub selection: Selection,
}

/// A model that can be called. Clones are cheap, and share connections and the rate limiter.
#[derive(Clone)]
pub struct Model(Arc<Shared>);

struct Shared {
    profile: Profile,
    dialect: Mutex<Dialect>,
    /// The profile's window, or a smaller one that an error has stated.
    window: AtomicU64,
    pictures: Pictures,
    limiter: Arc<Limiter>,
    cache_warmup: CacheWarmup,
    ever_reached: AtomicBool,
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {}", self.name(), self.base_url())
    }
}

impl Model {
    pub(crate) fn new(profile: Profile, limiter: Arc<Limiter>) -> Self {
        let endpoint = &profile.endpoint;
        let dialect =
            Dialect::of(endpoint.api, endpoint.dialect_host(), &profile.name, profile.images);
        let dialect = Mutex::new(dialect);
        Self(Arc::new(Shared {
            window: profile.window.into(),
            profile,
            dialect,
            pictures: Pictures::default(),
            limiter,
            cache_warmup: CacheWarmup::default(),
            ever_reached: false.into(),
        }))
    }

    pub(crate) fn profile(&self) -> &Profile {
        &self.0.profile
    }

    /// The model's id in requests.
    pub fn name(&self) -> &str {
        &self.profile().name
    }

    /// Returns `PROVIDER/NAME`, or the name alone on a `--base-url` endpoint.
    pub fn reference(&self) -> &str {
        self.selection().model.as_deref().unwrap_or(self.name())
    }

    /// The selection that chooses this model again, including its `--base-url`. It holds no key.
    pub fn selection(&self) -> &Selection {
        &self.profile().selection
    }

    pub fn api(&self) -> Api {
        self.profile().endpoint.api
    }

    /// The provider's name, which is `custom` for a `--base-url` endpoint.
    pub fn provider(&self) -> &str {
        &self.profile().endpoint.provider
    }

    pub fn base_url(&self) -> &str {
        &self.profile().address
    }

    pub fn context_window(&self) -> u64 {
        self.0.window.load(Ordering::Relaxed)
    }

    pub fn max_output_tokens(&self) -> u64 {
        self.profile().max_output.min(self.0.dialect.lock().max_output)
    }

    /// A warning, if the server gave a window that leaves no room to work.
    pub fn cramped_window(&self) -> Option<String> {
        let window = self.context_window();
        (window <= CRAMPED_WINDOW && self.selection().context_window.is_none()).then(|| {
            format!(
                "{} has a window of only {window} tokens, so instructions and replies will be cut short. \
                 Give its server a larger one (for Ollama, start it with OLLAMA_CONTEXT_LENGTH=32768)",
                self.name()
            )
        })
    }

    /// Whether the model takes images, which is assumed until known otherwise. If not, a note replaces each image.
    pub fn takes_images(&self) -> bool {
        self.0.dialect.lock().images
    }

    pub fn price(&self) -> Option<&Price> {
        self.profile().price.as_ref()
    }

    /// Gets one reply, and retries transient failures. Drop the future to cancel.
    pub async fn complete(
        &self,
        request: &Request<'_>,
        on_progress: &(dyn Fn(Progress<'_>) + Send + Sync),
    ) -> Result<Completion, ModelError> {
        let mut leader = match self.api() {
            Api::Anthropic => {
                self.0.cache_warmup.wait(request, wire::min_cached_tokens(self.name())).await
            }
            _ => None,
        };
        let mut retries = Retries::new(request.has_fallback);
        let mut pictures = self.0.pictures.of(request.messages);
        let (mut attempt, mut adaptations, mut is_key_renewed) = (0, 0, false);
        loop {
            attempt += 1;
            let permit = self.0.limiter.admit(retries.patience()).await;
            let mut dialect = *self.0.dialect.lock();
            let messages = pictures.messages();
            let max_output_tokens = request.max_output_tokens.min(dialect.max_output);
            let request = &Request { messages: &messages, max_output_tokens, ..*request };
            let bounds = Bounds::new(self.context_window(), request);
            let mut assembler = Assembler::new(self.api(), self.name(), bounds);
            let sent = Instant::now();
            let outcome =
                self.attempt(request, dialect, leader.take(), &mut assembler, on_progress).await;
            let billed = assembler.usage().map(|usage| self.priced(usage, dialect));
            let failure = match outcome {
                Ok(completion) => {
                    permit.succeeded();
                    pictures.accepted();
                    self.0.ever_reached.store(true, Ordering::Relaxed);
                    return Ok(Completion { usage: billed, ..completion });
                }
                Err(failure) => failure,
            };
            // The model has been at work, even if none of that work arrived.
            let has_worked = failure.cause == Cause::Final(ErrorKind::BadCall)
                || failure.cause == Cause::Stalled && assembler.has_begun();
            let billed = billed.or_else(|| has_worked.then(Usage::default));
            let mut wait = retries.after(&failure, self.0.ever_reached.load(Ordering::Relaxed));
            match wait {
                Some(pause) if failure.cause == Cause::RateLimit => {
                    wait = permit.refused(pause, retries.patience()).then_some(pause)
                }
                _ => drop(permit),
            }
            let reason = self.reason(&failure);
            let is_changed = match failure.cause {
                Cause::Policy => return Ok(Completion::refusal(&reason, billed)),
                Cause::Final(ErrorKind::Auth) if !is_key_renewed => {
                    is_key_renewed = self.profile().endpoint.renew_key(sent).await;
                    is_key_renewed
                }
                Cause::Final(ErrorKind::TooLarge) => pictures.leave_out_older_half(),
                Cause::Final(ErrorKind::Rejected)
                    if adaptations < MAX_ADAPTATIONS
                        && dialect.adapt(&failure.message, request) =>
                {
                    *self.0.dialect.lock() = dialect;
                    adaptations += 1;
                    true
                }
                Cause::Final(ErrorKind::Rejected) => dialect.images && pictures.suspect_next(),
                _ => false,
            };
            let Some(wait) = wait.or(is_changed.then_some(Duration::ZERO)) else {
                let error = self.error(&failure, attempt, billed);
                if let Some(limit) = error.limit.filter(|limit| *limit >= LEAST_WINDOW) {
                    self.0.window.fetch_min(limit, Ordering::Relaxed);
                }
                return Err(error);
            };
            on_progress(Progress::Retry { attempt, wait, reason: &reason, billed });
            tokio::time::sleep(wait).await;
        }
    }

    async fn attempt(
        &self,
        request: &Request<'_>,
        dialect: Dialect,
        leader: Option<LeaderGuard>,
        assembler: &mut Assembler,
        on_progress: OnProgress<'_>,
    ) -> Result<Completion, Failure> {
        let Profile { endpoint, name, stall_timeout, .. } = self.profile();
        let body = wire::encode(name, dialect, request)
            .map_err(|error| Failure::new(Cause::Final(ErrorKind::Rejected), error.to_string()))?;
        let url = endpoint.model_route(name);
        let mut http =
            endpoint.request(Method::POST, url).map_err(Failure::from_transport)?.body(body);
        if dialect.drop_unbound_thinking {
            http = http.header("anthropic-beta", "thinking-binding-controls-2026-08-01");
        }
        match attempt::exchange(http, *stall_timeout, leader, assembler, on_progress).await {
            // A reply that was running away when it broke would run away again.
            Err(failure) if failure.cause == Cause::Policy || !assembler.is_running_away() => {
                Err(failure)
            }
            _ => assembler.finish(on_progress),
        }
    }

    fn priced(&self, usage: Usage, dialect: Dialect) -> Usage {
        let reported = usage.cost_usd.filter(|_| dialect.openrouter);
        Usage { cost_usd: reported.or_else(|| Some(self.price()?.cost(&usage))), ..usage }
    }
}
