//! What can go wrong with the store.

use std::path::PathBuf;

#[derive(Clone, Debug, thiserror::Error)]
pub enum LogError {
    #[error(
        "the disk that holds the session store is full. Free some space, then go on with `depute run --resume last`"
    )]
    DiskFull,
    #[error(
        "the session store failed: {0}. Check the disk's free space and the permissions of DEPUTE_HOME"
    )]
    Storage(String),
    #[error(
        "{} was written by a newer depute (format {found}; this one reads up to {supported}). Upgrade depute, or set DEPUTE_HOME to another folder",
        path.display()
    )]
    TooNew { path: PathBuf, found: u32, supported: u32 },
    #[error("no session matches `{0}`. `depute sessions` lists them")]
    NoSuchSession(String),
    #[error("`{0}` begins the ids of several sessions. Give more of the id")]
    AmbiguousSession(String),
    #[error("session {0} is in use by another depute process. Wait for it, or stop it first")]
    InUse(String),
}

impl From<rusqlite::Error> for LogError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(rusqlite::ErrorCode::DiskFull) => Self::DiskFull,
            _ => Self::Storage(error.to_string()),
        }
    }
}

impl From<std::io::Error> for LogError {
    fn from(error: std::io::Error) -> Self {
        match error.kind() {
            std::io::ErrorKind::StorageFull | std::io::ErrorKind::QuotaExceeded => Self::DiskFull,
            _ => Self::Storage(error.to_string()),
        }
    }
}

impl From<serde_json::Error> for LogError {
    fn from(error: serde_json::Error) -> Self {
        Self::Storage(format!("an event is damaged ({error})"))
    }
}
