//! The client for MCP servers. One connection to each serves every agent of a session.

mod connection;
mod names;
mod result;
mod schema;
mod server;
mod tool;

pub use server::Server;
pub use tool::ServerTool;
