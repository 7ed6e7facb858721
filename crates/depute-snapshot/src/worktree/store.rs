//! The worktrees of one repository, on this machine or a worker.
//!
//! A worktree is made in the order ref, record, checkout, and its checkout is the first to go. Each
//! step is atomic, so whatever a crash leaves is a worktree that can be listed, resumed or dropped.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::copy::Source;
use super::dir::{Record, WorktreeDir};
use super::included::Included;
use super::provided::Provided;
use super::recent::{self, Found};
use super::{Saved, checkout, secrets};
use crate::change::Id;
use crate::error::{Error, Result, WithPath, name_some};
use crate::git::{Git, Plumbing};
use crate::keys::Keys;
use crate::record::{Listing, Scanner};
use crate::{disk, quote};

/// The message that tells a commit of a child's work from a base commit.
pub const WORK: &str = "Save a depute agent's work";
pub const BASE: &str = "Record the workspace as a depute agent found it";
/// An index of this size has about 2,500 files, which take long enough to delete that nobody should wait.
const LARGE_INDEX_BYTES: u64 = 256 << 10;
const DAY: Duration = Duration::from_secs(24 * 60 * 60);

pub struct WorktreeStore {
    /// The git folder that holds the objects and refs.
    pub origin: PathBuf,
    pub folder: PathBuf,
    /// The folder in which older releases made worktrees.
    pub legacy_folder: Option<PathBuf>,
    pub keys: Keys,
}

/// One worktree, locked against other threads and processes.
pub struct LockedWorktree<'a> {
    store: &'a WorktreeStore,
    /// The store's folder that holds this worktree. The current and legacy folders may be on different file systems.
    folder: &'a Path,
    name: &'a str,
    pub dir: WorktreeDir,
    lock: File,
    /// This field is dropped after the lock, since it may have a whole checkout to delete.
    pub plumbing: Plumbing,
}

/// A worktree's work as it stands on the ref.
pub struct Work {
    pub base: Id,
    pub tip: Id,
    /// The paths in the checkout that are not on the ref.
    pub leftovers: Vec<PathBuf>,
}

impl WorktreeStore {
    pub fn plumbing(&self) -> Result<Plumbing> {
        Plumbing::new(&self.origin, &self.folder.join(".scratch"))
    }

    pub fn standalone_plumbing(&self) -> Result<Plumbing> {
        Plumbing::standalone(&self.folder.join(".scratch"))
    }

    pub fn lock(&self, name: &str) -> Result<File> {
        disk::lock(&self.folder.join(".locks"), name)
    }

    fn folders(&self) -> impl Iterator<Item = &PathBuf> {
        std::iter::once(&self.folder).chain(&self.legacy_folder)
    }

    /// The names of all entries that may be worktrees.
    pub fn names(&self) -> BTreeSet<String> {
        let entries = self.folders().flat_map(|folder| disk::entries(folder));
        entries.filter_map(|path| Some(path.file_name()?.to_str()?.to_owned())).collect()
    }

    pub fn lock_worktree<'a>(&'a self, name: &'a str) -> Result<LockedWorktree<'a>> {
        if !(1..=128).contains(&name.len())
            || !name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c))
        {
            return Err(Error::invalid(
                name,
                "a worktree's name: up to 128 letters, digits, `-` and `_`",
            ));
        }
        // Lock files can never be deleted safely, so names share a fixed set.
        let lock = self.lock(&Id::of(name.as_bytes()).to_string()[..2])?;
        let folder = self.folders().find(|folder| folder.join(name).exists());
        let folder = folder.unwrap_or(&self.folder);
        let plumbing = Plumbing::new(&self.origin, &folder.join(".scratch"))?;
        let dir = WorktreeDir { folder: folder.join(name) };
        Ok(LockedWorktree { store: self, folder, name, dir, plumbing, lock })
    }

    /// Deletes the scratch folders that killed processes left, and old backups.
    fn sweep(&self) {
        for (name, age) in [(".scratch", DAY), (".set-aside", 30 * DAY)] {
            let entries = self.folders().flat_map(|folder| disk::entries(&folder.join(name)));
            for path in entries.filter(|path| disk::is_older(path, age)) {
                let _ = fs::remove_dir_all(path);
            }
        }
    }
}

