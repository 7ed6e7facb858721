//! A workspace and a home in a temporary folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Change, Error, OnConflict, Result, Reversal, Tracker, Worktrees};

pub struct Fixture {
    folder: tempfile::TempDir,
    pub root: PathBuf,
}

impl Fixture {
    pub fn plain(script: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap().join("work space");
        fs::create_dir(&root).unwrap();
        sh(&root, script);
        Self { folder, root }
    }

    /// A repository in which all that `script` makes is committed, and old enough for the index to vouch for it.
    pub fn committed(script: &str) -> Self {
        let age = "find . -name .git -prune -o -type f -exec touch -t 202001010000 {} +";
        Self::plain(&format!(
            "git init -qb main; {script}; {age}; git add -A; git commit -qm start"
        ))
    }

    pub fn beside(&self, name: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join(name)
    }

    pub fn tracker(&self) -> Tracker {
        Tracker::new(&self.root, &self.beside("store"))
    }

    pub fn worktrees(&self) -> Worktrees {
        Worktrees::new(&self.root, &self.beside("worktrees"))
    }

    pub fn sh(&self, script: &str) -> String {
        sh(&self.root, script)
    }

    pub fn record(&self, tracker: &Tracker, script: &str) -> Vec<Change> {
        let before = tracker.snapshot().unwrap();
        self.sh(script);
        tracker.changes(&before, &tracker.snapshot().unwrap()).unwrap()
    }

    /// Reverses the changes, unless a file stands in the way.
    pub fn revert(&self, changes: &[Change]) -> Result<Reversal> {
        let tracker = self.tracker();
        let reversal = tracker.reversal(changes, "session", false)?;
        if reversal.changed_since.is_empty() && reversal.not_kept.is_empty() {
            tracker.apply(&reversal.changes, "session")?;
        }
        Ok(reversal)
    }

    pub fn merge(&self, name: &str) -> Result<Vec<Change>> {
        merge(&self.root, &self.beside(""), name)
    }

    /// The user's index, branches, stash and configuration.
    pub fn git_state(&self) -> String {
        self.sh("cksum .git/index .git/config .git/HEAD; git for-each-ref refs/heads refs/stash")
    }
}

/// Merges into the workspace at `root`, whose store and worktrees are in `home`.
pub fn merge(root: &Path, home: &Path, name: &str) -> Result<Vec<Change>> {
    let tracker = Tracker::new(root, &home.join("store"));
    let worktrees = Worktrees::new(root, &home.join("worktrees"));
    Ok(worktrees.merge(name, OnConflict::Refuse, (&tracker, "session"), |_| Ok(()))?.changes)
}

pub fn sh(folder: &Path, script: &str) -> String {
    let mut command = Command::new("sh");
    command
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("GIT_CONFIG_NOSYSTEM", "1");
    for role in ["AUTHOR", "COMMITTER"] {
        command
            .env(format!("GIT_{role}_NAME"), "test")
            .env(format!("GIT_{role}_EMAIL"), "test@localhost");
    }
    let output = command.args(["-ec", script]).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// Every name, permission and byte under `folder`, apart from git's own.
pub fn dump(folder: &Path) -> Vec<String> {
    use std::os::unix::fs::PermissionsExt;
    let mut lines = Vec::new();
    for path in crate::disk::entries(folder).filter(|path| !path.ends_with(".git")) {
        let (name, metadata) = (path.file_name().unwrap(), path.symlink_metadata().unwrap());
        if metadata.is_dir() {
            lines.push(format!("{name:?} {:?}", dump(&path)));
        } else if metadata.is_symlink() {
            lines.push(format!("{name:?} -> {:?}", fs::read_link(&path).unwrap()));
        } else {
            let content = fs::read(&path).unwrap();
            lines.push(format!(
                "{name:?} {:o} {}",
                metadata.permissions().mode(),
                content.escape_ascii()
            ));
        }
    }
    lines.sort();
    lines
}

pub fn paths(changes: &[Change]) -> Vec<&str> {
    changes.iter().map(|change| change.path.as_str()).collect()
}

/// The files for which a merge was refused.
pub fn conflicts(merged: Result<Vec<Change>>) -> Vec<String> {
    let Err(Error::Conflict(conflicts)) = merged else { panic!("no conflict: {merged:?}") };
    conflicts.into_iter().map(|conflict| conflict.path).collect()
}
