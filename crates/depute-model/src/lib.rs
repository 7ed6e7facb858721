//! Messages, wire codecs, retries and the model catalogue.
//!
//! Internal to depute: no stable API.

mod message;

pub use message::{Api, Content, Image, Message, Native, Reply, StopReason, ToolCall, ToolResult, ToolSpec, Usage};
