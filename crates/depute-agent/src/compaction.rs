//! Keeps a history inside its window: first stubs for old results, then a summary.

use std::fmt::Write;
use std::sync::Arc;

use async_trait::async_trait;
use depute_display::clip;
use depute_log::{Event, Origin};
use depute_model::{ErrorKind, Message, ModelError, Request, StopReason, estimate_tokens};

use crate::budget::Purpose;
use crate::request::{Billed, send};
use crate::window::{MIN_OUTPUT_TOKENS, bytes};
use crate::{Agent, Extension, HookVerdict, Stop, frame};

const MAX_TRIES: u32 = 2;
const MAX_SUMMARY_TOKENS: u64 = 8_000;
const LEAST_GUESSED_ROOM: u64 = 4_096;
const SUMMARISER: &str = include_str!("../prompts/summariser.md");

/// This extension runs last before a request, when the history has its final size.
pub struct Compaction;

#[async_trait]
impl Extension for Compaction {
    async fn before_request(&self, agent: &mut Agent) -> Result<(), Stop> {
        agent.fit_window().await
    }
}

impl Agent {
    pub(crate) async fn fit_window(&mut self) -> Result<(), Stop> {
        while self.window.overflowed || self.size() > self.window.limit() {
            if !self.can_shorten() && self.window.ineffective_summaries == 0 {
                let fits = self.size() + MIN_OUTPUT_TOKENS <= self.window.tokens;
                return if fits { Ok(()) } else { Err(self.too_large("its first request")) };
            }
            if self.window.ineffective_summaries >= MAX_TRIES {
                return Err(self.too_large("after two summaries its request still"));
            }
            if (self.window.overflowed || !self.trim()?)
                && let HookVerdict::Block(reason) = self.compact(false).await?
            {
                return self.continue_without_summary(&reason);
            }
        }
        Ok(())
    }

    fn can_shorten(&self) -> bool {
        // If the user's first message was too long, later messages must still get a chance.
        self.exchanges().next().is_some()
            || self.scope.id.is_main() && self.history.pinned.len() > 1
    }

    /// The limit leaves a margin, so the history can be used until the server refuses it.
    fn continue_without_summary(&mut self, reason: &str) -> Result<(), Stop> {
        if self.window.overflowed {
            return Err(Stop::failed(format!(
                "the history no longer fits the window, and a hook blocked its summary: {reason}"
            )));
        }
        match std::mem::replace(&mut self.window.told_of_blocked_summary, true) {
            true => Ok(()),
            false => self.scope.notice(format!("A hook blocked the history's summary: {reason}")),
        }
    }

    pub(crate) fn note_overflow(&mut self, error: &ModelError) -> Result<(), Stop> {
        self.window.overflows += 1;
        let (size, asked) = (self.size(), self.window.output_for(self.size()));
        let is_news = error.limit.is_some_and(|limit| limit < self.window.tokens);
        // A limit on bytes says nothing about the window.
        if error.kind == ErrorKind::Overflow {
            // If the server names no limit, the limit is at least known to be below this request's size.
            let guess = (size / 4 * 3).max(self.head_tokens() + LEAST_GUESSED_ROOM);
            self.window.tokens = self.window.tokens.min(error.limit.unwrap_or(guess));
            self.window.refusal = Some(error.reason.clone());
        }
        // Some servers count the room for the reply too, and then asking for less is enough.
        if error.limit.is_some() && !is_news && !self.can_shorten() {
            self.window.max_output = (asked / 2).max(MIN_OUTPUT_TOKENS);
        }
        let less_output_fits = error.limit.is_some()
            && size <= self.window.limit()
            && self.window.output_for(size) < asked;
        self.window.overflowed = !less_output_fits;
        if (is_news || less_output_fits) && !self.can_shorten() {
            // This was no try at a summary, and the head may yet be made to suit the window.
            self.window.overflows = 0;
        }
        if self.window.overflowed && self.window.overflows == 1 && !self.can_shorten() {
            return Err(Stop::failed(format!("its first request is too large: {error}")));
        }
        if self.window.overflows > MAX_TRIES {
            return Err(Stop::failed(format!(
                "two summaries did not make the history fit the window: {error}"
            )));
        }
        Ok(())
    }

    fn too_large(&self, what: &str) -> Stop {
        let refusal = self.window.refusal.as_ref().map(|said| format!(". The server said: {said}"));
        Stop::failed(format!(
            "the context window is too small: {what} takes about {} tokens of {}. Use a model with a larger window, \
             check --context-window, or shorten the prompt, the instruction files or the tool list{}",
            self.size(),
            self.window.tokens,
            refusal.unwrap_or_default()
        ))
    }

    /// Replaces old results by stubs. That invalidates the prompt cache, so it is done only if it frees enough room.
    fn trim(&mut self) -> Result<bool, Stop> {
        let keep = self
            .tail(self.window.tokens / 5)
            .max(self.exchanges().next().map_or(0, |(count, _)| count));
        let savings = self.history.stub_savings(self.history.messages.len() - keep);
        let worthwhile =
            savings > 0 && self.size().saturating_sub(savings) <= self.window.limit() / 10 * 7;
        if worthwhile {
            self.record(Event::Trimmed { keep })?;
        }
        Ok(worthwhile)
    }

