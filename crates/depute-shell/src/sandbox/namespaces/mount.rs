//! Turns a new mount namespace into the file system that a [`Layout`] describes.

use std::ffi::CStr;
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use rustix::fs::{CWD, FileType, Mode, OFlags, ResolveFlags};
use rustix::io::Errno;
use rustix::mount::{
    MountAttrFlags, MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags, mount,
    mount_change, move_mount, open_tree,
};

use super::fork::cannot;
use super::layout::{Layout, Mount};
use crate::sandbox::plan::Placeholder;

const DEVICES: [&str; 6] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];
const DEVICE_LINKS: [(&str, &str); 5] = [
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
    ("/dev/ptmx", "pts/ptmx"),
];
/// Placeholders are created at this path, which is removed once they are mounted.
const STAGING_PATH: &str = "/dev/stand-in";

const WRITABLE: MountAttrFlags =
    MountAttrFlags::MOUNT_ATTR_NOSUID.union(MountAttrFlags::MOUNT_ATTR_NODEV);
const READ_ONLY: MountAttrFlags = WRITABLE.union(MountAttrFlags::MOUNT_ATTR_RDONLY);

/// Fails on a kernel that is too old for [`build`].
pub fn check_kernel() -> io::Result<()> {
    restrict(&open(Path::new("/"))?, MountAttrFlags::empty(), true)
        .map_err(cannot("use mount_setattr, which came with Linux 5.12"))
}

pub fn build(layout: &Layout) -> io::Result<()> {
    // What the system mounts later would otherwise appear inside, and be writable.
    mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
    // Sources are cloned first, while they are neither covered nor read-only.
    let source = |(path, mount): (&Path, &Mount)| match mount {
        Mount::Writable => copy(path, WRITABLE).map(Some),
        Mount::ReadOnly => copy(path, READ_ONLY).map(Some),
        Mount::PrivateTemp(folder) => copy(folder, WRITABLE).map(Some),
        Mount::Borrowed(folder) => copy(folder, READ_ONLY).map(Some),
        Mount::EmptyFolder | Mount::Placeholder(_) => Ok(None),
    };
    let sources = layout.mounts().map(source).collect::<io::Result<Vec<_>>>()?;
    let devices = DEVICES.map(|device| copy(Path::new(device), MountAttrFlags::empty()));
    if !layout.root_is_writable() {
        restrict(&open(Path::new("/"))?, READ_ONLY, true).map_err(cannot("make / read-only"))?;
    }
    add_devices(devices).map_err(cannot("set up /dev"))?;

    for ((path, mount), source) in layout.mounts().zip(sources) {
        let mounted = match (source, mount) {
            (Some(source), _) => attach(&source, path),
            (None, Mount::Placeholder(placeholder)) => add_placeholder(placeholder, path),
            (None, _) => mount_point(path, true).and_then(|_| add(c"tmpfs", path, c"mode=755")),
        };
        mounted.map_err(cannot(format!("mount {}", path.display())))?;
    }
    for (path, _) in layout.mounts().filter(|(_, mount)| **mount == Mount::EmptyFolder) {
        restrict(&open(path)?, READ_ONLY, false)?;
    }
    if let Some((checkout, original)) = &layout.remapping {
        attach(&copy(checkout, MountAttrFlags::empty())?, original)
            .map_err(cannot(format!("show the worktree at {}", original.display())))?;
    }
    Ok(())
}

/// Restores one file's mount in a view that is already built.
pub fn cover(path: &Path, mount: &Mount) -> io::Result<()> {
    match mount {
        Mount::Placeholder(placeholder) => {
            // Commands can write to the view's `/dev`, and may have left a link there.
            let _ = fs::remove_file(STAGING_PATH);
            add_placeholder(placeholder, path)
        }
        Mount::ReadOnly => attach(&copy(path, READ_ONLY)?, path),
        _ => Ok(()),
    }
    .map_err(cannot(format!("cover {}", path.display())))
}

