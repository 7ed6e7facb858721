//! Parses a request's body, skipping the messages that a recent request already had.
//!
//! Every turn repeats the whole conversation. Parsing all of it each time would make a long run
//! quadratic, which an unoptimised build cannot afford; comparing bytes is fast in any build.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::{Deserializer, Value};

use crate::{Api, Message, Request, Role};

pub struct Body {
    /// Every field but the conversation.
    pub settings: Value,
    pub conversation: Conversation,
}

#[derive(Default)]
pub struct Conversation {
    pub messages: Vec<Arc<Message>>,
    /// The offset in the body at which the conversation's JSON begins.
    pub start: usize,
    /// How many leading messages were taken from an earlier request.
    pub reused: usize,
    /// The hash of the tools and system prompt with which the reused messages were accepted.
    pub accepted_with: u64,
}

pub fn parse(api: Api, raw: &str, recent: &[Arc<Request>]) -> Result<Body, String> {
    let conversation_key = if api == Api::Responses { "input" } else { "messages" };
    let mut body = Body { settings: Value::Null, conversation: Conversation::default() };
    let mut cursor = Cursor { text: raw, at: 0 };
    cursor.expect('{')?;
    loop {
        let key: String = cursor.value()?;
        cursor.expect(':')?;
        if key == conversation_key {
            cursor.expect('[')?;
            body.conversation = conversation(api, &mut cursor, recent)?;
        } else {
            body.settings[key] = cursor.value()?;
        }
        if !cursor.eat(',') {
            cursor.expect('}')?;
            return Ok(body);
        }
    }
}

fn conversation(
    api: Api,
    cursor: &mut Cursor,
    recent: &[Arc<Request>],
) -> Result<Conversation, String> {
    let start = cursor.at;
    let mut same_api = recent.iter().rev().filter(|earlier| earlier.api == api);
    let known = same_api.find_map(|earlier| shared_beginning(earlier, &cursor.text[start..]));
    let mut conversation = Conversation { start, ..known.unwrap_or_default() };
    let messages = &mut conversation.messages;
    cursor.at += messages.last().map_or(0, |message| message.end);

    let mut open: Option<Message> = None;
    while !cursor.eat(']') {
        if open.is_some() || !messages.is_empty() {
            cursor.expect(',')?;
        }
        let item = cursor.value()?;
        let role = Role::of(api, &item)?;
        messages.extend(open.take_if(|message| message.role != role).map(Arc::new));
        let before = messages.last().map(|message| message.after()).unwrap_or_default();
        let message = open.get_or_insert_with(|| Message::new(role, before));
        message.absorb(api, item)?;
        message.end = cursor.at - start;
    }
    messages.extend(open.map(Arc::new));
    Ok(conversation)
}

fn shared_beginning(earlier: &Request, text: &str) -> Option<Conversation> {
    let Conversation { messages, start, .. } = &earlier.conversation;
    let earlier_text = &earlier.raw[*start..];
    let shared = messages.partition_point(|message| text.starts_with(&earlier_text[..message.end]));
    // The last shared message may go on in this request, so it is parsed again.
    (shared > 1).then(|| Conversation {
        messages: messages[..shared - 1].to_vec(),
        start: 0,
        reused: shared - 1,
        accepted_with: earlier.head().hash,
    })
}

struct Cursor<'a> {
    text: &'a str,
    at: usize,
}

impl Cursor<'_> {
    fn value<T: DeserializeOwned>(&mut self) -> Result<T, String> {
        let mut values = Deserializer::from_str(&self.text[self.at..]).into_iter();
        let value = values.next().ok_or("the body ends early")?;
        self.at += values.byte_offset();
        value.map_err(|error| format!("the body is not valid JSON: {error}"))
    }

    fn eat(&mut self, punctuation: char) -> bool {
        let rest = self.text[self.at..].trim_ascii_start().strip_prefix(punctuation);
        rest.inspect(|rest| self.at = self.text.len() - rest.len()).is_some()
    }

    fn expect(&mut self, punctuation: char) -> Result<(), String> {
        let found = self.eat(punctuation).then_some(());
        found.ok_or_else(|| format!("expected `{punctuation}` at byte {} of the body", self.at))
    }
}
