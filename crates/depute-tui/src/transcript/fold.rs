//! Folds one agent's events into blocks.

use std::collections::HashMap;
use std::sync::Arc;

use depute_display::{duration, truncate_line};
use depute_log::{
    AgentId, AimKind, AimStage, CallKey, Entry, Event, Origin, Report, State, Status, job_ending,
};
use depute_model::ToolCall;

use super::block::{Block, Call};
use super::scroll::Viewport;
use crate::theme::{BAD, CAUTION, FAINT, GOOD};

/// The arguments that say best what a call is about, the best first.
const SUBJECTS: [&str; 10] = [
    "command",
    "cmd",
    "question",
    "pattern",
    "path",
    "file_path",
    "url",
    "query",
    "description",
    "prompt",
];

#[derive(Default)]
pub struct Transcript {
    pub viewport: Viewport,
    /// The user's messages that the agent has yet to read, with their sequence numbers.
    pub queued: Vec<(u64, String)>,
    /// How many times in a row the agent has made its latest call.
    pub repeats: u32,
    last_call: String,
    open_calls: HashMap<CallKey, usize>,
    /// What each call of the latest reply is about. A call that never starts has no other summary.
    subjects: Vec<String>,
    /// The blocks of the reply that is streaming. The stored reply replaces them.
    streamed_thinking: Option<usize>,
    streamed_text: Option<usize>,
}

impl Transcript {
    pub fn push(&mut self, block: Block) {
        self.viewport.push(block);
    }

    pub fn stream_text(&mut self, text: &str) {
        let at =
            self.streamed_text.get_or_insert_with(|| self.viewport.push(Block::Answer("".into())));
        if let Some(Block::Answer(so_far)) = self.viewport.edit(*at) {
            so_far.push_str(text);
        }
    }

    pub fn stream_thinking(&mut self, text: &str) {
        let at = &mut self.streamed_thinking;
        let at = at.get_or_insert_with(|| self.viewport.push(Block::Thinking("".into())));
        if let Some(Block::Thinking(so_far)) = self.viewport.edit(*at) {
            so_far.push_str(text);
        }
    }

    pub fn runs_command(&self) -> bool {
        self.running_command().is_some()
    }

    pub fn show_output(&mut self, output: String) {
        let changed = self.running_command().filter(|(_, call)| call.so_far != output);
        if let Some(Block::Call(call)) =
            changed.map(|(at, _)| at).and_then(|at| self.viewport.edit(at))
        {
            call.so_far = output;
        }
    }

    /// A command runs alone, so it is the latest open call.
    fn running_command(&self) -> Option<(usize, &Call)> {
        let at = *self.open_calls.values().max()?;
        match self.viewport.get(at)? {
            Block::Call(call) if call.tool == "bash" => Some((at, call)),
            _ => None,
        }
    }

    pub fn last_answer(&self) -> Option<&str> {
        self.viewport.blocks().rev().find_map(|block| match block {
            Block::Answer(text) if !text.is_empty() => Some(text.as_str()),
            _ => None,
        })
    }

    /// Adds `entry` to the transcript. `state` must already include the entry.
    pub fn apply(&mut self, entry: &Entry, state: &State) {
        match &entry.event {
            Event::Said { content, attached } => {
                // A command such as `/review` is shown as it was typed, and not as its prompt.
                let typed = attached.as_ref().map(|attached| &attached.typed);
                let command = typed.filter(|typed| !content.text.starts_with(typed.as_str()));
                self.queued.push((entry.seq, command.unwrap_or(&content.text).clone()));
            }
            Event::Input { origin, content, delivers } => {
                if !self.deliver(delivers.as_slice()) {
                    told(*origin, &content.text).into_iter().for_each(|block| self.push(block));
                }
            }
            Event::Replied { reply, .. } => {
                self.settle_stream(&reply.thinking, &reply.text);
                self.subjects = reply.calls.iter().map(subject).collect();
                for call in &reply.calls {
                    let call = format!("{} {}", call.name, call.arguments);
                    self.repeats = if call == self.last_call { self.repeats + 1 } else { 1 };
                    self.last_call = call;
                }
            }
            Event::Retried { wait_ms, reason, .. } => {
                self.settle_stream("", "");
                let text = format!("Trying again in {}: {reason}", duration(*wait_ms));
                self.push(Block::Note(CAUTION, text));
            }
            Event::CallStarted { call, tool, summary } if tool != "todo" => {
                let (tool, summary) = (tool.clone(), summary.clone());
                let started = Block::Call(Call { tool, summary, ..Call::default() });
                self.open_calls.entry(*call).or_insert_with(|| self.viewport.push(started));
            }
            Event::CallFinished { call, tool, result, delivers } => {
                // A call that was refused never started.
                let summary = self.subjects.get(call.index).cloned().unwrap_or_default();
                let refused =
                    || Block::Call(Call { tool: tool.clone(), summary, ..Call::default() });
                let at = self.open_calls.remove(call);
                let at = at.or_else(|| result.is_error.then(|| self.viewport.push(refused())));
                if let Some(Block::Call(call)) = at.and_then(|at| self.viewport.edit(at)) {
                    (call.output, call.failed) =
                        (Some(result.content.text.clone()), result.is_error);
                    call.so_far = String::new();
                }
                self.deliver(delivers);
            }
            Event::Changed { changes, .. } => {
                let latest = self.open_calls.values().max();
                if let Some(Block::Call(call)) = latest.and_then(|at| self.viewport.edit(*at)) {
                    call.changes.extend(changes.iter().cloned());
                }
            }
            Event::Todo { items } => self.push(Block::Todo(items.clone())),
            Event::Reported { report, .. } => {
                (self.streamed_thinking, self.streamed_text, self.repeats) = (None, None, 0);
                self.last_call.clear();
                // A chooser's answer is the winner's, which did not stream here.
                if report.receipt.attempts.is_some() && !report.text.is_empty() {
                    self.push(Block::Answer(report.text.clone()));
                }
                ending(entry.agent, report).into_iter().for_each(|block| self.push(block));
            }
            Event::Chose { choice, diffs } => {
                self.push(Block::Attempts(choice.clone(), diffs.clone()))
            }
            Event::Mail { mail } => {
                let from = state.agent(mail.from).map_or_else(String::new, |from| from.handle());
                let title = format!("{} from {from}", mail.kind).replace('_', " ");
                self.push(Block::Message { title, text: mail.message.clone(), keep: 6 });
            }
            Event::Rewound { to } => {
                self.queued.clear();
                self.open_calls.clear();
                self.viewport
                    .cut_from(|block| matches!(block, Block::User { seq, .. } if seq >= to));
                self.push(Block::Note(FAINT, "The conversation was taken back to here.".into()));
            }
            event => note(event).into_iter().for_each(|block| self.push(block)),
        }
    }

