//! Starts agents, runs them within the limits, and sees that each reports exactly once.
//!
//! An agent's tools and its reviewer start further agents, so these files refer to one another.

mod agents_tool;
mod attempts;
mod experiment;
mod invented_id;
mod remote;
mod review;
mod spawn;
mod supervisor;
mod task_tool;
mod toolset;
mod tree;

pub use experiment::Experiment;
pub use remote::{RemoteEnding, RemoteRunner};
pub(crate) use spawn::{find_type, role_of, spawn};
pub(crate) use supervisor::launch;
pub(crate) use task_tool::delegation_access;
pub use task_tool::task_spec;
pub(crate) use toolset::Candidate;
pub(crate) use tree::Tree;
