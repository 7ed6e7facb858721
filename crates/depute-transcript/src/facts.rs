//! The latest facts about one agent, within a fixed amount of memory.

use depute_log::Event;

use crate::Audited;
use crate::command::Command;
use crate::pages::Page;

/// A call makes about two facts.
const MAX_FACTS: usize = 8_000;
const MAX_BYTES: usize = 32 << 20;

/// A step in the form in which it is held.
#[derive(Clone)]
pub(crate) enum Fact {
    Turn,
    Text(String),
    Page(Page),
    Event(Box<Event>),
    Command(Box<Command>),
    NotEdited(String),
    Unseen,
    Report {
        line: u64,
        text: String,
        is_groundless: bool,
    },
    /// A sub-agent's report, which waits here so that all are given in order.
    Judged(Box<Audited>),
}

pub(crate) struct Held {
    pub fact: Fact,
    /// Whether it is the agent's own, and not a sub-agent's.
    pub is_own: bool,
}

#[derive(Default)]
pub(crate) struct Facts {
    pub held: Vec<Held>,
    bytes: usize,
}

impl Facts {
    pub fn push(&mut self, held: Held) {
        self.bytes += size(&held.fact);
        self.held.push(held);
    }

    pub fn is_full(&self) -> bool {
        self.held.len() >= MAX_FACTS || self.bytes >= MAX_BYTES
    }

    /// Leaves a gap in the place of what it forgets, so that no report is accused for lack of it.
    pub fn forget_older_half(&mut self) {
        let mut bytes = 0;
        let fits = |held: &&Held| {
            bytes += size(&held.fact);
            bytes < MAX_BYTES / 2
        };
        let kept = self.held.iter().rev().take(MAX_FACTS / 2).take_while(fits).count();
        let forgotten = self.held.len() - kept;
        if forgotten > 0 {
            self.held.splice(..forgotten, [Held { fact: Fact::Unseen, is_own: true }]);
        }
        self.bytes = self.held.iter().map(|held| size(&held.fact)).sum();
    }
}

/// Roughly the bytes that a fact takes.
fn size(fact: &Fact) -> usize {
    let of_event = |event: &Event| match event {
        Event::Ran { command, .. } => 2 * command.len(),
        Event::Searched { pattern } => pattern.len(),
        Event::Changed { changes, .. } => changes.iter().map(|change| change.path.len()).sum(),
        _ => 0,
    };
    match fact {
        Fact::Text(text) | Fact::NotEdited(text) | Fact::Report { text, .. } => text.len(),
        Fact::Page(page) => page.text.len(),
        Fact::Event(event) => of_event(event),
        Fact::Command(command) => of_event(&command.event),
        Fact::Judged(audited) => audited.report.len(),
        Fact::Turn | Fact::Unseen => 0,
    }
}
