//! What a script tells the server to do.

use std::time::Duration;

use serde_json::Value;
use tokio::sync::watch;

use crate::prefix::tokens_in;

/// Holds back replies until the test opens it. Clones share one state.
#[derive(Clone, Debug, Default)]
pub struct Latch(watch::Sender<bool>);

impl Latch {
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets through the replies that are waiting, and all later ones.
    pub fn open(&self) {
        self.0.send_replace(true);
    }

    pub(crate) async fn opened(&self) {
        self.0.subscribe().wait_for(|open| *open).await.expect("the latch holds the sender");
    }
}

/// Why the model says it stopped.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Stop {
    #[default]
    Finished,
    Truncated,
    Refused,
}

/// How the reply reaches the client, or fails to.
#[derive(Clone, Debug, Default)]
pub enum Delivery {
    #[default]
    Whole,
    Status(u16, String),
    Cut,
    Unending,
    Silent,
    KeepAlivesOnly,
    ErrorMidstream,
    Dropped,
}

/// The title and the address of each page that the server's own search found, or the code of its error.
pub(crate) type Search = Result<Vec<(String, String)>, String>;

/// One answer of the model. Only answers that are delivered whole are billed.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Reply {
    pub(crate) thinking: Option<String>,
    pub(crate) text: String,
    /// Each call's tool and the text of its arguments.
    pub(crate) calls: Vec<(String, String)>,
    pub(crate) search: Option<Search>,
    pub(crate) stop: Stop,
    pub(crate) hides_usage: bool,
    pub(crate) delay: Duration,
    pub(crate) latch: Option<Latch>,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) delivery: Delivery,
}

impl Reply {
    pub fn text(text: impl Into<String>) -> Self {
        Self::default().and_text(text)
    }

    pub fn call(tool: &str, arguments: Value) -> Self {
        Self::calls([(tool, arguments)])
    }

    pub fn calls<'a>(calls: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        let calls =
            calls.into_iter().map(|(tool, arguments)| (tool.to_owned(), arguments.to_string()));
        Self { calls: calls.collect(), ..Self::default() }
    }

    /// A call whose arguments are sent as given, JSON or not.
    pub fn raw_call(tool: &str, arguments: impl Into<String>) -> Self {
        Self { calls: vec![(tool.to_owned(), arguments.into())], ..Self::default() }
    }

    /// The model declines, under HTTP 200.
    pub fn refusal(explanation: impl Into<String>) -> Self {
        Self { stop: Stop::Refused, ..Self::text(explanation) }
    }

    /// A plain HTTP response. `body` is text or a JSON value.
    pub fn status(code: u16, body: impl ToString) -> Self {
        Self::default().delivered(Delivery::Status(code, body.to_string()))
    }

    /// Closes the connection without a response.
    pub fn dropped() -> Self {
        Self::default().delivered(Delivery::Dropped)
    }

    /// Sets the text, which comes before any calls.
    pub fn and_text(self, text: impl Into<String>) -> Self {
        Self { text: text.into(), ..self }
    }

    /// Adds reasoning, which later requests must replay the way their API demands.
    pub fn thinking(self, thinking: impl Into<String>) -> Self {
        Self { thinking: Some(thinking.into()), ..self }
    }

    /// Makes the server search first, and find pages with these titles and addresses.
    pub fn after_search(self, pages: &[(&str, &str)]) -> Self {
        let pages = pages.iter().map(|&(title, url)| (title.to_owned(), url.to_owned()));
        Self { search: Some(Ok(pages.collect())), ..self }
    }

    /// Makes the server's search fail, under HTTP 200.
    pub fn after_failed_search(self, code: &str) -> Self {
        Self { search: Some(Err(code.to_owned())), ..self }
    }

    pub fn header(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.push((name.to_owned(), value.to_string()));
        self
    }

    /// Sends nothing, not even headers, for this long.
    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// Sends nothing, not even headers, until `latch` opens.
    pub fn when(self, latch: &Latch) -> Self {
        Self { latch: Some(latch.clone()), ..self }
    }

    /// Reports no token counts, as some servers do.
    pub fn without_usage(self) -> Self {
        Self { hides_usage: true, ..self }
    }

    /// Says that the output limit ended the reply.
    pub fn truncated(self) -> Self {
        Self { stop: Stop::Truncated, ..self }
    }

    /// Ends the stream halfway through the last text or call.
    pub fn cut(self) -> Self {
        self.delivered(Delivery::Cut)
    }

    /// Stays open for ever, halfway through the last text or call.
    pub fn unending(self) -> Self {
        self.delivered(Delivery::Unending)
    }

    /// Opens the stream, then sends nothing for ever.
    pub fn silent(self) -> Self {
        self.delivered(Delivery::Silent)
    }

    /// Opens the stream, then sends keep-alives for ever.
    pub fn keep_alives_only(self) -> Self {
        self.delivered(Delivery::KeepAlivesOnly)
    }

    /// Reports an overloaded server halfway through the last text or call.
    pub fn error_midstream(self) -> Self {
        self.delivered(Delivery::ErrorMidstream)
    }

    fn delivered(self, delivery: Delivery) -> Self {
        Self { delivery, ..self }
    }

    pub(crate) fn tokens(&self) -> u64 {
        let calls: usize =
            self.calls.iter().map(|(tool, arguments)| tool.len() + arguments.len()).sum();
        tokens_in(self.thinking.as_ref().map_or(0, String::len) + self.text.len() + calls).max(1)
    }
}
