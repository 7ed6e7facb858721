//! Careful reads and writes of single files.

use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, Read, Write};
use std::os::fd::BorrowedFd;
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use rustix::fs::{CWD, FileType, Mode, OFlags, Stat};
use rustix::io::Errno;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::TempDir;

use crate::change::{Id, Kind, Version};
use crate::error::{Result, WithPath};

/// The metadata that changes whenever a file does. Times are nanoseconds since the epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub modified: i64,
    pub changed: i64,
    pub inode: u64,
    pub size: u64,
    pub mode: u32,
    /// Whether the file has other names, by which it can be changed too.
    pub has_hard_links: bool,
}

/// The part of a stamp that survives a rename.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Identity(u64, i64);

pub const SECOND: i64 = 1_000_000_000;

pub fn nanoseconds(seconds: i64, nanos: i64) -> i64 {
    seconds.wrapping_mul(SECOND).wrapping_add(nanos)
}

#[allow(clippy::unnecessary_cast, reason = "the widths of these fields differ between platforms")]
impl Stamp {
    pub fn of(stat: &Stat) -> Self {
        Self {
            modified: nanoseconds(stat.st_mtime as i64, stat.st_mtime_nsec as i64),
            changed: nanoseconds(stat.st_ctime as i64, stat.st_ctime_nsec as i64),
            inode: stat.st_ino as u64,
            size: stat.st_size as u64,
            mode: stat.st_mode as u32,
            has_hard_links: stat.st_nlink > 1,
        }
    }

    /// The stamp of `name` itself, not of what it links to.
    pub fn at(folder: BorrowedFd, name: &Path) -> rustix::io::Result<Self> {
        rustix::fs::statat(folder, name, rustix::fs::AtFlags::SYMLINK_NOFOLLOW)
            .map(|stat| Self::of(&stat))
    }

    pub fn identity(&self) -> Identity {
        Identity(self.inode, self.modified)
    }

    pub fn is_folder(&self) -> bool {
        FileType::from_raw_mode(self.mode as _) == FileType::Directory
    }

    /// Returns `None` for folders, sockets, pipes and devices.
    pub fn kind(&self) -> Option<Kind> {
        match FileType::from_raw_mode(self.mode as _) {
            FileType::RegularFile => Some(Kind::File { permissions: (self.mode & 0o777) as u16 }),
            FileType::Symlink => Some(Kind::Link),
            _ => None,
        }
    }

    /// Returns a version that detects a change without reading the content. It survives a rename.
    pub fn unkept(&self, kind: Kind) -> Version {
        let [mut id, inode] =
            [self.modified.to_string(), self.inode.to_string()].map(|part| Id::of(part.as_bytes()));
        id.0[TIME_BYTES..].copy_from_slice(&inode.0[TIME_BYTES..]);
        Version { kind, size: self.size, id, kept: false }
    }

    /// Whether `version` may be this file's unkept version. The inode is left out, since a file that comes back from
    /// another file system has a new one.
    pub fn could_be(&self, version: Version) -> bool {
        let Self { modified, changed, inode, .. } = self;
        let in_format_1 = Id::of(format!("{modified} {changed} {inode}").as_bytes());
        self.unkept(version.kind).id.0[..TIME_BYTES] == version.id.0[..TIME_BYTES]
            || version.id == in_format_1
    }
}

/// This many bytes of an unkept version's id come from the file's time, and the rest from its inode.
const TIME_BYTES: usize = 10;

pub const NEW: OFlags =
    OFlags::WRONLY.union(OFlags::CREATE).union(OFlags::EXCL).union(OFlags::CLOEXEC);
pub const FOLDER: OFlags = OFlags::DIRECTORY.union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);

/// The content of a file or the target of a link.
pub fn content(folder: BorrowedFd, name: &Path, kind: Kind) -> io::Result<Vec<u8>> {
    match kind {
        Kind::Link => Ok(rustix::fs::readlinkat(folder, name, Vec::new())?.into_bytes()),
        Kind::File { .. } => read_regular(folder, name, OFlags::NOFOLLOW),
    }
}

/// The id of what [`content`] would give, for a file of any size.
pub fn id_of(folder: BorrowedFd, name: &Path, kind: Kind) -> io::Result<Id> {
    if kind == Kind::Link {
        return Ok(Id::of(&content(folder, name, kind)?));
    }
    let (file, metadata) = open_regular(folder, name, OFlags::NOFOLLOW)?;
    Id::of_stream(file.take(metadata.len()), metadata.len())
}

