//! The ignored files that one worktree gets from its parent.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use std::{fs, io};

use depute_shell::{Backend, Checkout, Overlay, Overlays, Shell};
use depute_snapshot::{Worktree, WorktreeDir};
use parking_lot::Mutex;
use rayon::prelude::*;

use crate::copy::Copier;
use crate::inventory::{Entry, Inventory, MAX_ENTRIES};
use crate::python;
use crate::staleness::ParentOutputs;

/// The file that lists the overlaid folders. Its presence shows that lending is complete.
const RECORD: &str = "overlays.json";
const SCRATCH: &str = "lending";
const MAX_COPIED_BYTES: u64 = 4 << 30;
/// One checkout's copies may take the free space divided by this number.
const SHARE_OF_DISK: u64 = 10;

pub struct LendOptions<'a> {
    pub worktree: &'a Worktree,
    /// The root of the parent's workspace.
    pub workspace: &'a Path,
    /// The files that the parent was lent, if it works in a worktree too.
    pub parent: Option<&'a LentFiles>,
    pub home: &'a Path,
    /// The folders that depute itself writes to, which a checkout must not cover.
    pub own_folders: &'a [PathBuf],
    /// The paths that the child may not read.
    pub withheld: &'a [PathBuf],
    /// The `.env` files that hold a provider's key.
    pub dotenvs: &'a [PathBuf],
    /// A time before the checkout's files were written.
    pub started: SystemTime,
}

pub struct LentFiles {
    checkout: Mutex<Checkout>,
    dir: WorktreeDir,
    /// Each overlaid folder, relative to the top, with the tops of the working trees that are its lower layers.
    overlaid: Vec<(PathBuf, Vec<PathBuf>)>,
    ignored: Vec<PathBuf>,
    outputs: Mutex<ParentOutputs>,
    /// The paths that were too large to copy.
    pub left_out: Vec<PathBuf>,
}

impl LentFiles {
    /// Lends files to a new checkout, or reopens those of an existing checkout. This blocks.
    ///
    /// Returns `None` if the workspace holds the whole home folder, which is neither copied nor covered.
    pub fn new(options: &LendOptions<'_>, shell: &Shell) -> io::Result<Option<Self>> {
        let Some((checkout, source)) = describe_checkout(options, shell) else { return Ok(None) };
        let Worktree { dir, ignored, .. } = options.worktree;
        let from_source = |path: &PathBuf| {
            Some(options.worktree.source.join(path).strip_prefix(&source).ok()?.to_owned())
        };
        // Python recreates its bytecode, and copies of it would show the parent's paths in tracebacks.
        let ignored =
            ignored.iter().filter(|path| !path.ends_with("__pycache__")).filter_map(from_source);
        let mut lent = Self {
            checkout: Mutex::new(checkout),
            dir: dir.clone(),
            overlaid: Vec::new(),
            ignored: ignored.collect(),
            outputs: Mutex::new(ParentOutputs::new(Vec::new(), options.started)),
            left_out: Vec::new(),
        };
        let record = fs::read(dir.folder.join(RECORD)).ok().filter(|_| !dir.is_new());
        let earlier: Option<Vec<PathBuf>> = record.and_then(|it| serde_json::from_slice(&it).ok());
        lent.lend(options, shell, &source, earlier.as_deref())?;
        let beneath = lent
            .overlaid
            .iter()
            .flat_map(|(path, tops)| tops.iter().map(move |top| top.join(path)));
        let dated = if earlier.is_none() { options.started } else { SystemTime::UNIX_EPOCH };
        lent.outputs = Mutex::new(ParentOutputs::new(beneath.collect(), dated));
        Ok(Some(lent))
    }

