//! Replacing a file all at once.

use std::fs::{self, Metadata, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use rustix::fs::{Access, access};

use crate::FileError;
use crate::open::require_regular;

/// Writes through a temporary file, so that no reader sees half. `real` must have its links resolved.
pub fn write_atomic(real: &Path, bytes: &[u8]) -> Result<(), FileError> {
    let failed = FileError::at(real);
    let existing = match fs::symlink_metadata(real) {
        Ok(metadata) => Some(metadata),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => return Err(failed(error)),
    };
    if let Some(metadata) = &existing {
        require_regular(real, metadata.file_type())?;
        // A rename needs no permission on the file itself, so it would go through.
        if metadata.permissions().readonly() || access(real, Access::WRITE_OK).is_err() {
            return Err(FileError::ReadOnly(real.to_owned()));
        }
    }
    replace(real, bytes, existing.as_ref()).map_err(failed)
}

fn replace(real: &Path, bytes: &[u8], existing: Option<&Metadata>) -> io::Result<()> {
    let folder = real.parent().ok_or(io::ErrorKind::InvalidInput)?;
    if existing.is_none() {
        fs::create_dir_all(folder)?;
    }
    // The kernel applies the umask to this mode. The copy of an existing file stays private until it has its own.
    let mode = Permissions::from_mode(if existing.is_some() { 0o600 } else { 0o666 });
    let mut temporary =
        tempfile::Builder::new().prefix(".depute-").permissions(mode).tempfile_in(folder)?;
    temporary.write_all(bytes)?;
    if let Some(metadata) = existing {
        // Only root may give a file away; anyone else keeps the group if they can.
        let file = temporary.as_file();
        let _ = fchown(file, Some(metadata.uid()), Some(metadata.gid()))
            .or_else(|_| fchown(file, None, Some(metadata.gid())));
        file.set_permissions(metadata.permissions())?;
    }
    temporary.persist(real)?;
    Ok(())
}
