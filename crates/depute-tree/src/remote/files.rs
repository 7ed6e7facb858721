//! A remote child's files on its parent's machine: the base that it starts from, and its change so far.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use depute_agent::{Scope, Stop};
use depute_log::{Checkout, Event};
use depute_snapshot::Worktrees;
use tokio::sync::Mutex;

use super::{Link, Lost};
use crate::worktree::{blocking, worktrees_without};

/// Lets the children of a fan-out share one look at the workspace, and one upload.
#[derive(Default)]
pub(super) struct Recordings {
    /// For each workspace its latest base, and when the look at it began.
    latest: Mutex<HashMap<PathBuf, (Instant, String)>>,
    upload: Mutex<()>,
}

impl Recordings {
    async fn base(&self, scope: &Scope, shelf: Arc<Worktrees>) -> Result<String, String> {
        let (asked, root) = (Instant::now(), scope.workspace().root());
        let mut latest = self.latest.lock().await;
        if let Some((_, base)) = latest.get(root).filter(|(begun, _)| *begun >= asked) {
            return Ok(base.clone());
        }
        let begun = Instant::now();
        let base = blocking(move || shelf.base_commit()).await?;
        latest.insert(root.to_owned(), (begun, base.clone()));
        Ok(base)
    }
}

pub(super) struct Files {
    pub base: String,
    pub subfolder: PathBuf,
    shelf: Arc<Worktrees>,
    name: String,
    /// Holds the change as a bundle, named by the number of `Changed` entries that it reflects. So files and log
    /// agree wherever the process dies.
    folder: PathBuf,
    changes: parking_lot::Mutex<usize>,
}

impl Files {
    /// The child's files as the log has them, or for new work the parent's as they are now.
    pub async fn open(scope: &Scope, name: String, recordings: &Recordings) -> Result<Self, Stop> {
        let failed = |error| Stop::failed(format!("no worktree could be made: {error}"));
        let denied = scope.services.policy.denied_paths(&scope.rights(), scope.workspace());
        let shelf = Arc::new(worktrees_without(&scope.services, scope.workspace().root(), &denied));
        let folder = scope.log().dir().join(format!("{}-change", scope.id));
        let entries = scope.log().entries(Some(scope.id))?;
        let (earlier, since) = scope.about(|agent| (agent.checkout.clone(), agent.round.since));
        let is_under_way = entries
            .iter()
            .any(|entry| entry.seq > since && matches!(entry.event, Event::Isolated { .. }));
        let (subfolder, is_unmerged) = {
            let (shelf, name, is_new) = (shelf.clone(), name.clone(), earlier.is_none());
            let look = move || Ok((shelf.subfolder()?, !is_new && shelf.exists(&name)?));
            blocking(look).await.map_err(failed)?
        };
        let changes = count_changes(entries.iter().map(|entry| &entry.event));
        let base = match earlier {
            Some(checkout) if is_under_way => checkout.base,
            Some(checkout) if is_unmerged => {
                let (shelf, name, bundle) =
                    (shelf.clone(), name.clone(), bundle_in(&folder, changes));
                tokio::fs::create_dir_all(&folder).await.map_err(Stop::failed)?;
                let follow_rebase = move || {
                    let base = shelf.base_of(&name)?;
                    if base != checkout.base {
                        shelf.pack(&name, &bundle)?;
                    }
                    Ok(base)
                };
                blocking(follow_rebase).await.map_err(failed)?
            }
            _ => {
                absent_is_fine(tokio::fs::remove_dir_all(&folder).await).map_err(Stop::failed)?;
                recordings.base(scope, shelf.clone()).await.map_err(failed)?
            }
        };
        if !is_under_way {
            let reference = format!("refs/depute/{name}");
            let checkout = Checkout { path: folder.clone(), base: base.clone(), reference };
            scope.append(Event::Isolated { checkout })?;
        }
        Ok(Self { base, subfolder, shelf, name, folder, changes: changes.into() })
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
    pub async fn included(&self) -> Result<Vec<u8>, String> {
        let shelf = self.shelf.clone();
        blocking(move || shelf.pack_included()).await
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

    pub async fn share_base(&self, link: &dyn Link, recordings: &Recordings) -> Result<(), Lost> {
        let _one_at_a_time = recordings.upload.lock().await;
        if link.is_shared(&self.base).await {
            return Ok(());
        }
        tokio::fs::create_dir_all(&self.folder).await.map_err(Lost::fatal)?;
        let draft = tempfile::tempdir_in(&self.folder).map_err(Lost::fatal)?;
        let (shelf, base, file) =
            (self.shelf.clone(), self.base.clone(), draft.path().join("base"));
        let file = blocking(move || shelf.bundle(&base, &file).map(|()| file)).await;
        link.share(&self.base, &file.map_err(Lost::Fatal)?).await
    }

    /// Puts the change on the child's ref, where a merge finds it.
    pub async fn adopt(&self, scope: &Scope) -> Result<(), Stop> {
        let (shelf, name, base) = (self.shelf.clone(), self.name.clone(), self.base.clone());
        let bundle = self.latest();
        let adopt = move || bundle.exists().then(|| shelf.adopt(&name, &base, &bundle)).transpose();
        match blocking(adopt).await {
            Ok(_) => Ok(()),
            // The resume tries again.
            Err(_) if scope.services.shutdown.is_cancelled() => Err(scope.cancelled()),
            Err(error) => Err(Stop::failed(format!("its change could not be taken in: {error}"))),
        }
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
