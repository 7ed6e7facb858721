//! Turns the bytes of a response, streamed or whole, into a reply, for any protocol.

use depute_types::tokens_in;
use serde_json::Value;

use super::calls::{MAX_DEPTH, depth};
use super::runaway::{Bounds, Watch, repeats_calls};
use super::sse::Splitter;
use super::{anthropic, chat, responses};
use crate::cause::Cause;
use crate::failure::Failure;
use crate::{Api, Completion, ErrorKind, Native, Progress, Reply, StopReason, Usage};

/// This is several times the size of any model's longest reply, even at one token for each event.
const MAX_STREAM: usize = 128 << 20;
/// The most blocks, items or calls in one reply.
pub(super) const MAX_PARTS: usize = 4_096;
/// How much is quoted of a body that is no reply.
const QUOTED_BYTES: usize = 4_096;

pub(crate) type OnProgress<'a> = &'a (dyn Fn(Progress<'_>) + Send + Sync);

/// The partial reply that a protocol's decoder fills in.
#[derive(Default)]
pub(super) struct Draft {
    pub reply: Reply,
    pub refusal: String,
    pub usage: Option<Usage>,
    /// The stop reason, which is set once the reply is whole. Usage may still follow.
    pub stop: Option<StopReason>,
    /// Whether the stream has ended.
    pub ended: bool,
    pub watch: Watch,
}

impl Draft {
    /// Shows the watch what an event has added, and returns the bytes that have been written in all.
    fn take_stock(&mut self) -> usize {
        self.watch.read(&self.reply);
        self.reply.text.len() + self.reply.thinking.len() + self.watch.call_bytes
    }

    /// Returns whether there was anything to add.
    pub fn add_text(&mut self, text: &str, on_progress: OnProgress<'_>) -> bool {
        if !text.is_empty() {
            self.reply.text.push_str(text);
            on_progress(Progress::Text(text));
        }
        !text.is_empty()
    }

    pub fn add_thinking(&mut self, text: &str, on_progress: OnProgress<'_>) -> bool {
        if !text.is_empty() {
            self.reply.thinking.push_str(text);
            on_progress(Progress::Thinking(text));
        }
        !text.is_empty()
    }
}

pub(super) trait Decode: Send {
    /// Takes one event. Returns whether it was progress rather than a keep-alive.
    fn event(
        &mut self,
        event: Value,
        draft: &mut Draft,
        on_progress: OnProgress<'_>,
    ) -> Result<bool, Failure>;

    /// Returns the events that would have carried a reply that came whole, or `None` if `body` is no reply.
    fn events_of(&self, body: Value) -> Option<Vec<Value>>;

    /// Takes the `[DONE]` line.
    fn done(&mut self, _draft: &mut Draft) {}

    /// Forgets all that came after the first call.
    fn end_after_first_call(&mut self);

    /// Completes the reply, and returns what must be replayed with it.
    fn finish(&mut self, reply: &mut Reply, truncated: bool) -> Option<Value>;
}

pub(crate) struct Assembler {
    api: Api,
    model: String,
    splitter: Splitter,
    decoder: Box<dyn Decode>,
    draft: Draft,
    body: Body,
    size: usize,
    /// The bytes of text, reasoning and calls that the model has written.
    written: usize,
    /// The reply lacks some of what was written.
    is_shortened: bool,
}

/// Gateways mislabel their bodies, so the first visible byte decides what one is.
enum Body {
    Blank,
    Stream,
    Whole(Vec<u8>),
}

impl Assembler {
    pub fn new(api: Api, model: &str, bounds: Bounds) -> Self {
        let decoder: Box<dyn Decode> = match api {
            Api::Anthropic => Box::<anthropic::Decoder>::default(),
            Api::OpenaiChat => Box::<chat::Decoder>::default(),
            Api::OpenaiResponses => Box::<responses::Decoder>::default(),
        };
        Self {
            api,
            model: model.to_owned(),
            splitter: Splitter::default(),
            decoder,
            draft: Draft { watch: Watch::new(bounds), ..Draft::default() },
            body: Body::Blank,
            size: 0,
            written: 0,
            is_shortened: false,
        }
    }

    /// Returns whether the bytes held any progress.
    pub fn feed(&mut self, bytes: &[u8], on_progress: OnProgress<'_>) -> Result<bool, Failure> {
        self.size += bytes.len();
        if self.size > MAX_STREAM {
            return Err(too_large(&format!("{} MiB", MAX_STREAM >> 20)));
        }
        let first = bytes.trim_ascii_start().first();
        match (&mut self.body, first) {
            (Body::Blank, Some(b'{' | b'[' | b'<')) => self.body = Body::Whole(Vec::new()),
            (Body::Blank, Some(_)) => self.body = Body::Stream,
            _ => {}
        }
        if let Body::Whole(body) = &mut self.body {
            body.extend_from_slice(bytes);
            return Ok(first.is_some());
        }
        let Self { splitter, decoder, draft, written, .. } = self;
        let mut progressed = false;
        splitter.feed(bytes, &mut |data, is_all| {
            if draft.ended {
                return Ok(true);
            }
            if data == b"[DONE]" {
                decoder.done(draft);
                draft.ended = true;
                return Ok(true);
            }
            match serde_json::from_str::<Value>(&String::from_utf8_lossy(data)) {
                Ok(event) if event["type"] == "error" || !event["error"].is_null() => {
                    return Err(Failure::from_event(&event));
                }
                Ok(event) if event.is_object() => {
                    progressed |= decoder.event(event, draft, on_progress)?;
                    *written = draft.take_stock();
                }
                // Skipping a damaged event would leave a hole in the text or in a call.
                Err(error) if is_all && data.starts_with(b"{") => {
                    return Err(Failure::new(
                        Cause::Transient,
                        format!("the stream held a broken event ({error})"),
                    ));
                }
                Err(_) if data.starts_with(b"{") => return Ok(false),
                _ => {}
            }
            Ok(true)
        })?;
        Ok(progressed)
    }

    pub fn has_ended(&self) -> bool {
        self.draft.ended
    }

    pub fn is_whole(&self) -> bool {
        self.draft.stop.is_some()
    }

    pub fn has_begun(&self) -> bool {
        self.size > 0
    }

    /// Whether the reply is still open, and is not worth waiting for.
    pub fn is_running_away(&self) -> bool {
        !self.is_whole() && self.draft.watch.is_suspect()
    }

    /// What the server reported. It counts the output only at the end, so until then that is an estimate.
    pub fn usage(&self) -> Option<Usage> {
        let reported = self.draft.usage.filter(|usage| usage.total() > 0);
        if self.is_whole() && (reported.is_some() || !self.is_shortened) {
            return reported;
        }
        let estimate = tokens_in(self.written).min(self.draft.watch.bounds.output_tokens);
        let usage = reported.unwrap_or_default();
        Some(Usage { output: usage.output.max(estimate), ..usage }).filter(|it| it.total() > 0)
    }

    pub fn finish(&mut self, on_progress: OnProgress<'_>) -> Result<Completion, Failure> {
        let flushed = match std::mem::replace(&mut self.body, Body::Stream) {
            Body::Whole(body) => self.read_whole(body.trim_ascii(), on_progress),
            // The last event may lack its line ends.
            _ => self.feed(b"\n\n", on_progress).map(drop),
        };
        let cut = self.is_running_away().then_some(StopReason::Truncated);
        let Some(mut stop) = self.draft.stop.or(cut) else {
            flushed?;
            return Err(Failure::new(Cause::Transient, "the stream was cut off"));
        };
        let mut reply = std::mem::take(&mut self.draft.reply);
        if stop == StopReason::Refused || !self.draft.refusal.is_empty() {
            let reason = Some(self.draft.refusal.as_str()).filter(|reason| !reason.is_empty());
            let reason = reason.unwrap_or("The model declined and gave no reason.");
            return Ok(Completion::refusal(reason, self.usage()));
        }
        let watch = &self.draft.watch;
        if watch.bounds.one_call {
            self.decoder.end_after_first_call();
        }
        if watch.has_unwanted_call() {
            (stop, self.is_shortened) = (StopReason::Done, true);
        }
        let data = self
            .decoder
            .finish(&mut reply, stop == StopReason::Truncated)
            .filter(|data| depth(data) <= MAX_DEPTH);
        reply.native = data.map(|data| Native { api: self.api, model: self.model.clone(), data });
        if (stop == StopReason::Truncated && watch.is_suspect()) || repeats_calls(&reply) {
            watch.salvage(&mut reply);
            (stop, self.is_shortened) = (StopReason::Runaway, true);
        }
        Ok(Completion { reply, stop, usage: self.usage() })
    }

    fn read_whole(&mut self, body: &[u8], on_progress: OnProgress<'_>) -> Result<(), Failure> {
        let json = match serde_json::from_str::<Value>(&String::from_utf8_lossy(body)) {
            Err(error) if error.is_eof() => {
                return Err(Failure::new(Cause::Transient, "the reply was cut off"));
            }
            json => json.unwrap_or_default(),
        };
        if !json["error"].is_null() {
            return Err(Failure::from_event(&json));
        }
        let events = self.decoder.events_of(json).ok_or_else(|| {
            let start = String::from_utf8_lossy(&body[..body.len().min(QUOTED_BYTES)]);
            let message = format!("the body is not an event stream or a reply: {start}");
            Failure::new(Cause::Final(ErrorKind::Rejected), message)
        })?;
        for event in events {
            self.decoder.event(event, &mut self.draft, on_progress)?;
            self.written = self.draft.take_stock();
        }
        Ok(())
    }
}

pub(super) fn too_large(limit: &str) -> Failure {
    Failure::new(
        Cause::Final(ErrorKind::Unavailable),
        format!("the reply went past the limit of {limit}"),
    )
}

/// The text of a JSON string, or an empty text for any other value.
pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Reads the usage of either OpenAI protocol, in which the input count includes cached tokens.
pub(super) fn openai_usage(usage: &Value, input: &str, output: &str) -> Option<Usage> {
    let details = &usage[format!("{input}_details")];
    let cached =
        [&details["cached_tokens"], &usage["prompt_cache_hit_tokens"], &usage["cached_tokens"]];
    let context = usage[input].as_u64()?;
    let cache_read =
        cached.iter().filter_map(|count| count.as_u64()).max().unwrap_or(0).min(context);
    let cache_write = details["cache_write_tokens"].as_u64().unwrap_or(0).min(context - cache_read);
    // Gemini counts its thinking only in the total, as Mistral does audio.
    let beside_output = context.saturating_add(details["audio_tokens"].as_u64().unwrap_or(0));
    let rest = usage["total_tokens"].as_u64().unwrap_or(0).saturating_sub(beside_output);
    Some(Usage {
        input: context - cache_read - cache_write,
        cache_read,
        cache_write,
        output: usage[output].as_u64().unwrap_or(0).max(rest),
        cost_usd: usage["cost"].as_f64().filter(|cost| *cost >= 0.0),
    })
}

/// Assembles a reply from the raw chunks of a response body. The fuzzer calls this.
#[doc(hidden)]
pub fn assemble_stream<'a>(
    api: Api,
    chunks: impl IntoIterator<Item = &'a [u8]>,
) -> Result<Completion, String> {
    let mut assembler = Assembler::new(api, "model", Bounds::default());
    let fed = chunks.into_iter().try_for_each(|chunk| assembler.feed(chunk, &|_| {}).map(drop));
    fed.and_then(|()| assembler.finish(&|_| {})).map_err(|failure| failure.message)
}
