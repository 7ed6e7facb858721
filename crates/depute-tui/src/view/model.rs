//! The state that the screen is drawn from.

use std::collections::HashMap;
use std::sync::Arc;

use depute_display::{list, truncate_line};
use depute_log::{AgentId, AgentState, Entry, Event, State, Status, Update};
use depute_policy::Mode;
use ratatui::style::Style;

use super::{approval, plan};
use crate::action::Action;
use crate::dialog::Dialog;
use crate::input::Composer;
use crate::theme::FAINT;
use crate::transcript::{Block, Differ, RenderOptions, Transcript};

pub struct View {
    /// The view folds the log itself, so drawing never holds up an agent or runs ahead of the transcripts.
    pub state: State,
    pub composer: Composer,
    /// The agent whose transcript shows, and to whom a message goes.
    pub shown: AgentId,
    /// A choice that a command offers.
    pub menu: Option<Dialog<Action>>,
    /// The labels of the UI's own running tasks, such as a `!command`.
    pub busy_labels: Vec<String>,
    /// The time in milliseconds since 1970.
    pub now: u64,
    /// The main model's window, which the log holds only from the first request on.
    pub window: u64,
    pub should_ring: bool,
    pub(super) transcripts: HashMap<AgentId, Transcript>,
    pub(super) differ: Box<Differ>,
    /// The oldest open question, with its sequence number.
    pub(super) approval: Option<(u64, Dialog<Action>)>,
    pub(super) is_in_tree: bool,
    pub(super) expanded: bool,
    /// When a key last went into an unsent message.
    pub(super) typed_at: u64,
    /// Whether the user has turned from an unsent message to the open question.
    pub(super) is_answering: bool,
    /// The unsent message, while the composer takes a reply to the open question.
    pub(super) draft_aside: Option<String>,
    pub(super) is_about_to_quit: bool,
    /// The transcript's height in the latest frame, and the screen row of each agent in the tree.
    pub(super) page: usize,
    pub(super) tree_rows: Vec<(u16, AgentId)>,
}

impl View {
    pub fn new(folder: String, composer: Composer, differ: Box<Differ>) -> Self {
        let mut main = Transcript::default();
        main.push(Block::Welcome { folder });
        Self {
            state: State::default(),
            composer,
            shown: AgentId::MAIN,
            menu: None,
            busy_labels: Vec::new(),
            now: 0,
            window: 0,
            should_ring: false,
            transcripts: HashMap::from([(AgentId::MAIN, main)]),
            differ,
            approval: None,
            is_in_tree: false,
            expanded: false,
            typed_at: 0,
            is_answering: false,
            draft_aside: None,
            is_about_to_quit: false,
            page: 1,
            tree_rows: Vec::new(),
        }
    }

    /// Applies the entries from before the UI opened.
    pub fn replay(&mut self, entries: &[Arc<Entry>]) {
        entries.iter().for_each(|entry| self.apply(entry));
        (self.should_ring, self.menu) = (false, None);
    }

    pub fn update(&mut self, update: &Update) {
        match update {
            Update::Entry(entry) if entry.seq > self.state.seq => self.apply(entry),
            Update::Entry(_) => {}
            Update::Text { agent, text } => self.transcript_of(*agent).stream_text(text),
            Update::Thinking { agent, text } => self.transcript_of(*agent).stream_thinking(text),
        }
    }

