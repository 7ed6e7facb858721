//! The agent loop, its context and the gate for tool calls.
//!
//! Every agent runs [`Agent::run`]. They differ only in their [`Scope`] and their [`Extension`]s. This crate
//! knows nothing of children or terminals.
//!
//! Internal to depute: no stable API.

mod agent;
mod approval;
mod arguments;
mod budget;
mod calls;
mod carry;
mod compaction;
mod extension;
pub mod frame;
mod gate;
pub mod guards;
mod history;
mod recording;
mod request;
mod scope;
mod services;
mod stop;
pub mod text;
mod tool;
mod treasury;
mod window;

pub use agent::{Agent, Ending};
pub use approval::Need;
pub use budget::{Budget, Grant};
pub use compaction::Compaction;
pub use extension::{Extension, Finish};
pub use history::Head;
pub use scope::Scope;
pub use services::{Place, Services};
pub use stop::Stop;
pub use tool::{Action, Call, Output, Pace, Tool, ToolError, Toolbox, parse_arguments, tool_spec};
pub use treasury::{Bid, Treasury};
