//! Delegation: briefs, receipts, acceptance, supervision and teams.
//!
//! A [`Session`] is a tree of agents over one log. Front ends give it input and read the log; they hold no state
//! of their own that matters.
//!
//! Internal to depute: no stable API.

mod accept;
mod brief;
mod chain;
mod delegation;
mod error;
mod experiment;
mod handback;
mod mailbox;
mod merge;
mod message;
mod options;
mod parents_command;
mod receipt;
mod remote;
mod session;
mod setup;
mod slot;
mod spawn;
mod supervisor;
mod task;
mod team;
mod tools;
mod toolset;
mod tree;
mod worktree;
mod worktree_setup;

pub use error::SessionError;
pub use experiment::Experiment;
pub use message::UserMessage;
pub use options::Options;
pub use receipt::describe_receipt;
pub use remote::{Connector, Host, Link, Lost, Workers};
pub use session::Session;
pub use setup::{reading_policy, shell_config};
pub use task::Task;
pub use tools::task_spec;
pub use worktree::worktrees;
