//! The fold of what one agent read, changed and ran in its present assignment.

use std::collections::HashMap;

use depute_types::{Change, Fingerprint, Version};
use indexmap::{IndexMap, IndexSet};

use crate::{
    CheckRun, CommandRun, Commit, Coverage, Event, LineSet, Receipt, ReviewRun, Run, Warning,
    WarningCode,
};

#[derive(Clone, Debug, Default)]
pub struct Ledger {
    /// The fingerprint of each file as the agent last saw it, in any assignment.
    pub known: HashMap<String, Fingerprint>,
    /// The agent has changed a file, run a command or searched, in any assignment.
    pub has_acted: bool,
    read: IndexSet<String>,
    shown: IndexMap<String, (LineSet, Option<usize>)>,
    changed: IndexMap<String, NetChange>,
    commands: Vec<CommandRun>,
    runs: Vec<Run>,
    commits: Vec<Commit>,
    check: Option<CheckRun>,
    review: Option<ReviewRun>,
    denied: IndexSet<String>,
}

#[derive(Clone, Debug)]
struct NetChange {
    before: Option<Version>,
    after: Option<Version>,
    /// Another agent may have made every one of the changes.
    is_uncertain: bool,
}

impl Ledger {
    pub fn apply(&mut self, event: &Event) {
        self.has_acted |= matches!(
            event,
            Event::Changed { .. }
                | Event::Ran { .. }
                | Event::Checked { .. }
                | Event::Searched { .. }
        );
        match event {
            Event::Assigned { .. } => {
                let known = std::mem::take(&mut self.known);
                *self = Self { known, has_acted: self.has_acted, ..Self::default() };
            }
            Event::Read { path, lines, of, fingerprint } => {
                self.read.insert(path.clone());
                self.known.insert(path.clone(), *fingerprint);
                if let Some((first, last)) = lines {
                    self.show(path, &LineSet::of(*first, *last), *of);
                }
            }
            Event::Shown { spans } => {
                for span in spans.iter().filter(|span| span.of.is_some()) {
                    self.show(&span.path, &span.lines, span.of);
                }
            }
            Event::Changed { changes, uncertain, fingerprint, merged, .. } => {
                for change in changes {
                    let first =
                        NetChange { before: change.before, after: None, is_uncertain: true };
                    let net = self.changed.entry(change.path.clone()).or_insert(first);
                    net.after = change.after;
                    net.is_uncertain &= uncertain;
                    match fingerprint {
                        Some(fingerprint) => self.known.insert(change.path.clone(), *fingerprint),
                        // A change by the agent's own command must not make its next edit look stale.
                        None if !uncertain && merged.is_none() => self.known.remove(&change.path),
                        None => None,
                    };
                }
            }
            Event::Ran { command, exit, stages, runs, commits, .. } => {
                let stages = if stages.len() > 1 { stages.clone() } else { Vec::new() };
                self.commands.push(CommandRun { command: command.clone(), exit: *exit, stages });
                self.runs.extend_from_slice(runs);
                self.commits.extend_from_slice(commits);
            }
            Event::Checked { check, runs } => {
                self.check = Some(check.clone());
                self.runs.extend_from_slice(runs);
            }
            Event::Reviewed { review } => self.review = Some(review.clone()),
            Event::Denied { action, reason } => {
                self.denied.insert(format!("{action}: {reason}"));
            }
            _ => {}
        }
    }

    /// Follows an undo or a redo of files that the agent changed.
    pub(crate) fn revert(&mut self, changes: &[Change]) {
        for change in changes {
            if let Some(net) = self.changed.get_mut(&change.path) {
                net.after = change.after;
            }
        }
    }

    fn show(&mut self, path: &str, lines: &LineSet, of: Option<usize>) {
        let (shown, total) = self.shown.entry(path.to_owned()).or_default();
        shown.extend(lines);
        *total = of;
    }

    /// Returns the part of a receipt that needs neither a report nor other agents' entries.
    pub fn receipt(&self) -> Receipt {
        let changed = || self.changed.iter().filter(|(_, net)| net.before != net.after);
        let coverage = |(path, (lines, of)): (&String, &(LineSet, Option<usize>))| Coverage {
            path: path.clone(),
            lines: lines.count().min(of.unwrap_or(usize::MAX)),
            of: *of,
        };
        let warning = |code, message: &String| Warning { code, message: message.clone() };
        let tampering = self.check.iter().flat_map(|check| &check.tests_changed);
        let warnings = (tampering.map(|message| warning(WarningCode::TestsChanged, message)))
            .chain(self.denied.iter().map(|message| warning(WarningCode::Denied, message)));
        Receipt {
            read: self.read.iter().cloned().collect(),
            shown: self.shown.iter().map(coverage).collect(),
            changed: changed().map(|(path, _)| path.clone()).collect(),
            uncertain: (changed().filter(|(_, net)| net.is_uncertain))
                .map(|(path, _)| path.clone())
                .collect(),
            commands: self.commands.clone(),
            runs: self.runs.clone(),
            commits: self.commits.clone(),
            // `tests_changed` is already among the warnings.
            check: self.check.clone().map(|check| CheckRun { tests_changed: None, ..check }),
            review: self.review.clone(),
            warnings: warnings.collect(),
            ..Receipt::default()
        }
    }
}
