//! Shows the parent's large ignored folders in a checkout, copy-on-write.

use std::ffi::CString;
use std::fs::{self, Permissions};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rustix::fs::{Mode, OFlags, ResolveFlags};
use rustix::mount::{MountFlags, mount};

use super::enter::ProcSelf;
use super::fork::cannot;
use crate::{Overlay, Overlays};

pub fn mount_all(overlays: &Overlays, process: &ProcSelf) -> io::Result<()> {
    // In this working folder a descriptor's number is a path, so the mount options need no quoting.
    rustix::process::fchdir(process.open("fd", OFlags::PATH)?)?;
    fs::create_dir_all(&overlays.work)?;
    // A parent may delete a folder that it has lent.
    for overlay in overlays.folders.iter().filter(|it| it.beneath.iter().all(|path| path.is_dir()))
    {
        let work = tempfile::tempdir_in(&overlays.work)?.keep();
        mount_one(overlay, &work)
            .map_err(cannot(format!("overlay {}", overlay.folder.display())))?;
    }
    Ok(())
}

fn mount_one(overlay: &Overlay, work: &Path) -> io::Result<()> {
    let lowers = overlay.beneath.iter().map(|path| open(path)).collect::<io::Result<Vec<_>>>()?;
    let (upper, scratch) = (open(&overlay.folder)?, open(work)?);
    let number = |folder: &OwnedFd| folder.as_raw_fd().to_string();
    let lower = lowers.iter().map(number).collect::<Vec<_>>().join(":");
    // Without `volatile`, unmounting waits until the whole disk has been written out.
    let options = format!(
        "lowerdir={lower},upperdir={},workdir={},userxattr,volatile",
        number(&upper),
        number(&scratch)
    );
    mount("overlay", number(&upper), "overlay", MountFlags::empty(), &*CString::new(options)?)?;
    // The kernel leaves this folder unreadable, and then the worktree could not be deleted.
    fs::set_permissions(work.join("work"), Permissions::from_mode(0o700))
}

/// Opens `folder` without following links, which the child may have made to lead anywhere.
fn open(folder: &Path) -> io::Result<OwnedFd> {
    let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
    Ok(rustix::fs::openat2(
        rustix::fs::CWD,
        folder,
        flags,
        Mode::empty(),
        ResolveFlags::NO_SYMLINKS,
    )?)
}
