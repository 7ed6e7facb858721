//! The fold of one agent's events, without its transcript.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;

use depute_types::{Answer, ContextMode, StoredRights, Usage};

use crate::{
    AgentId, AimKind, AimStage, Assignment, CallKey, Checkout, Choice, Entry, Event, Ledger,
    MailKind, Moment, Objection, Origin, Report, Spec, Status, TodoItem,
};

#[derive(Clone, Debug)]
pub struct AgentState {
    pub id: AgentId,
    pub spec: Arc<Spec>,
    pub assignment: Arc<Assignment>,
    pub depth: u32,
    pub children: Vec<AgentId>,
    pub status: Status,
    pub round: Round,
    /// The latest report, or `None` while the agent works on a new assignment.
    pub report: Option<Arc<Report>>,
    pub model: String,
    pub window: u64,
    pub turns: u32,
    pub tool_calls: u32,
    /// The tokens in the latest request and its reply.
    pub context: u64,
    pub peak_context: u64,
    pub usage: Usage,
    /// When the agent began to run and when it last reported, in milliseconds since 1970.
    pub started_at: Option<u64>,
    pub ended_at: Option<u64>,
    /// The name and summary of the tool call in progress.
    pub activity: Option<String>,
    pub todo: Vec<TodoItem>,
    pub ledger: Ledger,
    /// The entries that have not been delivered to the agent yet, oldest first.
    pub inbox: VecDeque<Arc<Entry>>,
    /// The shell's working directory, once a command has changed it.
    pub cwd: Option<PathBuf>,
    pub checkout: Option<Checkout>,
    pub instructed: Vec<PathBuf>,
    /// The entry that approved the agent's plan.
    approval: Option<u64>,
    /// The agent has agreed to shut down.
    pub leaving: bool,
    /// The length of the chain of messages that led to the present work. A user's message or a finished task resets it.
    pub hops: u32,
    /// The agent's latest call that sent mail.
    pub last_sent: Option<CallKey>,
    /// The agent's history accounts for every undo, redo and rewind up to here.
    pub caught_up: Moment,
}

/// The progress of one assignment, which its limits are checked against.
#[derive(Clone, Debug, Default)]
pub struct Round {
    /// The entry that began the assignment.
    pub since: u64,
    pub turns: u32,
    pub has_called: bool,
    /// The number of turns since the agent last wrote its todo list.
    pub turns_since_todo: u32,
    /// The tokens spent on the assignment, including those of the agent's descendants.
    pub spent: u64,
    /// The task has entered the agent's history.
    pub has_task: bool,
    /// The agent's latest answer has passed a review.
    pub reviewed: bool,
    /// The agent's latest answer has passed the check.
    pub checked: bool,
    /// The user has said what to do instead of the agent's latest reply.
    pub is_overruled: bool,
    /// The status to end with, once the agent has been asked for a last report.
    pub last_turn: Option<Status>,
    /// What a chooser has chosen.
    pub choice: Option<Box<Choice>>,
    /// A chooser was sent a message, so its model went on from the choice.
    pub is_past_choice: bool,
    objections: Vec<Objection>,
}

impl Round {
    pub fn times_sent_back(&self, objection: Objection) -> usize {
        self.objections.iter().filter(|raised| **raised == objection).count()
    }

    /// New work within one assignment gets new turns, but no new budget.
    fn renew(&mut self) {
        self.turns = 0;
        self.objections.clear();
    }
}

impl AgentState {
    pub(crate) fn new(id: AgentId, spec: Arc<Spec>, depth: u32) -> Self {
        Self {
            id,
            model: spec.model.clone().unwrap_or_default(),
            spec,
            assignment: Arc::default(),
            depth,
            children: Vec::new(),
            status: Status::Queued,
            round: Round::default(),
            report: None,
            window: 0,
            turns: 0,
            tool_calls: 0,
            context: 0,
            peak_context: 0,
            usage: Usage::default(),
            started_at: None,
            ended_at: None,
            activity: None,
            todo: Vec::new(),
            ledger: Ledger::default(),
            inbox: VecDeque::new(),
            cwd: None,
            checkout: None,
            instructed: Vec::new(),
            approval: None,
            leaving: false,
            hops: 0,
            last_sent: None,
            caught_up: Moment::default(),
        }
    }

    pub fn is_teammate(&self) -> bool {
        self.spec.name.is_some()
    }

    /// Whether the agent still needs an approved plan before it may work.
    pub fn is_planning(&self) -> bool {
        self.spec.require_plan && self.approval.is_none()
    }

    /// Returns the agent's current rights, which are read-only while it plans.
    pub fn rights(&self) -> StoredRights {
        let read_only = self.spec.rights.read_only || self.is_planning();
        StoredRights { read_only, ..self.spec.rights.clone() }
    }

    /// Returns the assignment whose conditions an answer must meet. A plan does not have to meet them.
    pub fn to_accept(&self) -> Option<&Assignment> {
        // An approval can arrive between an answer and its check, and that answer is still part of the plan.
        let has_unread_approval = self.inbox.iter().any(|entry| Some(entry.seq) == self.approval);
        (!self.is_planning() && !has_unread_approval).then_some(&self.assignment)
    }

    /// Returns the call that started the agent, if the agent works on one item of a fan-out.
    pub fn fan_out(&self) -> Option<CallKey> {
        self.assignment.call.filter(|_| self.assignment.item.is_some())
    }

