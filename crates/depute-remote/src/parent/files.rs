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

use crate::nats::{Link, Lost};

/// Lets the children of a fan-out share one look at the workspace, and one upload.
#[derive(Default)]
pub(super) struct Recordings {
    /// For each workspace its latest base, and when the look at it began.
    latest: Mutex<HashMap<PathBuf, (Instant, String)>>,
    upload: Mutex<()>,
}

impl Recordings {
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
    /// Holds the change as a bundle, named by the number of `Changed` entries that it reflects. So files and log
    /// agree wherever the process dies.
    folder: PathBuf,
    changes: parking_lot::Mutex<usize>,
}

impl Files {
    /// The child's files as the log has them, or for new work the parent's as they are now.
    pub async fn open(
        services: &Arc<Services>,
        scope: &Scope,
        recordings: &Recordings,
    ) -> Result<Self, Stop> {
        let failed = |error: Error| Stop::failed(format!("no worktree could be made: {error}"));
        let (name, id) = (worktree_name(&services.log, scope.id), scope.id);
        let (services, child) = (services.clone(), scope.clone());
        let (store, entries) = blocking(move || {
            let store =
                worktrees_without(&services, child.workspace().root(), &child.denied_paths());
            (Arc::new(store), services.log.entries(Some(id)))
        })
        .await;
        let (entries, folder) = (entries?, scope.session_dir().join(format!("{id}-change")));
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
                recordings.base(scope, store.clone()).await.map_err(failed)?
            }
        };
        if !is_under_way {
            let reference = format!("refs/depute/{name}");
            let checkout = Checkout { path: folder.clone(), base: base.clone(), reference };
            scope.append(Event::Isolated { checkout })?;
        }
        Ok(Self { base, subfolder, store, name, folder, changes: changes.into() })
    }

    fn bundle(&self, changes: usize) -> PathBuf {
        bundle_in(&self.folder, changes)
    }

    fn latest(&self) -> PathBuf {
        self.bundle(*self.changes.lock())
    }

    /// The change so far, or no bytes.
    pub async fn change(&self) -> io::Result<Vec<u8>> {
        absent_is_fine(tokio::fs::read(self.latest()).await)
    }

    /// The ignored files that go with the job, or no bytes.
    pub async fn included(&self) -> Result<Vec<u8>, Error> {
        let store = self.store.clone();
        blocking(move || store.pack_included()).await
    }

    /// Keeps `bundle`, which reflects `changes` more entries, and has `append` put those in the log.
    pub async fn advance(
        &self,
        changes: usize,
        bundle: &[u8],
        append: impl FnOnce() -> Result<(), Lost>,
    ) -> Result<(), Lost> {
        if bundle.is_empty() {
            return match changes {
                0 => append(),
                _ => Err(Lost::fatal("it reported changes without their files")),
            };
        }
        let (before, draft) = (*self.changes.lock(), self.folder.join("draft"));
        tokio::fs::create_dir_all(&self.folder).await.map_err(Lost::fatal)?;
        tokio::fs::write(&draft, bundle).await.map_err(Lost::fatal)?;
        std::fs::rename(&draft, self.bundle(before + changes)).map_err(Lost::fatal)?;
        append()?;
        *self.changes.lock() += changes;
        if changes > 0 {
            absent_is_fine(std::fs::remove_file(self.bundle(before))).map_err(Lost::fatal)?;
        }
        Ok(())
    }

    pub async fn share_base(&self, link: &Link, recordings: &Recordings) -> Result<(), Lost> {
        let _one_at_a_time = recordings.upload.lock().await;
        if link.is_shared(&self.base).await {
            return Ok(());
        }
        tokio::fs::create_dir_all(&self.folder).await.map_err(Lost::fatal)?;
        let draft = tempfile::tempdir_in(&self.folder).map_err(Lost::fatal)?;
        let (store, base, file) =
            (self.store.clone(), self.base.clone(), draft.path().join("base"));
        let file = blocking(move || store.bundle(&base, &file).map(|()| file)).await;
        link.share(&self.base, &file.map_err(Lost::fatal)?).await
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