/// Writes what [`content`] would give to the file `to`, and returns its kind and size. Returns `None` if no file or
/// link is at `from` any longer.
pub fn copy_content(from: &Path, to: &Path) -> io::Result<Option<(Kind, u64)>> {
    let stamp = match Stamp::at(CWD, from) {
        Err(Errno::NOENT | Errno::NOTDIR) => return Ok(None),
        other => other?,
    };
    let Some(kind) = stamp.kind() else { return Ok(None) };
    let copied = match kind {
        Kind::Link => {
            content(CWD, from, kind).map(|target| io::copy(&mut &*target, &mut File::create(to)?))
        }
        Kind::File { .. } => open_regular(CWD, from, OFlags::NOFOLLOW).map(|(file, metadata)| {
            io::copy(&mut file.take(metadata.len()), &mut File::create(to)?)
        }),
    };
    match copied {
        Ok(size) => Ok(Some((kind, size?))),
        Err(error) if Stamp::at(CWD, from) == Ok(stamp) => Err(error),
        Err(_) => Ok(None),
    }
}

/// Opens a file that may have been swapped for a pipe, without hanging.
pub fn open_regular(
    folder: BorrowedFd,
    name: &Path,
    flags: OFlags,
) -> io::Result<(File, Metadata)> {
    let flags = flags | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::openat(folder, name, flags, Mode::empty())?);
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    Ok((file, metadata))
}

/// Reads no further than the size that the file had, since it may still be growing.
pub fn read_regular(folder: BorrowedFd, name: &Path, flags: OFlags) -> io::Result<Vec<u8>> {
    let (file, metadata) = open_regular(folder, name, flags)?;
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(usize::try_from(metadata.len()).unwrap_or(usize::MAX))?;
    file.take(metadata.len()).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Reads the file at an absolute path, or returns `None` if that fails.
pub fn read_optional(path: &Path) -> Option<Vec<u8>> {
    read_regular(CWD, path, OFlags::empty()).ok()
}

/// Reads one of depute's own files. Returns `None` if the file is absent or malformed.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&read_optional(path)?).ok()
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write_whole(path, &serde_json::to_vec(value).at(path)?)
}

pub fn create_private_folder(path: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).at(path)
}

/// Writes one of our own files so that it is never seen in part.
pub fn write_whole(path: &Path, content: &[u8]) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    let mut file = match tempfile::NamedTempFile::new_in(folder) {
        Ok(file) => file,
        Err(_) => {
            create_private_folder(folder)?;
            tempfile::NamedTempFile::new_in(folder).at(folder)?
        }
    };
    file.write_all(content).at(path)?;
    file.persist(path).at(path).map(drop)
}

/// Deletes a folder in a process of its own, which goes on if this one ends.
pub fn delete_in_background(folder: TempDir) {
    let mut command = Command::new("/bin/rm");
    command.arg("-rf").arg(folder.path()).env_clear().current_dir("/").process_group(0);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    // If the process cannot be started, dropping the folder deletes it.
    if let Ok(mut process) = command.spawn() {
        drop(folder.keep());
        let _ = std::thread::Builder::new().spawn(move || process.wait());
    }
}

/// Takes a lock that the kernel releases when the file is dropped or the process dies.
pub fn lock(folder: &Path, name: &str) -> Result<File> {
    create_private_folder(folder)?;
    let path = folder.join(name);
    let file = File::create(&path).at(&path)?;
    file.lock().at(&path)?;
    Ok(file)
}

/// The entries of a folder that need not exist.
pub fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

pub fn is_older(path: &Path, age: Duration) -> bool {
    let modified = fs::symlink_metadata(path).and_then(|metadata| metadata.modified());
    modified.is_ok_and(|time| time.elapsed().is_ok_and(|elapsed| elapsed >= age))
}

/// Resolves the links in as much of the path as exists.
pub fn resolved(path: &Path) -> PathBuf {
    let resolve = |part: &Path| {
        let mut real = part.canonicalize().ok()?;
        real.extend(path.strip_prefix(part).ok()?);
        Some(real)
    };
    path.ancestors().find_map(resolve).unwrap_or_else(|| path.to_owned())
}
