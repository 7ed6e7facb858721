//! Writes a reply as the server-sent events of each API.

mod anthropic;
mod chat;
mod responses;

use serde_json::Value;

use crate::message::string;
use crate::{Api, Reply, Request, Usage};

/// Stands for a reasoning item's opaque content.
pub const ENCRYPTED_REASONING: &str = "gAAAAB-opaque-reasoning";

/// A whole stream, with the places at which a fault can break it.
#[derive(Default)]
pub struct Events {
    text: String,
    opening_end: usize,
    midpoint: usize,
    pub keep_alive: &'static str,
    /// What ends the stream when the server fails after HTTP 200.
    pub failure: String,
}

impl Events {
    pub fn of(request: &Request, reply: &Reply, usage: Usage) -> Self {
        match request.api {
            Api::Anthropic => anthropic::events(request, reply, usage),
            Api::Chat => chat::events(request, reply, usage),
            Api::Responses => responses::events(request, reply, usage),
        }
    }

    fn opened_by(event: Value) -> Self {
        let text = frame(&event);
        let end = text.len();
        Self {
            text,
            opening_end: end,
            midpoint: end,
            keep_alive: ": keep-alive\n\n",
            ..Self::default()
        }
    }

    fn push(&mut self, event: Value) {
        self.text += &frame(&event);
    }

    /// Sends `text` in two deltas, so that every client has to join them.
    fn push_halves(&mut self, text: &str, delta: impl Fn(&str) -> Value) {
        let (first, second) = text.split_at(text.floor_char_boundary(text.len() / 2));
        self.push(delta(first));
        self.midpoint = self.text.len();
        self.push(delta(second));
    }

    pub fn whole(self) -> String {
        self.text
    }

    pub fn opening(&self) -> String {
        self.text[..self.opening_end].to_owned()
    }

    /// Returns the stream up to the middle of the last text or call.
    pub fn unfinished(&self) -> String {
        self.text[..self.midpoint].to_owned()
    }
}

fn frame(event: &Value) -> String {
    match string(&event["type"]) {
        "" => format!("data: {event}\n\n"),
        name => format!("event: {name}\ndata: {event}\n\n"),
    }
}