fn add_devices(devices: [io::Result<OwnedFd>; DEVICES.len()]) -> io::Result<()> {
    add(c"tmpfs", Path::new("/dev"), c"mode=755")?;
    for (path, device) in DEVICES.iter().zip(devices) {
        // Some containers lack one of the devices.
        device.map_or(Ok(()), |device| attach(&device, Path::new(path)))?;
    }
    DEVICE_LINKS.iter().try_for_each(|(link, target)| symlink(target, link))?;
    ["/dev/shm", "/dev/pts"].iter().try_for_each(fs::create_dir)?;
    add(c"devpts", Path::new("/dev/pts"), c"newinstance,ptmxmode=0666,mode=620")
}

fn add_placeholder(placeholder: &Placeholder, path: &Path) -> io::Result<()> {
    match placeholder {
        Placeholder::Text(text) => File::create_new(STAGING_PATH)?.write_all(text)?,
        Placeholder::Unreadable { size, modified, executable } => {
            let file = File::create_new(STAGING_PATH)?;
            file.set_len(*size).and(file.set_modified(*modified))?;
            file.set_permissions(Permissions::from_mode(if *executable { 0o100 } else { 0 }))?;
        }
        // The link is missing only where we mounted an empty folder, and must be created again there.
        Placeholder::Link(target) => {
            mount_point(path.parent().unwrap_or(path), true)?;
            return if path.is_symlink() { Ok(()) } else { symlink(target, path) };
        }
    }
    attach(&copy(Path::new(STAGING_PATH), READ_ONLY)?, path)?;
    fs::remove_file(STAGING_PATH)
}

fn add(kind: &CStr, path: &Path, options: &CStr) -> io::Result<()> {
    Ok(mount(kind, path, kind, MountFlags::NOSUID, options)?)
}

/// A copy of the mounts at and below `path`, not yet attached anywhere.
fn copy(path: &Path, restrictions: MountAttrFlags) -> io::Result<OwnedFd> {
    let flags = OpenTreeFlags::OPEN_TREE_CLONE
        | OpenTreeFlags::OPEN_TREE_CLOEXEC
        | OpenTreeFlags::AT_RECURSIVE;
    let tree = open_tree(CWD, path, flags).map_err(cannot(format!("bind {}", path.display())))?;
    restrict(&tree, restrictions, true)?;
    Ok(tree)
}

fn attach(tree: &OwnedFd, path: &Path) -> io::Result<()> {
    let is_folder = FileType::from_raw_mode(rustix::fs::fstat(tree)?.st_mode).is_dir();
    let flags = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_EMPTY_PATH;
    Ok(move_mount(tree, "", mount_point(path, is_folder)?, "", flags)?)
}

/// Opens a mount point, and creates it if it lies in a folder that starts empty.
fn mount_point(path: &Path, is_folder: bool) -> io::Result<OwnedFd> {
    match (open(path), path.parent().zip(path.file_name())) {
        (Err(Errno::NOENT), Some((parent, name))) => {
            let parent = mount_point(parent, true)?;
            match is_folder {
                true => rustix::fs::mkdirat(parent, name, Mode::RWXU)?,
                false => rustix::fs::mknodat(parent, name, FileType::RegularFile, Mode::RUSR, 0)?,
            }
            Ok(open(path)?)
        }
        (opened, _) => Ok(opened?),
    }
}

/// Opens `path` without following links, which a command may have planted to redirect the mount.
fn open(path: &Path) -> rustix::io::Result<OwnedFd> {
    let flags = OFlags::PATH | OFlags::CLOEXEC;
    rustix::fs::openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)
}

#[expect(unsafe_code)]
fn restrict(mount: impl AsFd, restrictions: MountAttrFlags, below_too: bool) -> io::Result<()> {
    let attr_set = restrictions.bits().into();
    let request = libc::mount_attr { attr_set, attr_clr: 0, propagation: 0, userns_fd: 0 };
    let flags = libc::AT_EMPTY_PATH | if below_too { libc::AT_RECURSIVE } else { 0 };
    let (mount, size) = (mount.as_fd().as_raw_fd(), size_of_val(&request));
    // SAFETY: the call reads an empty string and `size` bytes of `request`.
    let result = unsafe {
        libc::syscall(libc::SYS_mount_setattr, mount, c"".as_ptr(), flags, &raw const request, size)
    };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
