use std::io;
use std::path::{Path, PathBuf};

use crate::Conflict;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error("git {command} failed: {message}")]
    Git { command: String, message: String },
    #[error(
        "{} holds more than {limit} files, too many to follow; work in a smaller folder or list the bulk in .gitignore",
        root.display()
    )]
    TooManyFiles { root: PathBuf, limit: usize },
    #[error("nothing was written, because the content for these files is gone: {}", name_some(.0))]
    NotKept(Vec<String>),
    #[error("nothing was merged, and both sides are intact; these files conflict: {}", paths_of(.0))]
    Conflict(Vec<Conflict>),
    #[error(
        "nothing was merged: {0} conflicts, and no name beside it is free for the child's version"
    )]
    NoNameBeside(String),
    #[error(
        "the worktree was not moved: the parent's {0} is ignored, holds a key or has just changed"
    )]
    NotInBase(String),
    #[error("{cause}; and not all could be put back as it was: {}", name_some(.files))]
    HalfApplied { cause: Box<Error>, files: Vec<String> },
    #[error("the worktree is kept but not saved; make these readable: {}", name_some(.0))]
    Unreadable(Vec<String>),
    #[error("{} is not in a git repository, which a worktree needs; run `git init` there", .0.display())]
    NotARepository(PathBuf),
    #[error("worktrees need a repository in git's SHA-1 format, and {} uses SHA-256", .0.display())]
    Sha256(PathBuf),
    #[error("there is no worktree named {0:?}; `depute worktrees` lists them")]
    NoSuchWorktree(String),
    #[error(transparent)]
    Parse(#[from] depute_types::ParseError),
    #[error("{text:?} is not {expected}")]
    Invalid { text: String, expected: &'static str },
}

impl Error {
    pub(crate) fn invalid(text: impl Into<String>, expected: &'static str) -> Self {
        Self::Invalid { text: text.into(), expected }
    }
}

fn paths_of(conflicts: &[Conflict]) -> String {
    name_some(&conflicts.iter().map(|conflict| conflict.path.clone()).collect::<Vec<_>>())
}

/// The first few names, and a count of the rest.
pub(crate) fn name_some(names: &[String]) -> String {
    const SHOWN: usize = 20;
    match names.split_at_checked(SHOWN) {
        Some((first, rest)) if !rest.is_empty() => {
            format!("{} and {} more", first.join(", "), rest.len())
        }
        _ => names.join(", "),
    }
}

/// Names the path that an I/O error is about.
pub(crate) trait WithPath<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T, E: Into<io::Error>> WithPath<T> for Result<T, E> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::Io { path: path.to_owned(), cause: cause.into() })
    }
}
