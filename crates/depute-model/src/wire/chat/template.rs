//! Fits a conversation to the chat template through which a server shows it to an open model.

use std::borrow::Cow;
use std::fmt::Write;

use serde_json::json;

use super::encode::{Assistant, Content, Part, Turn};

/// What a template demands beyond the protocol. By default it demands nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(in crate::wire) struct Template {
    roles: Roles,
    no_system_role: bool,
    no_text_beside_calls: bool,
    one_call_a_turn: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Roles {
    #[default]
    Any,
    /// The user and the assistant alternate, not counting calls and results. Mistral's templates demand this.
    AlternateAroundCalls,
    /// The user and the assistant alternate, and there is no other role. Gemma's did before it had tools.
    Alternate,
}

impl Template {
    pub fn new(alternates: bool) -> Self {
        let roles = if alternates { Roles::AlternateAroundCalls } else { Roles::Any };
        Self { roles, ..Self::default() }
    }

    /// Takes on the demand that `message`, in lower case, makes. Returns whether that was a new one.
    pub fn adapt(&mut self, message: &str) -> bool {
        let before = *self;
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
        if says(&["system role not supported"]) && !self.no_system_role {
            self.no_system_role = true;
        } else if says(&["content or tool_calls, but not both"]) {
            self.no_text_beside_calls = true;
        } else if says(&["single tool-call"]) {
            self.one_call_a_turn = true;
        } else if says(&["must alternate", "after role 'tool'", "only user and assistant roles"]) {
            // Both kinds of template use the same words, so the milder cure is tried first.
            self.roles = match self.roles {
                Roles::Any => Roles::AlternateAroundCalls,
                _ => Roles::Alternate,
            };
        }
        *self != before
    }

    pub(super) fn fit(self, turns: Vec<Turn<'_>>) -> Vec<Turn<'_>> {
        let mut fitted = Vec::with_capacity(turns.len());
        let mut later_calls = Vec::new().into_iter();
        for turn in turns {
            let follows_result = matches!(fitted.last(), Some(Turn::Tool { .. }));
            match turn {
                Turn::System { content } if self.no_system_role => {
                    add_user(&mut fitted, Content::Text(content.into()))
                }
                Turn::System { .. } => fitted.push(turn),
                Turn::User { content } => {
                    if follows_result && self.roles == Roles::AlternateAroundCalls {
                        fitted.push(Turn::Assistant(saying("Noted.")));
                    }
                    add_user(&mut fitted, content);
                }
                Turn::Assistant(reply) if self.roles == Roles::Alternate => {
                    fitted.push(Turn::Assistant(with_calls_as_text(reply)))
                }
                Turn::Assistant(mut reply) => {
                    if self.no_text_beside_calls && !reply.tool_calls.is_empty() {
                        reply.content = Some("".into());
                    }
                    if self.one_call_a_turn && reply.tool_calls.len() > 1 {
                        later_calls = reply.tool_calls.split_off(1).into_iter();
                    }
                    fitted.push(Turn::Assistant(reply));
                }
                Turn::Tool { content, .. } if self.roles == Roles::Alternate => {
                    // A result must not be able to end itself and go on as the user.
                    let content = content.replace("</tool_response", "<\\/tool_response");
                    let text = format!("<tool_response>\n{content}\n</tool_response>");
                    add_user(&mut fitted, Content::Text(text.into()));
                }
                Turn::Tool { .. } => {
                    if follows_result && let Some(call) = later_calls.next() {
                        let reply = Assistant { tool_calls: vec![call], ..saying("") };
                        fitted.push(Turn::Assistant(reply));
                    }
                    fitted.push(turn);
                }
            }
        }
        fitted
    }
}

fn saying(text: &str) -> Assistant<'_> {
    Assistant { content: Some(text.into()), ..Assistant::default() }
}

fn with_calls_as_text(mut reply: Assistant<'_>) -> Assistant<'_> {
    for call in reply.tool_calls.drain(..) {
        let text = reply.content.get_or_insert_default().to_mut();
        let _ = write!(
            text,
            "\n<tool_call>{}</tool_call>",
            json!({
                "name": call.function.name,
                "arguments": call.function.arguments.0,
            })
        );
    }
    reply
}

/// Joins neighbouring user messages, which is valid everywhere.
fn add_user<'a>(turns: &mut Vec<Turn<'a>>, content: Content<'a>) {
    let content = match (turns.pop_if(|turn| matches!(turn, Turn::User { .. })), content) {
        (Some(Turn::User { content: Content::Text(earlier) }), Content::Text(text)) => {
            Content::Text(Cow::Owned(earlier.into_owned() + "\n\n" + &text))
        }
        (Some(Turn::User { content: earlier }), content) => {
            Content::Parts([earlier, content].into_iter().flat_map(parts).collect())
        }
        (_, content) => content,
    };
    turns.push(Turn::User { content });
}

fn parts(content: Content<'_>) -> Vec<Part<'_>> {
    match content {
        Content::Text(text) => vec![Part::Text { text }],
        Content::Parts(parts) => parts,
    }
}
