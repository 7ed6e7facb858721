//! The agent loop, the gate, the budget and compaction.
//!
//! Every agent runs [`Agent::run`]. They differ only in their [`Scope`] and their [`Extension`]s. This crate does not
//! know how children start, or what a terminal is.
//!
//! Internal to depute: no stable API.

mod agent;
mod arguments;
mod blocking;
mod budget;
mod calls;
mod coercion;
mod compaction;
mod extension;
pub mod frame;
mod function_tool;
mod gate;
pub mod guards;
mod history;
mod hooks;
mod jobs;
mod live_output;
mod meaning;
mod models;
mod overlooked;
mod preserved;
mod provider_search;
mod recording;
mod request;
mod scope;
mod services;
mod side_question;
mod slot;
mod stop;
pub mod text;
mod tool;
mod toolbox;
mod window;
mod workdir;

pub use agent::{Agent, Ending};
pub use blocking::{blocking, catch_panic};
pub use budget::{Budget, CostEstimate, RemoteBudget, Reservation};
pub use compaction::Compaction;
pub use extension::{Extension, Finish};
pub use function_tool::FunctionTool;
pub use gate::{Admitted, Connections, Gate, Part, Plan};
pub use history::Head;
pub use hooks::{HookContext, HookVerdict};
pub use models::Models;
pub use scope::{Controls, Scope};
pub use services::Services;
pub use slot::Slot;
pub use stop::Stop;
pub use tool::{
    Action, Call, Concurrency, Form, Output, Tool, ToolError, parse_arguments, tool_spec,
};
pub use toolbox::{Served, Toolbox};
pub use workdir::Workdir;
