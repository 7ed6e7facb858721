//! Settings, trust, agent types, skills and instruction files.
//!
//! [`Config::load`] reads them all at once. Whatever a project's files ask for that would start a
//! program, widen a right or move an endpoint passes one gate, in `trust`.
//!
//! Internal to depute: no stable API.

mod agents;
mod claude_settings;
mod command_env;
mod config;
mod config_toml;
mod dirs;
mod document;
mod dotenv;
mod error;
#[doc(hidden)]
pub mod front_matter;
mod instructions;
mod limits;
mod listing;
mod mcp;
mod permissions;
mod save;
mod scan;
mod settings;
mod skills;
mod substitution;
#[cfg(test)]
mod tests;
mod trust;

pub use agents::{AgentType, AgentTypes};
pub use config::Config;
pub use dirs::Dirs;
pub use error::ConfigError;
pub use instructions::Instructions;
pub use limits::{
    DEFAULT_CHILD_MAX_TURNS, DEFAULT_MAX_DEPTH, DEFAULT_MAX_PARALLEL, DEFAULT_MAX_TURNS,
};
pub use mcp::{McpServer, McpTransport};
pub use save::{save_key, save_model, save_rule};
pub use settings::{SandboxSettings, Settings, WorktreeSettings};
pub use skills::{Skill, Skills};
