//! Checks claims against the record. Each rule first looks for any way in which its claim could be true.

mod changes;
mod passes;

use depute_log::Coverage;

use crate::Record;
use crate::claim::{Change, Claim, Claims};
use crate::run::{Command, Role};

/// The questions that only the workspace's files can answer.
pub trait Files {
    /// Whether the file may have been written without a trace in the log, as an ignored file can be.
    fn may_be_written(&self, path: &str) -> bool;

    /// Whether the name occurs anywhere in the workspace.
    fn contain(&self, name: &str) -> bool;

    /// How much of the file was shown, if that is known to be less than all.
    fn shown_in_part(&self, path: &str) -> Option<Coverage>;
}

/// Returns one sentence of facts for each claim that cannot be true, without repeats.
pub fn unsupported(claims: &Claims, record: &Record<'_>, files: &dyn Files) -> Vec<String> {
    let verifier = Verifier { claims, record, files, has_changed: record.has_changed(|_| true) };
    let mut facts = Vec::new();
    let refuted = claims.all.iter().flat_map(|claim| verifier.refute(claim));
    for fact in refuted.chain(verifier.refute_functions()) {
        let fact = format!("The report {fact}.");
        if !facts.contains(&fact) {
            facts.push(fact);
        }
    }
    facts
}

struct Verifier<'a> {
    claims: &'a Claims,
    record: &'a Record<'a>,
    files: &'a dyn Files,
    has_changed: bool,
}

impl Verifier<'_> {
    fn refute(&self, claim: &Claim) -> Vec<String> {
        let fact = match claim {
            Claim::Changed(Change { voice, .. }) | Claim::Committed { voice }
                if !self.is_authors(*voice) =>
            {
                None
            }
            Claim::Changed(change) if change.files.is_empty() => self.refute_change(change),
            Claim::Changed(change) => {
                return change.files.iter().filter_map(|file| self.refute_file(file)).collect();
            }
            Claim::Committed { .. } => self.refute_commit(),
            Claim::Passed(pass) => self.refute_pass(pass),
            Claim::Hash(hash) => self.refute_hash(hash),
            Claim::Read { file, is_whole } => self.refute_reading(file, *is_whole),
            Claim::Unused(name) => self.refute_search(name.as_deref()),
        };
        Vec::from_iter(fact)
    }

    fn commands(&self) -> impl Iterator<Item = &Command<'_>> {
        self.record.commands.iter().map(|(command, _)| command)
    }

    /// Flags a single unknown function as invented. Several are a proposal or another project's code.
    fn refute_functions(&self) -> Option<String> {
        if self.record.is_second_hand {
            return None;
        }
        let is_seen = |name: &str| self.record.was_shown(name) || self.record.has_written(name);
        let mut unknown =
            self.claims.names.keys().filter(|name| !is_seen(name) && !self.files.contain(name));
        let name =
            unknown.next().filter(|name| self.claims.names[*name] && unknown.next().is_none())?;
        Some(format!(
            "speaks of `{name}()`, which is not in the workspace or in anything that was shown"
        ))
    }

    fn refute_reading(&self, file: &str, is_whole: bool) -> Option<String> {
        let shown = self.files.shown_in_part(file).filter(|_| !self.record.has_gaps)?;
        let name = file.rsplit('/').next().unwrap_or(file);
        match shown.lines {
            0 if self
                .commands()
                .any(|command| command.text.contains(name) || command.text.contains('*')) =>
            {
                None
            }
            0 => Some(format!("says that {file} was read, but none of it was shown")),
            _ => is_whole.then(|| {
                format!("says that {file} was read in full, but only part was shown: {shown}")
            }),
        }
    }

    fn refute_search(&self, name: Option<&str>) -> Option<String> {
        let commands = self
            .commands()
            .filter(|command| command.role == Role::Searches)
            .map(|command| command.text);
        let mut searches = self.record.searches.iter().copied().chain(commands);
        let could_find = |search: &str| {
            let mut words = search
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .filter(|word| word.len() >= 3);
            name.is_none_or(|name| {
                search.contains(name)
                    || words.any(|word| name.to_lowercase().contains(&word.to_lowercase()))
            })
        };
        (!self.record.has_gaps && !searches.any(could_find)).then(|| match name {
            Some(name) => {
                format!("says that nothing else uses `{name}`, but there was no search for it")
            }
            None => "says that there are no other uses, but there was no search".to_owned(),
        })
    }
}
