//! The fold of a whole session: its tree, accounts, mail and board.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::Arc;

use depute_types::{Clarification, CutShort, Usage, job_ending};

use crate::past::Checkpoint;
use crate::{
    AgentId, AgentState, Aim, AimKind, Answer, Board, BoardTask, CallKey, ContextMode, Entry,
    Event, JobId, Mail, MailKind, Report, RunOptions, Spec, Undo, aims,
};

#[derive(Clone, Debug, Default)]
pub struct State {
    /// The number of the last entry that was applied.
    pub seq: u64,
    pub options: RunOptions,
    /// The user's messages to the root, without attachments, each with its entry number.
    pub user_words: Vec<(u64, String)>,
    pub usage: Usage,
    /// The cost of all requests whose price is known. `usage` has no cost if any price is unknown.
    pub priced_usd: f64,
    pub board: Board,
    pub jobs: Vec<Job>,
    /// Every message between agents.
    pub mail: Vec<Arc<Entry>>,
    /// The requests between agents that await a response, by id.
    pub requests: BTreeMap<String, Arc<Entry>>,
    /// The questions that await the user, by entry number.
    pub questions: BTreeMap<u64, Arc<Entry>>,
    pub answers: HashMap<u64, Answer>,
    /// The entries in which the user answered an agent's own question, or declined to.
    clarified: Vec<Arc<Entry>>,
    pub undos: Vec<Undo>,
    /// The entries that each rewind took out of the root's history.
    pub rewinds: Vec<Range<u64>>,
    /// The entry of the latest undo, redo or rewind.
    pub last_reversal: u64,
    pub(crate) checkpoints: Vec<Checkpoint>,
    pub aims: BTreeMap<AimKind, Aim>,
    /// The changes to each path of each worktree, oldest first.
    pub(crate) writers: HashMap<(Option<AgentId>, String), Vec<Write>>,
    agents: Vec<AgentState>,
    started_by: HashMap<CallKey, Vec<AgentId>>,
}

/// The agent and the entry of one change to a file.
type Write = (AgentId, u64);

/// A background command.
#[derive(Clone, Debug)]
pub struct Job {
    pub id: JobId,
    pub owner: AgentId,
    pub command: String,
    /// The start time, in milliseconds since 1970.
    pub started_at: u64,
    pub running: bool,
    pub exit: Option<i32>,
    pub cause: Option<CutShort>,
}

impl Job {
    /// Completes a sentence that begins with the command.
    pub fn fate(&self) -> String {
        if self.running { "is still running".to_owned() } else { job_ending(self.exit, self.cause) }
    }
}

