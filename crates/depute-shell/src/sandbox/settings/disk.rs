//! Reads and writes watched files without following a link, which a running command could put anywhere on the way.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Dir, FileType, Mode, OFlags, openat};
use rustix::io::Errno;

const MAX_FILE_BYTES: u64 = 32 << 20;
const MAX_DEPTH: usize = 8;
const PLAIN: OFlags = OFlags::NOFOLLOW.union(OFlags::CLOEXEC).union(OFlags::NONBLOCK);

#[derive(Clone, PartialEq)]
pub enum Node {
    Folder,
    Link(Vec<u8>),
    File {
        content: Vec<u8>,
        mode: Mode,
    },
    /// A pipe, a device, or a file that cannot be read. It can be removed, but not restored.
    Other,
}

/// Adds the entry at `path` to `found`, and with `whole` everything below it.
pub fn scan(path: &Path, whole: bool, found: &mut BTreeMap<PathBuf, Node>) {
    if let Some(Ok(folder)) = path.parent().map(|parent| open_folder(parent, None)) {
        scan_in(&folder, path, if whole { MAX_DEPTH } else { 0 }, found);
    }
}

fn scan_in(folder: &OwnedFd, path: &Path, depth: usize, found: &mut BTreeMap<PathBuf, Node>) {
    let name = path.file_name().unwrap_or_default();
    let Ok(status) = rustix::fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW) else { return };
    let open = || openat(folder, name, PLAIN, Mode::empty());
    let node = match FileType::from_raw_mode(status.st_mode) {
        FileType::Directory => Some(Node::Folder),
        FileType::Symlink => {
            rustix::fs::readlinkat(folder, name, []).ok().map(|it| Node::Link(it.into_bytes()))
        }
        FileType::RegularFile => open().ok().and_then(|file| {
            let mut content = Vec::new();
            File::from(file).take(MAX_FILE_BYTES).read_to_end(&mut content).ok()?;
            let mode = Mode::from_raw_mode(status.st_mode);
            (content.len() < MAX_FILE_BYTES as usize).then_some(Node::File { content, mode })
        }),
        _ => None,
    };
    if node == Some(Node::Folder)
        && depth > 0
        && let Ok(inner) = open()
    {
        for entry in Dir::read_from(&inner).into_iter().flatten().flatten() {
            let name = entry.file_name().to_bytes();
            // Git never runs its sample hooks.
            if name != b"." && name != b".." && !name.ends_with(b".sample") {
                scan_in(&inner, &path.join(OsStr::from_bytes(name)), depth - 1, found);
            }
        }
    }
    found.insert(path.to_owned(), node.unwrap_or(Node::Other));
}

/// Makes `path` hold `node`, or nothing. Missing folders are made, but only below `within`.
pub fn put(path: &Path, node: Option<&Node>, within: &Path) -> io::Result<()> {
    let name = path.file_name().unwrap_or_default();
    let folder = open_folder(path.parent().unwrap_or(path), Some(within))?;
    match rustix::fs::unlinkat(&folder, name, AtFlags::empty()) {
        Ok(()) | Err(Errno::NOENT) => {}
        Err(_) => rustix::fs::unlinkat(&folder, name, AtFlags::REMOVEDIR)?,
    }
    match node {
        Some(Node::Link(target)) => Ok(rustix::fs::symlinkat(target.as_slice(), &folder, name)?),
        Some(Node::File { content, mode }) => {
            let flags = PLAIN | OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL;
            let file = openat(&folder, name, flags, Mode::empty())?;
            rustix::fs::fchmod(&file, *mode)?;
            File::from(file).write_all(content)
        }
        Some(Node::Folder | Node::Other) | None => Ok(()),
    }
}

fn open_folder(path: &Path, made_below: Option<&Path>) -> io::Result<OwnedFd> {
    #[cfg(target_os = "linux")]
    let flags = PLAIN | OFlags::DIRECTORY | OFlags::PATH;
    #[cfg(not(target_os = "linux"))]
    let flags = PLAIN | OFlags::DIRECTORY;
    let Some((parent, name)) = path.parent().zip(path.file_name()) else {
        return Ok(openat(CWD, path, flags, Mode::empty())?);
    };
    let above = open_folder(parent, made_below)?;
    if made_below.is_some_and(|folder| parent.starts_with(folder)) {
        let _ = rustix::fs::mkdirat(&above, name, Mode::from_raw_mode(0o755));
    }
    Ok(openat(above, name, flags, Mode::empty())?)
}

/// Whether the file is open for writing, which makes the kernel refuse a read lease. Without leases, this is true.
#[cfg(target_os = "linux")]
#[expect(unsafe_code)]
pub fn has_writer(path: &Path) -> bool {
    const F_SETSIG: libc::c_int = 10;
    let Ok(file) = openat(CWD, path, PLAIN, Mode::empty()) else { return true };
    let number = std::os::fd::AsRawFd::as_raw_fd(&file);
    // SAFETY: both requests take a number. The first keeps a broken lease from killing depute with `SIGIO`.
    unsafe {
        libc::fcntl(number, F_SETSIG, libc::SIGURG) != 0
            || libc::fcntl(number, libc::F_SETLEASE, libc::F_RDLCK) != 0
    }
}

#[cfg(not(target_os = "linux"))]
pub fn has_writer(_: &Path) -> bool {
    true
}
