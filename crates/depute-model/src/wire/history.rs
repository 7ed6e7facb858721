//! A history put into the order that every protocol accepts: it starts with the user, nothing is empty, and each
//! call has one result, right after it. An entry depends on nothing later, so requests share their prefix.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use serde::{Serialize, Serializer};
use serde_json::Value;

use super::dialect::{Dialect, Ids};
use crate::{Content, Image, Message, Reply, ToolResult};

pub(super) struct Entry<'a> {
    /// The index of the message that this entry came from.
    pub position: usize,
    pub kind: Kind<'a>,
}

pub(super) enum Kind<'a> {
    User(NonBlank<'a>),
    /// `ids` has the wire id of each call. `native` is present if this model wrote the reply.
    Assistant {
        reply: &'a Reply,
        ids: Vec<Cow<'a, str>>,
        native: Option<&'a Value>,
    },
    Result {
        id: Cow<'a, str>,
        content: NonBlank<'a>,
        is_error: bool,
    },
}

/// Content whose text is never blank.
pub(super) struct NonBlank<'a> {
    pub text: Cow<'a, str>,
    pub images: &'a [Image],
}

impl<'a> NonBlank<'a> {
    fn note(text: &'a str) -> Self {
        Self { text: text.into(), images: &[] }
    }

    fn of(content: &'a Content, takes_images: bool) -> Self {
        let Content { text, images } = content;
        match (is_blank(text), images.is_empty()) {
            (_, false) if !takes_images => Self {
                text: format!("{text}\n[An image is left out: this model cannot see images.]")
                    .into(),
                images: &[],
            },
            (true, true) => Self::note("(empty)"),
            (true, false) => Self { text: "(image)".into(), images },
            (false, _) => Self { text: text.into(), images },
        }
    }
}

pub(super) fn is_blank(text: &str) -> bool {
    text.trim_start().is_empty()
}

pub(super) fn arrange<'a>(
    model: &str,
    dialect: Dialect,
    messages: &'a [Arc<Message>],
) -> Vec<Entry<'a>> {
    let mut entries = Vec::with_capacity(messages.len());
    let mut used_ids = HashSet::new();
    let mut answered = vec![false; messages.len()];
    for (position, message) in messages.iter().enumerate() {
        let reply = match &**message {
            Message::Assistant(reply) if is_blank(&reply.text) && reply.calls.is_empty() => {
                continue;
            }
            Message::Assistant(reply) => reply,
            Message::Tool(_) if answered[position] => continue,
            // A result whose call is gone can only be sent as text.
            Message::User(content) | Message::Tool(ToolResult { content, .. }) => {
                entries.push(Entry {
                    position,
                    kind: Kind::User(NonBlank::of(content, dialect.images)),
                });
                continue;
            }
        };
        if entries.is_empty() {
            entries.push(Entry {
                position,
                kind: Kind::User(NonBlank::note("(The conversation so far follows.)")),
            });
        }
        if matches!(dialect.ids, Ids::Short | Ids::Untouched) {
            used_ids.clear();
        }
        let ids: Vec<_> =
            reply.calls.iter().map(|call| wire_id(&call.id, dialect.ids, &mut used_ids)).collect();
        let native = reply
            .native
            .as_ref()
            .filter(|native| native.api == dialect.api && native.model == model);
        let native = native.map(|native| &native.data);
        entries.push(Entry { position, kind: Kind::Assistant { reply, ids: ids.clone(), native } });

        for (call, id) in reply.calls.iter().zip(ids) {
            let later = messages.iter().enumerate().skip(position + 1);
            let found = later
                .take_while(|(_, message)| !matches!(***message, Message::Assistant(_)))
                .find_map(|(at, message)| match &**message {
                    Message::Tool(result) if !answered[at] && result.call_id == call.id => {
                        Some((at, result))
                    }
                    _ => None,
                });
            entries.push(match found {
                Some((position, ToolResult { content, is_error, .. })) => {
                    answered[position] = true;
                    Entry {
                        position,
                        kind: Kind::Result {
                            id,
                            content: NonBlank::of(content, dialect.images),
                            is_error: *is_error,
                        },
                    }
                }
                None => Entry {
                    position,
                    kind: Kind::Result {
                        id,
                        content: NonBlank::note("Error: this call has no result."),
                        is_error: true,
                    },
                },
            });
        }
    }
    entries
}

/// Returns the id itself if the server accepts it, or else a numbered substitute.
fn wire_id<'a>(id: &'a str, rule: Ids, used: &mut HashSet<Cow<'a, str>>) -> Cow<'a, str> {
    let allowed = match rule {
        Ids::Untouched => true,
        Ids::Short => id.len() <= 40,
        Ids::Unique => id.len() <= 64 && id.bytes().all(is_name_byte),
        Ids::Nine => id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric()),
    };
    if allowed && !id.is_empty() && used.insert(id.into()) {
        return id.into();
    }
    let mut number = used.len();
    loop {
        let substitute = format!("c{number:08}");
        if used.insert(substitute.clone().into()) {
            return substitute.into();
        }
        number += 1;
    }
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

/// Replaces an invalid tool name, which a model may make up and which would fail every later request.
pub(super) fn wire_name(name: &str) -> &str {
    if (1..=64).contains(&name.len()) && name.bytes().all(is_name_byte) {
        name
    } else {
        "invalid_tool_name"
    }
}

/// Serialises as a string without building one first.
pub(super) struct AsString<T>(pub T);

impl<T: fmt::Display> Serialize for AsString<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

pub(super) struct DataUrl<'a>(pub &'a Image);

impl fmt::Display for DataUrl<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "data:{};base64,{}", self.0.media_type, self.0.base64)
    }
}

/// The request's cache key, within the 64 characters that OpenAI takes.
pub(super) fn cache_key(key: &str, dialect: Dialect) -> Option<&str> {
    Some(&key[..key.floor_char_boundary(64)]).filter(|key| dialect.cache_key && !key.is_empty())
}
