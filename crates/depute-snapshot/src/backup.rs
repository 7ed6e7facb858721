//! Backups of the files that an undo, a redo or a merge replaced. They are kept whole, whatever their size.

use std::fs::{self, File, FileTimes};
use std::io;
use std::os::fd::BorrowedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Mode, OFlags};

use crate::change::{Id, Kind, Version};
use crate::disk::{self, Stamp};
use crate::error::{Result, WithPath};
use crate::target::Target;

/// One session's backups. Each version has a folder, with a file for each path that the version came from.
pub struct Backups(pub PathBuf);

impl Backups {
    fn path(&self, target: &Target, version: Version) -> PathBuf {
        let place = Id::of(target.path().as_os_str().as_bytes());
        self.0.join(version.id.to_string()).join(place.to_string())
    }

    /// Backs up the file, and leaves the original in place.
    pub fn put(&self, target: &Target, version: Version) -> Result<()> {
        let path = self.path(target, version);
        disk::create_private_folder(path.parent().unwrap_or(&self.0))?;
        let _ = fs::remove_file(&path);
        target.duplicate_to(&path, version.kind).at(&target.path())
    }

    /// Finds a backup of `version`, preferring the one that came from `target`.
    pub fn find(&self, target: &Target, version: Version) -> Option<PathBuf> {
        let is_whole = |path: &PathBuf| {
            Stamp::at(CWD, path).is_ok_and(|stamp| stamp.size == version.size)
                && (!version.kept
                    || disk::id_of(CWD, path, version.kind).is_ok_and(|id| id == version.id))
        };
        let own = self.path(target, version);
        let others = disk::entries(own.parent()?);
        std::iter::once(own).chain(others).find(is_whole)
    }

    /// Whether `path` is the backup that came from `target` itself.
    pub fn is_own(&self, path: &Path, target: &Target, version: Version) -> bool {
        path == self.path(target, version)
    }

    /// Deletes the backup of a file that has been restored.
    pub fn forget(&self, target: &Target, version: Version) {
        let path = self.path(target, version);
        if fs::remove_file(&path).is_ok() {
            path.parent().map(fs::remove_dir);
        }
    }
}

/// A path relative to an open folder.
type PathAt<'a> = (BorrowedFd<'a>, &'a Path);

/// Gives a file a second name, or copies it where that cannot be done, as between two file systems.
pub fn duplicate(from: PathAt, to: PathAt, kind: Kind) -> io::Result<()> {
    rustix::fs::linkat(from.0, from.1, to.0, to.1, AtFlags::empty())
        .or_else(|_| copy(from, to, kind))
}

pub fn copy((from_folder, from): PathAt, (to_folder, to): PathAt, kind: Kind) -> io::Result<()> {
    if kind == Kind::Link {
        let destination = rustix::fs::readlinkat(from_folder, from, Vec::new())?;
        return Ok(rustix::fs::symlinkat(destination, to_folder, to)?);
    }
    let (mut original, metadata) = disk::open_regular(from_folder, from, OFlags::NOFOLLOW)?;
    let mut copy =
        File::from(rustix::fs::openat(to_folder, to, disk::NEW, Mode::RUSR | Mode::WUSR)?);
    io::copy(&mut original, &mut copy)?;
    copy.set_times(FileTimes::new().set_modified(metadata.modified()?))?;
    // The original is about to be removed, so the copy must be on disk.
    copy.sync_all()
}
