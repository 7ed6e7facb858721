//! What happened in a transcript, whichever agent wrote it.

use crate::pages::Page;

pub(crate) enum Step<'a> {
    /// The agent works in this folder. Paths are shown from the first one that is named.
    Folder(&'a str),
    /// A message from the user or the parent begins a turn.
    Prompt(&'a str),
    /// The agent was given other text, such as a tool's result.
    Told(&'a str),
    /// The agent wrote text, which is part of a report unless a call follows.
    Said(&'a str),
    /// What the agent has said since its last call is a report.
    Answered,
    /// What the agent has said since its last call is no report.
    Interrupted,
    Read(Page),
    Searched(&'a str),
    /// A file tool changed the file. `replaced` has the old and the new text, if the tool took those.
    Edited {
        path: &'a str,
        replaced: Option<(&'a str, &'a str)>,
    },
    /// A file tool was asked to change the file, and did not.
    NotEdited(&'a str),
    /// The user or a rule refused this action.
    Denied(&'a str),
    /// A command ran. It has a `job` if it runs on, so that later steps can add to it.
    Ran {
        script: &'a str,
        job: Option<&'a str>,
        result: Printed<'a>,
    },
    Continued {
        job: &'a str,
        result: Printed<'a>,
    },
    /// Anything at all may have been done here.
    Unseen,
}

/// What a command gave.
#[derive(Clone, Copy, Default)]
pub(crate) struct Printed<'a> {
    pub output: &'a str,
    /// The exit code, unless the command was stopped or runs on.
    pub exit: Option<i32>,
    /// Whether part of the output is missing.
    pub is_cut: bool,
}
