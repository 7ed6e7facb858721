//! The parent's side of a worktree.

use std::cell::LazyCell;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use super::copy::Source;
use super::included::{self, Included};
use super::parent::Parent;
use super::store::{LockedWorktree, WORK, Work, WorktreeStore};
use super::{
    Destination, Merged, OnConflict, Rebased, Saved, Worktree, WorktreeInfo, merge, rebase, secrets,
};
use crate::change::{Change, Id};
use crate::error::{Error, Result, WithPath};
use crate::git::{Index, IndexEntry, Repository};
use crate::keys::Keys;
use crate::record::{ListedFile, Listing, Scanner, Snapshot};
use crate::{Tracker, disk, quote};

/// The worktrees of the repository around one workspace. All state is on disk.
pub struct Worktrees {
    root: PathBuf,
    folder: PathBuf,
    legacy_folder: Option<PathBuf>,
    excluded: Vec<PathBuf>,
    keys: Keys,
}

impl Worktrees {
    /// Does not touch the disk. Checkouts live under `folder`, which must be the same for every agent.
    pub fn new(root: &Path, folder: &Path) -> Self {
        Self {
            root: root.to_owned(),
            folder: folder.to_owned(),
            legacy_folder: None,
            excluded: vec![folder.to_owned()],
            keys: Keys::default(),
        }
    }

    /// Also looks in a folder where older releases made checkouts. Existing checkouts stay there.
    #[must_use]
    pub fn with_legacy_folder(mut self, legacy_folder: &Path) -> Self {
        self.legacy_folder = Some(legacy_folder.to_owned());
        self
    }

    /// Leaves a file or folder out of checkouts and bundles.
    #[must_use]
    pub fn excluding(mut self, folder: &Path) -> Self {
        self.excluded.push(folder.to_owned());
        self
    }

    /// Leaves the files that hold one of these keys out of checkouts, refs and bundles.
    #[must_use]
    pub fn withholding(mut self, keys: &[String]) -> Self {
        self.keys = Keys::new(keys);
        self
    }

    fn parent(&self) -> Result<Parent> {
        let root = self.root.canonicalize().at(&self.root)?;
        let repository =
            Repository::around(&root).ok_or_else(|| Error::NotARepository(root.clone()))?;
        if repository.uses_sha256() {
            return Err(Error::Sha256(repository.top));
        }
        let key = Id::of(repository.git_dir.as_os_str().as_bytes()).to_string();
        let own = |folder: &Path| disk::resolved(folder).join(&key[..12]);
        let store = WorktreeStore {
            origin: repository.common_dir.clone(),
            folder: own(&self.folder),
            legacy_folder: self.legacy_folder.as_deref().map(own),
            keys: self.keys.clone(),
        };
        Ok(Parent { root, repository, store })
    }

    /// Lists the present files of the whole repository.
    fn scan(&self, parent: &Parent) -> Result<(Listing, Snapshot)> {
        let top = &parent.repository.top;
        let snapshot = Scanner::new(top, &self.excluded, None).scan()?;
        let mut listing = snapshot.listing();
        if listing.ignored.iter().any(|ignored| parent.prefix().starts_with(ignored)) {
            return Err(Error::NotARepository(parent.root.clone()));
        }
        listing.ignored = parent.without(&self.excluded, listing.ignored);
        Ok((listing, snapshot))
    }

    /// Filters the parent's `files` to those that may go to `destination`.
    fn files_for(
        &self,
        parent: &Parent,
        mut files: Vec<ListedFile>,
        destination: Destination,
    ) -> Result<Vec<ListedFile>> {
        let Repository { top, git_dir, .. } = &parent.repository;
        secrets::withhold(&mut files, top, (git_dir, parent.head()?), &self.keys)?;
        if destination == Destination::Worker {
            let tracked = LazyCell::new(|| Index::read(&git_dir.join("index")));
            files.retain(|ListedFile { path, .. }| {
                !secrets::may_hold_keys(path)
                    || IndexEntry::find(&tracked.entries, path.as_os_str().as_bytes()).is_some()
            });
        }
        Ok(files)
    }

