use depute_log::LogError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Log(#[from] LogError),
    #[error(transparent)]
    Files(#[from] depute_snapshot::Error),
    #[error("the record for undo cannot be kept: {0}")]
    Io(#[from] std::io::Error),
    /// No file was touched. The text says why, and what the user can do.
    #[error("{0}")]
    Refused(String),
}
