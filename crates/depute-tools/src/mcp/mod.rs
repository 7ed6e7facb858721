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

/// The parts of a session that the connections to servers need.
pub struct Client {
    pub config: Arc<depute_config::Config>,
    pub log: Arc<depute_log::Log>,
    pub shell: Arc<depute_shell::Shell>,
    pub tasks: tokio_util::task::TaskTracker,
}
