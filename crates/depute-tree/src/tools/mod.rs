//! The tools that act on other agents.

mod agents;
mod board;
mod send;
mod task;

use std::sync::{Arc, Weak};

pub(crate) use agents::Agents;
pub(crate) use board::BoardTool;
use depute_agent::ToolError;
pub(crate) use send::Send;
pub(crate) use task::TaskTool;
pub use task::task_spec;

use crate::tree::Tree;

/// The tree owns its tools, so they hold it weakly.
fn upgrade(tree: &Weak<Tree>) -> Result<Arc<Tree>, ToolError> {
    tree.upgrade().ok_or_else(|| ToolError::new("the session has ended"))
}
