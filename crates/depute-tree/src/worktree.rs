//! A child's own checkout: made when it starts, put away when it ends, merged when its parent says.

use std::path::Path;
use std::sync::Arc;

use depute_agent::{Place, Scope, Stop, ToolError};
use depute_config::Dirs;
use depute_files::Workspace;
use depute_log::{AgentId, Checkout, Event, Redactor};
use depute_snapshot::{Saved, Worktrees};

use crate::tree::Tree;
use crate::worktree_setup::Setup;

pub(crate) const UNCHANGED: &str = "worktree: unchanged, and removed";

/// The worktrees made from the workspace at `root`.
pub fn worktrees(dirs: &Dirs, root: &Path, keys: &Redactor) -> Worktrees {
    let worktrees = Worktrees::new(root, &dirs.worktrees())
        .also_finding(&dirs.state.join("worktrees"))
        .withholding(keys.secrets());
    Place::never_copied(dirs).fold(worktrees, |worktrees, path| worktrees.excluding(&path))
}

/// Runs git's slow work off the threads that drive the agents.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> depute_snapshot::Result<T> + Send + 'static,
) -> Result<T, String> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|error| error.to_string())?
        .map_err(|error| error.to_string())
}

impl Tree {
    /// Where the agent works: its own checkout, or else where its parent does.
    pub async fn place_of(&self, id: AgentId) -> Result<Arc<Place>, Stop> {
        let isolated: Vec<_> = self
            .log()
            .state()
            .lineage(id)
            .filter(|agent| agent.spec.worktree)
            .map(|agent| agent.id)
            .collect();
        let mut place = self.place.clone();
        for owner in isolated.into_iter().rev() {
            let in_use = self
                .handle(owner)
                .and_then(|handle| handle.place.lock().clone())
                .filter(|_| owner != id);
            place = match in_use {
                Some(place) => place,
                None => self.check_out(owner, &place).await?,
            };
        }
        Ok(place)
    }

    async fn check_out(&self, id: AgentId, from: &Place) -> Result<Arc<Place>, Stop> {
        let (shelf, name) = (
            worktrees(&self.services.dirs, from.workspace.root(), self.log().redactor()),
            self.worktree_name(id),
        );
        let worktree = blocking(move || shelf.create(&name))
            .await
            .map_err(|error| Stop::failed(format!("no worktree could be made: {error}")))?;
        if worktree.slot.is_new() {
            // A remote child's checkout here is only for its reviewer.
            let is_local = self.log().about(id, |agent| !agent.spec.remote);
            match self.services.config.settings.worktree.setup.clone().filter(|_| is_local) {
                Some(command) => {
                    drop(self.setups.lock().insert(id, Setup { command, slot: worktree.slot }))
                }
                None => worktree.slot.mark_ready().map_err(Stop::failed)?,
            }
        }
        let workspace = Workspace::new(&worktree.path, &[]).map_err(Stop::failed)?;
        self.log().append(
            id,
            Event::Isolated {
                checkout: Checkout {
                    path: worktree.path,
                    base: worktree.base,
                    reference: worktree.reference,
                },
            },
        )?;
        Ok(Arc::new(Place::new(workspace, &self.services.dirs).withholding(self.log().redactor())))
    }

    pub fn worktree_name(&self, id: AgentId) -> String {
        format!("{}-{id}", self.log().id())
    }

    /// Saves the agent's work on its ref, and says what its parent should know. Unless it is `still_needed`, an
    /// unchanged checkout goes away.
    pub async fn put_away_worktree(&self, id: AgentId, still_needed: bool) -> Option<String> {
        let (parent, checkout) =
            self.log().about(id, |agent| agent.spec.parent.zip(agent.checkout.clone()))?;
        let name = self.worktree_name(id);
        let is_remote = self.log().about(id, |agent| agent.spec.remote);
        let saved = match self.place_of(parent).await {
            Ok(place) => {
                let shelf =
                    worktrees(&self.services.dirs, place.workspace.root(), self.log().redactor());
                blocking(move || {
                    if is_remote && !shelf.exists(&name)? {
                        return Ok(None);
                    }
                    if still_needed { shelf.save(&name).map(Some) } else { shelf.finish(&name) }
                })
                .await
            }
            Err(stop) => Err(stop.reason),
        };
        Some(match saved {
            Ok(None) => UNCHANGED.to_owned(),
            Ok(Some(Saved { summary, .. })) => format!(
                "worktree: its work is not in your workspace yet. Use agents merge or discard with id {id}; outside depute, `depute worktrees`. It is saved on {}, from base {}.\n{}",
                checkout.reference,
                depute_agent::text::head_of(&checkout.base, 10),
                summary.trim_end()
            ),
            Err(error) => {
                format!("worktree: not saved, and kept at {}: {error}", checkout.path.display())
            }
        })
    }

    /// Adds the worktrees of its children, for an agent that has no tool to settle them.
    pub fn with_unsettled_below(&self, id: AgentId, own: Option<String>) -> Option<String> {
        let state = self.log().state();
        let can_settle = state
            .agent(id)
            .is_none_or(|agent| agent.spec.tools.iter().any(|tool| tool == "agents"));
        let below = state.children(id).filter(|_| !can_settle).filter_map(|child| {
            let note =
                child.report.as_ref()?.worktree.as_ref().filter(|note| *note != UNCHANGED)?;
            Some(format!("its child {}: {note}", child.id))
        });
        own.into_iter().chain(below).reduce(|notes, note| notes + "\n" + &note)
    }

    pub async fn discard_worktree(&self, parent: &Scope, child: AgentId) -> Result<(), ToolError> {
        let (shelf, name) = (
            worktrees(&self.services.dirs, parent.workspace().root(), self.log().redactor()),
            self.worktree_name(child),
        );
        blocking(move || shelf.discard(&name)).await.map_err(ToolError::Failed)
    }
}
