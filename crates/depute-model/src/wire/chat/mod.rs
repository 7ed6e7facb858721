//! OpenAI Chat Completions, and the many servers that speak it.

mod decode;
mod encode;
mod template;

pub(super) use decode::Decoder;
pub(super) use encode::body;
pub(super) use template::Template;