    /// Moves the user's messages among `delivered` from the queue into the transcript.
    fn deliver(&mut self, delivered: &[u64]) -> bool {
        let read: Vec<_> = self.queued.extract_if(.., |(seq, _)| delivered.contains(seq)).collect();
        let any = !read.is_empty();
        read.into_iter().for_each(|(seq, text)| self.push(Block::User { seq, text }));
        any
    }

    fn settle_stream(&mut self, thinking: &str, text: &str) {
        let settled = [
            (self.streamed_thinking.take(), thinking, Block::Thinking as fn(String) -> Block),
            (self.streamed_text.take(), text, Block::Answer),
        ];
        for (at, text, block) in settled {
            match at.and_then(|at| self.viewport.edit(at)) {
                Some(streamed) => *streamed = block(text.to_owned()),
                None if text.is_empty() => {}
                None => self.push(block(text.to_owned())),
            }
        }
    }
}

/// The user has watched the root, so its receipt shows only when it warns of something.
fn ending(agent: AgentId, report: &Arc<Report>) -> Option<Block> {
    Some(match report.status {
        _ if !agent.is_main() => Block::Receipt(report.clone()),
        Status::Completed if report.receipt.warnings.is_empty() => return None,
        Status::Completed => Block::Receipt(report.clone()),
        Status::Cancelled => {
            Block::Note(CAUTION, "Stopped. Say what to do instead, or /continue.".into())
        }
        status => Block::Note(BAD, report.reason.clone().unwrap_or_else(|| status.to_string())),
    })
}

fn subject(call: &ToolCall) -> String {
    let subject = SUBJECTS.iter().find_map(|name| call.arguments[*name].as_str());
    truncate_line(subject.unwrap_or_default(), 200)
}

fn told(origin: Origin, text: &str) -> Option<Block> {
    let (title, keep) = match origin {
        Origin::Brief => ("brief", 3),
        Origin::Task => ("task", 12),
        Origin::SentBack(_) => ("sent back by depute", 4),
        Origin::LastTurn(_) => ("asked for a last report", 2),
        Origin::User | Origin::Parent | Origin::Agent | Origin::Harness => return None,
    };
    // The outer tags are there for the model.
    let inner = text.trim().split_once(">\n").filter(|_| text.starts_with('<'));
    let inner =
        inner.and_then(|(_, rest)| rest.rsplit_once("\n</")).filter(|_| text.ends_with('>'));
    let text = inner.map_or(text, |(inner, _)| inner).to_owned();
    Some(Block::Message { title: title.to_owned(), text, keep })
}

fn note(event: &Event) -> Option<Block> {
    let verdict = |passed, what: String| match passed {
        true => (GOOD, format!("{what} passed.")),
        false => (BAD, format!("{what} failed.")),
    };
    let (style, text) = match event {
        Event::Notice { text } => (CAUTION, text.clone()),
        Event::Compacted { .. } => (FAINT, "The history was summarised to free the window.".into()),
        Event::Trimmed { .. } => (FAINT, "Old tool results were dropped from the window.".into()),
        Event::Checked { check, .. } => {
            verdict(check.passed, format!("The check `{}`", check.command))
        }
        // The user's own message shows a new goal.
        Event::Aimed { kind: AimKind::Goal, stage: AimStage::Set, .. } => return None,
        Event::Aimed { kind, stage, text } => match stage {
            AimStage::Set => (FAINT, format!("The {kind} stands until it is met: {text}")),
            // The line before this one says that it passed.
            AimStage::Met if *kind == AimKind::Check => {
                (FAINT, "The check no longer stands.".into())
            }
            AimStage::Met => (GOOD, format!("The {kind} is met: {text}")),
            AimStage::Cleared => (FAINT, format!("The {kind} is cleared: {text}")),
        },
        Event::Reviewed { review } if !review.passed => {
            (BAD, format!("The review by {} asks for more work.", review.reviewer))
        }
        Event::Reviewed { review } => {
            verdict(review.passed, format!("The review by {}", review.reviewer))
        }
        Event::JobEnded { job, exit, cause, .. } => {
            (FAINT, format!("Background command {job} {}.", job_ending(*exit, *cause)))
        }
        _ => return None,
    };
    Some(Block::Note(style, text))
}
