//! The parent's side of a worktree.

use std::cell::LazyCell;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use super::included::{self, Included};
use super::shelf::{BASE, Held, Shelf, WORK, Work};
use super::slot::Record;
use super::{
    Conflict, Destination, Merged, OnConflict, Rebased, Saved, Worktree, WorktreeInfo, merge,
    rebase, withheld,
};
use crate::change::{Change, Id};
use crate::error::{At, Error, Result};
use crate::git::{Git, Index, IndexEntry, Plumbing, Repository};
use crate::keys::Keys;
use crate::record::{Listed, Listing, Scanner};
use crate::{Tracker, disk, quote};

/// The worktrees of the repository around one workspace. All state is on disk.
pub struct Worktrees {
    root: PathBuf,
    folder: PathBuf,
    former: Option<PathBuf>,
    excluded: Vec<PathBuf>,
    keys: Keys,
}

/// The workspace, resolved for one call.
struct Parent {
    root: PathBuf,
    repository: Repository,
    shelf: Shelf,
}

impl Worktrees {
    /// Does not touch the disk. Checkouts live under `folder`, which must be the same for every agent.
    pub fn new(root: &Path, folder: &Path) -> Self {
        Self {
            root: root.to_owned(),
            folder: folder.to_owned(),
            former: None,
            excluded: vec![folder.to_owned()],
            keys: Keys::default(),
        }
    }

    /// Also looks in a folder where older releases made checkouts. Existing checkouts stay there.
    #[must_use]
    pub fn also_finding(mut self, former: &Path) -> Self {
        self.former = Some(former.to_owned());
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
        let shelf = Shelf {
            origin: repository.common_dir.clone(),
            folder: own(&self.folder),
            former: self.former.as_deref().map(own),
            keys: self.keys.clone(),
        };
        Ok(Parent { root, repository, shelf })
    }

    /// Lists the present files of the whole repository.
    fn scan(&self, parent: &Parent) -> Result<Listing> {
        let top = &parent.repository.top;
        let mut listing = Scanner::new(top, &self.excluded, None).scan()?.listing();
        if listing.ignored.iter().any(|ignored| parent.prefix().starts_with(ignored)) {
            return Err(Error::NotARepository(parent.root.clone()));
        }
        listing.ignored = without(&self.excluded, top, listing.ignored);
        Ok(listing)
    }

    /// Filters the parent's `files` to those that may go to `destination`.
    fn view(
        &self,
        parent: &Parent,
        mut files: Vec<Listed>,
        destination: Destination,
    ) -> Result<Vec<Listed>> {
        let Repository { top, git_dir, .. } = &parent.repository;
        withheld::remove(&mut files, top, (git_dir, parent.head()?), &self.keys)?;
        if destination == Destination::Worker {
            let tracked = LazyCell::new(|| Index::read(&git_dir.join("index")));
            files.retain(|Listed { path, .. }| {
                !may_hold_keys(path)
                    || IndexEntry::find(&tracked.entries, path.as_os_str().as_bytes()).is_some()
            });
        }
        Ok(files)
    }

    /// Checks out what the parent sees. If `name` exists, returns that worktree with its work.
    pub fn create(&self, name: &str) -> Result<Worktree> {
        let parent = self.parent()?;
        let held = parent.shelf.hold(name)?;
        let Listing { files, ignored, .. } = self.scan(&parent)?;
        let record = match (held.slot.record(), held.tip()?) {
            (Some(record), _) => record,
            (None, Some(tip)) => parent.enrol(&held, held.base_of(tip)?, tip)?,
            (None, None) => {
                let files = self.view(&parent, files, Destination::Local)?;
                let base = parent.base(&held.plumbing, files, Destination::Local)?;
                parent.enrol(&held, base, base)?
            }
        };
        let Repository { top, common_dir, .. } = &parent.repository;
        Ok(Worktree {
            name: name.to_owned(),
            path: held.check_out(&record, || Included::find(top, &ignored, &self.keys))?,
            base: record.base,
            reference: held.reference(),
            slot: held.slot.clone(),
            source: top.clone(),
            objects: common_dir.join("objects"),
            ignored,
        })
    }

    /// Whether a worktree of this name was made or adopted, and neither merged nor discarded.
    pub fn exists(&self, name: &str) -> Result<bool> {
        Ok(self.parent()?.shelf.hold(name)?.slot.record().is_some())
    }

    /// Puts the worktree's files on its ref, committed or not.
    pub fn save(&self, name: &str) -> Result<Saved> {
        let parent = self.parent()?;
        let held = parent.shelf.hold(name)?;
        held.summarise(&held.save()?, |path| parent.spell(path))
    }

