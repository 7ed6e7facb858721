//! The client for MCP servers. One connection to each serves every agent of a session.

mod connection;
mod names;
mod result;
mod schema;
mod server;
mod tool;

use std::sync::Arc;

pub use server::Server;
pub use tool::ServerTool;

/// What the connections to servers need of their session.
pub struct Client {
    pub config: Arc<depute_config::Config>,
    pub log: Arc<depute_log::Log>,
    pub shell: Arc<depute_shell::Shell>,
    pub tasks: tokio_util::task::TaskTracker,
}
