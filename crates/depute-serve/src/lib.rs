//! Serves other agents over MCP and editors over ACP, both on stdin and stdout.
//!
//! Each server is a view over a session's log. Each protocol's crate is used in one module only.
//!
//! Internal to depute: no stable API.

mod acp;
mod error;
mod mcp;

pub use acp::serve_acp;
pub use error::ServeError;
pub use mcp::serve_mcp;
