//! The blocks that a transcript is made of.

use std::sync::Arc;

use depute_log::{AgentId, Choice, Report, TodoItem};
use depute_snapshot::Change;
use ratatui::style::Style;

use super::Changes;

pub enum Block {
    Welcome {
        folder: String,
    },
    /// The user's message, with its sequence number.
    User {
        seq: u64,
        text: String,
    },
    /// A message from another agent or from the harness. `keep` rows show while the block is folded.
    Message {
        title: String,
        text: String,
        keep: usize,
    },
    Thinking(String),
    /// A model's words, as Markdown.
    Answer(String),
    Call(Call),
    Todo(Vec<TodoItem>),
    /// A child's report, as its parent's transcript shows it.
    Handback {
        agent: AgentId,
        title: String,
        report: Arc<Report>,
    },
    /// The end of this agent's own assignment.
    Receipt(Arc<Report>),
    /// The tries of one choice, each with its diff.
    Attempts(Choice, Vec<String>),
    Note(Style, String),
    /// What a slash command printed, as Markdown.
    Page(String),
    Changes(Changes),
}

#[derive(Default)]
pub struct Call {
    pub tool: String,
    pub summary: String,
    /// The output, or `None` while the call runs.
    pub output: Option<String>,
    /// The end of what a running command has printed.
    pub so_far: String,
    pub failed: bool,
    pub changes: Vec<Change>,
}

impl Block {
    /// Returns the block for a command that the user ran.
    pub fn shell(command: &str, output: String, failed: bool) -> Self {
        let (tool, summary) = ("!".to_owned(), command.to_owned());
        Self::Call(Call { tool, summary, output: Some(output), failed, ..Call::default() })
    }
}
