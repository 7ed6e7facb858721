//! Gathers the record that claims are held against.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use depute_agent::Scope;
use depute_audit::{ClaimKind, Ran, Record};
use depute_log::{ContextMode, Entry, Event, LogError};
use depute_snapshot::Change;

/// What its children did counts too: a lead may say that a bug is fixed when a child fixed it.
pub(super) fn unsupported(scope: &Scope, report: &str) -> Result<Vec<String>, LogError> {
    let claims = depute_audit::claims(report);
    if claims.is_empty() {
        return Ok(Vec::new());
    }
    let (mut changed, mut workers, mut first_command) = (Vec::new(), Vec::new(), None);
    {
        let state = scope.log().state();
        // A fork remembers its parent's work as its own.
        let is_fork = scope.spec.context == ContextMode::Fork;
        let forked_from =
            scope.spec.parent.filter(|_| is_fork).and_then(|parent| state.agent(parent));
        for agent in state.subtree(scope.id).into_iter().chain(forked_from) {
            // Work in a worktree counts once it is merged, which is a change by whoever merges it.
            if Some(agent.id) == scope.spec.parent
                || state.worktree_of(agent.id) == state.worktree_of(scope.id)
            {
                changed.extend(agent.ledger.changed.keys().cloned());
            }
            if agent.ledger.has_run_commands() {
                first_command = first_command.into_iter().chain(agent.started_at).min();
            }
            workers.extend(
                (agent.ledger.has_run_commands() || !agent.ledger.changed.is_empty())
                    .then_some(agent.id),
            );
        }
    }
    changed.extend(claims.iter().filter_map(|claim| match (&claim.kind, first_command) {
        (ClaimKind::Wrote { path }, Some(since))
            if is_modified_since(scope, path, since) || is_scratch(scope, path) =>
        {
            Some(path.clone())
        }
        _ => None,
    }));
    let claims_passing = claims.iter().any(|claim| matches!(claim.kind, ClaimKind::TestsPass));
    let entries = if claims_passing { scope.log().entries_of(&workers)? } else { Vec::new() };
    let commands: Vec<_> = entries.iter().filter_map(|entry| as_run(&entry.event)).collect();
    let mut facts =
        depute_audit::unsupported(&claims, &Record { changed: &changed, commands: &commands });
    if facts.is_empty() {
        facts.extend(edited_since_last_test(&entries).map(|path| {
            format!("The report says that tests pass, but {path} was edited after they last ran.")
        }));
    }
    Ok(facts)
}

fn as_run(event: &Event) -> Option<Ran<'_>> {
    match event {
        Event::Ran { command, exit, tail, .. } => {
            Some(Ran { command, exit: *exit, output_tail: tail })
        }
        Event::Checked { check } => {
            Some(Ran { command: &check.command, exit: check.exit, output_tail: "" })
        }
        _ => None,
    }
}

/// A command's changes to an ignored file are not in the log, so the file's own time must speak for them.
fn is_modified_since(scope: &Scope, path: &str, since_ms: u64) -> bool {
    let modified = scope.workspace().locate(path).real.metadata().and_then(|file| file.modified());
    let is_recorded = scope.log().state().last_writer(scope.id, path).is_some();
    !is_recorded && modified.is_ok_and(|time| time >= UNIX_EPOCH + Duration::from_millis(since_ms))
}

/// Whether one of its commands names this temporary file. The sandbox has a temporary folder of its own.
fn is_scratch(scope: &Scope, path: &str) -> bool {
    let name = ["$TMPDIR/", "/tmp/"].iter().find_map(|folder| path.strip_prefix(folder));
    name.is_some_and(|name| {
        scope.about(|agent| agent.ledger.commands.iter().any(|run| run.command.contains(name)))
    })
}

/// A file that tests may depend on, and that was edited after the last of them ran.
fn edited_since_last_test(entries: &[Arc<Entry>]) -> Option<&str> {
    let is_test = |entry: &Arc<Entry>| {
        matches!(entry.event, Event::Checked { .. })
            || as_run(&entry.event).is_some_and(|run| run.runs_tests())
    };
    let after = &entries[entries.iter().rposition(is_test)? + 1..];
    after.iter().enumerate().find_map(|(at, entry)| {
        let Event::Changed { changes, fingerprint, uncertain: false, merged: None } = &entry.event
        else {
            return None;
        };
        // A command is logged after its changes. One that only adds or removes files is tidying up.
        let command = after.get(at + 1).and_then(|next| as_run(&next.event));
        let is_edit = |change: &&Change| {
            fingerprint.is_some()
                || command.is_some_and(|run| !run.formats())
                    && change.before.and(change.after).is_some()
        };
        changes
            .iter()
            .filter(is_edit)
            .map(|change| change.path.as_str())
            .find(|path| may_affect_tests(path))
    })
}

fn may_affect_tests(path: &str) -> bool {
    const INERT: [&str; 10] =
        ["md", "txt", "rst", "adoc", "log", "lock", "pyc", "png", "svg", "example"];
    let extension = Path::new(path).extension().and_then(OsStr::to_str);
    !path.starts_with('.') && extension.is_some_and(|extension| !INERT.contains(&extension))
}
