//! The branch and the uncommitted files of the user's repository.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Git, Repository};
use crate::{Result, disk};

/// An agent's start waits for this, and the agent can run `git status` itself.
const DEADLINE: Duration = Duration::from_millis(750);
/// An index of this size has about 50,000 files, and then every start would wait noticeably.
const MAX_INDEX_BYTES: u64 = 5 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Status {
    /// It is `None` on a detached HEAD.
    pub branch: Option<String>,
    /// The absolute paths that are changed or untracked. It is `None` if git would be slow, was slow or failed.
    pub uncommitted: Option<Vec<PathBuf>>,
}

/// Returns `None` outside a repository, and in a child's checkout, where git must not be run.
pub fn status(root: &Path) -> Option<Status> {
    let repository = Repository::around(root).filter(|found| found.checkout.is_none())?;
    let index = repository.git_dir.join("index").metadata();
    let is_small = !index.is_ok_and(|index| index.len() > MAX_INDEX_BYTES);
    let uncommitted = is_small.then(|| uncommitted(&repository, root).ok()).flatten();
    Some(Status { branch: branch(&repository.git_dir)?, uncommitted })
}

fn branch(git_dir: &Path) -> Option<Option<String>> {
    let head = disk::read_optional(&git_dir.join("HEAD"))?;
    let name = match String::from_utf8_lossy(&head).trim().strip_prefix("ref: refs/heads/") {
        // A repository that keeps its refs in tables has this in place of the name.
        Some(".invalid") => Git::new(git_dir, "branch --show-current").text().ok()?,
        name => name.unwrap_or_default().to_owned(),
    };
    Some(Some(name.trim().to_owned()).filter(|name| !name.is_empty()))
}

fn uncommitted(repository: &Repository, root: &Path) -> Result<Vec<PathBuf>> {
    let words = "status --porcelain -z --no-renames --ignore-submodules=dirty --";
    let git = Git::new(&repository.git_dir, words).arg(root).env("GIT_LITERAL_PATHSPECS", "1");
    let listed =
        without_filters(git, repository)?.work_tree(&repository.top).within(DEADLINE).run()?;
    let paths = listed.split(|byte| *byte == 0).filter_map(|entry| entry.get(3..));
    Ok(paths.map(|path| repository.top.join(OsStr::from_bytes(path))).collect())
}

/// To compare a file, git runs its filter, which is a program that the repository's configuration names.
fn without_filters(git: Git, repository: &Repository) -> Result<Git> {
    let mut listing =
        Git::new(&repository.git_dir, r"config -z --name-only --get-regexp ^filter\.");
    let listed = listing.output(&[])?.stdout;
    let keys: Vec<_> = listed.split(|byte| *byte == 0).filter(|key| !key.is_empty()).collect();
    let git = git.env("GIT_CONFIG_COUNT", keys.len().to_string());
    Ok(keys.iter().enumerate().fold(git, |git, (n, key)| {
        git.env(&format!("GIT_CONFIG_KEY_{n}"), OsStr::from_bytes(key))
            .env(&format!("GIT_CONFIG_VALUE_{n}"), "")
    }))
}
