//! Why a batch could not start or go on.

use std::path::Path;

use depute_log::LogError;
use depute_tree::SessionError;

#[derive(Debug, thiserror::Error)]
pub enum BatchError {
    /// The items, a template or a task are wrong.
    #[error("{0}")]
    Input(String),
    #[error(transparent)]
    Session(#[from] SessionError),
    #[error("{0}")]
    Failed(String),
}

impl BatchError {
    pub(crate) fn input(cause: impl ToString) -> Self {
        Self::Input(cause.to_string())
    }

    pub(crate) fn failed(cause: impl ToString) -> Self {
        Self::Failed(cause.to_string())
    }

    /// Returns a function for `map_err` that puts `path` before the cause.
    pub(crate) fn at<E: std::fmt::Display>(path: &Path) -> impl Fn(E) -> Self {
        move |cause| Self::Failed(format!("{}: {cause}", path.display()))
    }
}

impl From<LogError> for BatchError {
    fn from(error: LogError) -> Self {
        Self::Session(error.into())
    }
}
