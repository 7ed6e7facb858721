//! The thread whose system call is suspended, as `/proc` shows it.

use std::collections::HashSet;
use std::ffi::{CStr, OsStr};
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use libc::c_int;
use rustix::fs::{Mode, OFlags};

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Caller(PathBuf);

impl Caller {
    pub fn new(thread: u32) -> Self {
        Self(format!("/proc/{thread}").into())
    }

    /// The process that the thread belongs to. The process may outlive the thread.
    pub fn process(&self) -> io::Result<Self> {
        let status = fs::read(self.0.join("status"))?;
        let status = String::from_utf8_lossy(&status);
        let id = status.lines().find_map(|line| line.strip_prefix("Tgid:")).unwrap_or_default();
        id.trim().parse().map(Self::new).map_err(io::Error::other)
    }

    pub fn descriptor(&self, number: u64) -> PathBuf {
        match number as c_int {
            libc::AT_FDCWD => self.0.join("cwd"),
            number => self.0.join(format!("fd/{number}")),
        }
    }

    /// The inodes of all files that the caller has open.
    pub fn inodes(&self) -> HashSet<u64> {
        let files = fs::read_dir(self.0.join("fd")).into_iter().flatten().flatten();
        files.filter_map(|file| Some(fs::metadata(file.path()).ok()?.ino())).collect()
    }

    /// Reads as much as is mapped at `address`.
    pub fn read<const N: usize>(&self, address: u64) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        File::open(self.0.join("mem"))?.read_at(&mut bytes, address)?;
        Ok(bytes)
    }

    /// Reads the path at `address` in the caller's memory, and resolves it against the descriptor `folder`.
    pub fn path(&self, folder: u64, address: u64) -> io::Result<PathBuf> {
        let bytes: [u8; libc::PATH_MAX as usize] = self.read(address)?;
        let text = CStr::from_bytes_until_nul(&bytes).map_err(io::Error::other)?;
        let path = Path::new(OsStr::from_bytes(text.to_bytes()));
        Ok(match path.strip_prefix("/proc/self") {
            Ok(rest) => self.0.join(rest),
            Err(_) if path.as_os_str().is_empty() => self.descriptor(folder),
            Err(_) => self.descriptor(folder).join(path),
        })
    }
}

/// A file held by an `O_PATH` descriptor, so that the file that is checked is the file that is used.
pub struct PathFd(OwnedFd);

impl PathFd {
    pub fn open(path: &Path, flags: OFlags) -> io::Result<Self> {
        Ok(Self(rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC | flags, Mode::empty())?))
    }

    /// A path that leads to this very file.
    pub fn handle(&self) -> PathBuf {
        format!("/proc/self/fd/{}", self.0.as_raw_fd()).into()
    }

    pub fn real_path(&self) -> io::Result<PathBuf> {
        fs::read_link(self.handle())
    }
}
