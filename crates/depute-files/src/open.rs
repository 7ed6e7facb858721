//! Opening files without ever blocking on one.

use std::fs::{self, File, FileType};
use std::io::Read;
use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use rustix::fs::{Mode, OFlags};

use crate::{FileError, decode};

/// A whole regular file of at most `max_bytes`.
pub fn read_bytes(path: &Path, max_bytes: u64) -> Result<Vec<u8>, FileError> {
    let (file, size) = open_regular(path)?;
    let too_large = |size| FileError::TooLarge { path: path.to_owned(), size, limit: max_bytes };
    if size > max_bytes {
        return Err(too_large(size));
    }
    let mut bytes = Vec::with_capacity(size as usize + 1);
    let read = file
        .take(max_bytes.saturating_add(1))
        .read_to_end(&mut bytes)
        .map_err(FileError::at(path))? as u64;
    if read > max_bytes { Err(too_large(read)) } else { Ok(bytes) }
}

/// A whole text file in any encoding, with LF endings and no BOM.
pub fn read_text(path: &Path, max_bytes: u64) -> Result<String, FileError> {
    let bytes = read_bytes(path, max_bytes)?;
    let binary = || FileError::Binary { path: path.to_owned(), size: bytes.len() as u64 };
    Ok(decode(&bytes).ok_or_else(binary)?.replace("\r\n", "\n"))
}

/// Opens a file and returns its size too. The type is checked first, since merely opening a device
/// can act on it.
pub(crate) fn open_regular(path: &Path) -> Result<(File, u64), FileError> {
    let failed = FileError::at(path);
    let metadata = fs::metadata(path).map_err(failed)?;
    require_regular(path, metadata.file_type())?;
    Ok((open_nonblocking(path).map_err(failed)?, metadata.len()))
}

/// Opens a file without waiting, even if it has just been replaced by a pipe.
pub(crate) fn open_nonblocking(path: &Path) -> std::io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC | OFlags::NOCTTY;
    Ok(rustix::fs::open(path, flags, Mode::empty())?.into())
}

pub(crate) fn require_regular(path: &Path, file_type: FileType) -> Result<(), FileError> {
    let kind = match file_type {
        t if t.is_file() => return Ok(()),
        t if t.is_dir() => "a folder",
        t if t.is_symlink() => "a link",
        t if t.is_fifo() => "a named pipe",
        t if t.is_socket() => "a socket",
        _ => "a device",
    };
    Err(FileError::NotRegular { path: path.to_owned(), kind })
}

/// Returns `None` if the path is not a readable regular file.
pub fn fingerprint(path: &Path) -> Option<crate::Fingerprint> {
    let (file, size) = open_regular(path).ok()?;
    crate::Fingerprint::of_file(&file, size).ok()
}
