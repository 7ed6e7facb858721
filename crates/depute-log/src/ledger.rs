//! The fold of what one agent read, changed and ran.

use std::collections::HashMap;

use depute_files::Fingerprint;
use indexmap::{IndexMap, IndexSet};

use crate::{CheckRun, CommandRun, Event, Receipt, ReviewRun, Warning, WarningCode};

#[derive(Clone, Debug, Default)]
pub struct Ledger {
    pub read: IndexSet<String>,
    /// Each changed path, and whether it is uncertain who changed it.
    pub changed: IndexMap<String, bool>,
    pub commands: Vec<CommandRun>,
    /// The content of each file as this agent last knew it.
    pub known: HashMap<String, Fingerprint>,
    check: Option<CheckRun>,
    review: Option<ReviewRun>,
    denied: IndexSet<String>,
}

impl Ledger {
    pub(crate) fn apply(&mut self, event: &Event) {
        match event {
            Event::Assigned { .. } => (self.check, self.review) = (None, None),
            Event::Read { path, fingerprint, .. } => {
                self.read.insert(path.clone());
                self.known.insert(path.clone(), *fingerprint);
            }
            Event::Changed { changes, uncertain, fingerprint, merged } => {
                for change in changes {
                    *self.changed.entry(change.path.clone()).or_insert(true) &= uncertain;
                    match fingerprint {
                        Some(fingerprint) => self.known.insert(change.path.clone(), *fingerprint),
                        // Its own command's work must not make its next edit look stale.
                        None if !uncertain && merged.is_none() => self.known.remove(&change.path),
                        None => None,
                    };
                }
            }
            Event::Ran { command, exit, .. } => {
                self.commands.push(CommandRun { command: command.clone(), exit: *exit });
            }
            Event::Checked { check } => self.check = Some(check.clone()),
            Event::Reviewed { review } => self.review = Some(review.clone()),
            Event::Denied { action, reason } => {
                self.denied.insert(format!("{action}: {reason}"));
            }
            _ => {}
        }
    }

    pub fn has_run_commands(&self) -> bool {
        !self.commands.is_empty() || self.check.is_some()
    }

    /// The part of a receipt that needs no report.
    pub fn receipt(&self) -> Receipt {
        let denial =
            |message: &String| Warning { code: WarningCode::Denied, message: message.clone() };
        Receipt {
            read: self.read.iter().cloned().collect(),
            changed: self.changed.keys().cloned().collect(),
            uncertain: self
                .changed
                .iter()
                .filter(|(_, unsure)| **unsure)
                .map(|(path, _)| path.clone())
                .collect(),
            commands: self.commands.clone(),
            citations: Vec::new(),
            check: self.check.clone(),
            review: self.review.clone(),
            warnings: self.denied.iter().map(denial).collect(),
        }
    }
}
