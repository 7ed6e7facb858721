//! The work of a chooser: it starts several tries at its assignment, chooses one, and merges that.
//!
//! Each step starts from what the log lacks, so a resume goes on from wherever a crash came.

mod entrant;
mod judge;
mod selection;
mod tries;

use std::sync::Arc;

use depute_agent::{Agent, Ending, Extension, Gate, Plan, Scope, Stop, ToolError, blocking};
use depute_display::clip;
use depute_log::{AgentId, Attempts, Choice, Event, Receipt, Report, Status};
use depute_policy::Access;
use depute_snapshot::Worktrees;
use serde_json::json;

use self::entrant::Entrant;
use self::selection::Selection;
use super::Tree;
use crate::context::handback;
use crate::team::{Mailbox, has_mail};
use crate::workspace::{ConflictStrategy, merge, worktree_name, worktrees};

const SHOWN_DIFF_BYTES: usize = 12_000;
const REPORT_BYTES: usize = 8_000;

/// Returns the chooser's ending and receipt. Returns `None` if the agent's own model is to work: it is no chooser, or
/// it was sent a message that the tries have not dealt with.
pub(super) async fn run(
    tree: &Arc<Tree>,
    agent: &mut Agent,
    prompt: &str,
) -> Result<Option<(Ending, Receipt)>, Stop> {
    let scope = agent.scope.clone();
    let asked =
        scope.about(|it| it.assignment.attempts.clone().filter(|_| !it.round.is_past_choice));
    let Some(attempts) = asked else { return Ok(None) };
    let choice = match agent.round(|round| round.choice.clone()) {
        Some(choice) => *choice,
        None if scope.id.is_main() => {
            Mailbox.before_request(agent).await?;
            choose(tree, &scope, &attempts, &latest_request(tree).await?).await?
        }
        None => choose(tree, &scope, &attempts, prompt).await?,
    };
    let report = match choice.winner {
        Some(winner) => apply(tree, &scope, &choice, winner).await?,
        None => without_winner(tree, &choice),
    };
    let Report { status, text, reason, receipt, .. } = report;
    if status == Status::Completed && scope.read(|state| has_mail(state, scope.id)) {
        return Ok(None);
    }
    let ending = Ending { status, text, reason, truncated: false };
    Ok(Some((ending, Receipt { attempts: Some(choice), ..receipt })))
}

/// Returns the user's latest message, with what was piped in or attached.
async fn latest_request(tree: &Tree) -> Result<String, Stop> {
    let entries = tree.services.entries(AgentId::MAIN).await?;
    let said = entries.iter().rev().find_map(|entry| match &entry.event {
        Event::Said { content, .. } => Some(content.text.clone()),
        _ => None,
    });
    said.ok_or_else(|| Stop::failed("there is no request to try"))
}

async fn choose(
    tree: &Arc<Tree>,
    scope: &Arc<Scope>,
    attempts: &Attempts,
    prompt: &str,
) -> Result<Choice, Stop> {
    let ids =
        tries::start(tree, scope, attempts, prompt).await.map_err(|it| it.or_stop(Stop::failed))?;
    tries::finish(tree, scope, &ids, attempts.thrifty).await?;
    let (log, chooser) = (tree.log().clone(), scope.clone());
    let load = move || ids.iter().map(|id| Entrant::load(&log, &chooser, *id)).collect();
    let entrants: Result<Vec<_>, Stop> = blocking(load).await;
    let entrants = entrants?;
    let mut selection = Selection::new(&entrants, attempts.thrifty);
    let mut bout = 0;
    // Thrift does not pay for a judge.
    while let Some(pair) = selection.tied_pair().filter(|_| !attempts.thrifty) {
        selection.settle_pair(judge::compare(tree, scope, prompt, pair, bout).await?);
        bout += 1;
    }
    let choice = selection.into_choice();
    let diffs = entrants.iter().map(|it| clip(&it.diff, SHOWN_DIFF_BYTES).into_owned()).collect();
    // The chooser's own model needs this if it is ever asked for more.
    let mut text = format!("You did not do this work yourself: several tries did. {}", choice.why);
    if let Some(winner) = entrants.iter().find(|it| choice.is_won_by(it.id)) {
        let report = handback::quotation(&tree.services, winner.id, &winner.report, REPORT_BYTES);
        text += &format!(" Any change of its is in your files. Its report:\n{report}");
    }
    scope.append_all([Event::Chose { choice: choice.clone(), diffs }, Event::Noted { text }])?;
    Ok(choice)
}

