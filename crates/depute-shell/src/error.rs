use std::io;
use std::path::PathBuf;

/// Why a command could not be run. A command that ran and failed gives an [`Outcome`](crate::Outcome).
#[derive(Debug, thiserror::Error)]
pub enum ShellError {
    #[error("unknown sandbox {0:?}: use auto, namespaces, landlock or none")]
    UnknownBackend(String),
    #[error("bash was not found: install it, or add its folder to PATH")]
    NoBash,
    #[error(
        "the command holds a NUL character, which no shell accepts: use printf '\\0' to produce one"
    )]
    Nul,
    #[error("the folder {} does not exist, so the command was not run", .0.display())]
    MissingFolder(PathBuf),
    #[error("the command must be confined, but no sandbox is in use: see `depute doctor`")]
    NoSandbox,
    #[error("the sandbox could not be set up, so the command was not run: {0}")]
    Sandbox(String),
    #[error("cannot create {}: {source}", path.display())]
    Create { path: PathBuf, source: io::Error },
    #[error("cannot run the command: {0}")]
    Io(#[from] io::Error),
}

impl ShellError {
    pub(crate) fn creating(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        |source| Self::Create { path: path.into(), source }
    }
}