    fn lend(
        &mut self,
        options: &LendOptions<'_>,
        shell: &Shell,
        source: &Path,
        earlier: Option<&[PathBuf]>,
    ) -> io::Result<()> {
        let layers = |path: &Path| {
            let further = options.parent.and_then(|parent| parent.layers_at(path));
            [&[source.to_owned()], further.unwrap_or_default()].concat()
        };
        let inventory =
            |path: &PathBuf| Inventory::scan(path, &layers(path), options.withheld, MAX_ENTRIES);
        let mut inventories: Vec<_> =
            earlier.unwrap_or(&self.ignored).par_iter().map(inventory).collect();
        inventories.retain(|inventory| !inventory.entries.is_empty());
        inventories.sort_by_key(|inventory| inventory.bytes);

        let checkout = self.checkout.get_mut().clone();
        let adapt = |file: &Path, text: &str| {
            let text = shell.without_keys(text, options.dotenvs.iter().any(|it| it == file));
            if checkout.shows_at_original { text } else { checkout.relocate(&text) }
        };
        let (staging_dir, latest) =
            (self.dir.folder.join(SCRATCH), options.started - Duration::from_secs(1));
        let copier =
            Copier { top: &checkout.top, staging_dir: &staging_dir, latest, adapt: &adapt };

        let is_overlaid = |it: &Inventory| {
            checkout.shows_at_original
                && (it.suits_an_overlay() || (earlier.is_some() && !it.has_denied_files))
        };
        for inventory in inventories.iter().filter(|inventory| is_overlaid(inventory)) {
            copier.make_folder(&inventory.path)?;
            copier
                .copy(&inventory.entries.iter().filter(|it| it.is_foreign()).collect::<Vec<_>>())?;
            self.overlaid.push((inventory.path.clone(), layers(&inventory.path)));
        }
        self.renew_overlays();
        if self.checkout.get_mut().overlays.as_ref().is_some_and(|it| shell.mount(it).is_err()) {
            self.overlaid.clear();
            self.renew_overlays();
        }

        let disk = rustix::fs::statvfs(&checkout.top)?;
        let mut budget =
            (disk.f_bavail.saturating_mul(disk.f_frsize) / SHARE_OF_DISK).min(MAX_COPIED_BYTES);
        let is_copied = |it: &&Inventory| self.overlaid.iter().all(|(path, _)| *path != it.path);
        for inventory in inventories.iter().filter(is_copied) {
            if let Some(rest) = budget.checked_sub(inventory.bytes).filter(|_| inventory.is_whole())
            {
                copier.copy(&inventory.entries.iter().collect::<Vec<&Entry>>())?;
                budget = rest;
            } else {
                self.left_out.push(inventory.path.clone());
            }
        }
        if earlier.is_none() {
            self.provide(inventories.iter().map(|inventory| inventory.path.as_path()))?;
        }
        let overlaid: Vec<_> =
            self.overlaid.iter().map(|(path, _)| path.to_string_lossy()).collect();
        fs::write(self.dir.folder.join(RECORD), serde_json::to_vec(&overlaid)?)
    }

    /// Makes a Python outside the project import from the checkout, unless that is mounted at the project's path.
    pub async fn redirect_python(&self, shell: &Shell, workspace: &Path, parent: Option<&Self>) {
        let checkout = self.checkout.lock().clone();
        let is_lent = |path: &Path| self.ignored.iter().any(|ignored| path.starts_with(ignored));
        let folders = match parent {
            _ if checkout.shows_at_original => return,
            Some(parent) => parent.checkout.lock().python_path.clone(),
            None => python::import_folders(shell, workspace, &checkout.original, is_lent).await,
        };
        self.checkout.lock().python_path = folders;
    }

    /// Returns the checkout without invalidating any output, for work that builds nothing.
    pub fn checkout(&self) -> Checkout {
        self.checkout.lock().clone()
    }

    /// Makes the sources newer than what the parent has built. Call this before each command. It blocks.
    pub fn invalidate_parent_outputs(&self) -> io::Result<()> {
        self.outputs.lock().touch_sources_if_stale(|| self.dir.files().map_err(io::Error::other))
    }

