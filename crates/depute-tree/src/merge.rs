//! Brings a child's work into its parent's files, or takes one of the ways out of a conflict.

use std::path::Path;
use std::sync::Arc;

use depute_agent::text::list;
use depute_agent::{Scope, ToolError, frame};
use depute_log::{AgentId, Event};
use depute_snapshot::{Change, Conflict, Destination, Error, Merged, OnConflict, Rebased};
use depute_undo::Pending;
use serde::Deserialize;

use crate::tree::Tree;
use crate::worktree::{blocking, worktrees, worktrees_without};

/// Their packages lie in an ignored folder, and no build fetches them by itself.
const MANIFESTS: [&str; 5] =
    ["package.json", "pyproject.toml", "requirements.txt", "Gemfile", "composer.json"];

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum WayOut {
    #[default]
    #[serde(alias = "")]
    Refuse,
    /// The parent resolves the conflicts.
    Markers,
    /// The child does.
    Rebase,
}

impl Tree {
    /// Returns what the parent is told.
    pub async fn merge_worktree(
        &self,
        parent: &Arc<Scope>,
        child: AgentId,
        way_out: WayOut,
    ) -> Result<String, ToolError> {
        let on_conflict =
            if way_out == WayOut::Markers { OnConflict::Mark } else { OnConflict::Refuse };
        let (scope, name) = (parent.clone(), self.worktree_name(child));
        let merged = blocking(move || {
            let _turn = scope.place.file_lock.lock();
            let _writing = scope.place.begin_writing(scope.id);
            let shelf =
                worktrees(&scope.services.dirs, scope.workspace().root(), scope.log().redactor());
            let mut pending = Pending::default();
            let announce = |changes: &[Change]| {
                scope.begin_write(changes, Some(child)).map(|begun| pending = begun)
            };
            let merged =
                shelf.merge(&name, on_conflict, (&scope.place.tracker, scope.log().id()), announce);
            Ok((merged, pending))
        });
        // Only its own parent can continue a child.
        let is_own = self.log().about(child, |child| child.spec.parent) == Some(parent.id);
        match merged.await.map_err(ToolError::Failed)? {
            (Ok(merged), pending) => record(parent, child, merged, pending),
            (Err(Error::Conflict(_)), _) if way_out == WayOut::Rebase && is_own => {
                self.rebase(parent, child).await
            }
            (Err(Error::Conflict(conflicts)), _) => Err(refusal(parent, &conflicts, is_own)),
            (Err(error), _) => Err(ToolError::new(error)),
        }
    }

    async fn rebase(&self, parent: &Arc<Scope>, child: AgentId) -> Result<String, ToolError> {
        let (is_remote, is_alive) =
            self.log().about(child, |child| (child.spec.remote, child.status.is_alive()));
        let destination = if is_remote { Destination::Worker } else { Destination::Local };
        let (scope, name, rights) =
            (parent.clone(), self.worktree_name(child), self.rights_of(child));
        let rebased = blocking(move || {
            let denied = scope.services.policy.denied_paths(&rights, scope.workspace());
            let _turn = scope.place.file_lock.lock();
            worktrees_without(&scope.services, scope.workspace().root(), &denied).rebase(
                &name,
                destination,
                &scope.place.tracker,
            )
        });
        let Rebased { conflicts, backup_dir } = rebased.await.map_err(ToolError::Failed)?;
        let conflicts = Conflict::to_resolve(&conflicts);
        let set_aside = backup_dir.map(|folder| {
            format!("\nThe old checkout's ignored files and commits are in {}.", folder.display())
        });
        let set_aside = set_aside.unwrap_or_default();
        let text = format!(
            "Your checkout was made again from your parent's present files, with your work on top. Resolve these \
             conflicts so that both sides' work is kept, and leave no marker or .child file:\n{conflicts}{set_aside}"
        );
        self.log().append(child, Event::Noted { text })?;
        let tool = if is_alive { "send" } else { "task and task_id" };
        Ok(format!(
            "Nothing was merged. The worktree of {child} now starts from your present files. Continue {child} with \
             {tool}: it will be told to resolve these. Then merge again.\n{}",
            frame::escape(&(conflicts + &set_aside))
        ))
    }
}

fn record(
    parent: &Scope,
    child: AgentId,
    Merged { changes, conflicts }: Merged,
    pending: Pending,
) -> Result<String, ToolError> {
    let paths: Vec<_> = changes.iter().map(|change| change.path.clone()).collect();
    let changed = Event::Changed {
        changes,
        uncertain: false,
        fingerprint: None,
        merged: Some(child),
        during: None,
    };
    pending.finish(parent.log(), parent.id, changed)?;
    let mut files =
        if paths.is_empty() { "nothing changed".to_owned() } else { list(&paths, 2_000) };
    if paths.iter().any(|path| MANIFESTS.iter().any(|name| Path::new(path).ends_with(name))) {
        files += "\nPackages that it installed are not merged. If it changed the dependencies, install them here.";
    }
    Ok(match conflicts.is_empty() {
        true => format!("Merged {child}: {files}"),
        false => format!(
            "Merged {child}: {files}\nNow resolve these conflicts:\n{}",
            frame::escape(&Conflict::to_resolve(&conflicts))
        ),
    })
}

fn refusal(parent: &Scope, conflicts: &[Conflict], can_continue: bool) -> ToolError {
    // A conflict must not be a way to read what the parent may not.
    let visible = parent.services.policy.visible(&parent.rights(), parent.workspace());
    let explained =
        Conflict::explain(conflicts, |path| visible(&parent.workspace().root().join(path)));
    let rebase = if can_continue { ", or \"rebase\" to have the sub-agent do it" } else { "" };
    ToolError::new(format!(
        "nothing was merged, and both sides are intact. Merge again with on_conflict \"markers\" to resolve these \
         conflicts yourself{rebase}.\n{}",
        frame::escape(&explained)
    ))
}