    /// Checks out what the parent sees. If `name` exists, returns that worktree with its work.
    pub fn create(&self, name: &str) -> Result<Worktree> {
        let parent = self.parent()?;
        let worktree = parent.store.lock_worktree(name)?;
        let (Listing { files, ignored, .. }, snapshot) = self.scan(&parent)?;
        let Repository { top, common_dir, .. } = &parent.repository;
        let (record, source) = match (worktree.dir.record(), worktree.tip()?) {
            (Some(record), _) => (record, None),
            (None, Some(tip)) => (parent.register(&worktree, worktree.base_of(tip)?, tip)?, None),
            (None, None) => {
                let files = self.files_for(&parent, files, Destination::Local)?;
                let tree = worktree.plumbing.write_tree(top, files)?;
                let base = parent.base(&worktree.plumbing, tree.id, Destination::Local)?;
                let source = Source { top, snapshot: &snapshot, tree };
                (parent.register(&worktree, base, base)?, Some(source))
            }
        };
        let included = || Included::find(top, &ignored, &self.keys);
        Ok(Worktree {
            name: name.to_owned(),
            path: worktree.check_out(&record, source, included)?,
            base: record.base,
            reference: worktree.reference(),
            dir: worktree.dir.clone(),
            source: top.clone(),
            objects: common_dir.join("objects"),
            ignored,
        })
    }

    /// Whether a worktree of this name was made or adopted, and neither merged nor discarded.
    pub fn exists(&self, name: &str) -> Result<bool> {
        Ok(self.parent()?.store.lock_worktree(name)?.dir.record().is_some())
    }

    /// Puts the worktree's files on its ref, committed or not.
    pub fn save(&self, name: &str) -> Result<Saved> {
        let parent = self.parent()?;
        let worktree = parent.store.lock_worktree(name)?;
        worktree.summarise(&worktree.save()?, |path| parent.format_path(path))
    }

    /// Saves, and removes a worktree that holds nothing of the child's: no change, no commit, and no
    /// ignored file but caches.
    pub fn finish(&self, name: &str) -> Result<Option<Saved>> {
        let parent = self.parent()?;
        let worktree = parent.store.lock_worktree(name)?;
        let work = worktree.save()?;
        let saved = worktree.summarise(&work, |path| parent.format_path(path))?;
        if saved.files.is_empty() && work.leftovers.is_empty() {
            return worktree.remove().map(|()| None);
        }
        Ok(Some(saved))
    }

    /// Applies the work three-way to the parent's files, all or nothing, and removes the worktree.
    ///
    /// `tracker` tracks the parent's workspace, and backs up the replaced files for `session`. `announce` is called
    /// with the changes before the first is made.
    pub fn merge(
        &self,
        name: &str,
        on_conflict: OnConflict,
        target: (&Tracker, &str),
        announce: impl FnOnce(&[Change]) -> io::Result<()>,
    ) -> Result<Merged> {
        self.merge_and(|worktree| worktree.remove(), name, on_conflict, target, announce)
    }

