//! Fills a checkout from the parent's files. That unpacks nothing, and shares disk blocks where the file system can.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rayon::prelude::*;
use rustix::fs::{AtFlags, Mode, OFlags, Stat};

use crate::change::{Id, Kind, Version};
use crate::contents::MAX_KEPT_BYTES;
use crate::disk::{self, Stamp};
use crate::error::{Result, WithPath};
use crate::git::Tree;
use crate::record::{ListedFile, Snapshot};

/// A link or a named pipe may have taken a file's place.
const ORIGINAL: OFlags = OFlags::NOFOLLOW.union(OFlags::NONBLOCK).union(OFlags::CLOEXEC);

/// A working tree, and the files of a commit that was made from it.
pub struct Source<'a> {
    pub top: &'a Path,
    pub snapshot: &'a Snapshot,
    pub tree: Tree,
}

impl Source<'_> {
    /// Whether copying beats git, which reads its packs faster than a disk gives up many small files. So a sample of the
    /// files must be in memory, unless copies in `scratch` can share their blocks.
    #[cfg(target_os = "linux")]
    pub fn is_quick_to_copy(&self, scratch: &Path) -> bool {
        use rustix::io::{Errno, ReadWriteFlags, preadv2};
        const SAMPLE: usize = 32;

        let spread = self.tree.files.iter().step_by(1 + self.tree.files.len() / SAMPLE);
        let open = |file: &ListedFile| {
            rustix::fs::open(self.top.join(&file.path), ORIGINAL, Mode::empty()).ok()
        };
        let sample: Vec<_> = spread.filter_map(open).collect();
        let on_disk = sample.iter().filter(|file| {
            let read =
                preadv2(file, &mut [io::IoSliceMut::new(&mut [0])], 0, ReadWriteFlags::NOWAIT);
            read == Err(Errno::AGAIN)
        });
        let can_share = |file| {
            tempfile::tempfile_in(scratch)
                .is_ok_and(|to| rustix::fs::ioctl_ficlone(to, file).is_ok())
        };
        on_disk.count() <= sample.len() / 2 || sample.first().is_some_and(can_share)
    }

    #[cfg(not(target_os = "linux"))]
    pub fn is_quick_to_copy(&self, _: &Path) -> bool {
        true
    }

    /// Returns the status of each file's copy, or `None` where the working tree does not hold the commit's version.
    pub fn copy_to(&self, checkout: &Path) -> Result<Vec<Option<Stat>>> {
        let runs = self.tree.files.chunk_by(|a, b| a.path.parent() == b.path.parent());
        let runs: Vec<_> =
            runs.map(|run| (run[0].path.parent().unwrap_or(Path::new("")), run)).collect();
        // All folders come first, so that no link can take a folder's place where case does not count.
        let create = |folder: &Path| fs::create_dir_all(checkout.join(folder)).at(checkout);
        runs.par_iter().try_for_each(|(folder, _)| create(folder))?;
        let copied = runs.par_iter().flat_map_iter(|&(folder, run)| {
            let [from, to] = [self.top, checkout]
                .map(|top| rustix::fs::open(top.join(folder), disk::FOLDER, Mode::empty()).ok());
            run.iter()
                .map(move |file| self.copy(file, from.as_ref()?.as_fd(), to.as_ref()?.as_fd()))
        });
        Ok(copied.collect())
    }

    /// A copy that fails is left to git, which overwrites it and reports any lasting trouble.
    fn copy(&self, file: &ListedFile, from: BorrowedFd, to: BorrowedFd) -> Option<Stat> {
        let (name, Version { kind, size, id, .. }) = (file.path.file_name()?, file.version);
        if let Some(stamp) = self.snapshot.stamp_of(file).filter(|_| kind != Kind::Link) {
            let original =
                File::from(rustix::fs::openat(from, name, ORIGINAL, Mode::empty()).ok()?);
            let mut copy = create(to, name, kind)?;
            io::copy(&mut (&original).take(size), &mut copy).ok()?;
            let is_unchanged = Stamp::of(&rustix::fs::fstat(&original).ok()?) == stamp;
            return rustix::fs::fstat(&copy).ok().filter(|_| is_unchanged);
        }
        // Nothing vouches for this file, and it may hold a key that the commit lacks. So it is checked first.
        Stamp::at(from, name.as_ref())
            .ok()
            .filter(|it| it.size == size && size <= MAX_KEPT_BYTES)?;
        let content =
            disk::content(from, name.as_ref(), kind).ok().filter(|it| Id::of(it) == id)?;
        match kind {
            Kind::Link => rustix::fs::symlinkat(OsStr::from_bytes(&content), to, name).ok()?,
            Kind::File { .. } => create(to, name, kind)?.write_all(&content).ok()?,
        }
        rustix::fs::statat(to, name, AtFlags::SYMLINK_NOFOLLOW).ok()
    }
}

/// Creates a file with the permissions that git would give it.
fn create(folder: BorrowedFd, name: &OsStr, kind: Kind) -> Option<File> {
    let mode = Mode::from_raw_mode(if kind.git_mode() == "100755" { 0o777 } else { 0o666 });
    rustix::fs::openat(folder, name, disk::NEW, mode).ok().map(File::from)
}
