//! A model that can be called.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use reqwest::Method;

use crate::cache_warmup::{CacheWarmup, LeaderGuard};
use crate::endpoint::Endpoint;
use crate::failure::{Cause, Failure};
use crate::limiter::Limiter;
use crate::retry::Retries;
use crate::wire::{self, Assembler, Dialect, OnProgress};
use crate::{
    Api, Completion, ErrorKind, ModelError, Price, Progress, Request, Selection, Usage, attempt,
};

const MAX_REASON_CHARS: usize = 600;
/// How often one call may be sent again in a changed dialect.
const MAX_ADAPTATIONS: u32 = 4;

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
        let dialect = Dialect::of(
            endpoint.api,
            endpoint.base.host_str().unwrap_or_default(),
            &profile.name,
            profile.images,
        );
        let dialect = Mutex::new(dialect);
        Self(Arc::new(Shared {
            profile,
            dialect,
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
        self.profile().window
    }

    pub fn max_output_tokens(&self) -> u64 {
        self.profile().max_output
    }

    /// Whether the model takes images, which is assumed until known otherwise. If not, a note replaces each image.
    pub fn takes_images(&self) -> bool {
        self.0.dialect.lock().images
    }

    pub fn price(&self) -> Option<Price> {
        self.profile().price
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
        let mut retries = Retries::default();
        let (mut attempt, mut adaptations) = (0, 0);
        loop {
            attempt += 1;
            let permit = self.0.limiter.admit().await;
            let mut dialect = *self.0.dialect.lock();
            let mut assembler = Assembler::new(self.api(), self.name());
            let outcome =
                self.attempt(request, dialect, leader.take(), &mut assembler, on_progress).await;
            let billed = assembler.usage().map(|usage| self.priced(usage, dialect));
            let failure = match outcome {
                Ok(completion) => {
                    permit.succeeded();
                    self.0.ever_reached.store(true, Ordering::Relaxed);
                    return Ok(Completion { usage: billed, ..completion });
                }
                Err(failure) => failure,
            };
            let mut wait = retries.after(&failure, self.0.ever_reached.load(Ordering::Relaxed));
            match wait {
                Some(pause) if failure.cause == Cause::RateLimit => {
                    wait = permit.refused(pause).then_some(pause)
                }
                _ => drop(permit),
            }
            let rejected = failure.cause == Cause::Final(ErrorKind::Rejected);
            if rejected && adaptations < MAX_ADAPTATIONS && dialect.adapt(&failure.message, request)
            {
                *self.0.dialect.lock() = dialect;
                adaptations += 1;
                wait = Some(Duration::ZERO);
            }
            let Some(wait) = wait else { return Err(self.error(&failure, attempt, billed)) };
            on_progress(Progress::Retry { attempt, wait, reason: &self.reason(&failure), billed });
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
        let url = endpoint.route(wire::route(endpoint.api));
        let mut http =
            endpoint.request(Method::POST, url).map_err(Failure::from_transport)?.body(body);
        if dialect.drop_unbound_thinking {
            http = http.header("anthropic-beta", "thinking-binding-controls-2026-08-01");
        }
        attempt::exchange(http, *stall_timeout, leader, assembler, on_progress).await?;
        assembler.finish(on_progress)
    }

    fn priced(&self, usage: Usage, dialect: Dialect) -> Usage {
        let reported = usage.cost_usd.filter(|_| dialect.openrouter);
        Usage { cost_usd: reported.or_else(|| Some(self.price()?.cost(&usage))), ..usage }
    }

    /// The server's words on one short line, safe for a terminal.
    fn reason(&self, failure: &Failure) -> String {
        let message = self.profile().endpoint.redact(&failure.message);
        let line: String = message.chars().take(MAX_REASON_CHARS).collect();
        let line = line.replace(char::is_control, " ");
        let line = line.trim_end_matches(['.', ' ']);
        failure.status.map_or_else(|| line.to_owned(), |status| format!("{line} (HTTP {status})"))
    }

    fn error(&self, failure: &Failure, attempts: u32, billed: Option<Usage>) -> ModelError {
        let endpoint = &self.profile().endpoint;
        let kind = match failure.cause {
            Cause::Final(kind) => kind,
            Cause::Stalled => ErrorKind::Stalled,
            Cause::RateLimit | Cause::Transient | Cause::Unreachable => ErrorKind::Unavailable,
        };
        let check_key = match (&endpoint.key_variable, &endpoint.key) {
            (Some(variable), Some(_)) => format!("Check the key in {variable}"),
            (Some(variable), None) => format!("Put a key in {variable}"),
            (None, _) => format!("Set key_env under [providers.{}]", endpoint.provider),
        };
        let (what, advice) = match (kind, failure.cause) {
            (ErrorKind::Auth, _) => ("refused the API key", check_key.as_str()),
            (ErrorKind::Quota, _) => (
                "has no quota left",
                "Add credit or raise the limit with the provider, or choose another --model",
            ),
            (ErrorKind::Overflow, _) => (
                "cannot fit the request in its context window",
                "Send less, or set --context-window to the real size",
            ),
            (ErrorKind::Stalled, _) => {
                ("stalled", "If the model is only slow, raise --stall-timeout")
            }
            (ErrorKind::Rejected, _) => {
                ("rejected the request", "Check --model, --api and the base URL")
            }
            (_, Cause::RateLimit) => {
                ("is rate limited", "Try again later, or lower --max-parallel")
            }
            (_, Cause::Unreachable) => {
                ("is unreachable", "Check the address, the network and that the server runs")
            }
            _ => ("failed", "Try again later, or choose another --model"),
        };
        let tries =
            if attempts > 1 { format!(" after {attempts} attempts") } else { String::new() };
        let asked = failure.retry_after.filter(|wait| wait.as_secs() > 0);
        let asked = asked
            .map(|wait| format!(" It asks for a wait of {} s.", wait.as_secs()))
            .unwrap_or_default();
        let message = format!("{self:?} {what}{tries}: {}.{asked} {advice}.", self.reason(failure));
        ModelError {
            kind,
            message,
            billed,
            limit: failure.stated_limit().filter(|_| kind == ErrorKind::Overflow),
        }
    }
}
