//! The tries of one choice, side by side.

use std::sync::Arc;

use askama::Template;
use askama::filters::HtmlSafe;
use depute_display::try_figures;
use depute_log::{AgentId, Choice, Entry, Event, State};

#[derive(Template)]
#[template(path = "attempts.html")]
pub(crate) struct Comparison<'a> {
    chooser: AgentId,
    title: &'a str,
    choice: &'a Choice,
    diffs: &'a [String],
    /// The tries that the user took afterwards, of any choice.
    taken: Vec<AgentId>,
    is_open: bool,
}

impl HtmlSafe for Comparison<'_> {}

/// With more choices than this, each starts closed.
const MAX_OPEN: usize = 3;

impl<'a> Comparison<'a> {
    pub fn all(state: &'a State, entries: &'a [Arc<Entry>]) -> Vec<Self> {
        let mut all: Vec<Self> = Vec::new();
        for entry in entries {
            match &entry.event {
                Event::Chose { choice, diffs } => {
                    let title =
                        state.agent(entry.agent).map_or("", |it| &it.assignment.description);
                    all.push(Self {
                        chooser: entry.agent,
                        title,
                        choice,
                        diffs,
                        taken: Vec::new(),
                        is_open: false,
                    });
                }
                Event::Took { taken } => all.iter_mut().for_each(|it| it.taken.push(*taken)),
                _ => {}
            }
        }
        let is_open = all.len() <= MAX_OPEN;
        all.into_iter().map(|comparison| Self { is_open, ..comparison }).collect()
    }
}

fn class_of(line: &str) -> &'static str {
    match line.as_bytes() {
        [b'+', b'+', b'+', b' ', ..] | [b'-', b'-', b'-', b' ', ..] => "muted",
        [b'+', ..] => "good",
        [b'-', ..] => "bad",
        _ => "muted",
    }
}
