//! A session: a tree of agents over one log.
//!
//! Front ends give a [`Session`] input and read its log. The modules import one way: each uses only those that the
//! table in `ARCHITECTURE.md` lists above it.
//!
//! Internal to depute: no stable API.

mod accept;
mod context;
mod scheduling;
mod session;
mod task;
mod team;
mod workspace;

pub use scheduling::{Experiment, RemoteEnding, RemoteRunner, task_spec};
pub use session::{
    Connector, HostedSession, Options, Rewind, Session, SessionError, UserMessage, reading_policy,
    shell_config,
};
pub use task::{Isolation, Task};
pub use workspace::{Setup, Take, TakeError, tracker, worktree_name, worktrees, worktrees_without};
