//! OpenAI Chat Completions, and the many servers that speak it.

mod decode;
mod encode;

pub(super) use decode::Decoder;
pub(super) use encode::body;
