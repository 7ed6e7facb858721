//! Everything that can happen in a session. The serialised form is the store's format.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{
    AgentId, Answer, Api, Assignment, CallKey, Change, CheckRun, Commit, Content, Fingerprint,
    JobId, Mail, Mode, Question, Reply, Report, ReviewRun, Run, Span, Spec, Stage, Status,
    StopReason, StoredRule, TodoItem, ToolResult, ToolSpec, Usage,
};

/// An event in its place in the log.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Entry {
    /// From 1, without gaps, across all the agents of a session.
    pub seq: u64,
    /// Milliseconds since 1970.
    pub at: u64,
    /// The agent that it happened to.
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
    /// Something for the user to know. It enters no context.
    Notice {
        text: String,
    },
    /// Something for this agent to know at its next request. It does not wake the agent.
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
    /// It has answered, and waits for its children.
    Waiting,
    /// Its assignment ended, or a teammate went idle. With `announce`, this entry is mail to its parent.
    Reported {
        #[serde(flatten)]
        report: Arc<Report>,
        announce: bool,
    },

    /// The frozen head of its requests from here on.
    Opened {
        model: String,
        window: u64,
        system: String,
        tools: Vec<ToolSpec>,
        fork: Option<ForkPoint>,
    },
    /// Text entered its history. `delivers` is the entry that thereby left its inbox.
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
    /// A request failed and will be sent again. Whatever text it streamed is void.
    Retried {
        attempt: u32,
        wait_ms: u64,
        reason: String,
    },
    /// Tokens were spent on something other than a reply: a failed attempt or a summary.
    Billed {
        usage: Usage,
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
    /// The history is again what it was before the entry `to`.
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
    Denied {
        action: String,
        reason: String,
    },

    /// `lines` are those shown, inclusive.
    Read {
        path: String,
        lines: Option<(usize, usize)>,
        /// The length of the file in lines, unless it is too large to count.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        of: Option<usize>,
        fingerprint: Fingerprint,
    },
    /// Lines were put before it by other means than `read_file`.
    Shown {
        spans: Vec<Span>,
    },
    /// It searched the workspace with a tool of ours.
    Searched {
        pattern: String,
    },
    /// `uncertain`: another agent was writing at the time. `fingerprint` is what a file tool left.
    Changed {
        changes: Vec<Change>,
        uncertain: bool,
        fingerprint: Option<Fingerprint>,
        /// The child whose worktree it merged.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        merged: Option<AgentId>,
        /// Of a program's changes. Format 1 has none.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        during: Option<Box<During>>,
    },
    Ran {
        command: String,
        exit: Option<i32>,
        cwd: Option<PathBuf>,
        /// Format 1 has none.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        stages: Vec<Stage>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        runs: Vec<Run>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        commits: Vec<Commit>,
        /// The end of its output.
        tail: String,
    },
    Todo {
        items: Vec<TodoItem>,
    },
    /// An instruction file from a subfolder was put before it.
    Instructed {
        path: PathBuf,
    },
    JobStarted {
        job: JobId,
        command: String,
    },
    /// Mail to the agent that started the command. One that was `stopped` on purpose does not wake it.
    JobEnded {
        job: JobId,
        exit: Option<i32>,
        output: String,
        stopped: bool,
    },
    Checked {
        check: CheckRun,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        runs: Vec<Run>,
    },
    Reviewed {
        review: ReviewRun,
    },
    /// These changes are about to take back those made since the user's message in entry `turn`.
    Undoing {
        turn: u64,
        changes: Vec<Change>,
    },
    Undone {
        turn: u64,
        paths: Vec<String>,
    },
    /// These changes are about to take back the latest undo of that turn.
    Redoing {
        turn: u64,
        changes: Vec<Change>,
    },
    Redone {
        turn: u64,
        paths: Vec<String>,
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
    /// With `announce`, the harness claimed it for this agent, and this entry is mail to it.
    TaskClaimed {
        task: u32,
        announce: bool,
    },
    TaskDone {
        task: u32,
    },
    /// It works in a checkout of its own from here on.
    Isolated {
        checkout: Checkout,
    },
}

impl Event {
    /// Returns `None` if no line was shown.
    pub fn shown(spans: Vec<Span>) -> Option<Self> {
        (!spans.is_empty()).then_some(Self::Shown { spans })
    }
}

/// When a program ran. Whatever anybody wrote in that time looks like its work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct During {
    /// Milliseconds since 1970.
    pub from: u64,
    pub to: u64,
    /// The changed files that its command names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub named: Vec<String>,
    /// The changed files that may be the user's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub doubtful: Vec<String>,
    /// The ignored files that its command names, and has removed or changed. Undo cannot bring them back.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lost: Vec<String>,
}

/// What is known of a message of the user's that has files attached.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attached {
    /// The user's own words, which name the files.
    pub typed: String,
    pub spans: Vec<Span>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checkout {
    pub path: PathBuf,
    /// The commit that it started from.
    pub base: String,
    /// The git ref that its work is saved on.
    pub reference: String,
}

/// What a resumed session inherits, unless it is told otherwise.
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
    /// Deny rules given as flags.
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

/// Where text in a history came from. Only `User` speaks for the user.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    User,
    /// The constraints around a child's task.
    Brief,
    Task,
    /// A message from its parent, which may correct its task.
    Parent,
    /// Any other agent's message or report.
    Agent,
    Harness,
    /// The harness would not accept an answer.
    SentBack(Objection),
    /// The harness asked for a last report, after which the agent ends with this status.
    LastTurn(Status),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Objection {
    CutOff,
    Board,
    CallAsText,
    NoReport,
    Schema,
    Audit,
    Check,
    Review,
    Verdict,
    Hook,
}