impl LockedWorktree<'_> {
    pub fn reference(&self) -> String {
        format!("refs/depute/{}", self.name)
    }

    pub fn record(&self) -> Result<Record> {
        self.dir.record().ok_or_else(|| Error::NoSuchWorktree(self.name.to_owned()))
    }

    pub fn tip(&self) -> Result<Option<Id>> {
        Git::resolve(&self.store.origin, &self.reference())
    }

    pub fn set_tip(&self, tip: Option<Id>) -> Result<()> {
        let reference = self.reference();
        // Only the holder of the worktree's lock writes its ref, so git's lock file can only be left from a crash.
        let _ = fs::remove_file(self.store.origin.join(format!("{reference}.lock")));
        let words = match tip {
            Some(tip) => format!("update-ref {reference} {tip}"),
            None => format!("update-ref -d {reference}"),
        };
        let lock = self.lock.try_clone().at(self.folder)?;
        Git::new(&self.store.origin, &words).holding(lock).run().map(drop)
    }

    /// Returns the base commit of the work at `tip`.
    pub fn base_of(&self, tip: Id) -> Result<Id> {
        Ok(self.plumbing.parent_if(tip, WORK)?.unwrap_or(tip))
    }

    /// Takes in a bundle that [`LockedWorktree::pack`] made from `base`, and returns its commit.
    pub fn unpack(&self, base: Id, bundle: &Path) -> Result<Id> {
        let tip = self.plumbing.unbundle(bundle)?;
        if self.plumbing.parents(tip)? != [base] {
            return Err(Error::invalid(bundle.to_string_lossy(), "a change to the expected base"));
        }
        self.plumbing.git(&format!("rev-list --quiet --objects {tip} ^{base}")).run()?;
        Ok(tip)
    }

    pub fn pack(&self, work: &Work, out: &Path) -> Result<()> {
        // A bundle cannot be empty, so even unchanged work gets a commit.
        let tree = self.plumbing.git(&format!("rev-parse {}^{{tree}}", work.tip)).id()?;
        self.plumbing.bundle(
            self.plumbing.commit(tree, Some(work.base), WORK)?,
            Some(work.base),
            out,
        )
    }

    /// Checks out the ref unless there is a checkout, and returns the child's workspace.
    pub fn check_out(
        &self,
        record: &Record,
        source: Option<Source>,
        included: impl FnOnce() -> Included,
    ) -> Result<PathBuf> {
        if !self.dir.checkout().exists() {
            self.store.sweep();
            let tip = self.tip()?.map_or_else(|| Id::parse(&record.base), Ok)?;
            let Self { plumbing, store, dir, name, .. } = self;
            checkout::create(plumbing, &store.origin, dir, name, (tip, source), &included())?;
        }
        let workspace = self.dir.workspace(record);
        fs::create_dir_all(&workspace).at(&workspace)?;
        Ok(workspace)
    }

    /// The work as it was last saved.
    pub fn saved(&self) -> Result<Work> {
        let base = Id::parse(&self.record()?.base)?;
        let tip = self.tip()?.unwrap_or(base);
        let base = if tip == base { base } else { self.base_of(tip)? };
        Ok(Work { base, tip, leftovers: Vec::new() })
    }

    /// Returns the base of the checkout's present files. A child that switches to one of the user's branches leaves the
    /// user's uncommitted work behind, and that must not count as the child deleting it.
    fn present_base(&self, saved: &Work, tree: Id) -> Result<Id> {
        let checkout = self.dir.checkout();
        let head = checkout::moved_head(&checkout);
        if head.is_none() && checkout::is_on_first_branch(&checkout, self.name) {
            return Ok(saved.base);
        }
        let mut base = Id::parse(&self.record()?.base)?;
        while let Some(committed) = self.plumbing.parent_if(base, BASE)? {
            let test = self
                .plumbing
                .git(&format!("merge-base --is-ancestor {base} {}", head.unwrap_or(base)));
            let objects = quote::quoted(&checkout.join(".git/objects"));
            let mut test = test.env("GIT_ALTERNATE_OBJECT_DIRECTORIES", objects);
            // The commit may still be in the history although all of its work is gone from the files.
            let present: HashSet<_> =
                self.files_between(committed, tree, "--diff-filter=d")?.into_iter().collect();
            let is_kept = self
                .files_between(committed, base, "--no-renames")?
                .iter()
                .any(|file| present.contains(file));
            if is_kept
                && !checkout::has_reverted(&checkout, BASE)
                && test.output(&[])?.status.code() != Some(1)
            {
                break;
            }
            base = committed;
        }
        Ok(base)
    }

    fn files_between(&self, base: Id, tip: Id, options: &str) -> Result<Vec<PathBuf>> {
        let names = self.diff(
            &Work { base, tip, leftovers: Vec::new() },
            &format!("-z --name-only {options}"),
        )?;
        let names = names.split(|&byte| byte == 0).filter(|name| !name.is_empty());
        Ok(names.map(|name| OsStr::from_bytes(name).into()).collect())
    }

    /// Puts the checkout's files on the ref.
    pub fn save(&self) -> Result<Work> {
        let (saved, checkout) = (self.saved()?, self.dir.checkout());
        if !checkout.exists() {
            return Ok(saved);
        }
        let (provided, judged_by) =
            (Provided::read(&self.dir), (saved.base, self.store.keys.clone()));
        let Found { tree, mut ignored, with_keys, .. } = match recent::recall(&checkout, &judged_by)
        {
            Some(found) => found,
            None => self.walk(&provided, judged_by)?,
        };
        provided.remove_from_ignored(&mut ignored, &checkout);
        let base = self.present_base(&saved, tree)?;
        let tip = self.plumbing.commit(tree, Some(base), WORK)?;
        if tip != saved.tip {
            self.set_tip(Some(tip))?;
        }
        Ok(Work {
            base,
            tip,
            leftovers: [checkout::leftovers(&checkout, ignored), with_keys].concat(),
        })
    }

    /// Writes the checkout's files as a tree.
    fn walk(&self, provided: &Provided, (base, keys): (Id, Keys)) -> Result<Found> {
        let checkout = self.dir.checkout();
        let mut scanner = Scanner::new(&checkout, &[], None).watching();
        let Listing { mut files, ignored, unreadable } = scanner.scan()?.listing();
        if !unreadable.is_empty() {
            return Err(Error::Unreadable(
                unreadable.iter().map(|it| quote::to_text(it)).collect(),
            ));
        }
        provided.remove_from_files(&mut files, &self.dir);
        checkout::reset_test_caches(&mut files, &self.dir);
        let with_keys =
            secrets::withhold(&mut files, &checkout, (&self.store.origin, Some(base)), &keys)?;
        let tree = self.plumbing.write_tree(&checkout, files)?.id;
        let found = Found { tree, ignored, with_keys, judged_by: (base, keys) };
        if let Some(watcher) = scanner.into_watcher() {
            recent::remember(&checkout, found.clone(), watcher);
        }
        Ok(found)
    }

    pub fn diff(&self, work: &Work, options: &str) -> Result<Vec<u8>> {
        self.plumbing.git(&format!("diff-tree -r {options} {} {}", work.base, work.tip)).run()
    }

    /// The changed files, from the top of the repository.
    pub fn files(&self, work: &Work) -> Result<Vec<PathBuf>> {
        self.files_between(work.base, work.tip, "--no-renames")
    }

    /// Summarises `work`. `format_path` turns a path from the top of the repository into the caller's form.
    pub fn summarise(&self, work: &Work, format_path: impl Fn(&Path) -> String) -> Result<Saved> {
        let stat = self.diff(work, "--stat=100,70,20 --stat-graph-width=10")?;
        let mut lines: Vec<_> =
            String::from_utf8_lossy(&stat).lines().map(|line| line.trim().to_owned()).collect();
        if lines.is_empty() {
            lines.push("No file changed.".to_owned());
        }
        let (git, ignored): (Vec<_>, Vec<_>) =
            work.leftovers.iter().map(|path| quote::to_text(path)).partition(|path| path == ".git");
        if !ignored.is_empty() {
            lines.push(format!(
                "Files that are ignored or hold a key, which a merge leaves out: {}",
                name_some(&ignored)
            ));
        }
        if !git.is_empty() {
            lines.push("The worktree has commits or stashes of its own; a merge takes its files as they stand.".into());
        }
        Ok(Saved {
            files: self.files(work)?.iter().map(|path| format_path(path)).collect(),
            summary: lines.join("\n"),
        })
    }

    /// Moves the leftovers to where they outlive the checkout, and returns that folder.
    pub fn back_up_leftovers(&self, work: &Work) -> Result<Option<PathBuf>> {
        if work.leftovers.is_empty() {
            return Ok(None);
        }
        let parent = self.folder.join(".set-aside");
        disk::create_private_folder(&parent)?;
        let folder =
            tempfile::Builder::new().prefix(&format!("{}.", self.name)).tempdir_in(&parent);
        let folder = folder.at(&parent)?.keep();
        for path in &work.leftovers {
            let to = folder.join(path);
            disk::create_private_folder(to.parent().unwrap_or(&folder))?;
            match fs::rename(self.dir.checkout().join(path), &to) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                moved => moved.at(&to)?,
            }
        }
        Ok(Some(folder))
    }

    /// Removes the checkout in one step. A half-deleted checkout would be saved as the child's deletions.
    pub fn remove_checkout(&self) -> Result<()> {
        let checkout = self.dir.checkout();
        recent::forget(&checkout);
        let is_large = self.dir.index().metadata().is_ok_and(|it| it.len() > LARGE_INDEX_BYTES);
        if !is_large || !checkout.exists() {
            return self.trash(&checkout, "old-checkout");
        }
        let scratch = self.folder.join(".scratch");
        let bin = tempfile::tempdir_in(&scratch).at(&scratch)?;
        fs::rename(&checkout, bin.path().join("old-checkout")).at(&checkout)?;
        disk::delete_in_background(bin);
        Ok(())
    }

    pub fn remove(&self) -> Result<()> {
        self.remove_checkout()?;
        self.set_tip(None)?;
        self.trash(&self.dir.folder, "old-slot")
    }

    fn trash(&self, path: &Path, name: &str) -> Result<()> {
        if path.exists() { fs::rename(path, self.plumbing.path(name)).at(path) } else { Ok(()) }
    }
}
