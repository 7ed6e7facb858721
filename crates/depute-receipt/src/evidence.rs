//! Gathers the entries that an agent's report is held against.

use std::sync::Arc;

use depute_audit::Record;
use depute_log::{
    AgentId, AgentState, Entry, Event, Log, LogError, Origin, State, Undo, report_links,
};

pub struct Evidence {
    /// Its own entries, and those of the history that it was forked from.
    pub own: Vec<Arc<Entry>>,
    /// Those of the agents below it that work in the same files. A lead may say that a bug is fixed if a child fixed it.
    helpers: Vec<Arc<Entry>>,
    /// Those of the agents whose work it only knows from their reports.
    reported: Vec<Arc<Entry>>,
    undos: Vec<Undo>,
    /// The entry that began its present assignment.
    pub since: u64,
}

impl Evidence {
    /// Reads whole histories, so it blocks.
    pub fn load(log: &Log, id: AgentId) -> Result<Self, LogError> {
        let ((helpers, reported), undos) =
            log.read(|state| (others(state, id), state.undos.clone()));
        Ok(Self {
            own: own_entries(log, id)?,
            helpers: log.entries_of(&helpers)?,
            reported: log.entries_of(&reported)?,
            undos,
            since: log.about(id, |agent| agent.round.since),
        })
    }

    pub fn record(&self) -> Record<'_> {
        let deeds = self.own.iter().chain(&self.helpers).map(|entry| (entry, true));
        let mut entries: Vec<_> =
            deeds.chain(self.reported.iter().map(|entry| (entry, false))).collect();
        entries.sort_by_key(|(entry, _)| entry.seq);
        let mut record = Record::default();
        for (entry, is_own) in entries {
            let undos = || self.undos.iter().filter(|undo| undo.entries.contains(&entry.seq));
            if is_own {
                let stands = |path: &str| {
                    !undos().any(|undo| undo.paths.iter().any(|undone| undone == path))
                };
                record.add(entry.seq, &entry.event, stands);
            } else {
                record.add_reported(entry.seq, &entry.event);
            }
        }
        for undo in &self.undos {
            record.forget_runs(&undo.entries);
        }
        for entry in &self.own {
            match &entry.event {
                // What is sent back repeats the report's own words.
                Event::Input { origin: Origin::SentBack(depute_log::Objection::Audit), .. } => {}
                Event::Input { content, .. } => record.add_input(&content.text),
                Event::CallFinished { result, .. } => record.add_input(&result.content.text),
                _ => {}
            }
        }
        record
    }

    /// The text that it had from a tool or with its task, and not from another agent's report.
    pub fn first_hand(&self) -> impl Iterator<Item = &str> {
        self.own.iter().filter_map(|entry| match &entry.event {
            Event::Input {
                origin: Origin::User | Origin::Brief | Origin::Task | Origin::Parent,
                content,
                ..
            } => Some(content.text.as_str()),
            Event::CallFinished { tool, result, .. } => {
                let is_report = matches!(tool.as_str(), "task" | "agents");
                (!is_report && (!result.is_error || tool == "bash"))
                    .then_some(&*result.content.text)
            }
            _ => None,
        })
    }
}

/// The agents whose deeds count as those of `id`, and the agents whose results it may pass on.
fn others(state: &State, id: AgentId) -> (Vec<AgentId>, Vec<AgentId>) {
    let Some(agent) = state.agent(id) else { return Default::default() };
    let is_reviewer = |other: &AgentState| other.assignment.reviews.is_some();
    let below = state.subtree(id).into_iter().skip(1);
    let (helpers, mut reported): (Vec<_>, Vec<_>) =
        below.filter(|other| !is_reviewer(other) || other.spec.parent != Some(id)).partition(
            |other| !is_reviewer(other) && state.worktree_of(other.id) == state.worktree_of(id),
        );
    let reviewed = agent.spec.parent.filter(|_| is_reviewer(agent));
    let sources = report_links(&agent.assignment.prompt).map(|(_, source)| source).chain(reviewed);
    reported
        .extend(sources.flat_map(|source| state.subtree(source)).filter(|other| other.id != id));
    let ids = |agents: Vec<&AgentState>| {
        agents.iter().filter(|other| other.ledger.has_acted).map(|other| other.id).collect()
    };
    (ids(helpers), ids(reported))
}

fn own_entries(log: &Log, id: AgentId) -> Result<Vec<Arc<Entry>>, LogError> {
    let mut entries = log.entries(Some(id))?;
    let mut searched = 0;
    while let Some(fork) = entries[searched..].iter().find_map(|entry| match entry.event {
        Event::Opened { fork, .. } => fork.filter(|fork| fork.agent < entry.agent),
        _ => None,
    }) {
        searched = entries.len();
        let inherited = log.entries(Some(fork.agent))?;
        entries.extend(inherited.into_iter().filter(|entry| entry.seq <= fork.seq));
    }
    Ok(entries)
}