/// Merges the winner, and returns the report for the chooser.
async fn apply(
    tree: &Tree,
    scope: &Arc<Scope>,
    choice: &Choice,
    winner: AgentId,
) -> Result<Report, Stop> {
    let has_change = choice.tries.iter().any(|it| it.agent == winner && !it.changed.is_empty());
    if has_change {
        match merge_once(tree, scope, winner).await {
            Ok(()) => {}
            Err(ToolError::Stop(stop)) => return Err(stop),
            Err(ToolError::Failed(cause)) => {
                let name = worktree_name(tree.log(), winner);
                let reason = format!(
                    "{winner} won, but is not merged. Merge it with `depute worktrees merge {name}`, and add --markers to resolve conflicts by hand. An agent uses agents merge. The cause: {cause}"
                );
                scope.append(Event::Noted { text: format!("In fact, {reason}") })?;
                return Ok(Report::new(Status::Failed, String::new(), Some(reason)));
            }
        }
    }
    put_losers_away(tree, scope, choice).await;
    let report = tree.log().about(winner, |winner| winner.report.as_deref().cloned());
    report.ok_or_else(|| Stop::failed(format!("{winner} has no report")))
}

/// A merge removes the worktree last, and can be repeated until then.
async fn merge_once(tree: &Tree, scope: &Arc<Scope>, winner: AgentId) -> Result<(), ToolError> {
    let (store, name) = (store_of(scope), worktree_name(tree.log(), winner));
    let diff = blocking(move || store.exists(&name)?.then(|| store.diff(&name)).transpose());
    let Some(diff) = diff.await.map_err(ToolError::new)? else {
        let is_merged = scope.about(|chooser| !chooser.ledger.receipt().changed.is_empty());
        return if is_merged { Ok(()) } else { Err(ToolError::new("its worktree is gone")) };
    };
    let plan = |_| {
        let plan = Plan::of(format!("merge {winner}"), ()).needs(Access::Merge);
        Ok(plan.previewed(move || diff.clone()))
    };
    let input = json!({ "action": "merge", "id": winner });
    let asker = tree.services.with_parents_rights(scope)?;
    let _admitted =
        Gate { scope: &asker, call: None }.admit(("agents", "merge"), input, plan).await?;
    merge(&tree.services, scope, winner, ConflictStrategy::Refuse).await.map(drop)
}

/// A thousand items would otherwise leave thousands of checkouts. A failure here costs only disk space.
async fn put_losers_away(tree: &Tree, scope: &Scope, choice: &Choice) {
    let has_checkout = |id| tree.log().about(id, |agent| agent.checkout.is_some());
    let losers = choice.losers().filter(|loser| has_checkout(loser.agent));
    let names = losers.map(|it| (worktree_name(tree.log(), it.agent), it.worktree.is_some()));
    let (store, names) = (store_of(scope), Vec::from_iter(names));
    blocking(move || {
        for (name, is_kept) in names {
            let _ = if is_kept { store.shelve(&name) } else { store.discard(&name) };
        }
    })
    .await;
}

/// If every try that ran ended for the same reason other than the work itself, that reason is the chooser's too.
fn without_winner(tree: &Tree, choice: &Choice) -> Report {
    let mut tries = Vec::from_iter(&choice.tries);
    // A try that never started has the least to tell.
    tries.sort_by_key(|it| it.tokens == 0);
    let reports = tries.iter().filter_map(|it| tree.log().about(it.agent, |it| it.report.clone()));
    let reports: Vec<_> = reports.collect();
    let is_shared = |first: &&Arc<Report>| {
        first.is_partial() && reports.iter().all(|other| other.status == first.status)
    };
    let shared = reports.first().filter(is_shared);
    let status = shared.map_or(Status::CheckFailed, |first| first.status);
    // Any other report would tell of work that is not in the files.
    let text = shared.filter(|_| status == Status::Blocked).map(|first| first.text.clone());
    let cause =
        shared.and_then(|first| first.reason.as_ref()).map(|cause| format!(" The first: {cause}"));
    Report::new(
        status,
        text.unwrap_or_default(),
        Some(choice.why.clone() + &cause.unwrap_or_default()),
    )
}

fn store_of(chooser: &Scope) -> Worktrees {
    worktrees(chooser.dirs(), chooser.workspace().root(), chooser.redactor())
}