    /// Saves, and removes a worktree that holds nothing of the child's: no change, no commit, and no
    /// ignored file but caches.
    pub fn finish(&self, name: &str) -> Result<Option<Saved>> {
        let parent = self.parent()?;
        let held = parent.shelf.hold(name)?;
        let work = held.save()?;
        let saved = held.summarise(&work, |path| parent.spell(path))?;
        if saved.files.is_empty() && work.leftovers.is_empty() {
            return held.remove().map(|()| None);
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
        (tracker, session): (&Tracker, &str),
        announce: impl FnOnce(&[Change]) -> io::Result<()>,
    ) -> Result<Merged> {
        let parent = self.parent()?;
        let held = parent.shelf.hold(name)?;
        let work = held.save()?;
        let _one_at_a_time = (parent.shelf.lock("merge")?, tracker.lock()?);
        let plan = merge::plan(&held, &work, &parent.repository.top, tracker)?;
        let conflicts = parent.spell_conflicts(&plan.conflicts);
        if on_conflict == OnConflict::Refuse && !conflicts.is_empty() {
            return Err(Error::Conflict(conflicts));
        }
        plan.begin(&held, &work)?;
        let [changes, remaining] = [plan.changes, plan.remaining].map(|changes| {
            let spelt = |change: Change| Change { path: parent.respell(&change.path), ..change };
            changes.into_iter().map(spelt).collect::<Vec<_>>()
        });
        announce(&changes).at(&parent.root)?;
        tracker.apply(&remaining, session)?;
        held.set_aside(&work)?;
        held.remove()?;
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
        let held = parent.shelf.hold(name)?;
        let (work, plumbing, top) = (held.save()?, &held.plumbing, &parent.repository.top);
        let _no_merge_meanwhile = (parent.shelf.lock("merge")?, tracker.lock()?);
        let files = self.view(&parent, self.scan(&parent)?.files, destination)?;
        let files = plumbing.store(top, files)?;
        let base = parent.base(plumbing, files.clone(), destination)?;
        let plan = merge::plan(&held, &work, top, tracker)?;
        let files = rebase::apply(plumbing, tracker, files, &plan.remaining)?;
        let tip = plumbing.commit(plumbing.write_tree(top, files)?, Some(base), WORK)?;
        let set_aside = held.set_aside(&work)?;
        held.remove_checkout()?;
        disk::write_json(&held.slot.handed_back(), &plan.conflicts)?;
        parent.enrol(&held, base, tip)?;
        Ok(Rebased { conflicts: parent.spell_conflicts(&plan.conflicts), set_aside })
    }

    /// Removes the worktree and its ref, whatever they hold.
    pub fn discard(&self, name: &str) -> Result<()> {
        let parent = self.parent()?;
        let held = parent.shelf.hold(name)?;
        if held.tip()?.is_none() {
            held.record()?;
        }
        held.remove()
    }

    /// The work as a unified diff against its base.
    pub fn diff(&self, name: &str) -> Result<String> {
        let parent = self.parent()?;
        let held = parent.shelf.hold(name)?;
        Ok(String::from_utf8_lossy(&held.diff(&held.save()?, "--patch --find-renames")?)
            .into_owned())
    }

    /// Lists every worktree of the repository by name, including those of nested children.
    pub fn list(&self) -> Result<Vec<WorktreeInfo>> {
        let parent = self.parent()?;
        let mut list = Vec::new();
        for name in parent.shelf.names() {
            let held = match parent.shelf.hold(&name) {
                Err(Error::Invalid { .. }) => continue,
                other => other?,
            };
            let Some(record) = held.slot.record() else { continue };
            // Saving can fail if a child that is still at work deletes a file meanwhile.
            let work = held.save().or_else(|_| held.saved())?;
            list.push(WorktreeInfo {
                name: name.clone(),
                path: held
                    .slot
                    .checkout()
                    .exists()
                    .then(|| quote::to_text(&held.slot.workspace(&record))),
                reference: held.reference(),
                base: work.base.to_string(),
                files: held.files(&work)?.iter().map(|path| parent.spell(path)).collect(),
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
        let files = self.view(&parent, self.scan(&parent)?.files, Destination::Worker)?;
        Ok(parent.base(&parent.shelf.plumbing()?, files, Destination::Worker)?.to_string())
    }

    /// The commit that the worktree was made from, or last moved onto.
    pub fn base_of(&self, name: &str) -> Result<String> {
        Ok(self.parent()?.shelf.hold(name)?.record()?.base)
    }

    /// Writes the saved work as a bundle, as [`crate::Job::pack`] does.
    pub fn pack(&self, name: &str, out: &Path) -> Result<()> {
        let parent = self.parent()?;
        let held = parent.shelf.hold(name)?;
        held.pack(&held.saved()?, out)
    }

    /// Packs the files that `.worktreeinclude` names for [`crate::BaseCache::checkout`]. No files give no bytes.
    pub fn pack_included(&self) -> Result<Vec<u8>> {
        let parent = self.parent()?;
        let top = &parent.repository.top;
        if !top.join(included::FILE_NAME).exists() {
            return Ok(Vec::new());
        }
        Included::find(top, &self.scan(&parent)?.ignored, &self.keys)
            .pack(&parent.shelf.plumbing_apart()?)
    }

    /// Writes a commit from [`Worktrees::base_commit`] as a git bundle.
    pub fn bundle(&self, commit: &str, out: &Path) -> Result<()> {
        let (plumbing, id) = (self.parent()?.shelf.plumbing()?, Id::parse(commit)?);
        if !plumbing.parents(id)?.is_empty() {
            return Err(Error::invalid(commit, "a base without history"));
        }
        plumbing.bundle(id, None, out)
    }

    /// Takes a worker's change to `base` as the work of the worktree `name`, in place of any earlier one.
    pub fn adopt(&self, name: &str, base: &str, change_bundle: &Path) -> Result<Saved> {
        let (parent, base) = (self.parent()?, Id::parse(base)?);
        let held = parent.shelf.hold(name)?;
        let tip = held.unpack(base, change_bundle)?;
        // Git would refuse to check such a file out, but a merge writes files by itself.
        let is_plain = |step: Component<'_>| matches!(step, Component::Normal(name) if !name.eq_ignore_ascii_case(".git"));
        let files = held.files(&Work { base, tip, leftovers: Vec::new() })?;
        if let Some(path) = files.iter().find(|path| !path.components().all(is_plain)) {
            return Err(Error::invalid(quote::to_text(path), "a file of the working tree"));
        }
        held.remove_checkout()?;
        parent.enrol(&held, base, tip)?;
        held.summarise(&held.saved()?, |path| parent.spell(path))
    }
}

impl Parent {
    /// The commit that the parent's files are based on.
    fn head(&self) -> Result<Option<Id>> {
        match self.repository.checkout {
            Some((base, _)) => Ok(Some(base)),
            None => Git::resolve(&self.repository.git_dir, "HEAD"),
        }
    }

    /// Commits `files` on top of the parent's history, or without history if they are to leave this machine.
    fn base(
        &self,
        plumbing: &Plumbing,
        files: Vec<Listed>,
        destination: Destination,
    ) -> Result<Id> {
        let Repository { top, git_dir, .. } = &self.repository;
        let tree = plumbing.write_tree(top, files)?;
        match self.head()?.filter(|_| destination == Destination::Local) {
            Some(head) if Git::resolve(git_dir, &format!("{head}^{{tree}}"))? == Some(tree) => {
                Ok(head)
            }
            head => plumbing.commit(tree, head, BASE),
        }
    }

    fn prefix(&self) -> &Path {
        self.root.strip_prefix(&self.repository.top).unwrap_or(Path::new(""))
    }

    /// Converts a path from the top of the repository to the form that a [`Change`] uses.
    fn spell(&self, path: &Path) -> String {
        path.strip_prefix(self.prefix())
            .map_or_else(|_| quote::to_text(&self.repository.top.join(path)), quote::to_text)
    }

    fn respell(&self, path: &str) -> String {
        self.spell(&quote::to_path(path))
    }

    fn spell_conflicts(&self, conflicts: &[Conflict]) -> Vec<Conflict> {
        let spelt = |conflict: &Conflict| Conflict {
            path: self.respell(&conflict.path),
            beside: conflict.beside.as_deref().map(|beside| self.respell(beside)),
            ..conflict.clone()
        };
        conflicts.iter().map(spelt).collect()
    }

    fn enrol(&self, held: &Held, base: Id, tip: Id) -> Result<Record> {
        let record = Record::new(base.to_string(), &self.repository.git_dir, self.prefix());
        held.set_tip(Some(tip))?;
        held.slot.write_record(&record)?;
        Ok(record)
    }
}

/// Returns `paths` without `.git` and `excluded`. A folder with an excluded path is replaced by its other entries.
fn without(excluded: &[PathBuf], top: &Path, mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
    let inside = |path: &PathBuf| Some(disk::resolved(path).strip_prefix(top).ok()?.to_owned());
    let excluded: Vec<_> = excluded.iter().filter_map(inside).collect();
    let mut kept = Vec::new();
    while let Some(path) = paths.pop() {
        if path.ends_with(".git") || excluded.contains(&path) {
            continue;
        }
        if excluded.iter().any(|excluded| excluded.starts_with(&path)) {
            let entries = disk::entries(&top.join(&path));
            paths.extend(entries.filter_map(|entry| Some(path.join(entry.file_name()?))));
        } else {
            kept.push(path);
        }
    }
    kept.sort();
    kept
}

fn may_hold_keys(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_bytes();
    name.ends_with(b".env") || name.starts_with(b".env.") || name == b".envrc"
}