impl State {
    pub fn fold<'a>(entries: impl IntoIterator<Item = &'a Arc<Entry>>) -> Self {
        let mut state = Self::default();
        entries.into_iter().for_each(|entry| state.apply(entry));
        state
    }

    /// All agents, the root first.
    pub fn agents(&self) -> &[AgentState] {
        &self.agents
    }

    pub fn agent(&self, id: AgentId) -> Option<&AgentState> {
        self.agents.get(id.index())
    }

    /// Finds an agent by id or by name. If several agents have the name, the newest is returned.
    pub fn find(&self, handle: &str) -> Option<&AgentState> {
        match handle.parse() {
            Ok(id) => self.agent(id),
            Err(_) => {
                self.agents.iter().rev().find(|agent| agent.spec.name.as_deref() == Some(handle))
            }
        }
    }

    /// The ids of the agents that `wanted` accepts, the root first.
    pub fn ids_where(&self, wanted: impl Fn(&AgentState) -> bool) -> Vec<AgentId> {
        self.agents.iter().filter(|agent| wanted(agent)).map(|agent| agent.id).collect()
    }

    /// The texts of what the user has typed to the root, oldest first.
    pub fn user_texts(&self) -> Vec<String> {
        self.user_words.iter().map(|(_, words)| words.clone()).collect()
    }

    /// The agents' own questions that the user has answered or declined, oldest first.
    pub fn clarifications(&self) -> impl DoubleEndedIterator<Item = (&Entry, &Clarification)> {
        self.clarified.iter().filter_map(|entry| match &entry.event {
            Event::Clarified { clarification } => Some((&**entry, clarification)),
            _ => None,
        })
    }

    /// The agent's background commands that still run, oldest first.
    pub fn running_jobs(&self, id: AgentId) -> impl DoubleEndedIterator<Item = &Job> {
        self.jobs.iter().filter(move |job| job.running && job.owner == id)
    }

    pub fn next_agent(&self) -> AgentId {
        AgentId::MAIN.plus(self.agents.len())
    }

    pub fn children(&self, id: AgentId) -> impl DoubleEndedIterator<Item = &AgentState> {
        self.agent(id)
            .into_iter()
            .flat_map(|agent| &agent.children)
            .filter_map(|child| self.agent(*child))
    }

    /// The agent, its parent, and so on up to the root.
    pub fn lineage(&self, id: AgentId) -> impl Iterator<Item = &AgentState> {
        std::iter::successors(self.agent(id), |agent| self.agent(agent.spec.parent?))
    }

    /// Returns the agent and all its descendants.
    pub fn subtree(&self, id: AgentId) -> Vec<&AgentState> {
        let mut found: Vec<_> = self.agent(id).into_iter().collect();
        let mut next = 0;
        while let Some(agent) = found.get(next) {
            found.extend(self.children(agent.id));
            next += 1;
        }
        found
    }

    /// Returns the owner of the worktree that the agent works in, or `None` for the user's workspace.
    pub fn worktree_of(&self, id: AgentId) -> Option<AgentId> {
        self.lineage(id).find(|agent| agent.spec.worktree).map(|agent| agent.id)
    }

    /// Returns the agent and the entry of the last change to `path` that still stands, in the checkout where `id` works.
    pub fn last_writer(&self, id: AgentId, path: &str) -> Option<Write> {
        self.standing_write(&(self.worktree_of(id), path.to_owned()))
    }

    fn standing_write(&self, file: &(Option<AgentId>, String)) -> Option<Write> {
        let stands = |(_, seq): &Write| file.0.is_some() || !self.is_undone(*seq, &file.1);
        self.writers.get(file)?.iter().copied().rfind(stands)
    }

    /// Returns the files that were last changed by `id` or a descendant, in any assignment.
    pub fn written_below(&self, id: AgentId) -> Vec<String> {
        let is_below = |(writer, _): Write| self.lineage(writer).any(|above| above.id == id);
        let written =
            self.writers.keys().filter(|file| self.standing_write(file).is_some_and(is_below));
        let mut paths: Vec<_> = written.map(|(_, path)| path.clone()).collect();
        paths.sort_unstable();
        paths.dedup();
        paths
    }

    /// Returns all agents, each followed by its descendants.
    pub fn depth_first(&self) -> Vec<&AgentState> {
        let (mut order, mut pending) = (Vec::new(), Vec::from_iter(self.agent(AgentId::MAIN)));
        while let Some(agent) = pending.pop() {
            order.push(agent);
            pending.extend(self.children(agent.id).rev());
        }
        order
    }

    /// Returns the agents that `call` gave an assignment to.
    pub fn started_by(&self, call: CallKey) -> &[AgentId] {
        self.started_by.get(&call).map_or(&[], Vec::as_slice)
    }

    pub fn job(&self, id: JobId) -> Option<&Job> {
        self.jobs.iter().find(|job| job.id == id)
    }

    pub fn next_job(&self) -> JobId {
        JobId(self.jobs.last().map_or(1, |job| job.id.0 + 1))
    }

    pub fn apply(&mut self, entry: &Arc<Entry>) {
        self.seq = entry.seq;
        let id = entry.agent;
        if let Event::Defined { spec } = &entry.event {
            self.define(id, spec);
        }
        self.apply_to_past(entry);
        aims::apply(&mut self.aims, entry);
        if let Some(agent) = self.agent_mut(id) {
            agent.apply(entry);
        }
        match &entry.event {
            // The children of a fan-out are alike, and there may be thousands.
            Event::Defined { .. } => {
                if let [.., earlier, last] = &mut self.agents[..]
                    && earlier.spec == last.spec
                {
                    last.spec = earlier.spec.clone();
                }
            }
            Event::Configured { options } => self.options = (**options).clone(),
            Event::Said { content, attached } if id.is_main() => {
                let typed = attached.as_ref().map_or(&content.text, |attached| &attached.typed);
                self.add_user_message(entry, typed);
            }
            Event::Rewound { to } => {
                self.user_words.retain(|(seq, _)| seq < to);
                self.clarified.retain(|entry| entry.seq < *to);
            }
            Event::Assigned { assignment } => {
                if let Some(call) = assignment.call.or(assignment.reviews) {
                    self.started_by.entry(call).or_default().push(id);
                }
            }
            Event::Reported { report, announce } => self.add_report(entry, report, *announce),
            Event::Replied { usage, .. } | Event::Billed { usage } => self.charge(id, *usage),
            Event::Asked { .. } => {
                self.questions.insert(entry.seq, entry.clone());
            }
            Event::Answered { question, answer } => {
                self.questions.remove(question);
                self.answers.insert(*question, *answer);
            }
            Event::Clarified { clarification } => {
                self.clarified.push(entry.clone());
                let told = |agent: &&mut AgentState| {
                    agent.id == id || agent.id.is_main() || agent.overhears_user()
                };
                if clarification.response.is_some() {
                    let agents = self.agents.iter_mut().filter(told);
                    agents.for_each(|agent| agent.inbox.push_back(entry.clone()));
                }
            }
            Event::Changed { changes, merged, .. } => {
                let (place, writer) = (self.worktree_of(id), (merged.unwrap_or(id), entry.seq));
                for change in changes {
                    self.writers.entry((place, change.path.clone())).or_default().push(writer);
                }
            }
            Event::JobStarted { job, command } => {
                self.jobs.push(Job {
                    id: *job,
                    owner: id,
                    command: command.clone(),
                    started_at: entry.at,
                    running: true,
                    exit: None,
                    cause: None,
                });
            }
            Event::JobEnded { job, exit, cause, .. } => {
                if let Some(job) = self.jobs.iter_mut().find(|known| known.id == *job) {
                    (job.running, job.exit, job.cause) = (false, *exit, *cause);
                }
            }
            Event::Mail { mail } => self.add_mail(entry, mail),
            Event::TaskAdded { subject, blocked_by, call } => self.board.0.push(BoardTask {
                id: self.board.next_id(),
                subject: subject.clone(),
                blocked_by: blocked_by.clone(),
                owner: None,
                done: false,
                call: *call,
            }),
            Event::TaskClaimed { task, .. } | Event::TaskDone { task } => {
                if let Some(task) = self.board.get_mut(*task) {
                    (task.owner, task.done) =
                        (Some(id), matches!(entry.event, Event::TaskDone { .. }));
                }
            }
            _ => {}
        }
    }

    pub(crate) fn agent_mut(&mut self, id: AgentId) -> Option<&mut AgentState> {
        self.agents.get_mut(id.index())
    }

    fn define(&mut self, id: AgentId, spec: &Arc<Spec>) {
        if id != self.next_agent() {
            return;
        }
        let mut agent = AgentState::new(id, spec.clone(), 0);
        if let Some(parent) = spec.parent.and_then(|parent| self.agent_mut(parent)) {
            parent.children.push(id);
            agent.depth = parent.depth + 1;
            if spec.context == ContextMode::Fork {
                agent.ledger.known.clone_from(&parent.ledger.known);
            }
            if agent.model.is_empty() {
                agent.model = parent.model.clone();
            }
        }
        self.agents.push(agent);
    }

    /// A user's message to the root is copied to every child that has a brief or a forked history.
    fn add_user_message(&mut self, entry: &Arc<Entry>, words: &str) {
        self.user_words.push((entry.seq, words.to_owned()));
        for agent in self.agents.iter_mut().skip(1).filter(|agent| agent.overhears_user()) {
            agent.inbox.push_back(entry.clone());
        }
    }

    fn charge(&mut self, id: AgentId, usage: Usage) {
        self.usage += usage;
        self.priced_usd += usage.cost_usd.unwrap_or(0.0);
        let mut next = Some(id);
        while let Some(agent) = next.and_then(|id| self.agent_mut(id)) {
            agent.round.spent = agent.round.spent.saturating_add(usage.total());
            next = agent.spec.parent.filter(|parent| *parent < agent.id);
        }
    }

    fn add_report(&mut self, entry: &Arc<Entry>, report: &Report, announce: bool) {
        if !report.status.is_alive() {
            self.board.release(entry.agent);
        }
        let Some(agent) = self.agent(entry.agent) else { return };
        let is_alive =
            |id: &AgentId| self.agent(*id).is_some_and(|sibling| sibling.status.is_alive());
        // A fan-out is announced once, by the child that ends last.
        let fan_out = agent.fan_out();
        if !announce || fan_out.is_some_and(|call| self.started_by(call).iter().rev().any(is_alive))
        {
            return;
        }
        if let Some(parent) = agent.spec.parent.and_then(|parent| self.agent_mut(parent)) {
            parent.inbox.push_back(entry.clone());
        }
    }

    fn add_mail(&mut self, entry: &Arc<Entry>, mail: &Mail) {
        self.mail.push(entry.clone());
        if let Some(id) = &mail.request_id {
            if mail.kind.is_response() {
                self.requests.remove(id);
            } else if mail.kind.response().is_some() {
                self.requests.insert(id.clone(), entry.clone());
            }
        }
        let Some(sender) = self.agent_mut(mail.from) else { return };
        sender.last_sent = Some(mail.call);
        sender.leaving |= mail.kind == MailKind::ShutdownResponse && mail.approve == Some(true);
        let hops = sender.hops + 1;
        if let Some(recipient) = self.agent_mut(entry.agent) {
            recipient.hops = hops;
        }
    }
}
