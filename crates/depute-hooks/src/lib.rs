//! Hooks: the user's commands, run at set points of a session, in the format of Claude Code.

mod dialect;
mod event;
mod fire;
mod outcome;
mod set;
#[cfg(test)]
mod tests;

pub use event::{Caller, HookEvent, ToolUse};
pub use outcome::HookOutcome;
pub use set::HookSet;
