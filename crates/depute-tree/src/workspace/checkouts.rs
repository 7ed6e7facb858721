//! Makes a child's own checkout when the child starts, and saves it when the child reports.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::SystemTime;

use depute_agent::{Services, Stop, Workdir, blocking};
use depute_display::head_of;
use depute_files::Workspace;
use depute_lending::{LendOptions, LentFiles};
use depute_log::{AgentId, Checkout, Event, State, WorktreeOutcome};
use depute_policy::Rights;
use depute_snapshot::{Saved, Worktree};
use parking_lot::Mutex;

use super::{Setup, worktree_name, worktrees, worktrees_without};

/// The folders that the agents of one session work in.
pub(crate) struct Checkouts {
    services: Arc<Services>,
    /// The user's own workspace.
    pub root: Arc<Workdir>,
    /// The worktrees in which an agent is at work, by their owners.
    open: Mutex<HashMap<AgentId, Weak<Workdir>>>,
    /// The setup command that must run in each agent's new checkout before the agent starts.
    pub setups: Mutex<HashMap<AgentId, Setup>>,
}

impl Checkouts {
    pub fn new(services: Arc<Services>, root: Workdir) -> Self {
        Self { services, root: Arc::new(root), open: Mutex::default(), setups: Mutex::default() }
    }

    /// Returns the agent's own checkout, or else the folder that its parent works in.
    pub async fn workdir_of(&self, id: AgentId) -> Result<Arc<Workdir>, Stop> {
        let owners: Vec<_> = self.services.log.read(|state| {
            state.lineage(id).filter(|agent| agent.spec.worktree).map(|agent| agent.id).collect()
        });
        let mut workdir = self.root.clone();
        for owner in owners.into_iter().rev() {
            let open = self.open.lock().get(&owner).and_then(Weak::upgrade);
            workdir = match open {
                Some(open) => open,
                None => self.check_out(owner, &workdir).await?,
            };
            self.open.lock().insert(owner, Arc::downgrade(&workdir));
        }
        Ok(workdir)
    }

    /// Opens the agent's folder afresh for new work, since its last checkout may have been merged or rebased.
    pub async fn reopen(&self, id: AgentId) -> Result<Arc<Workdir>, Stop> {
        self.open.lock().remove(&id);
        self.workdir_of(id).await
    }

    async fn check_out(&self, id: AgentId, from: &Arc<Workdir>) -> Result<Arc<Workdir>, Stop> {
        let Services { log, shell, config, dirs, .. } = &*self.services;
        let (services, parent, spec) =
            (self.services.clone(), from.clone(), self.services.spec_of(id)?);
        let (rights, name) = (Rights::from(&spec.rights), worktree_name(log, id));
        let (worktree, lent) = (blocking(move || create(&services, &parent, &rights, &name)).await)
            .map_err(|error| Stop::failed(format!("no worktree could be made: {error}")))?;
        if let Some(lent) = &lent {
            lent.redirect_python(shell, from.workspace.root(), from.lent.as_ref()).await;
            for path in &lent.left_out {
                let text =
                    format!("{} is too large to copy, so the worktree lacks it.", path.display());
                log.append(id, Event::Notice { text })?;
            }
        }
        let Worktree { path, base, reference, dir, .. } = worktree;
        if dir.is_new() {
            // A remote child's checkout here is only for its reviewer.
            match config.settings.worktree.setup.clone().filter(|_| !spec.remote) {
                Some(command) => drop(self.setups.lock().insert(id, Setup { command, dir })),
                None => dir.mark_ready().map_err(Stop::failed)?,
            }
        }
        let workspace = Workspace::new(&path, &[]).map_err(Stop::failed)?;
        log.append(id, Event::Isolated { checkout: Checkout { path, base, reference } })?;
        Ok(Arc::new(Workdir::new(workspace, dirs, log.redactor()).with_lent_files(lent)))
    }

    /// Saves the agent's work on its ref, and returns what its parent should know. An unchanged checkout is removed,
    /// unless it is `still_needed`.
    pub async fn save(&self, id: AgentId, still_needed: bool) -> Option<WorktreeOutcome> {
        let own = self.save_own(id, still_needed).await;
        let below = self.services.log.read(|state| unmerged_below(state, id));
        if below.is_empty() {
            return own;
        }
        let notes: Vec<_> = own.iter().map(ToString::to_string).chain(below).collect();
        Some(WorktreeOutcome::Unmerged(notes.join("\n")))
    }

    async fn save_own(&self, id: AgentId, still_needed: bool) -> Option<WorktreeOutcome> {
        let Services { log, dirs, .. } = &*self.services;
        let (parent, checkout, is_remote) = log.about(id, |agent| {
            Some((agent.spec.parent?, agent.checkout.clone()?, agent.spec.remote))
        })?;
        let saved = async {
            let root = self.workdir_of(parent).await?.workspace.root().to_owned();
            let (store, name) = (worktrees(dirs, &root, log.redactor()), worktree_name(log, id));
            let save = move || match still_needed {
                _ if is_remote && !store.exists(&name)? => Ok(None),
                true => store.save(&name).map(Some),
                false => store.finish(&name),
            };
            blocking(save).await.map_err(Stop::failed)
        };
        let Checkout { path, base, reference } = checkout;
        Some(WorktreeOutcome::Unmerged(match saved.await {
            Ok(None) => return Some(WorktreeOutcome::Unchanged),
            Ok(Some(Saved { summary, .. })) => format!(
                "worktree: its work is not in your workspace yet. Use agents merge or discard with id {id}; outside depute, `depute worktrees`. It is saved on {reference}, from base {}.\n{}",
                head_of(&base, 10),
                summary.trim_end()
            ),
            Err(stop) => {
                format!("worktree: not saved, and kept at {}: {}", path.display(), stop.reason)
            }
        }))
    }
}

/// Returns a note on each unmerged worktree of the agent's children, if the agent has no tool to merge them.
fn unmerged_below(state: &State, id: AgentId) -> Vec<String> {
    let can_merge =
        state.agent(id).is_none_or(|agent| agent.spec.tools.iter().any(|tool| tool == "agents"));
    // A chooser's receipt names the worktrees of its tries.
    let notes =
        state.children(id).filter(|child| !can_merge && !child.is_try()).filter_map(|child| {
            match child.report.as_ref()?.worktree.as_ref()? {
                WorktreeOutcome::Unchanged => None,
                WorktreeOutcome::Unmerged(note) => Some(format!("its child {}: {note}", child.id)),
            }
        });
    notes.collect()
}

/// Makes a checkout of the parent's files, and lends the checkout the files that git ignores.
fn create(
    services: &Services,
    parent: &Workdir,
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
    let options = LendOptions {
        worktree: &worktree,
        workspace: root,
        parent: parent.lent.as_ref(),
        home: &dirs.home,
        own_folders: &own_folders,
        withheld: &denied,
        dotenvs: &services.config.key_files,
        started,
    };
    let lent = LentFiles::new(&options, &services.shell)?;
    Ok((worktree, lent))
}
