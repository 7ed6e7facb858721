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
    #[error(
        "the session store, {}, is damaged: {cause}. Move it and its -wal file away to start with an empty store; your project's files are not in it",
        file.display()
    )]
    Damaged { file: PathBuf, cause: String },
    #[error(
        "no session has worked in {}, so there is no `last`. `depute sessions` lists those of other folders by id",
        .0.display()
    )]
    NoSessionHere(PathBuf),
    #[error(
        "an event of a session in store.db is damaged ({0}). Other sessions are whole, and `depute sessions delete` removes this one"
    )]
    DamagedEvent(String),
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
            Some(rusqlite::ErrorCode::DatabaseCorrupt | rusqlite::ErrorCode::NotADatabase) => {
                Self::Damaged {
                    file: "store.db in the state folder".into(),
                    cause: error.to_string(),
                }
            }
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
        Self::DamagedEvent(error.to_string())
    }
}
