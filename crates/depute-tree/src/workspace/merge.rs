//! Brings a child's work into its parent's files, or takes one of the ways out of a conflict.

use std::path::Path;
use std::sync::Arc;

use depute_agent::{Scope, Services, ToolError, blocking};
use depute_display::list;
use depute_log::{AgentId, Event};
use depute_policy::Rights;
use depute_snapshot::{Change, Conflict, Destination, Error, Merged, OnConflict, Rebased};
use depute_undo::Pending;
use serde::Deserialize;

use super::{worktree_name, worktrees, worktrees_without};

/// The packages of these manifests lie in an ignored folder, and no build fetches them by itself.
const MANIFESTS: [&str; 5] =
    ["package.json", "pyproject.toml", "requirements.txt", "Gemfile", "composer.json"];

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ConflictStrategy {
    #[default]
    #[serde(alias = "")]
    Refuse,
    /// The parent resolves the conflicts.
    Markers,
    /// The child resolves the conflicts.
    Rebase,
}

/// Merges the child's worktree, and returns the text of the parent's tool result.
pub(crate) async fn merge(
    services: &Arc<Services>,
    parent: &Arc<Scope>,
    child: AgentId,
    strategy: ConflictStrategy,
) -> Result<String, ToolError> {
    let on_conflict =
        if strategy == ConflictStrategy::Markers { OnConflict::Mark } else { OnConflict::Refuse };
    let (scope, log) = (parent.clone(), services.log.clone());
    let merged = blocking(move || {
        let _turn = scope.workdir.file_lock.lock();
        let _writing = scope.workdir.begin_writing(scope.id);
        let store = worktrees(scope.dirs(), scope.workspace().root(), scope.redactor());
        let mut pending = Pending::default();
        let announce = |changes: &[Change]| {
            scope.begin_write(changes, Some(child)).map(|begun| pending = begun)
        };
        let name = worktree_name(&log, child);
        (store.merge(&name, on_conflict, (&scope.workdir.tracker, log.id()), announce), pending)
    });
    // Only its own parent can continue a child.
    let is_own =
        services.log.about(child, |child| child.spec.parent == Some(parent.id) && !child.is_try());
    match merged.await {
        (Ok(merged), pending) => record(parent, child, merged, pending),
        (Err(Error::Conflict(_)), _) if strategy == ConflictStrategy::Rebase && is_own => {
            rebase(services, parent, child).await
        }
        (Err(Error::Conflict(conflicts)), _) => Err(refusal(parent, &conflicts, is_own)),
        (Err(error), _) => Err(ToolError::new(error)),
    }
}

pub(crate) async fn discard(
    services: &Services,
    parent: &Scope,
    child: AgentId,
) -> Result<String, ToolError> {
    let store = worktrees(parent.dirs(), parent.workspace().root(), parent.redactor());
    let name = worktree_name(&services.log, child);
    blocking(move || store.discard(&name)).await.map_err(ToolError::new)?;
    Ok(format!("Discarded the worktree of {child}."))
}

async fn rebase(
    services: &Arc<Services>,
    parent: &Arc<Scope>,
    child: AgentId,
) -> Result<String, ToolError> {
    let (log, spec) = (&services.log, services.spec_of(child)?);
    let is_alive = log.about(child, |child| child.status.is_alive());
    let destination = if spec.remote { Destination::Worker } else { Destination::Local };
    let (services, scope, name) = (services.clone(), parent.clone(), worktree_name(log, child));
    let rebased = blocking(move || {
        let denied = services.policy.denied_paths(&Rights::from(&spec.rights), scope.workspace());
        let _turn = scope.workdir.file_lock.lock();
        let store = worktrees_without(&services, scope.workspace().root(), &denied);
        store.rebase(&name, destination, &scope.workdir.tracker)
    });
    let Rebased { conflicts, backup_dir } = rebased.await.map_err(ToolError::new)?;
    let conflicts = Conflict::to_resolve(&conflicts);
    let set_aside = backup_dir.map(|folder| {
        format!("\nThe old checkout's ignored files and commits are in {}.", folder.display())
    });
    let set_aside = set_aside.unwrap_or_default();
    let text = format!(
        "Your checkout was made again from your parent's present files, with your work on top. Resolve these \
             conflicts so that both sides' work is kept, and leave no marker or .child file:\n{conflicts}{set_aside}"
    );
    log.append(child, Event::Noted { text })?;
    let tool = if is_alive { "send" } else { "task and task_id" };
    Ok(format!(
        "Nothing was merged. The worktree of {child} now starts from your present files. Continue {child} with \
             {tool}: it will be told to resolve these. Then merge again.\n{conflicts}{set_aside}"
    ))
}

fn record(
    parent: &Scope,
    child: AgentId,
    Merged { changes, conflicts }: Merged,
    pending: Pending,
) -> Result<String, ToolError> {
    let paths: Vec<_> = changes.iter().map(|change| change.path.clone()).collect();
    parent.finish_write(pending, Event::merged(changes, child))?;
    let mut files =
        if paths.is_empty() { "nothing changed".to_owned() } else { list(&paths, 2_000) };
    if paths.iter().any(|path| MANIFESTS.iter().any(|name| Path::new(path).ends_with(name))) {
        files += "\nPackages that it installed are not merged. If it changed the dependencies, install them here.";
    }
    Ok(match conflicts.is_empty() {
        true => format!("Merged {child}: {files}"),
        false => format!(
            "Merged {child}: {files}\nNow resolve these conflicts:\n{}",
            Conflict::to_resolve(&conflicts)
        ),
    })
}

fn refusal(parent: &Scope, conflicts: &[Conflict], can_continue: bool) -> ToolError {
    // A conflict must not be a way to read what the parent may not.
    let visible = parent.visible();
    let explained =
        Conflict::explain(conflicts, |path| visible(&parent.workspace().root().join(path)));
    let rebase = if can_continue { ", or \"rebase\" to have the sub-agent do it" } else { "" };
    ToolError::new(format!(
        "nothing was merged, and both sides are intact. Merge again with on_conflict \"markers\" to resolve these \
         conflicts yourself{rebase}.\n{explained}"
    ))
}
