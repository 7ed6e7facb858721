//! The path of one file, which is opened name by name and never through a link.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Mode};
use rustix::io::Errno;

use crate::change::{Id, Kind, Version};
use crate::contents::ContentStore;
use crate::disk::{self, Stamp};
use crate::error::{Error, Result, WithPath};
use crate::{backup, quote};

pub struct Target {
    base: PathBuf,
    relative: PathBuf,
    in_workspace: bool,
}

/// Where a file's new content comes from.
pub enum Source<'a> {
    /// A backup that came from this very path, and can be linked back as it is.
    Original(&'a Path),
    CopyOf(&'a Path),
    Kept(&'a ContentStore),
}

impl Target {
    /// `path` is relative to `root`, or absolute.
    pub fn new(root: &Path, path: &Path) -> Result<Self> {
        let (base, relative) =
            path.strip_prefix("/").map_or((root, path), |relative| (Path::new("/"), relative));
        if relative.file_name().is_none()
            || !relative.components().all(|part| matches!(part, Component::Normal(_)))
        {
            return Err(Error::invalid(quote::to_text(path), "a plain path to a file"));
        }
        Ok(Self {
            base: base.to_owned(),
            relative: relative.to_owned(),
            in_workspace: path.is_relative(),
        })
    }

    pub fn path(&self) -> PathBuf {
        self.base.join(&self.relative)
    }

    pub fn label(&self) -> String {
        if self.in_workspace {
            quote::to_text(&self.relative)
        } else {
            quote::to_text(&self.path())
        }
    }

    fn name(&self) -> &Path {
        self.relative.file_name().unwrap_or_default().as_ref()
    }

    /// Opens the folder that holds `relative`.
    fn open_parent(&self, relative: &Path, create: bool) -> rustix::io::Result<OwnedFd> {
        let mut folder = rustix::fs::open(&self.base, disk::FOLDER, Mode::empty())?;
        for name in relative.parent().into_iter().flatten() {
            if create {
                // If this fails for a reason that matters, so does the next call.
                let _ = rustix::fs::mkdirat(&folder, name, Mode::from_raw_mode(0o777));
            }
            folder = rustix::fs::openat(&folder, name, disk::FOLDER, Mode::empty())?;
        }
        Ok(folder)
    }

    /// The file or link that is there now, and its folder.
    fn find(&self) -> Result<Option<(Stamp, Kind, OwnedFd)>> {
        let found = self
            .open_parent(&self.relative, false)
            .and_then(|folder| Ok((Stamp::at(folder.as_fd(), self.name())?, folder)));
        let (stamp, folder) = match found {
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => return Ok(None),
            other => other.at(&self.path())?,
        };
        Ok(stamp.kind().map(|kind| (stamp, kind, folder)))
    }

    /// The version that is there now.
    pub fn present(&self) -> Result<Option<Version>> {
        let Some((stamp, kind, folder)) = self.find()? else { return Ok(None) };
        let id = disk::id_of(folder.as_fd(), self.name(), kind).at(&self.path())?;
        Ok(Some(Version { kind, size: stamp.size, id, kept: true }))
    }

    /// Whether the file is at `version` now. The file is read only if its size matches.
    pub fn holds(&self, version: Option<Version>) -> Result<bool> {
        Ok(match (self.find()?, version) {
            (Some((stamp, kind, _)), Some(known))
                if (kind, stamp.size) == (known.kind, known.size) =>
            {
                if known.kept {
                    self.present()? == version
                } else {
                    stamp.could_be(known)
                }
            }
            (found, _) => found.is_none() && version.is_none(),
        })
    }

    /// Whether the very file of an unkept version is there, and not just one of its size and time.
    pub fn holds_same_file(&self, version: Option<Version>) -> Result<bool> {
        Ok(self.find()?.is_some_and(|(stamp, kind, _)| Some(stamp.unkept(kind)) == version))
    }

    /// Whether an entry that is not being removed is in the way of this file or one of its folders.
    pub fn is_blocked(&self, removed: &HashSet<PathBuf>) -> bool {
        let mut path = self.base.clone();
        for name in self.relative.parent().into_iter().flatten() {
            path.push(name);
            if !path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
                return path.symlink_metadata().is_ok() && !removed.contains(&path);
            }
        }
        let mut pending = vec![self.path()];
        while let Some(path) = pending.pop() {
            match path.symlink_metadata() {
                Ok(metadata) if metadata.is_dir() => pending.extend(disk::entries(&path)),
                Ok(_) if path != self.path() && !removed.contains(&path) => return true,
                _ => {}
            }
        }
        false
    }

    /// Whether this path is unused, and no file stands in the place of one of its folders.
    pub fn is_free(&self) -> bool {
        self.path().symlink_metadata().is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
    }

    pub fn duplicate_to(&self, path: &Path, kind: Kind) -> io::Result<()> {
        let folder = self.open_parent(&self.relative, false)?;
        backup::duplicate((folder.as_fd(), self.name()), (CWD, path), kind)
    }

    pub fn move_to(&self, other: &Self) -> io::Result<()> {
        let from = self.open_parent(&self.relative, false)?;
        let to = other.open_parent(&other.relative, true)?;
        rustix::fs::renameat(from, self.name(), to, other.name())?;
        // A repository's `.git` moves along with the last of its files.
        for (old, new) in self.relative.ancestors().zip(other.relative.ancestors()).skip(1) {
            let [old, new] = [self.base.join(old), other.base.join(new)];
            let has_moved_whole = self.path().strip_prefix(&old) == other.path().strip_prefix(&new);
            if !has_moved_whole || old == self.base {
                break;
            }
            self.remove_empty_folders();
            let is_all_that_is_left =
                old.join(".git").is_dir() && disk::entries(&old).nth(1).is_none();
            if is_all_that_is_left && new.join(".git").symlink_metadata().is_err() {
                std::fs::rename(old.join(".git"), new.join(".git"))?;
            }
        }
        self.remove_empty_folders();
        Ok(())
    }

    pub fn remove(&self) -> io::Result<()> {
        let folder = self.open_parent(&self.relative, false)?;
        rustix::fs::unlinkat(folder, self.name(), AtFlags::empty())?;
        self.remove_empty_folders();
        Ok(())
    }

    fn remove_empty_folders(&self) {
        // Outside the workspace, the folders that depute created cannot be told from the user's.
        for folder in self.relative.ancestors().skip(1).filter(|_| self.in_workspace) {
            let Some(name) = folder.file_name() else { break };
            let parent = self.open_parent(folder, false);
            let removed =
                parent.and_then(|parent| rustix::fs::unlinkat(parent, name, AtFlags::REMOVEDIR));
            if removed.is_err_and(|error| error != Errno::NOENT) {
                break;
            }
        }
    }

    pub fn write(&self, version: Version, source: &Source<'_>) -> io::Result<()> {
        let folder = self.open_parent(&self.relative, true)?;
        // The name is fixed, so that a second attempt clears up after one that was killed.
        let draft =
            PathBuf::from(format!(".depute-{}", Id::of(self.name().as_os_str().as_bytes())));
        let discard_draft = || rustix::fs::unlinkat(&folder, &draft, AtFlags::empty()).ok();
        discard_draft();
        let write = || {
            let old = rustix::fs::statat(&folder, self.name(), AtFlags::SYMLINK_NOFOLLOW).ok();
            let to = (folder.as_fd(), draft.as_path());
            match source {
                Source::Original(path) => backup::duplicate((CWD, path), to, version.kind)?,
                Source::CopyOf(path) => backup::copy((CWD, path), to, version.kind)?,
                Source::Kept(contents) if version.kind == Kind::Link => {
                    let destination = contents.get(version.id).ok_or(io::ErrorKind::NotFound)?;
                    rustix::fs::symlinkat(OsStr::from_bytes(&destination), &folder, &draft)?;
                }
                Source::Kept(contents) => {
                    let file =
                        rustix::fs::openat(&folder, &draft, disk::NEW, Mode::RUSR | Mode::WUSR)?;
                    let mut file = File::from(file);
                    contents.copy_to(version, &mut file)?;
                    // Only root can keep another user's ownership, and only root needs to.
                    let (user, group) = old.map(|old| (old.st_uid, old.st_gid)).unzip();
                    let _ = std::os::unix::fs::fchown(&file, user, group);
                }
            }
            if let Kind::File { permissions } = version.kind {
                let mode = Mode::from_raw_mode(permissions as _);
                rustix::fs::chmodat(&folder, &draft, mode, AtFlags::empty())?;
            }
            if old.is_some_and(|old| Stamp::of(&old).is_folder()) {
                rustix::fs::unlinkat(&folder, self.name(), AtFlags::REMOVEDIR)?;
            }
            Ok(rustix::fs::renameat(&folder, &draft, &folder, self.name())?)
        };
        let written = write();
        // Renaming one hard link over another of the same file leaves both names.
        discard_draft();
        written
    }
}
