//! Makes one request to the model: reserves its budget, streams it to subscribers, and stores the reply.

use std::time::Instant;

use depute_log::{Event, Update};
use depute_model::{
    Completion, ErrorKind, Message, Model, ModelError, Progress, Reply, Request, StopReason, Usage,
};
use depute_reply::{Piece, Separator};
use parking_lot::Mutex;

use crate::budget::Purpose;
use crate::frame::unescape;
use crate::meaning::separate_reasoning;
use crate::{Agent, Scope, Stop};

/// Below this size a gap between our estimate and the server's count says little.
const DROPPED_INPUT_MIN_TOKENS: u64 = 6_000;

pub(crate) struct Billed {
    pub reply: Reply,
    pub stop: StopReason,
    pub usage: Usage,
}

impl Agent {
    /// Asks for the next reply. If the server finds the request too long, the history stays as it was.
    pub(crate) async fn take_turn(&mut self, purpose: Purpose) -> Result<(), Stop> {
        while let Err(error) = self.ask(purpose).await? {
            if error.is_about_size() {
                return self.note_overflow(&error);
            }
            if error.kind == ErrorKind::BadCall && purpose == Purpose::Work {
                return self.note_bad_call(error);
            }
            if !self.unlist_refused_tools(&error)? {
                self.fall_back(error).await?;
            }
            self.fit_window().await?;
        }
        Ok(())
    }

    async fn ask(&mut self, purpose: Purpose) -> Result<Result<(), ModelError>, Stop> {
        let scope = self.scope.clone();
        let head = self.history.shown.clone().filter(|_| !self.history.messages.is_empty());
        let head = head
            .ok_or_else(|| Stop::failed("this session holds no prompt to go on with: give one"))?;
        let size = self.size();
        let reservation = scope
            .services
            .budget
            .reserve(&scope, &self.model, purpose, size, self.window.output_for(size))
            .await?;
        let request = Request {
            system: &head.system,
            tools: &head.tools,
            messages: &self.history.messages,
            max_output_tokens: reservation.output,
            effort: scope.config().guards.effort(scope.spec.effort.as_deref()),
            forbid_calls: purpose == Purpose::LastReport,
            one_call: self.history.conduct.is_tight(),
            shared_prefix: self.history.shared_prefix,
            cache_key: scope.log().id(),
            has_fallback: self.has_fallback(),
            searches_web: false,
        };
        let started = Instant::now();
        match send(&scope, &self.model, &request, size, true).await? {
            Ok(Billed { mut reply, stop, usage }) => {
                self.read_calls_as_meant(&mut reply, stop);
                self.window.overflows = 0;
                self.warn_of_dropped_input(&usage)?;
                let elapsed_ms = u64::try_from(started.elapsed().as_millis()).unwrap_or(u64::MAX);
                self.record(Event::Replied { reply, stop, usage, elapsed_ms })?;
                Ok(Ok(()))
            }
            Err(error) => Ok(Err(error)),
        }
    }

    fn warn_of_dropped_input(&mut self, usage: &Usage) -> Result<(), Stop> {
        let (counted, sent) = (usage.context(), self.history.estimated);
        if sent < DROPPED_INPUT_MIN_TOKENS
            || counted >= sent / 2
            || self.window.warned_of_dropped_input
        {
            return Ok(());
        }
        self.window.warned_of_dropped_input = true;
        self.scope.notice(format!(
            "The server counted {counted} tokens in a request of about {sent}, so it may be dropping input. \
             Raise its context size (for Ollama, OLLAMA_CONTEXT_LENGTH), or give the true one with --context-window."
        ))
    }
}

/// Sends a request of about `size` tokens. The caller may be able to recover from the inner error.
pub(crate) async fn send(
    scope: &Scope,
    model: &Model,
    request: &Request<'_>,
    size: u64,
    streamed: bool,
) -> Result<Result<Billed, ModelError>, Stop> {
    let (log, agent) = (scope.log(), scope.id);
    // A key may be split between two pieces of a stream.
    let [text, thinking] = [(); 2].map(|()| Mutex::new(log.redactor().stream()));
    let show = |is_text: bool, bytes: Vec<u8>| match unescape(&String::from_utf8_lossy(&bytes)) {
        text if text.is_empty() => {}
        text if is_text => log.stream(&Update::Text { agent, text }),
        text => log.stream(&Update::Thinking { agent, text }),
    };
    let route = |piece: Piece<'_>| match piece {
        Piece::Answer("") => {}
        Piece::Answer(piece) => {
            show(false, thinking.lock().finish());
            show(true, text.lock().push(piece.as_bytes()));
        }
        Piece::Reasoning(piece) => show(false, thinking.lock().push(piece.as_bytes())),
    };
    let separator = Mutex::new(Separator::default());
    let flush = || {
        separator.lock().finish(route);
        show(false, thinking.lock().finish());
        show(true, text.lock().finish());
    };
    let spent = Mutex::new(None);
    let bill = |usage| Event::Billed { usage: filled_in(usage, model, size) };
    let on_progress = |progress: Progress<'_>| match progress {
        Progress::Text(piece) if streamed => separator.lock().push(piece, route),
        Progress::Thinking(piece) if streamed => route(Piece::Reasoning(piece)),
        Progress::Text(_) | Progress::Thinking(_) => {}
        Progress::Spent(usage) => *spent.lock() = Some(usage),
        Progress::Retry { attempt, wait, reason, billed } => {
            flush();
            *spent.lock() = None;
            let wait_ms = u64::try_from(wait.as_millis()).unwrap_or(u64::MAX);
            let retried = Event::Retried { attempt, wait_ms, reason: reason.to_owned() };
            for event in billed.map(bill).into_iter().chain([retried]) {
                // If the log has failed, it will also refuse the reply, and that ends the agent.
                let _ = scope.append(event);
            }
        }
    };
    let outcome = scope.unless_cancelled(model.complete(request, &on_progress)).await;
    flush();
    // The provider bills a stream that was cancelled, and will never say so. It may bill one that had not begun.
    if outcome.is_err()
        && let Some(usage) = (spent.into_inner())
            .or_else(|| scope.services.budget.is_limited(agent).then(Usage::default))
    {
        scope.append(bill(usage))?;
    }
    match outcome? {
        Ok(Completion { mut reply, stop, usage }) => {
            reply.text = unescape(&reply.text);
            separate_reasoning(&mut reply, request);
            let usage = usage.unwrap_or_else(|| Usage {
                output: Message::Assistant(reply.clone()).estimated_tokens(),
                ..Usage::default()
            });
            Ok(Ok(Billed { reply, stop, usage: filled_in(usage, model, size) }))
        }
        Err(error) => {
            if let Some(usage) = error.billed {
                scope.append(bill(usage))?;
            }
            if matches!(error.kind, ErrorKind::Auth) {
                scope.services.refused_key.get_or_init(|| error.to_string());
            }
            Ok(Err(error))
        }
    }
}

/// Takes `size` for an input that the server has not stated, so that a budget runs out on any server.
fn filled_in(usage: Usage, model: &Model, size: u64) -> Usage {
    let usage = match usage.context() {
        0 => Usage { input: size, cost_usd: None, ..usage },
        _ => usage,
    };
    Usage { cost_usd: usage.cost_usd.or_else(|| Some(model.price()?.cost(&usage))), ..usage }
}
