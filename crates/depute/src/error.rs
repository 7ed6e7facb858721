//! The one place that turns outcomes into messages and exit codes.

use std::io;
use std::process::ExitCode;

use depute_batch::BatchError;
use depute_log::{LogError, Status};
use depute_tree::SessionError;

use crate::output::note;

#[derive(Debug)]
pub enum Failure {
    /// The command line or the configuration is wrong.
    Usage(String),
    Failed(String),
}

impl Failure {
    pub fn usage(cause: impl ToString) -> Self {
        Self::Usage(cause.to_string())
    }

    pub fn failed(cause: impl ToString) -> Self {
        Self::Failed(cause.to_string())
    }

    pub fn report(self) -> ExitCode {
        let (message, code) = match self {
            Self::Usage(message) => (message, 2),
            Self::Failed(message) => (message, 1),
        };
        note(format!("error: {message}"));
        code.into()
    }

    /// Reports the failure of a hook. Its exit code must not be 2, which would keep the agent from stopping.
    pub fn let_pass(self) -> ExitCode {
        self.report();
        ExitCode::SUCCESS
    }
}

pub fn exit_code(status: Status) -> ExitCode {
    ExitCode::from(match status {
        Status::Completed => 0,
        Status::TurnLimit | Status::BudgetLimit | Status::Stalled => 3,
        Status::CheckFailed => 4,
        Status::Blocked => 5,
        Status::Interrupted | Status::Cancelled => 130,
        Status::Failed | Status::Refused | Status::Queued | Status::Running | Status::Idle => 1,
    })
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::failed(error)
    }
}

impl From<BatchError> for Failure {
    fn from(error: BatchError) -> Self {
        match error {
            BatchError::Input(message) => Self::Usage(message),
            BatchError::Session(error) => error.into(),
            BatchError::Failed(message) => Self::Failed(message),
        }
    }
}

impl From<LogError> for Failure {
    fn from(error: LogError) -> Self {
        match error {
            LogError::NoSuchSession(_)
            | LogError::NoSessionHere(_)
            | LogError::AmbiguousSession(_)
            | LogError::TooNew { .. } => Self::usage(error),
            _ => Self::failed(error),
        }
    }
}

impl From<SessionError> for Failure {
    fn from(error: SessionError) -> Self {
        match error {
            SessionError::Usage(message) => Self::Usage(message),
            SessionError::Log(error) => error.into(),
            SessionError::Undo(error) => error.into(),
            SessionError::Blocked(_) | SessionError::Failed(_) => Self::failed(error),
        }
    }
}

impl From<depute_undo::Error> for Failure {
    fn from(error: depute_undo::Error) -> Self {
        match error {
            depute_undo::Error::Log(error) => error.into(),
            other => Self::failed(other),
        }
    }
}
