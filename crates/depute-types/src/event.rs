//! Everything that can happen in a session. The serialised form is the store's format.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::aim::{AimKind, AimStage};
use crate::{
    AgentId, Answer, Api, Assignment, CallKey, Change, CheckRun, Choice, Clarification, Commit,
    Content, CutShort, Fingerprint, JobId, Mail, Mode, Origin, Question, Reply, Report, ReviewRun,
    Run, Span, Spec, Stage, StopReason, StoredRule, TodoItem, ToolResult, ToolSpec, Usage,
};

/// An event with its position in the log.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Entry {
    /// Entries are numbered from 1, without gaps, across all the agents of a session.
    pub seq: u64,
    /// The time, in milliseconds since 1970.
    pub at: u64,
    /// The agent that the event happened to.
    pub agent: AgentId,
    #[serde(flatten)]
    pub event: Event,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    /// A process began to drive the session, or the user changed its options.
    Configured {
        options: Box<RunOptions>,
    },
    /// The user said something to this agent.
    Said {
        content: Content,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        attached: Option<Attached>,
    },
    /// A message for the user, which no model sees.
    Notice {
        text: String,
    },
    /// A note that the agent gets with its next request. The note does not wake the agent.
    Noted {
        text: String,
    },

    /// This agent exists from now on. The root is defined again whenever its options change.
    Defined {
        spec: Arc<Spec>,
    },
    Assigned {
        assignment: Arc<Assignment>,
    },
    Running,
    /// The agent has answered, and is waiting for its children to finish.
    Waiting,
    /// The assignment ended, or a teammate went idle. With `announce`, this entry goes to the parent's inbox.
    Reported {
        #[serde(flatten)]
        report: Arc<Report>,
        announce: bool,
    },

    /// Sets the model, system prompt and tools of the agent's requests from here on.
    Opened {
        model: String,
        window: u64,
        system: String,
        tools: Vec<ToolSpec>,
        fork: Option<ForkPoint>,
    },
    /// Text entered the agent's history. `delivers` names the inbox entry that the text came from.
    Input {
        origin: Origin,
        content: Content,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        delivers: Option<u64>,
    },
    Replied {
        reply: Reply,
        stop: StopReason,
        usage: Usage,
        elapsed_ms: u64,
    },
    /// A request failed and will be sent again. Any text that the failed attempt streamed must be discarded.
    Retried {
        attempt: u32,
        wait_ms: u64,
        reason: String,
    },
    /// Tokens were spent on something other than a reply: a failed attempt or a summary.
    Billed {
        usage: Usage,
    },
    /// Until its model changes, the agent is asked for one call at a time, and is not shown the `unlisted` tools.
    Tightened {
        unlisted: Vec<String>,
    },
    /// Tool results became stubs, except in the last `keep` messages.
    Trimmed {
        keep: usize,
    },
    /// `opening` replaced the history, except for the last `keep` messages.
    Compacted {
        opening: String,
        keep: usize,
    },
    /// The history was reset to its state before the entry `to`.
    Rewound {
        to: u64,
    },

    /// A call passed the gate and may take effect from here on.
    CallStarted {
        call: CallKey,
        tool: String,
        summary: String,
    },
    CallFinished {
        call: CallKey,
        tool: String,
        result: ToolResult,
        /// The entries that this result took from the inbox.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        delivers: Vec<u64>,
    },
    Asked {
        question: Question,
    },
    Answered {
        question: u64,
        answer: Answer,
    },
    /// The user answered this agent's own question. The entry goes to every agent that gets the user's words.
    Clarified {
        #[serde(flatten)]
        clarification: Clarification,
    },
    Denied {
        action: String,
        reason: String,
    },

    /// The agent read a file. `lines` is the inclusive range that the agent was shown.
    Read {
        path: String,
        lines: Option<(usize, usize)>,
        /// The length of the file in lines, unless it is too large to count.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        of: Option<usize>,
        fingerprint: Fingerprint,
    },
    /// The agent was shown lines of files by some means other than `read_file`.
    Shown {
        spans: Vec<Span>,
    },
    /// The agent searched the workspace with a built-in tool.
    Searched {
        pattern: String,
    },
    /// Files changed. `uncertain` means that another agent was writing at the time. `fingerprint` identifies the
    /// content that a file tool wrote.
    Changed {
        changes: Vec<Change>,
        uncertain: bool,
        fingerprint: Option<Fingerprint>,
        /// The child whose worktree was merged, if the changes come from a merge.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        merged: Option<AgentId>,
        /// Details of the run, if a program made the changes. Format 1 does not store them.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        during: Option<Box<During>>,
    },
    Ran {
        command: String,
        exit: Option<i32>,
        cwd: Option<PathBuf>,
        /// Format 1 does not store the stages.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        stages: Vec<Stage>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        runs: Vec<Run>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        commits: Vec<Commit>,
        /// The end of the command's output.
        tail: String,
    },
    Todo {
        items: Vec<TodoItem>,
    },
    /// The agent was shown an instruction file from a subfolder.
    Instructed {
        path: PathBuf,
    },
    JobStarted {
        job: JobId,
        command: String,
    },
    /// A background command ended. The entry goes to its owner's inbox, and wakes the owner unless `stopped` is set.
    JobEnded {
        job: JobId,
        exit: Option<i32>,
        output: String,
        stopped: bool,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        cause: Option<CutShort>,
    },
    Checked {
        check: CheckRun,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        runs: Vec<Run>,
    },
    Reviewed {
        review: ReviewRun,
    },
    /// A chooser has chosen, and merges the winner next. `diffs` holds the start of each try's diff, for people.
    Chose {
        choice: Choice,
        diffs: Vec<String>,
    },
    /// The user takes this try in place of the one that was merged. For undo, this begins a turn.
    Took {
        taken: AgentId,
    },
    /// An undo is about to apply `changes`, which revert the work since the user's message in entry `turn`.
    Undoing {
        turn: u64,
        changes: Vec<Change>,
    },
    Undone {
        turn: u64,
        paths: Vec<String>,
    },
    /// A redo is about to apply `changes`, which revert the latest undo of `turn`.
    Redoing {
        turn: u64,
        changes: Vec<Change>,
    },
    Redone {
        turn: u64,
        paths: Vec<String>,
    },
    /// The agent's history accounts for this session's undos, redos and rewinds so far, and for other sessions' up to
    /// the time `until`.
    CaughtUp {
        until: u64,
    },
    /// The root's goal or check was set, met or cleared.
    Aimed {
        kind: AimKind,
        stage: AimStage,
        text: String,
    },

    Mail {
        #[serde(flatten)]
        mail: Mail,
    },
    TaskAdded {
        subject: String,
        blocked_by: Vec<u32>,
        call: CallKey,
    },
    /// With `announce`, the harness claimed the task for the agent, and this entry goes to the agent's inbox.
    TaskClaimed {
        task: u32,
        announce: bool,
    },
    TaskDone {
        task: u32,
    },
    /// The agent works in its own checkout from here on.
    Isolated {
        checkout: Checkout,
    },
}

