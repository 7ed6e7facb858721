//! Settings, trust, agent types, skills and instruction files.
//!
//! [`Config::load`] reads them all at once. Whatever a project's files ask for that would start a
//! program, widen a right or move an endpoint passes one gate, in `trust`.
//!
//! Internal to depute: no stable API.

mod agents;
mod built_in_commands;
mod config;
mod dirs;
mod document;
mod dotenv;
mod error;
mod file;
#[doc(hidden)]
pub mod front_matter;
mod guards;
mod imported;
mod instructions;
mod invocation;
mod keys;
mod listing;
mod load;
mod logins;
mod mcp;
mod save;
mod settings;
mod skills;
mod substitution;
#[cfg(test)]
mod tests;
mod tool_names;
mod trust;

pub use agents::{AgentType, AgentTypes};
pub use built_in_commands::BUILT_IN_PREFIX;
pub use config::{Config, PassedOver};
pub use dirs::Dirs;
pub use error::ConfigError;
pub use guards::Guards;
pub use imported::{Imported, Setup};
pub use instructions::Instructions;
pub use invocation::{Invocation, InvocationError};
pub use listing::best_matches;
pub use logins::LoginFile;
pub use mcp::{McpOAuth, McpServer, McpTransport};
pub use save::{forget_rule, save_key, save_model, save_rule};
pub use settings::{
    DEFAULT_CHILD_MAX_TURNS, DEFAULT_MAX_DEPTH, DEFAULT_MAX_PARALLEL, DEFAULT_MAX_TURNS,
    SandboxSettings, Settings, WorktreeSettings,
};
pub use skills::{Skill, Skills};
pub use tool_names::own_name;
