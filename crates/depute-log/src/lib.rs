//! Events, their store, and the state folded from them.
//!
//! All that happens in a session is an [`Event`], appended to SQLite through the [`Log`]. The tree, the
//! accounts, the mailboxes and the board are one fold over those events, the [`State`], so a running process
//! and one that has just resumed cannot disagree.
//!
//! Internal to depute: no stable API. The serialised form of [`Event`] is the store's format, and is stable.

mod agent_state;
mod error;
mod event;
mod id;
mod ledger;
mod log;
mod receipt;
mod redact;
mod result;
mod span;
mod spec;
mod state;
mod store;
mod team;
mod trace;

pub use agent_state::{AgentState, Round};
pub use depute_files::Redactor;
pub use error::LogError;
pub use event::{
    Answer, Attached, Checkout, During, Entry, Event, ForkPoint, Objection, Origin, Question,
    Report, RunOptions, Status, TodoItem, TodoStatus,
};
pub use id::{AgentId, CallKey, JobId};
pub use ledger::Ledger;
pub use log::{Log, Update};
pub use receipt::{
    CheckRun, CitedLine, CommandRun, Commit, Coverage, Receipt, ReviewRun, Run, RunKind,
    RunOutcome, Stage, Verdict, Warning, WarningCode,
};
pub use result::{AgentResult, RunResult};
pub use span::{LineSet, Span};
pub use spec::{Assignment, ContextMode, Spec};
pub use state::{Job, State, Undo};
pub use store::{SessionInfo, Store, StoredSession, now};
pub use team::{Board, BoardTask, Mail, MailKind};