impl Event {
    /// Records the changes that come from a child's worktree.
    pub fn merged(changes: Vec<Change>, child: AgentId) -> Self {
        Self::Changed {
            changes,
            uncertain: false,
            fingerprint: None,
            merged: Some(child),
            during: None,
        }
    }

    /// Returns `None` if no line was shown.
    pub fn shown(spans: Vec<Span>) -> Option<Self> {
        (!spans.is_empty()).then_some(Self::Shown { spans })
    }
}

/// The period in which a program ran. Any write in that period looks like the program's work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct During {
    /// The time, in milliseconds since 1970.
    pub from: u64,
    pub to: u64,
    /// The changed files that the command names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub named: Vec<String>,
    /// The changed files that the user may have changed instead.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub doubtful: Vec<String>,
    /// The ignored files that the command names and has removed or changed. Undo cannot restore them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lost: Vec<String>,
}

/// Details of a user's message that has files attached.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attached {
    /// The user's own words, which name the files.
    pub typed: String,
    pub spans: Vec<Span>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checkout {
    pub path: PathBuf,
    /// The commit that the checkout started from.
    pub base: String,
    /// The git ref that the agent's work is saved on.
    pub reference: String,
}

/// The options that a resumed session inherits, unless the user overrides them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RunOptions {
    pub model: String,
    pub api: Option<Api>,
    pub base_url: Option<String>,
    pub context_window: Option<u64>,
    pub max_output_tokens: Option<u64>,
    pub effort: Option<String>,
    pub agent_type: Option<String>,
    pub mode: Mode,
    /// The deny rules that were given as flags.
    pub deny: Vec<StoredRule>,
    pub add_dirs: Vec<PathBuf>,
    pub budget_tokens: Option<u64>,
    pub budget_usd: Option<f64>,
    pub max_depth: u32,
}

/// The point of another agent's history that a fork starts from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ForkPoint {
    pub agent: AgentId,
    pub seq: u64,
}

impl ForkPoint {
    /// What a fork is told in place of the results of its parent's open calls.
    pub const OPEN_CALL: &str =
        "This call belongs to the agent that you were forked from. Its result goes there.";
}