    /// Returns the agent's name, or its id if it has no name.
    pub fn handle(&self) -> String {
        self.spec.name.clone().unwrap_or_else(|| self.id.to_string())
    }

    /// Whether this is a teammate with nothing to do. An agent that waits for its children is idle but not resting.
    pub fn is_resting(&self) -> bool {
        self.status == Status::Idle && self.report.is_some()
    }

    /// Whether the user's new words are copied to this child. One that has yet to start finds them in its brief.
    pub(crate) fn overhears_user(&self) -> bool {
        match self.spec.context {
            ContextMode::Fork => true,
            ContextMode::Brief => self.window > 0,
            ContextMode::Bare => false,
        }
    }

    pub(crate) fn apply(&mut self, entry: &Arc<Entry>) {
        self.ledger.apply(&entry.event);
        match &entry.event {
            Event::Defined { spec } => {
                self.spec = spec.clone();
                if self.caught_up.seq == 0 {
                    self.caught_up = Moment { seq: entry.seq, at: entry.at };
                }
            }
            Event::CaughtUp { until } => self.caught_up = Moment { seq: entry.seq, at: *until },
            Event::Assigned { assignment } => {
                self.assignment = assignment.clone();
                self.round = Round { since: entry.seq, ..Round::default() };
                (self.status, self.report, self.started_at, self.ended_at) =
                    (Status::Queued, None, None, None);
                self.leaving = false;
            }
            Event::Running => {
                if self.is_resting() {
                    self.round.renew();
                }
                (self.status, self.report, self.ended_at) = (Status::Running, None, None);
                self.started_at.get_or_insert(entry.at);
            }
            Event::Waiting => self.status = Status::Idle,
            Event::Reported { report, .. } => {
                (self.status, self.report) = (report.status, Some(report.clone()));
                (self.activity, self.ended_at) = (None, Some(entry.at));
            }
            Event::Opened { model, window, .. } => {
                (self.model, self.window) = (model.clone(), *window)
            }
            Event::Input { origin, delivers, .. } => {
                // A child gets a copy of each message from the user to the root, but the copy is not new work.
                let is_copy = (self.inbox.iter())
                    .any(|queued| Some(queued.seq) == *delivers && queued.agent != self.id);
                self.take_from_inbox(delivers.as_slice());
                self.note_input(*origin, is_copy);
                self.round.is_past_choice = self.round.choice.is_some();
            }
            Event::Replied { usage, .. } => {
                self.round.reviewed = false;
                self.turns += 1;
                self.round.turns += 1;
                self.round.checked = false;
                self.round.is_overruled = false;
                self.round.turns_since_todo += 1;
                self.context = usage.total();
                self.peak_context = self.peak_context.max(usage.context());
                self.usage += *usage;
            }
            Event::Billed { usage } => {
                self.peak_context = self.peak_context.max(usage.context());
                self.usage += *usage;
            }
            Event::CallStarted { tool, summary, .. } => {
                self.activity = Some(format!("{tool} {summary}"))
            }
            Event::CallFinished { delivers, .. } => {
                self.tool_calls += 1;
                self.round.has_called = true;
                self.activity = None;
                self.take_from_inbox(delivers);
            }
            Event::Answered { answer: Answer::Instead, .. } => self.round.is_overruled = true,
            Event::TaskDone { .. } => self.hops = 0,
            Event::Ran { cwd: Some(cwd), .. } => self.cwd = Some(cwd.clone()),
            Event::Todo { items } => (self.todo, self.round.turns_since_todo) = (items.clone(), 0),
            Event::Checked { check, .. } => self.round.checked = check.passed,
            Event::Instructed { path } => self.instructed.push(path.clone()),
            Event::Compacted { .. } | Event::Trimmed { .. } => self.instructed.clear(),
            Event::Reviewed { review } => self.round.reviewed = review.passed,
            Event::Aimed { kind: AimKind::Check, stage: AimStage::Set, .. } => {
                self.round.checked = false
            }
            Event::Chose { choice, .. } => self.round.choice = Some(Box::new(choice.clone())),
            Event::Isolated { checkout } => self.checkout = Some(checkout.clone()),
            Event::Said { .. } => {
                self.hops = 0;
                self.inbox.push_back(entry.clone());
            }
            Event::JobEnded { .. } | Event::Noted { .. } => self.inbox.push_back(entry.clone()),
            Event::TaskClaimed { announce: true, .. } => {
                self.round.renew();
                self.inbox.push_back(entry.clone());
            }
            Event::Mail { mail } => {
                if mail.kind == MailKind::PlanApprovalResponse && mail.approve == Some(true) {
                    self.approval.get_or_insert(entry.seq);
                }
                self.inbox.push_back(entry.clone());
            }
            _ => {}
        }
    }

    fn note_input(&mut self, origin: Origin, is_copy: bool) {
        match origin {
            Origin::User if !is_copy => self.round.renew(),
            Origin::Task => self.round.has_task = true,
            Origin::SentBack(objection) => self.round.objections.push(objection),
            Origin::LastTurn(status) => self.round.last_turn = Some(status),
            Origin::User | Origin::Brief | Origin::Parent | Origin::Agent | Origin::Harness => {}
        }
    }

    fn take_from_inbox(&mut self, delivered: &[u64]) {
        for seq in delivered {
            if let Some(place) = self.inbox.iter().position(|queued| queued.seq == *seq) {
                self.inbox.remove(place);
            }
        }
    }
}
