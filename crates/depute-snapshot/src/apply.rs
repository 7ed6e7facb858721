//! Moves a set of files from one version to another: all or none, and never through a link.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use rustix::fs::{AtFlags, Mode, OFlags};
use rustix::io::Errno;

use crate::change::{Id, Kind, Version};
use crate::disk::{self, Stamp};
use crate::error::{At, Error, Result};
use crate::quote;

/// A file's place: below a trusted folder, by plain names only.
pub struct Target {
    base: PathBuf,
    relative: PathBuf,
    in_workspace: bool,
}

pub struct Step {
    pub target: Target,
    pub from: Option<Version>,
    pub to: Option<Version>,
}

/// Contents by id.
pub type Blobs = HashMap<Id, Vec<u8>>;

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

    /// The version that is there now. It is read, into `blobs`, if `worth_reading` says so of its size.
    pub fn present(
        &self,
        blobs: &mut Blobs,
        worth_reading: impl Fn(u64) -> bool,
    ) -> Result<Option<Version>> {
        let found = self
            .open_parent(&self.relative, false)
            .and_then(|folder| Ok((Stamp::at(folder.as_fd(), self.name())?, folder)));
        let (stamp, folder) = match found {
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => return Ok(None),
            other => other.at(&self.path())?,
        };
        let Some(kind) = stamp.kind() else { return Ok(None) };
        if !worth_reading(stamp.size) {
            return Ok(Some(stamp.unkept(kind)));
        }
        let content = disk::content(folder.as_fd(), self.name(), kind).at(&self.path())?;
        let version = Version::of(kind, &content);
        blobs.insert(version.id, content);
        Ok(Some(version))
    }

    /// Whether something that is not being removed stands where this file or one of its folders must go.
    fn is_blocked(&self, removed: &HashSet<PathBuf>) -> bool {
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

    fn set(&self, version: Option<Version>, blobs: &Blobs) -> Result<()> {
        let done = match version.map(|version| (version.kind, blobs.get(&version.id))) {
            None => self.remove(),
            Some((kind, Some(content))) => self.write(kind, content),
            Some((_, None)) => return Err(Error::NotKept(vec![self.label()])),
        };
        done.at(&self.path())
    }

    fn remove(&self) -> io::Result<()> {
        rustix::fs::unlinkat(
            self.open_parent(&self.relative, false)?,
            self.name(),
            AtFlags::empty(),
        )?;
        // Outside the workspace there is no telling where our folders end and the user's begin.
        for folder in self.relative.ancestors().skip(1).filter(|_| self.in_workspace) {
            let Some(name) = folder.file_name() else { break };
            let parent = self.open_parent(folder, false);
            if parent
                .and_then(|parent| rustix::fs::unlinkat(parent, name, AtFlags::REMOVEDIR))
                .is_err()
            {
                break;
            }
        }
        Ok(())
    }

    fn write(&self, kind: Kind, content: &[u8]) -> io::Result<()> {
        let folder = self.open_parent(&self.relative, true)?;
        // The name is fixed, so that a second attempt clears up after one that was killed.
        let draft = format!(".depute-{}", Id::of(self.name().as_os_str().as_bytes()));
        let discard_draft = || rustix::fs::unlinkat(&folder, &draft, AtFlags::empty()).ok();
        discard_draft();
        let write = || {
            let old = rustix::fs::statat(&folder, self.name(), AtFlags::SYMLINK_NOFOLLOW).ok();
            if let Kind::File { permissions } = kind {
                let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
                let mut file = File::from(rustix::fs::openat(
                    &folder,
                    &draft,
                    flags,
                    Mode::RUSR | Mode::WUSR,
                )?);
                file.write_all(content)?;
                // Only root can keep another user's ownership, and only root needs to.
                let _ = std::os::unix::fs::fchown(
                    &file,
                    old.map(|old| old.st_uid),
                    old.map(|old| old.st_gid),
                );
                file.set_permissions(Permissions::from_mode(permissions.into()))?;
            } else {
                rustix::fs::symlinkat(OsStr::from_bytes(content), &folder, &draft)?;
            }
            if old.is_some_and(|old| Stamp::of(&old).is_folder()) {
                rustix::fs::unlinkat(&folder, self.name(), AtFlags::REMOVEDIR)?;
            }
            Ok(rustix::fs::renameat(&folder, &draft, &folder, self.name())?)
        };
        write().inspect_err(|_| {
            discard_draft();
        })
    }
}

/// The files that cannot be written, because a link, file or folder is in their way.
pub fn blocked(steps: &[Step]) -> Vec<String> {
    let removed =
        steps.iter().filter(|step| step.to.is_none()).map(|step| step.target.path()).collect();
    let blocked = steps.iter().filter(|step| step.to.is_some() && step.target.is_blocked(&removed));
    blocked.map(|step| step.target.label()).collect()
}

/// Takes every step, or takes back those that it took. `blobs` holds the contents of both sides.
pub fn apply(steps: &[Step], blobs: &Blobs) -> Result<()> {
    let mut order: Vec<&Step> = steps.iter().collect();
    // Removals make room for writes. What cannot be taken back goes last.
    order.sort_by_key(|step| (step.from.is_some_and(|from| !from.kept), step.to.is_some()));
    for (done, step) in order.iter().enumerate() {
        if let Err(cause) = step.target.set(step.to, blobs) {
            let stuck = order[..done]
                .iter()
                .rev()
                .filter(|step| step.target.set(step.from, blobs).is_err());
            let files: Vec<_> = stuck.map(|step| step.target.label()).collect();
            return Err(if files.is_empty() {
                cause
            } else {
                Error::HalfApplied { cause: cause.into(), files }
            });
        }
    }
    Ok(())
}
