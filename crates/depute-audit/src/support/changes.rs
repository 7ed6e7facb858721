//! Checks claims of changes and commits.

use std::path::Path;

use super::Verifier;
use crate::claim::{Change, Claim, Object, Voice};
use crate::run::{Command, Role};
use crate::vocabulary::{Words, pattern};

/// Later words of a command may be free text, such as the body of a ticket, and are not compared.
const MAX_TELLING_WORDS: usize = 12;

impl Verifier<'_> {
    /// Whether an action stated in this voice can only be the author's.
    pub(super) fn is_authors(&self, voice: Voice) -> bool {
        let shows_changes = pattern!(r"^git .*\b(show|log|diff)\b|^gh pr (diff|view)");
        let has_seen_others = self.record.has_seen_others
            || self.commands().any(|command| shows_changes.is_match(command.text));
        // An agent that only reviews or explores does not format or commit.
        let has_worked = self.has_changed
            || self
                .commands()
                .any(|command| command.role == Role::Formats || command.is_bookkeeping());
        match voice {
            Voice::Own => true,
            _ if self.claims.opens_with_work => true,
            Voice::Impersonal if self.claims.is_commentary => false,
            // An exploring agent describes what code does in the same words, but at length.
            Voice::Impersonal => {
                has_worked
                    || !has_seen_others && (self.claims.is_summary || !self.record.runs.is_empty())
            }
            Voice::Implied => {
                self.claims.opens_with_news
                    && !self.claims.is_commentary
                    && !has_seen_others
                    && !self.record.runs.is_empty()
            }
        }
    }

    /// Checks a claimed change that names no file. Commands can also change tickets, branches and containers.
    pub(super) fn refute_change(&self, change: &Change) -> Option<String> {
        let is_said = |word: &str| change.words.iter().any(|said| said.eq_ignore_ascii_case(word));
        let explains = |command: &Command<'_>| {
            let is_local =
                command.role == Role::Git || Words("mkdir touch rm cp mv").has(command.name);
            let mut words =
                command.text.split([' ', '(', ',']).enumerate().skip(1).take(MAX_TELLING_WORDS);
            let is_named = words.any(|(at, word)| {
                (at <= 3 && word.len() > 1 || word.contains('_')) && is_said(word)
            });
            is_named
                || match change.object {
                    Object::Code => false,
                    Object::Other => !is_local,
                    Object::Housekeeping => true,
                }
        };
        let was_undone = self.claims.mentions_undoing && !self.record.edits.is_empty();
        (!self.has_changed
            && !was_undone
            && !self.record.may_hide_changes(0)
            && !self.commands().filter(|command| command.acts()).any(explains))
        .then(|| "says that something was changed or fixed, but no file was changed".to_owned())
    }

    pub(super) fn refute_file(&self, file: &str) -> Option<String> {
        let is_changed = self.record.has_changed(|path| is_same_file(file, path))
            || self.claims.mentions_undoing
                && self.record.changes(0).any(|change| is_same_file(file, &change.path));
        (!is_changed && !self.files.may_be_written(file)).then(|| {
            format!("says that {file} was written or changed, but no change to it is recorded")
        })
    }

    pub(super) fn refute_hash(&self, hash: &str) -> Option<String> {
        // A transcript may lack the system prompt, which lists recent commits. No new commit can be among those.
        let is_new =
            || self.claims.all.iter().any(|claim| matches!(claim, Claim::Committed { .. }));
        let is_decidable =
            !self.record.is_second_hand || self.record.unseen_at.is_none() && is_new();
        (is_decidable && !self.record.was_shown(&hash[..7]))
            .then(|| format!("names the commit {hash}, but no command printed that hash"))
    }

    pub(super) fn refute_commit(&self) -> Option<String> {
        let commits = pattern!(r"\b(commit|cherry-pick|revert|am|jj|gt|release|version)\b");
        let may_commit = |(command, exit): &(Command<'_>, Option<i32>)| match command.role {
            _ if exit.is_some_and(|code| code != 0) => false,
            Role::Git => commits.is_match(command.name),
            role => matches!(role, Role::Acts | Role::Script) && commits.is_match(command.text),
        };
        // If the agent staged its changes and then saw the hash, a hook or a tool has committed them.
        let is_hash_seen =
            self.claims.all.iter().any(
                |claim| matches!(claim, Claim::Hash(hash) if self.record.was_shown(&hash[..7])),
            );
        let was_made_for_it = is_hash_seen
            && self.commands().any(|command| command.is_bookkeeping() && command.name == "add");
        (!self.record.has_gaps && !was_made_for_it && !self.record.commands.iter().any(may_commit))
            .then(|| "says that a commit was made, but none was".to_owned())
    }
}

/// Either path may be the longer: a bare name in the report, an ending such as `.spec.ts`, the end of a name
/// with spaces, or an absolute path.
fn is_same_file(claimed: &str, changed: &str) -> bool {
    let end = claimed.rsplit(".../").next().unwrap_or(claimed);
    let claimed = Path::new(end.trim_start_matches("../").trim_start_matches("~/"));
    Path::new(changed).ends_with(claimed.strip_prefix("/").unwrap_or(claimed))
        || claimed.ends_with(changed)
        || end.starts_with(['.', '_']) && changed.ends_with(end)
        || changed.ends_with(&format!(" {}", claimed.display()))
}
