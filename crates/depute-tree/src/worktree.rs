//! A child's own checkout: made when it starts, put away when it ends, merged when its parent says.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;
use std::{fs, io};

use depute_agent::{Place, Scope, Services, Stop, ToolError};
use depute_config::Dirs;
use depute_files::Workspace;
use depute_lending::{LendOptions, LentFiles};
use depute_log::{AgentId, Checkout, Event, Redactor};
use depute_policy::Rights;
use depute_snapshot::{Saved, Worktree, Worktrees};

use crate::tree::Tree;
use crate::worktree_setup::Setup;

pub(crate) const UNCHANGED: &str = "worktree: unchanged, and removed";

/// The worktrees made from the workspace at `root`.
pub fn worktrees(dirs: &Dirs, root: &Path, keys: &Redactor) -> Worktrees {
    let worktrees = Worktrees::new(root, &dirs.worktrees())
        .with_legacy_folder(&dirs.state.join("worktrees"))
        .withholding(keys.secrets());
    Place::never_copied(dirs).fold(worktrees, |worktrees, path| worktrees.excluding(&path))
}

/// The worktrees for a child with these rights. Git would show it a denied file, so those that git lacks stay out.
pub(crate) fn worktrees_without(services: &Services, root: &Path, denied: &[PathBuf]) -> Worktrees {
    let (tracked, mut pending) = (depute_snapshot::tracked(root, denied), denied.to_vec());
    let mut shelf = worktrees(&services.dirs, root, services.log.redactor());
    while let Some(path) = pending.pop() {
        if !tracked.iter().any(|file| file.starts_with(&path)) {
            shelf = shelf.excluding(&path);
        } else if !path.is_symlink() {
            pending.extend(fs::read_dir(path).into_iter().flatten().flatten().map(|it| it.path()));
        }
    }
    shelf
}

/// Makes a checkout of the parent's files, and lends it those that git ignores.
fn create(
    services: &Services,
    parent: &Place,
    rights: &Rights,
    name: &str,
) -> io::Result<(Worktree, Option<LentFiles>)> {
    let (dirs, root, started) = (&services.dirs, parent.workspace.root(), SystemTime::now());
    let denied = services.policy.denied_paths(rights, &parent.workspace);
    let worktree =
        worktrees_without(services, root, &denied).create(name).map_err(io::Error::other)?;
    let temp = services.config.env.get("TMPDIR").map(PathBuf::from);
    let own_folders: Vec<_> = [dirs.state.clone(), dirs.cache.clone(), dirs.worktrees()]
        .into_iter()
        .chain(temp)
        .collect();
    let terms = LendOptions {
        worktree: &worktree,
        workspace: root,
        parent: parent.loan.as_ref(),
        home: &dirs.home,
        own_folders: &own_folders,
        withheld: &denied,
        dotenvs: &services.config.key_files,
        started,
    };
    let loan = LentFiles::new(&terms, &services.shell)?;
    Ok((worktree, loan))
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

    pub fn rights_of(&self, id: AgentId) -> Rights {
        self.log().about(id, |agent| Some(agent.rights())).unwrap_or_else(Rights::root)
    }

    async fn check_out(&self, id: AgentId, from: &Arc<Place>) -> Result<Arc<Place>, Stop> {
        let (services, parent, name) =
            (self.services.clone(), from.clone(), self.worktree_name(id));
        let rights = self.rights_of(id);
        let made = tokio::task::spawn_blocking(move || create(&services, &parent, &rights, &name));
        let (worktree, loan) = (made.await.map_err(Stop::failed)?)
            .map_err(|error| Stop::failed(format!("no worktree could be made: {error}")))?;
        if let Some(loan) = &loan {
            loan.redirect_python(&self.services.shell, from.workspace.root(), from.loan.as_ref())
                .await;
            for path in &loan.left_out {
                let text =
                    format!("{} is too large to copy, so the worktree lacks it.", path.display());
                self.log().append(id, Event::Notice { text })?;
            }
        }
        if worktree.dir.is_new() {
            // A remote child's checkout here is only for its reviewer.
            let is_local = self.log().about(id, |agent| !agent.spec.remote);
            match self.services.config.settings.worktree.setup.clone().filter(|_| is_local) {
                Some(command) => {
                    drop(self.setups.lock().insert(id, Setup { command, dir: worktree.dir }))
                }
                None => worktree.dir.mark_ready().map_err(Stop::failed)?,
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
        let place = Place::new(workspace, &self.services.dirs).withholding(self.log().redactor());
        Ok(Arc::new(place.with_loan(loan)))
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
