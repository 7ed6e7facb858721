//! Keeps a build in the checkout from trusting what the parent has built since.
//!
//! An overlay shows the parent's later outputs too. They are newer than the child's sources, so a tool that goes by
//! times, as Cargo and make do, would run the parent's code. Touching the sources prevents that.

use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_NOW, utimensat};

pub struct ParentOutputs {
    /// The parent's overlaid folders, except those of installed packages.
    roots: Vec<PathBuf>,
    /// All folders below `roots`. Compilers replace their output, which changes its folder's time.
    folders: Option<Vec<PathBuf>>,
    sources_date_from: SystemTime,
}

impl ParentOutputs {
    pub fn new(mut roots: Vec<PathBuf>, sources_date_from: SystemTime) -> Self {
        roots.retain(|root| !root.ends_with("node_modules") && !root.join("pyvenv.cfg").exists());
        Self { roots, folders: None, sources_date_from }
    }

    pub fn touch_sources_if_stale(
        &mut self,
        sources: impl FnOnce() -> io::Result<Vec<PathBuf>>,
    ) -> io::Result<()> {
        let is_newer = |folder: &PathBuf| {
            let modified = folder.metadata().and_then(|status| status.modified());
            modified.is_ok_and(|time| time >= self.sources_date_from)
        };
        if !self.folders.get_or_insert_with(|| folders_in(&self.roots)).iter().any(is_newer) {
            return Ok(());
        }
        let sources = sources()?;
        let mut times = sources.iter().filter_map(|file| touch(file).ok());
        if let Some(first) = times.next() {
            times.for_each(drop);
            (self.sources_date_from, self.folders) = (first, None);
        }
        Ok(())
    }
}

fn folders_in(roots: &[PathBuf]) -> Vec<PathBuf> {
    let (mut folders, mut next) = (roots.to_vec(), 0);
    while let Some(folder) = folders.get(next) {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let inner = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        folders.extend(inner.map(|entry| entry.path()));
        next += 1;
    }
    folders
}

/// Returns the time by the file system's own clock.
fn touch(file: &Path) -> io::Result<SystemTime> {
    let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
    let times = Timestamps { last_access: now, last_modification: now };
    utimensat(CWD, file, &times, AtFlags::SYMLINK_NOFOLLOW)?;
    file.symlink_metadata()?.modified()
}