    /// Replaces all but the latest exchanges by a summary and by the text that the harness preserves.
    pub async fn compact(&mut self, manual: bool) -> Result<HookVerdict, Stop> {
        if let blocked @ HookVerdict::Block(_) = self.scope.before_compaction(manual).await? {
            return Ok(blocked);
        }
        let room = if self.window.overflowed {
            self.window.tokens.min(self.size())
        } else {
            self.window.tokens
        };
        let is_first_try = self.window.ineffective_summaries == 0 && self.window.overflows <= 1;
        let free = self.window.limit().saturating_sub(self.head_tokens());
        let pinned = self.pinned_text(bytes(free / 2));
        let for_tail = (room / 4).min(free.saturating_sub(estimate_tokens(&pinned)) / 3);
        let keep = if is_first_try && !manual { self.tail(for_tail) } else { 0 };
        let count = self.history.messages.len() - keep;
        let summary = loop {
            match self.summarise(&pinned, count, room.min(self.window.tokens)).await? {
                Ok(summary) => break summary,
                Err(error) => self.fall_back(error).await?,
            }
        };
        let note = format!(
            "{}\n\nSummary:\n{summary}\n{}{}",
            include_str!("../prompts/compacted.md").trim(),
            self.work_summary(),
            self.subfolder_instructions()
        );
        self.record(Event::Compacted {
            opening: format!("{pinned}\n\n{}", frame::harness(&note)),
            keep,
        })?;
        if let Some(context) = self.scope.after_compaction(manual).await?.0 {
            self.tell(Origin::Harness, frame::harness(&context))?;
        }
        let is_ineffective = self.size() > self.window.limit() / 10 * 9;
        self.window.ineffective_summaries =
            if is_ineffective { self.window.ineffective_summaries + 1 } else { 0 };
        self.window.overflowed = false;
        Ok(HookVerdict::Proceed(()))
    }

    fn head_tokens(&self) -> u64 {
        self.history.shown.as_ref().map_or(0, |head| head.estimated_tokens())
    }

    /// Asks for a summary of a clipped transcript, because the history itself may be too long to send.
    async fn summarise(
        &self,
        pinned: &str,
        count: usize,
        room: u64,
    ) -> Result<Result<String, ModelError>, Stop> {
        let scope = &self.scope;
        let transcript = transcript(self.history.messages.iter().take(count), bytes(room / 16));
        let for_transcript = (room / 4 * 3).saturating_sub(estimate_tokens(pinned)).max(room / 8);
        let clipped = clip(&transcript, bytes(for_transcript));
        let prompt =
            format!("The request:\n{pinned}\n\nThe transcript:\n{clipped}\n\nWrite the summary.");
        let size = estimate_tokens(SUMMARISER) + estimate_tokens(&prompt);
        let wanted =
            (self.window.tokens / 12).min(MAX_SUMMARY_TOKENS).min(self.model.max_output_tokens());
        let reservation =
            scope.services.budget.reserve(scope, &self.model, Purpose::Work, size, wanted).await?;
        let request = Request {
            system: SUMMARISER,
            tools: &[],
            messages: &[Arc::new(Message::User(prompt.into()))],
            max_output_tokens: reservation.output,
            effort: None,
            forbid_calls: false,
            one_call: false,
            shared_prefix: None,
            cache_key: scope.log().id(),
            has_fallback: self.has_fallback(),
            searches_web: false,
        };
        let mut summary = String::new();
        match send(scope, &self.model, &request, size, false).await? {
            Ok(Billed { reply, stop, usage }) => {
                scope.append(Event::Billed { usage })?;
                let is_usable = !matches!(stop, StopReason::Refused | StopReason::Runaway);
                summary.extend(is_usable.then(|| reply.text.trim()));
            }
            Err(error) if error.is_about_size() || error.kind == ErrorKind::BadCall => {}
            Err(error) => return Ok(Err(error)),
        }
        if summary.is_empty() {
            scope.notice("The model gave no summary, so the start and the end of the transcript stand in for one.")?;
            summary = transcript;
        }
        Ok(Ok(clip(&summary, bytes(wanted) * 3 / 2).into_owned()))
    }

    /// Returns the number of messages in the most recent whole exchanges that fit in `tokens`.
    fn tail(&self, tokens: u64) -> usize {
        self.exchanges()
            .take_while(|(_, size)| *size <= tokens)
            .last()
            .map_or(0, |(count, _)| count)
    }

    /// Yields the points where the history can be cut, latest first, as the messages and tokens after the cut. A cut
    /// falls before a reply, so it never separates a call from its result.
    fn exchanges(&self) -> impl Iterator<Item = (usize, u64)> {
        let mut tokens = 0;
        self.history.messages.iter().rev().zip(1..).filter_map(move |(message, count)| {
            tokens += message.estimated_tokens();
            matches!(**message, Message::Assistant(_)).then_some((count, tokens))
        })
    }
}

fn transcript<'a>(messages: impl Iterator<Item = &'a Arc<Message>>, result_bytes: usize) -> String {
    let mut text = String::new();
    for message in messages {
        let _ = match &**message {
            Message::User(content) => writeln!(text, "[input] {}", content.text),
            Message::Tool(result) => {
                writeln!(text, "[result] {}", clip(&result.content.text, result_bytes))
            }
            Message::Assistant(reply) => {
                let _ = writeln!(text, "[agent] {}", reply.text);
                reply.calls.iter().try_for_each(|call| {
                    let arguments = call.arguments.to_string();
                    writeln!(text, "[call] {} {}", call.name, clip(&arguments, result_bytes))
                })
            }
        };
    }
    text
}
