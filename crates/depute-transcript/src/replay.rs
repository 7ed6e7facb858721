//! Goes through an agent's facts in order, and judges each report by those before it.

use depute_audit::{Claims, Files, Record};
use depute_log::{Coverage, Event, Ledger, Receipt, Warning, WarningCode};
use depute_types::Fingerprint;

use crate::facts::{Fact, Held};
use crate::pages::Pages;
use crate::{Audited, Keys};

pub(crate) fn replay(facts: &[Held], agent: &str, keys: &Keys) -> Vec<Audited> {
    let mut state = State { record: Record::second_hand(), ..State::default() };
    let mut judged = Vec::new();
    // The numbers leave room for a gap on either side of a command.
    for (seq, held) in (3..).step_by(3).zip(facts) {
        match &held.fact {
            Fact::Report { line, text, is_groundless } => {
                let receipt = state.receipt(text, *is_groundless, keys);
                let accused = receipt.accuses();
                let (agent, report) = (agent.to_owned(), keys.hide(text));
                judged.push(Audited { agent, line: *line, report, accused, receipt });
            }
            Fact::Judged(audited) => judged.push(Audited::clone(audited)),
            _ => state.add(seq, held),
        }
    }
    judged
}

#[derive(Default)]
struct State<'a> {
    record: Record<'a>,
    ledger: Ledger,
    pages: Pages<'a>,
    /// The fact that began the turn.
    since: u64,
    failed_edits: Vec<(u64, &'a str)>,
    scripts: Vec<&'a str>,
    /// Whether a command did more than show or search.
    has_run_programs: bool,
}

impl<'a> State<'a> {
    fn add(&mut self, seq: u64, Held { fact, is_own }: &'a Held) {
        match fact {
            Fact::Turn => (self.ledger, self.since) = (Ledger::default(), seq),
            Fact::Text(text) => self.record.add_input(text),
            Fact::Page(page) => {
                self.pages.add(seq, page);
                self.record.add_input(&page.text);
                self.ledger.apply(&Event::Read {
                    path: page.path.clone(),
                    lines: Some((page.first, page.last)),
                    of: page.of,
                    fingerprint: Fingerprint::of_bytes(b""),
                });
            }
            Fact::Event(event) => self.add_event(seq, event, *is_own),
            Fact::Command(command) => {
                if command.is_cut {
                    self.record.add_unseen(seq - 1);
                }
                self.add_event(seq, &command.event, *is_own);
                if command.is_open {
                    self.record.add_unseen(seq + 1);
                }
                if let Event::Ran { command, .. } = &command.event {
                    self.scripts.push(command);
                }
                self.has_run_programs |= !command.only_looks;
            }
            Fact::NotEdited(path) => self.failed_edits.push((seq, path)),
            Fact::Unseen => self.record.add_unseen(seq),
            Fact::Report { .. } | Fact::Judged(_) => {}
        }
    }

    fn add_event(&mut self, seq: u64, event: &'a Event, is_own: bool) {
        self.record.add(seq, event, |_| true);
        if is_own {
            self.ledger.apply(event);
        }
    }

    fn receipt(&self, report: &str, is_groundless: bool, keys: &Keys) -> Receipt {
        let mut receipt = self.ledger.receipt();
        let check = |citation| self.pages.check(citation, &self.record, self.since, keys);
        let citations = depute_audit::citations(report);
        let checked = citations.iter().map(check).collect();
        // The record's commands have their keys hidden, and a warning may quote the report.
        let claims = Claims::of(&keys.hide(report));
        depute_audit::judge(&mut receipt, &claims, checked, &self.record, self, self.since);
        if is_groundless {
            let message = depute_audit::NO_CALLS.to_owned();
            receipt.warnings.push(Warning { code: WarningCode::NoToolCalls, message });
        }
        receipt
    }
}

impl Files for State<'_> {
    fn may_be_written(&self, path: &str) -> bool {
        let name = file_name(path);
        match self.failed_edits.iter().rfind(|(_, failed)| file_name(failed) == name) {
            // The agent still had the change to make, so only what came later, or named the file, can have made it.
            Some((seq, _)) => {
                self.record.may_hide_changes(*seq) || self.record.has_command_naming(path)
            }
            None => self.has_run_programs || self.record.may_hide_changes(0),
        }
    }

    /// A transcript cannot show that a name is nowhere in the workspace.
    fn contain(&self, _: &str) -> bool {
        true
    }

    fn shown_in_part(&self, path: &str) -> Option<Coverage> {
        let may_show = |script: &&str| script.contains(file_name(path)) || script.contains('*');
        let is_edited =
            |part: &Coverage| self.record.changes(0).any(|change| change.path == part.path);
        let part = self.pages.shown_in_part(path)?;
        (!self.scripts.iter().any(may_show) && !is_edited(&part)).then_some(part)
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
