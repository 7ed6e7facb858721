//! Encodes requests and decodes streams for the three protocols.

mod anthropic;
mod assembler;
mod calls;
mod chat;
mod dialect;
mod effort;
mod history;
mod repetition;
mod responses;
mod runaway;
mod sse;

pub use assembler::assemble_stream;
pub(crate) use assembler::{Assembler, OnProgress};
pub(crate) use dialect::{Dialect, min_cached_tokens};
pub(crate) use runaway::Bounds;

use crate::{Api, Request};

pub(crate) fn route(api: Api) -> &'static str {
    match api {
        Api::Anthropic => "messages",
        Api::OpenaiChat => "chat/completions",
        Api::OpenaiResponses => "responses",
    }
}

pub(crate) fn encode(
    model: &str,
    dialect: Dialect,
    request: &Request<'_>,
) -> serde_json::Result<Vec<u8>> {
    let entries = history::arrange(model, dialect, request.messages);
    let mut body =
        Vec::with_capacity(usize::try_from(request.estimated_tokens() * 7 / 2).unwrap_or_default());
    match dialect.api {
        Api::Anthropic => {
            serde_json::to_writer(&mut body, &anthropic::body(model, dialect, request, &entries))
        }
        Api::OpenaiChat => {
            serde_json::to_writer(&mut body, &chat::body(model, dialect, request, &entries))
        }
        Api::OpenaiResponses => {
            serde_json::to_writer(&mut body, &responses::body(model, dialect, request, &entries))
        }
    }?;
    Ok(body)
}