    /// Merges unless there is a conflict, and keeps the work on its ref, so that it can be merged again.
    pub fn merge_and_keep(
        &self,
        name: &str,
        target: (&Tracker, &str),
        announce: impl FnOnce(&[Change]) -> io::Result<()>,
    ) -> Result<Merged> {
        let keep = |worktree: &LockedWorktree<'_>| {
            let journal = worktree.dir.journal();
            std::fs::remove_file(&journal).at(&journal)?;
            worktree.remove_checkout()
        };
        self.merge_and(keep, name, OnConflict::Refuse, target, announce)
    }

    fn merge_and(
        &self,
        finish: impl FnOnce(&LockedWorktree<'_>) -> Result<()>,
        name: &str,
        on_conflict: OnConflict,
        (tracker, session): (&Tracker, &str),
        announce: impl FnOnce(&[Change]) -> io::Result<()>,
    ) -> Result<Merged> {
        let parent = self.parent()?;
        let worktree = parent.store.lock_worktree(name)?;
        let work = worktree.save()?;
        let _one_at_a_time = (parent.store.lock("merge")?, tracker.lock()?);
        let plan = merge::plan(&worktree, &work, &parent.repository.top, tracker)?;
        let conflicts = parent.format_conflicts(&plan.conflicts);
        if on_conflict == OnConflict::Refuse && !conflicts.is_empty() {
            return Err(Error::Conflict(conflicts));
        }
        plan.begin(&worktree, &work)?;
        let [changes, remaining] = [plan.changes, plan.remaining].map(|changes| {
            let formatted =
                |change: Change| Change { path: parent.reformat_path(&change.path), ..change };
            changes.into_iter().map(formatted).collect::<Vec<_>>()
        });
        announce(&changes).at(&parent.root)?;
        tracker.apply(&remaining, session)?;
        worktree.back_up_leftovers(&work)?;
        finish(&worktree)?;
        Ok(Merged { changes, conflicts })
    }

    /// Moves the work onto the parent's present files, which stay as they are. The child's next checkout holds what a
    /// merge with [`OnConflict::Mark`] would have given the parent.
    pub fn rebase(
        &self,
        name: &str,
        destination: Destination,
        tracker: &Tracker,
    ) -> Result<Rebased> {
        let parent = self.parent()?;
        let worktree = parent.store.lock_worktree(name)?;
        let (work, plumbing, top) = (worktree.save()?, &worktree.plumbing, &parent.repository.top);
        let _no_merge_meanwhile = (parent.store.lock("merge")?, tracker.lock()?);
        let files = self.files_for(&parent, self.scan(&parent)?.0.files, destination)?;
        let tree = plumbing.write_tree(top, files)?;
        let base = parent.base(plumbing, tree.id, destination)?;
        let plan = merge::plan(&worktree, &work, top, tracker)?;
        let files = rebase::apply(plumbing, tracker, tree.files, &plan.remaining)?;
        let tip = plumbing.commit(plumbing.write_tree(top, files)?.id, Some(base), WORK)?;
        let backup_dir = worktree.back_up_leftovers(&work)?;
        worktree.remove_checkout()?;
        disk::write_json(&worktree.dir.handed_back(), &plan.conflicts)?;
        parent.register(&worktree, base, tip)?;
        Ok(Rebased { conflicts: parent.format_conflicts(&plan.conflicts), backup_dir })
    }

    /// Removes the worktree and its ref, whatever they hold.
    pub fn discard(&self, name: &str) -> Result<()> {
        let parent = self.parent()?;
        let worktree = parent.store.lock_worktree(name)?;
        if worktree.tip()?.is_none() {
            worktree.record()?;
        }
        worktree.remove()
    }

    /// The work as a unified diff against its base.
    pub fn diff(&self, name: &str) -> Result<String> {
        let parent = self.parent()?;
        let worktree = parent.store.lock_worktree(name)?;
        Ok(String::from_utf8_lossy(&worktree.diff(&worktree.save()?, "--patch --find-renames")?)
            .into_owned())
    }

    /// Each changed file with its part of the diff, as the work was last saved.
    pub fn patches(&self, name: &str) -> Result<Vec<(String, String)>> {
        let parent = self.parent()?;
        let worktree = parent.store.lock_worktree(name)?;
        let work = worktree.saved()?;
        let diff = worktree.diff(&work, "--patch --no-renames")?;
        let paths = worktree.files(&work)?.into_iter().map(|path| parent.format_path(&path));
        Ok(paths.zip(crate::diff::by_file(&String::from_utf8_lossy(&diff))).collect())
    }

    /// Frees the checkout's disk space. The work stays on the ref, and what is not on the ref is set aside.
    pub fn shelve(&self, name: &str) -> Result<()> {
        let parent = self.parent()?;
        let worktree = parent.store.lock_worktree(name)?;
        worktree.back_up_leftovers(&worktree.save()?)?;
        worktree.remove_checkout()
    }

    /// Lists every worktree of the repository by name, including those of nested children.
    pub fn list(&self) -> Result<Vec<WorktreeInfo>> {
        let parent = self.parent()?;
        let mut list = Vec::new();
        for name in parent.store.names() {
            let worktree = match parent.store.lock_worktree(&name) {
                Err(Error::Invalid { .. }) => continue,
                other => other?,
            };
            let Some(record) = worktree.dir.record() else { continue };
            // Saving can fail if a child that is still at work deletes a file meanwhile.
            let work = worktree.save().or_else(|_| worktree.saved())?;
            let has_checkout = worktree.dir.checkout().exists();
            list.push(WorktreeInfo {
                name: name.clone(),
                path: has_checkout.then(|| quote::to_text(&worktree.dir.workspace(&record))),
                reference: worktree.reference(),
                base: work.base.to_string(),
                files: worktree.files(&work)?.iter().map(|path| parent.format_path(path)).collect(),
            });
        }
        Ok(list)
    }

    /// The workspace's path within its repository, which a worker joins to [`crate::Job::path`].
    pub fn subfolder(&self) -> Result<PathBuf> {
        Ok(self.parent()?.prefix().to_owned())
    }

    /// Commits the parent's files that may go to a worker, without history. The same files give the same id.
    pub fn base_commit(&self) -> Result<String> {
        let parent = self.parent()?;
        let files = self.files_for(&parent, self.scan(&parent)?.0.files, Destination::Worker)?;
        let plumbing = parent.store.plumbing()?;
        let tree = plumbing.write_tree(&parent.repository.top, files)?;
        Ok(parent.base(&plumbing, tree.id, Destination::Worker)?.to_string())
    }

    /// The commit that the worktree was made from, or last moved onto.
    pub fn base_of(&self, name: &str) -> Result<String> {
        Ok(self.parent()?.store.lock_worktree(name)?.record()?.base)
    }

    /// Writes the saved work as a bundle, as [`crate::Job::pack`] does.
    pub fn pack(&self, name: &str, out: &Path) -> Result<()> {
        let parent = self.parent()?;
        let worktree = parent.store.lock_worktree(name)?;
        worktree.pack(&worktree.saved()?, out)
    }

    /// Packs the files that `.worktreeinclude` names for [`crate::BaseCache::checkout`]. No files give no bytes.
    pub fn pack_included(&self) -> Result<Vec<u8>> {
        let parent = self.parent()?;
        let top = &parent.repository.top;
        if !top.join(included::FILE_NAME).exists() {
            return Ok(Vec::new());
        }
        Included::find(top, &self.scan(&parent)?.0.ignored, &self.keys)
            .pack(&parent.store.standalone_plumbing()?)
    }

    /// Writes a commit from [`Worktrees::base_commit`] as a git bundle.
    pub fn bundle(&self, commit: &str, out: &Path) -> Result<()> {
        let (plumbing, id) = (self.parent()?.store.plumbing()?, Id::parse(commit)?);
        if !plumbing.parents(id)?.is_empty() {
            return Err(Error::invalid(commit, "a base without history"));
        }
        plumbing.bundle(id, None, out)
    }

    /// Takes a worker's change to `base` as the work of the worktree `name`, in place of any earlier one.
    pub fn adopt(&self, name: &str, base: &str, change_bundle: &Path) -> Result<Saved> {
        let (parent, base) = (self.parent()?, Id::parse(base)?);
        let worktree = parent.store.lock_worktree(name)?;
        let tip = worktree.unpack(base, change_bundle)?;
        // Git would refuse to check such a file out, but a merge writes files by itself.
        let is_plain = |step: Component<'_>| matches!(step, Component::Normal(name) if !name.eq_ignore_ascii_case(".git"));
        let files = worktree.files(&Work { base, tip, leftovers: Vec::new() })?;
        if let Some(path) = files.iter().find(|path| !path.components().all(is_plain)) {
            return Err(Error::invalid(quote::to_text(path), "a file of the working tree"));
        }
        worktree.remove_checkout()?;
        parent.register(&worktree, base, tip)?;
        worktree.summarise(&worktree.saved()?, |path| parent.format_path(path))
    }
}
