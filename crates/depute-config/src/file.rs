//! Reads and writes the small text files that configuration is kept in.

use std::fmt::Display;
use std::fs::{DirBuilder, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use depute_files::FileError;
use sha2::{Digest, Sha256};

use crate::ConfigError;

const MAX_FILE_BYTES: u64 = 1 << 20;

/// A file's text, or `None` when there is no such file.
pub(crate) fn read(path: &Path) -> Result<Option<String>, ConfigError> {
    let error = |message: &dyn Display| ConfigError::new(path.display(), message);
    match path.metadata() {
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Err(cause) => Err(error(&cause)),
        // Python environments are often called `.env`, and reading a pipe would never end.
        Ok(metadata) if !metadata.is_file() => Ok(None),
        Ok(metadata) if metadata.len() > MAX_FILE_BYTES => {
            Err(error(&"larger than the limit of 1 MiB; shorten it"))
        }
        Ok(_) => match depute_files::read_text(path, MAX_FILE_BYTES) {
            Ok(text) => Ok(Some(text.replace('\r', "\n"))),
            Err(FileError::Binary { .. }) => Err(error(&"not a text file; save it as UTF-8")),
            Err(cause) => Err(error(&cause)),
        },
    }
}

/// The path with links resolved, or as given when nothing is there.
pub(crate) fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// Returns the SHA-256 of `bytes` in hexadecimal.
pub(crate) fn digest(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

pub(crate) fn write_private(path: &Path, text: &str) -> Result<(), ConfigError> {
    // The atomic write keeps the mode, so the text is never readable by others.
    let file =
        open_private(path).and_then(|file| file.set_permissions(Permissions::from_mode(0o600)));
    file.map_err(|error| cannot_write(path, error))?;
    depute_files::write_atomic(&resolved(path), text.as_bytes())
        .map_err(|error| cannot_write(path, error))
}

pub(crate) fn open_private(path: &Path) -> io::Result<File> {
    if let Some(folder) = path.parent() {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    }
    File::options().create(true).append(true).mode(0o600).open(path)
}

pub(crate) fn cannot_write(path: &Path, error: impl Display) -> ConfigError {
    ConfigError::new(
        path.display(),
        format_args!(
            "cannot be written ({error}); set DEPUTE_HOME to a folder that you can write to"
        ),
    )
}
