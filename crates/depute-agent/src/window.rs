//! Divides an agent's context window between the history, tool results and the reply.

use depute_log::Event;
use depute_model::{Model, ToolSpec};

use crate::{Agent, Stop};

const MAX_RESULT_BYTES: u64 = 30_000;
const MIN_RESULT_BYTES: u64 = 200;
pub(crate) const MIN_OUTPUT_TOKENS: u64 = 256;

#[derive(Default)]
pub(crate) struct Window {
    pub tokens: u64,
    pub max_output: u64,
    /// The number of consecutive requests that the server refused as too long.
    pub overflows: u32,
    /// The history has not been shortened since the latest overflow.
    pub overflowed: bool,
    /// The words with which the server last refused a request as too long. It may count more tokens than we do.
    pub refusal: Option<String>,
    /// The number of consecutive summaries that freed too little room.
    pub ineffective_summaries: u32,
    pub warned_of_dropped_input: bool,
    pub told_of_blocked_summary: bool,
}

impl Window {
    pub fn new(model: &Model) -> Self {
        let (tokens, max_output) = (model.context_window(), model.max_output_tokens());
        Self { tokens, max_output, ..Self::default() }
    }

    /// The largest request that leaves room for a reply.
    pub fn limit(&self) -> u64 {
        self.tokens - self.max_output.min(self.tokens / 6)
    }

    /// Returns the output limit for a request of `size` tokens. Some servers refuse a sum above the window.
    pub fn output_for(&self, size: u64) -> u64 {
        let room = self.tokens.saturating_sub(size.saturating_add(size / 20));
        let doubt = if self.refusal.is_some() { size.min(room / 2) } else { 0 };
        self.max_output.min((room - doubt).max(MIN_OUTPUT_TOKENS))
    }

    /// Returns the size limit for each of a turn's `calls` results. Together they fill about a quarter of the window.
    pub fn result_bytes(&self, calls: usize) -> usize {
        (self.tokens / 4 * 3 / calls.max(1) as u64).clamp(MIN_RESULT_BYTES, MAX_RESULT_BYTES)
            as usize
    }
}

impl Agent {
    /// The size of the next request: the server's latest count, plus an estimate of what came since.
    pub(crate) fn size(&self) -> u64 {
        match self.history.measured {
            // A count far below our estimate means that the server drops input or does not count.
            Some((counted, estimated)) if counted >= estimated / 2 => {
                counted.saturating_add(self.history.estimated.saturating_sub(estimated))
            }
            _ => self.history.estimated,
        }
    }

    /// Starts the requests anew with a head that suits the model's window, which has turned out to be smaller.
    pub fn refit(&mut self, system: String, tools: Vec<ToolSpec>) -> Result<(), Stop> {
        let (model, window) = (self.model.name().to_owned(), self.model.context_window());
        let size = self.history.estimated;
        self.record(Event::Opened { model, window, system, tools, fork: None })?;
        self.window.tokens = self.window.tokens.min(window);
        self.window.overflowed &= self.history.estimated >= size;
        Ok(())
    }

    /// The tokens that can be added before the history must be shortened.
    pub fn free_tokens(&self) -> u64 {
        self.window.limit().saturating_sub(self.size())
    }
}

/// Returns a conservative estimate of the bytes that fit in `tokens`.
pub(crate) fn bytes(tokens: u64) -> usize {
    usize::try_from(tokens.saturating_mul(3)).unwrap_or(usize::MAX)
}
