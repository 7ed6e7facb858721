//! A scripted model server ([`Mock`]) and a fixture that runs the real binary ([`Project`]).
//!
//! The server speaks three streaming APIs and refuses what the real ones refuse. It shares no code
//! with the client under test, so that the two cannot agree on a mistake.
#![allow(
    clippy::expect_used,
    clippy::panic,
    clippy::unwrap_used,
    reason = "a fixture reports trouble by failing the test"
)]

mod api;
mod billing;
mod body;
mod message;
mod mock;
mod nats;
mod prefix;
mod process;
mod project;
mod reply;
mod request;
mod rules;
mod server;
mod skip;
mod stream;
mod template;
#[cfg(test)]
mod tests;

pub use api::Api;
pub use billing::Usage;
pub use message::{Call, Message, Role, ToolResult};
pub use mock::{Builder, Mock};
pub use nats::Nats;
pub use process::{Run, Running};
pub use project::Project;
pub use reply::{Latch, Reply};
pub use request::Request;
pub use rules::check_tool_schema;
pub use rustix::process::Signal;
pub use skip::{linux_or_skip, program_or_skip, shared_or_skip, skip_without};
pub use template::Template;

/// How long any wait may take before it fails the test.
const DEADLINE: std::time::Duration = std::time::Duration::from_secs(300);
