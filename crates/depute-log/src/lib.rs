//! The store of events, and the state folded from them.
//!
//! All that happens in a session is an [`Event`], appended to SQLite through the [`Log`]. The tree, the
//! accounts, the mailboxes and the board are one fold over those events, the [`State`], so a running process
//! and one that has just resumed cannot disagree.
//!
//! Internal to depute: no stable API.

mod agent_state;
mod aims;
mod attempts;
mod error;
mod ledger;
mod log;
mod past;
mod redact;
mod result;
mod state;
mod store;
#[cfg(test)]
mod tests;
mod trace;

pub use agent_state::{AgentState, Round};
pub use aims::Aim;
pub use depute_files::Redactor;
pub use depute_types::{
    AgentId, AgentResult, AimKind, AimStage, Answer, Assignment, Attached, Board, BoardTask,
    CallKey, CheckRun, Checkout, CitedLine, CommandRun, Commit, ContextMode, Coverage, During,
    Entry, Event, ForkPoint, JobId, LineSet, Mail, MailKind, Objection, Origin, Question, Receipt,
    Report, ReviewRun, Run, RunKind, RunOptions, RunOutcome, RunResult, SessionInfo, Span, Spec,
    Stage, Status, StoredRights, StoredRule, TodoItem, TodoStatus, Verdict, Warning, WarningCode,
    WorktreeOutcome, report_links,
};
pub use depute_types::{Attempts, Choice, Part, Standing};
pub use depute_types::{Clarification, CutShort, Response, job_ending};
pub use error::LogError;
pub use ledger::Ledger;
pub use log::{Log, Update};
pub use past::{Moment, Undo, without_rewound};
pub use state::{Job, State};
pub use store::{Store, StoredSession, now};
