//! Answers one HTTP request: admit it, ask the script, bill it, deliver the reply.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use futures::{StreamExt, stream};
use parking_lot::{Condvar, Mutex};
use serde_json::{Value, json};

use crate::billing::Cache;
use crate::reply::Delivery;
use crate::stream::Events;
use crate::{Api, Builder, Reply, Request, Usage, rules};

/// How many requests are kept so that their successors need not be parsed whole.
const RECENT_REQUESTS: usize = 16;
const KEEP_ALIVE_INTERVAL: Duration = Duration::from_millis(50);

pub struct Server {
    pub options: Builder,
    pub script: Box<dyn Fn(&Request) -> Reply + Send + Sync>,
    pub record: Mutex<Record>,
    pub arrival: Condvar,
}

#[derive(Default)]
pub struct Record {
    pub requests: Vec<Arc<Request>>,
    pub rejections: Vec<String>,
    /// How many of `rejections` the test has seen.
    pub examined: usize,
    pub overflows: usize,
    pub billed: Usage,
    pub peak_in_flight: usize,
    in_flight: usize,
    recent: Vec<Arc<Request>>,
    cache: Cache,
}

/// The status and body with which a request is turned away.
type Refusal = (u16, Value);

pub fn router(server: Arc<Server>) -> Router {
    let mut router = Router::new().route("/v1/models", get(models));
    for api in Api::ALL {
        router = router.route(
            api.path(),
            post(move |State(server), headers, body| answer(server, api, headers, body)),
        );
    }
    router.layer(DefaultBodyLimit::disable()).with_state(server)
}

async fn models(State(server): State<Arc<Server>>) -> Json<Value> {
    let model =
        json!({"id": "mock-model", "object": "model", "max_model_len": server.options.window});
    Json(json!({"object": "list", "data": [model]}))
}

async fn answer(server: Arc<Server>, api: Api, headers: HeaderMap, body: Bytes) -> Response<Body> {
    let guard = InFlightGuard::begin(&server);
    let admitted = server.admit(api, headers, &body);
    let (reply, request) =
        match admitted.and_then(|request| Ok((server.ask_script(&request)?, request))) {
            Ok(answered) => answered,
            Err((code, error)) => {
                return respond(code, "application/json", &[], error.to_string().into());
            }
        };

    // The cache is read on arrival and written when the reply begins, so siblings sent together all miss it.
    let quote = server.record.lock().cache.quote(&request);
    let usage = Usage { output: reply.tokens(), ..quote.usage };
    if let Some(latch) = &reply.latch {
        latch.opened().await;
    }
    if !reply.delay.is_zero() {
        tokio::time::sleep(reply.delay).await;
    }
    if let Delivery::Whole = reply.delivery {
        let mut record = server.record.lock();
        record.cache.store(quote);
        record.billed += usage;
    }
    deliver(&reply, Events::of(&request, &reply, usage), guard)
}

fn deliver(reply: &Reply, events: Events, guard: InFlightGuard) -> Response<Body> {
    let body = match &reply.delivery {
        Delivery::Status(code, body) => {
            return respond(*code, "application/json", &reply.headers, body.clone().into());
        }
        Delivery::Whole => events.whole().into(),
        Delivery::Cut => events.unfinished().into(),
        Delivery::ErrorMidstream => (events.unfinished() + &events.failure).into(),
        Delivery::Unending => endless(events.unfinished(), None, guard),
        Delivery::Silent => endless(events.opening(), None, guard),
        Delivery::KeepAlivesOnly => endless(events.opening(), Some(events.keep_alive), guard),
        // A body that fails at once makes hyper close the connection before it has flushed the headers.
        Delivery::Dropped => {
            Body::from_stream(stream::iter([Err::<Bytes, _>(io::Error::other("dropped"))]))
        }
    };
    respond(200, "text/event-stream", &reply.headers, body)
}

fn endless(opening: String, keep_alive: Option<&'static str>, guard: InFlightGuard) -> Body {
    let rest = stream::unfold(guard, move |guard| async move {
        let Some(keep_alive) = keep_alive else { return std::future::pending().await };
        tokio::time::sleep(KEEP_ALIVE_INTERVAL).await;
        Some((keep_alive.to_owned(), guard))
    });
    Body::from_stream(stream::iter([opening]).chain(rest).map(io::Result::Ok))
}

fn respond(
    code: u16,
    content_type: &str,
    headers: &[(String, String)],
    body: Body,
) -> Response<Body> {
    let response = Response::builder().status(code).header("content-type", content_type);
    let response =
        headers.iter().fold(response, |response, (name, value)| response.header(name, value));
    response.body(body).expect("the script gives a valid status and valid headers")
}

impl Server {
    fn admit(&self, api: Api, headers: HeaderMap, body: &[u8]) -> Result<Arc<Request>, Refusal> {
        if !self.options.key.admits(key_in(&headers)) {
            self.reject(api, "the API key is missing or wrong");
            return Err((401, api.bad_key()));
        }
        let recent = self.record.lock().recent.clone();
        let request = Request::parse(api, headers, body, &recent)
            .and_then(|request| rules::check(&request).map(|()| Arc::new(request)))
            .map_err(|fault| self.reject(api, &fault))?;

        if let Some(refusal) = self.options.template.and_then(|it| it.refusal(&request.body)) {
            return Err(refusal);
        }

        let mut record = self.record.lock();
        if let Some(window) = self.options.window.filter(|&window| request.tokens() > window) {
            record.overflows += 1;
            return Err((400, api.overflow(request.tokens(), window)));
        }
        if record.recent.len() == RECENT_REQUESTS {
            record.recent.remove(0);
        }
        record.recent.push(Arc::clone(&request));
        if !self.options.forgets_requests {
            record.requests.push(Arc::clone(&request));
        }
        self.arrival.notify_all();
        Ok(request)
    }

    /// A panic on this thread would not fail the test, so it is recorded as a rejection, which does.
    fn ask_script(&self, request: &Request) -> Result<Reply, Refusal> {
        catch_unwind(AssertUnwindSafe(|| (self.script)(request))).map_err(|panic| {
            let message = panic
                .downcast_ref::<String>()
                .map(String::as_str)
                .or(panic.downcast_ref().copied());
            self.reject(
                request.api,
                &format!("the script panicked: {}", message.unwrap_or_default()),
            )
        })
    }

    fn reject(&self, api: Api, fault: &str) -> Refusal {
        self.record.lock().rejections.push(format!("{}: {fault}", api.flag()));
        (400, api.invalid_request(fault))
    }
}

fn key_in(headers: &HeaderMap) -> &str {
    let header = |name| headers.get(name)?.to_str().ok();
    header("x-api-key")
        .or_else(|| header("authorization")?.strip_prefix("Bearer "))
        .unwrap_or_default()
}

/// Counts a request as in flight until it is answered or its client goes away.
struct InFlightGuard(Arc<Server>);

impl InFlightGuard {
    fn begin(server: &Arc<Server>) -> Self {
        let mut record = server.record.lock();
        record.in_flight += 1;
        record.peak_in_flight = record.peak_in_flight.max(record.in_flight);
        Self(Arc::clone(server))
    }
}

impl Drop for InFlightGuard {
    fn drop(&mut self) {
        self.0.record.lock().in_flight -= 1;
    }
}
