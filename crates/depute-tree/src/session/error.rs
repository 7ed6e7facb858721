//! Why a session could not be opened, or could not do what the user asked.

use depute_agent::{Stop, ToolError};

#[derive(Debug, thiserror::Error)]
pub enum SessionError {
    /// The options or the configuration are wrong.
    #[error("{0}")]
    Usage(String),
    #[error(transparent)]
    Log(#[from] depute_log::LogError),
    #[error(transparent)]
    Undo(#[from] depute_undo::Error),
    #[error("a hook blocked this: {0}")]
    Blocked(String),
    #[error("{0}")]
    Failed(String),
}

impl SessionError {
    pub fn usage(cause: impl ToString) -> Self {
        Self::Usage(cause.to_string())
    }

    pub fn failed(cause: impl ToString) -> Self {
        Self::Failed(cause.to_string())
    }
}

impl From<Stop> for SessionError {
    fn from(stop: Stop) -> Self {
        Self::Failed(stop.reason)
    }
}

impl From<ToolError> for SessionError {
    fn from(error: ToolError) -> Self {
        match error {
            ToolError::Failed(cause) => Self::Usage(cause),
            ToolError::Stop(stop) => stop.into(),
        }
    }
}