    /// Copies in a file or small folder that a file tool is about to use, as overlays exist only for commands.
    pub fn fetch(&self, path: &Path) {
        let top = self.checkout.lock().top.clone();
        let Ok(inner) = path.strip_prefix(&top) else { return };
        let is_missing = !path.symlink_metadata().is_ok_and(|status| !status.is_dir());
        let layers = self.layers_at(inner).filter(|_| is_missing);
        let Some(inventory) = layers.and_then(|layers| Inventory::of_small(inner, layers)) else {
            return;
        };
        let (staging_dir, adapt) =
            (self.dir.folder.join(SCRATCH), &|_: &Path, text: &str| text.to_owned());
        let copier =
            Copier { top: &top, staging_dir: &staging_dir, latest: SystemTime::now(), adapt };
        let is_new = |entry: &&Entry| top.join(&entry.path).symlink_metadata().is_err();
        let new: Vec<_> = inventory.entries.iter().filter(is_new).collect();
        // If the copy fails, the tool reports the file as missing.
        let _ =
            copier.copy(&new).and_then(|()| self.provide(new.iter().map(|it| it.path.as_path())));
    }

    /// Call this after a file tool has written `path`, because an overlay does not notice outside changes.
    pub fn note_change(&self, path: &Path) {
        let top = self.checkout.lock().top.clone();
        if path.strip_prefix(top).is_ok_and(|inner| self.layers_at(inner).is_some()) {
            self.renew_overlays();
        }
    }

    fn layers_at(&self, path: &Path) -> Option<&[PathBuf]> {
        self.overlaid.iter().find(|(folder, _)| path.starts_with(folder)).map(|(_, tops)| &tops[..])
    }

    fn renew_overlays(&self) {
        let mut checkout = self.checkout.lock();
        let overlay = |(path, tops): &(PathBuf, Vec<PathBuf>)| Overlay {
            folder: checkout.top.join(path),
            beneath: tops.iter().map(|top| top.join(path)).collect(),
        };
        let folders: Vec<_> = self.overlaid.iter().map(overlay).collect();
        let work = self.dir.folder.join(SCRATCH);
        checkout.overlays = (!folders.is_empty()).then(|| Arc::new(Overlays { folders, work }));
    }

    /// Records that these paths are not the child's work.
    fn provide<'a>(&self, paths: impl Iterator<Item = &'a Path>) -> io::Result<()> {
        let (top, whole) = (self.checkout.lock().top.clone(), self.dir.checkout());
        let prefix = top.strip_prefix(whole).unwrap_or(Path::new(""));
        let paths: Vec<_> = paths.map(|path| prefix.join(path)).collect();
        self.dir.provide(&paths).map_err(io::Error::other)
    }
}

/// Describes the checkout, and returns it with the parent's folder that corresponds to its top.
fn describe_checkout(options: &LendOptions<'_>, shell: &Shell) -> Option<(Checkout, PathBuf)> {
    let Worktree { path, dir, source, objects, .. } = options.worktree;
    let parent = options.parent.map(LentFiles::checkout);
    // If the repository is the home folder, only the workspace counts as the project.
    let is_whole = match &parent {
        Some(parent) => parent.top == *source,
        None => !options.home.starts_with(source),
    };
    let (top, source) = match is_whole {
        true => (dir.checkout(), source.clone()),
        false => (path.clone(), options.workspace.to_owned()),
    };
    let (original, between) = match parent {
        Some(parent) => (parent.original, [parent.between, vec![parent.top]].concat()),
        None if options.home.starts_with(&source) => return None,
        None => (source.clone(), Vec::new()),
    };
    let shows_at_original = shell.backend() == Backend::Namespaces
        && is_whole
        && !options.own_folders.iter().any(|folder| folder.starts_with(&original));
    let objects = objects.clone();
    let (overlays, python_path, localhost) = Default::default();
    Some((
        Checkout {
            top,
            original,
            between,
            objects,
            shows_at_original,
            overlays,
            python_path,
            localhost,
        },
        source,
    ))
}
