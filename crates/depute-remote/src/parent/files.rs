//! A remote child's files on its parent's machine: the base that it starts from, and its change so far.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use depute_agent::{Scope, Services, Stop, blocking};
use depute_log::{Checkout, Event};
use depute_snapshot::{Error, Worktrees};
use depute_tree::{worktree_name, worktrees_without};
use tokio::sync::Mutex;

use crate::nats::{Link, LinkError};

/// Lets the children of a fan-out share one snapshot of the workspace, and one upload.
#[derive(Default)]
pub(super) struct BaseCommits {
    /// The latest base commit of each workspace, and when its snapshot began.
    latest: Mutex<HashMap<PathBuf, (Instant, String)>>,
    upload: Mutex<()>,
}

impl BaseCommits {
    async fn base(&self, scope: &Scope, store: Arc<Worktrees>) -> Result<String, Error> {
        let (asked, root) = (Instant::now(), scope.workspace().root());
        let mut latest = self.latest.lock().await;
        if let Some((_, base)) = latest.get(root).filter(|(begun, _)| *begun >= asked) {
            return Ok(base.clone());
        }
        let begun = Instant::now();
        let base = blocking(move || store.base_commit()).await?;
        latest.insert(root.to_owned(), (begun, base.clone()));
        Ok(base)
    }
}

pub(super) struct Files {
    pub base: String,
    pub subfolder: PathBuf,
    store: Arc<Worktrees>,
    name: String,
    /// The folder of the change's bundle. The bundle is named by the number of `Changed` entries that it reflects, so
    /// the files and the log agree wherever the process dies.
    folder: PathBuf,
    changes: parking_lot::Mutex<usize>,
}

impl Files {
    /// Opens the child's files as the log has them or, for new work, the parent's files as they are now.
    pub async fn open(
        services: &Arc<Services>,
        scope: &Scope,
        base_commits: &BaseCommits,
    ) -> Result<Self, Stop> {
        let failed = |error: Error| Stop::failed(format!("no worktree could be made: {error}"));
        let (name, id) = (worktree_name(&services.log, scope.id), scope.id);
        let (entries, folder) =
            (services.entries(id).await?, scope.session_dir().join(format!("{id}-change")));
        let (services, child) = (services.clone(), scope.clone());
        let open =
            move || worktrees_without(&services, child.workspace().root(), &child.denied_paths());
        let store = Arc::new(blocking(open).await);
        let (earlier, since) = scope.about(|agent| (agent.checkout.clone(), agent.round.since));
        let is_under_way = entries
            .iter()
            .any(|entry| entry.seq > since && matches!(entry.event, Event::Isolated { .. }));
        let (subfolder, is_unmerged) = {
            let (store, name, is_new) = (store.clone(), name.clone(), earlier.is_none());
            let look = move || Ok((store.subfolder()?, !is_new && store.exists(&name)?));
            blocking(look).await.map_err(failed)?
        };
        let changes = count_changes(entries.iter().map(|entry| &entry.event));
        let base = match earlier {
            Some(checkout) if is_under_way => checkout.base,
            Some(checkout) if is_unmerged => {
                let (store, name, bundle) =
                    (store.clone(), name.clone(), bundle_in(&folder, changes));
                tokio::fs::create_dir_all(&folder).await.map_err(Stop::failed)?;
                let follow_rebase = move || {
                    let base = store.base_of(&name)?;
                    if base != checkout.base {
                        store.pack(&name, &bundle)?;
                    }
                    Ok(base)
                };
                blocking(follow_rebase).await.map_err(failed)?
            }
            _ => {
                absent_is_fine(tokio::fs::remove_dir_all(&folder).await).map_err(Stop::failed)?;
                base_commits.base(scope, store.clone()).await.map_err(failed)?
            }
        };
        if !is_under_way {
            let reference = format!("refs/depute/{name}");
            let checkout = Checkout { path: folder.clone(), base: base.clone(), reference };
            scope.append(Event::Isolated { checkout })?;
        }
        Ok(Self { base, subfolder, store, name, folder, changes: changes.into() })
    }

    fn latest(&self) -> PathBuf {
        bundle_in(&self.folder, *self.changes.lock())
    }

    /// Returns the bundle of the change so far, which is empty if nothing has changed.
    pub async fn change(&self) -> io::Result<Vec<u8>> {
        absent_is_fine(tokio::fs::read(self.latest()).await)
    }

    /// Packs the ignored files that go with the job. The result is empty if there are none.
    pub async fn included(&self) -> Result<Vec<u8>, Error> {
        let store = self.store.clone();
        blocking(move || store.pack_included()).await
    }

    /// Stores `bundle`, which reflects `changes` more entries, and then calls `append` to log those entries.
    pub async fn advance(
        &self,
        changes: usize,
        bundle: &[u8],
        append: impl FnOnce() -> Result<(), LinkError>,
    ) -> Result<(), LinkError> {
        if bundle.is_empty() {
            return match changes {
                0 => append(),
                _ => Err(LinkError::fatal("it reported changes without their files")),
            };
        }
        let (before, draft) = (*self.changes.lock(), self.folder.join("draft"));
        tokio::fs::create_dir_all(&self.folder).await.map_err(LinkError::fatal)?;
        tokio::fs::write(&draft, bundle).await.map_err(LinkError::fatal)?;
        std::fs::rename(&draft, bundle_in(&self.folder, before + changes))
            .map_err(LinkError::fatal)?;
        append()?;
        *self.changes.lock() += changes;
        if changes > 0 {
            let outdated = bundle_in(&self.folder, before);
            absent_is_fine(std::fs::remove_file(outdated)).map_err(LinkError::fatal)?;
        }
        Ok(())
    }

    pub async fn share_base(
        &self,
        link: &Link,
        base_commits: &BaseCommits,
    ) -> Result<(), LinkError> {
        let _one_at_a_time = base_commits.upload.lock().await;
        if link.is_shared(&self.base).await {
            return Ok(());
        }
        tokio::fs::create_dir_all(&self.folder).await.map_err(LinkError::fatal)?;
        let draft = tempfile::tempdir_in(&self.folder).map_err(LinkError::fatal)?;
        let (store, base, file) =
            (self.store.clone(), self.base.clone(), draft.path().join("base"));
        let file = blocking(move || store.bundle(&base, &file).map(|()| file)).await;
        link.share(&self.base, &file.map_err(LinkError::fatal)?).await
    }

    /// Puts the change on the child's ref, where a merge finds it.
    pub async fn adopt(&self) -> Result<(), Error> {
        let (store, name, base) = (self.store.clone(), self.name.clone(), self.base.clone());
        let bundle = self.latest();
        let adopt = move || bundle.exists().then(|| store.adopt(&name, &base, &bundle)).transpose();
        blocking(adopt).await.map(drop)
    }
}

fn bundle_in(folder: &Path, changes: usize) -> PathBuf {
    folder.join(format!("{changes}.bundle"))
}

pub(super) fn count_changes<'a>(events: impl Iterator<Item = &'a Event>) -> usize {
    events.filter(|event| matches!(event, Event::Changed { .. })).count()
}

fn absent_is_fine<T: Default>(result: io::Result<T>) -> io::Result<T> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(T::default()),
        other => other,
    }
}
