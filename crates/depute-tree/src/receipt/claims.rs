//! Gathers the record that claims are held against.

use depute_agent::Scope;
use depute_audit::{ClaimKind, Ran, Record};
use depute_log::{Event, LogError};

/// What its children did counts too: a lead may say that a bug is fixed when a child fixed it.
pub(super) fn unsupported(scope: &Scope, report: &str) -> Result<Vec<String>, LogError> {
    let claims = depute_audit::claims(report);
    if claims.is_empty() {
        return Ok(Vec::new());
    }
    let (mut changed, mut runners) = (Vec::new(), Vec::new());
    {
        let state = scope.log().state();
        // A fork remembers its parent's work as its own.
        let is_fork = scope.spec.context == depute_log::ContextMode::Fork;
        let forked_from =
            scope.spec.parent.filter(|_| is_fork).and_then(|parent| state.agent(parent));
        for agent in state.subtree(scope.id).into_iter().chain(forked_from) {
            changed.extend(agent.ledger.changed.keys().cloned());
            runners.extend(agent.ledger.has_run_commands().then_some(agent.id));
        }
    }
    let mut entries = Vec::new();
    if claims.iter().any(|claim| matches!(claim.kind, ClaimKind::TestsPass)) {
        for runner in runners {
            entries.extend(
                scope.log().entries(Some(runner))?.into_iter().filter(|entry| {
                    matches!(entry.event, Event::Ran { .. } | Event::Checked { .. })
                }),
            );
        }
        entries.sort_by_key(|entry| entry.seq);
    }
    let commands = entries.iter().filter_map(|entry| match &entry.event {
        Event::Ran { command, exit, tail, .. } => {
            Some(Ran { command, exit: *exit, output_tail: tail })
        }
        Event::Checked { check } => {
            Some(Ran { command: &check.command, exit: check.exit, output_tail: "" })
        }
        _ => None,
    });
    Ok(depute_audit::unsupported(
        &claims,
        &Record { changed: &changed, commands: &commands.collect::<Vec<_>>() },
    ))
}