    fn apply(&mut self, entry: &Arc<Entry>) {
        self.state.apply(entry);
        self.transcripts.entry(entry.agent).or_default().apply(entry, &self.state);
        match &entry.event {
            Event::Asked { .. } | Event::Answered { .. } => self.show_oldest_question(),
            Event::Reported { report, .. } if entry.agent.is_main() => {
                self.should_ring |= report.status != Status::Cancelled;
                let request = self.state.user_words.last().map_or("", |(_, words)| words);
                if self.state.options.mode == Mode::Plan
                    && report.status == Status::Completed
                    && plan::is_plan(request, &report.text)
                {
                    self.menu = Some(plan::offer());
                }
            }
            Event::Reported { report, .. } => {
                let Some(child) = self.state.agent(entry.agent) else { return };
                // A child of a fan-out is written into the transcript only if it needs attention.
                let is_routine = child.assignment.item.is_some()
                    && matches!(report.status, Status::Completed | Status::Cancelled)
                    && report.receipt.warnings.is_empty();
                if let Some(parent) = child.spec.parent.filter(|_| !is_routine) {
                    let (agent, title, report) =
                        (child.id, label(child).to_owned(), report.clone());
                    self.transcript_of(parent).push(Block::Handback { agent, title, report });
                }
            }
            Event::Chose { choice, diffs } => {
                let chooser =
                    self.state.agent(entry.agent).filter(|it| it.assignment.item.is_none());
                if let Some(parent) = chooser.and_then(|chooser| chooser.spec.parent) {
                    self.transcript_of(parent).push(Block::Attempts(choice.clone(), diffs.clone()));
                }
            }
            Event::Clarified { clarification } if !entry.agent.is_main() => {
                let Some(response) = &clarification.response else { return };
                let title = format!("{} asked you", clarification.asker);
                let question = truncate_line(&clarification.question, 200);
                let text = format!("{question}\n❯ {}", response.text());
                self.transcript_of(AgentId::MAIN).push(Block::Message { title, text, keep: 8 });
            }
            Event::Notice { .. } if !entry.agent.is_main() => {
                self.transcripts.entry(AgentId::MAIN).or_default().apply(entry, &self.state);
            }
            _ => {}
        }
    }

    fn show_oldest_question(&mut self) {
        let oldest = self.state.questions.values().next().cloned();
        if oldest.as_ref().map(|asked| asked.seq) != self.approval.as_ref().map(|(seq, _)| *seq) {
            self.end_reply();
            self.approval = oldest
                .and_then(|asked| Some((asked.seq, approval::question(&asked, &self.state)?)));
            self.should_ring |= self.approval.is_some();
        }
    }

    /// Shows the latest output of the command that the selected agent is running.
    pub fn show_output(&mut self, output: Option<String>) {
        output.into_iter().for_each(|output| self.transcript().show_output(output));
    }

    /// Stopping a turn leaves the root's background commands running, which the user may not expect.
    pub fn note_spared_commands(&mut self) {
        let ids: Vec<_> =
            self.state.running_jobs(AgentId::MAIN).map(|job| job.id.to_string()).collect();
        if !ids.is_empty() {
            self.note(
                FAINT,
                format!("Still running in the background, until /stop: {}.", list(&ids, 100)),
            );
        }
    }

    fn transcript_of(&mut self, agent: AgentId) -> &mut Transcript {
        self.transcripts.entry(agent).or_default()
    }

    pub fn transcript(&mut self) -> &mut Transcript {
        self.transcript_of(self.shown)
    }

    /// Adds a block from the UI itself to the transcript that shows.
    pub fn print(&mut self, block: Block) {
        self.transcript().push(block);
        self.transcript().viewport.follow();
    }

    pub fn note(&mut self, style: Style, text: impl ToString) {
        self.print(Block::Note(style, text.to_string()));
    }

    /// Moves the keyboard's focus to the tree of agents. Returns false if there are no children.
    pub fn enter_tree(&mut self) -> bool {
        self.is_in_tree = self.state.agents().len() > 1;
        self.is_in_tree
    }

    /// Returns the whole transcript that shows. No row is wrapped, so that copied lines stay whole.
    pub fn plain_text(&self) -> String {
        let options = RenderOptions { width: 4_000, expanded: self.expanded, differ: &self.differ };
        let rows =
            self.transcripts.get(&self.shown).into_iter().flat_map(|own| own.viewport.all(options));
        rows.map(|row| row.to_string().trim_end().to_owned() + "\n").collect()
    }

    /// Returns whether time alone changes the screen.
    pub fn is_animated(&self) -> bool {
        match self.approval {
            Some(_) => self.transcripts.get(&self.shown).is_some_and(Transcript::runs_command),
            None => !self.busy_labels.is_empty() || self.state.agents().iter().any(is_working),
        }
    }

    pub(super) fn has_foreground_work(&self) -> bool {
        !self.busy_labels.is_empty() || self.state.agent(AgentId::MAIN).is_some_and(is_working)
    }
}

pub fn is_working(agent: &AgentState) -> bool {
    agent.status.is_alive() && agent.round.since > 0 && !agent.is_resting()
}

/// Returns what a child was asked to do, in a few words.
pub fn label(agent: &AgentState) -> &str {
    let assignment = &agent.assignment;
    let described = Some(&assignment.description).filter(|text| !text.is_empty());
    let text = assignment.item.as_ref().or(described).unwrap_or(&assignment.prompt);
    depute_display::head_of(text, 120)
}
