//! What the user asks for that the view cannot do by itself.

use depute_log::{AgentId, Answer};
use depute_policy::Mode;

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// A message, a `/command` or a `!command`, as typed.
    Submit(String),
    Answer(u64, Answer),
    /// Stops the foreground work.
    Stop,
    Cancel(AgentId),
    SetMode(Mode),
    ApprovePlan(Mode),
    Rewind(u64),
    /// Lists the files for `@` completion.
    ListFiles,
    OpenEditor,
    /// Shows the transcript in the terminal's own scrollback.
    Scrollback,
    Repaint,
    Suspend,
    Quit,
}
