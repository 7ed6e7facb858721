//! Runs git so that nothing in a repository can make it run anything else.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::File;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use rustix::fs::Access;
use rustix::process::{Pid, Signal, kill_process_group};

use crate::change::Id;
use crate::{Error, Result};

const DEADLINE: Duration = Duration::from_secs(600);

const SETTINGS: [&str; 5] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "core.packedRefsTimeout=10000",
    "gc.auto=0",
];

/// With a whole path, the standard library starts git without copying this process's memory map.
static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| {
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let mut candidates = std::env::split_paths(&folders).map(|folder| folder.join("git"));
    let can_run = |file: &PathBuf| rustix::fs::access(file, Access::EXEC_OK).is_ok();
    let found = candidates.find(|file| file.is_absolute() && file.is_file() && can_run(file));
    found.unwrap_or_else(|| "git".into())
});

pub struct Git {
    command: Command,
    verb: String,
    deadline: Duration,
}

impl Git {
    /// `words` are split at spaces; anything that may hold a space goes through [`Git::arg`].
    pub fn new(git_dir: &Path, words: &str) -> Self {
        let mut command = Command::new(&*PROGRAM);
        command.env_clear();
        for name in ["PATH", "HOME", "XDG_CONFIG_HOME", "GIT_EXEC_PATH", "DEVELOPER_DIR"] {
            command.envs(std::env::var_os(name).map(|value| (name, value)));
        }
        command.env("GIT_DIR", git_dir).envs([
            ("GIT_ALLOW_PROTOCOL", "none"),
            ("GIT_NO_LAZY_FETCH", "1"),
            ("GIT_NO_REPLACE_OBJECTS", "1"),
            ("GIT_OPTIONAL_LOCKS", "0"),
        ]);
        command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting])).args(words.split(' '));
        // In a group of its own, git outlives a signal meant for us and cleans up its lock files.
        command.current_dir(git_dir).process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped());
        let verb = words.split(' ').next().unwrap_or(words).to_owned();
        Self { command, verb, deadline: DEADLINE }
    }

    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.command.arg(arg);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn work_tree(mut self, folder: &Path) -> Self {
        self.command.env("GIT_WORK_TREE", folder).current_dir(folder);
        self
    }

    pub fn within(self, deadline: Duration) -> Self {
        Self { deadline, ..self }
    }

    /// Passes a lock to git as its standard input, so that the lock lasts even if depute dies first.
    pub fn holding(mut self, lock: File) -> Self {
        self.command.stdin(lock);
        self
    }

    pub fn writing_to(mut self, file: File) -> Self {
        self.command.stdout(file);
        self
    }

    /// Runs to the end, whatever the exit status.
    pub fn output(&mut self, input: &[u8]) -> Result<Output> {
        let spawned = self.command.stderr(Stdio::piped()).spawn();
        let mut child =
            spawned.map_err(|error| self.failure(format!("{error}; is git installed?")))?;
        let (group, stdin) = (Pid::from_child(&child), child.stdin.take());
        let deadline = self.deadline;
        let (running, finished) = mpsc::channel::<()>();
        let output = thread::scope(|scope| {
            // If git stops reading, its exit status says why.
            if let Some(mut stdin) = stdin.filter(|_| !input.is_empty()) {
                scope.spawn(move || stdin.write_all(input));
            }
            scope.spawn(move || {
                if finished.recv_timeout(deadline) == Err(RecvTimeoutError::Timeout) {
                    let _ = kill_process_group(group, Signal::KILL);
                }
            });
            let output = child.wait_with_output();
            drop(running);
            output
        });
        output.map_err(|error| self.failure(error.to_string()))
    }

    pub fn feed(mut self, input: &[u8]) -> Result<Vec<u8>> {
        let output = self.output(input)?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        Err(self.failure(format!(
            "{} ({})",
            String::from_utf8_lossy(&output.stderr).trim(),
            output.status
        )))
    }

    pub fn run(self) -> Result<Vec<u8>> {
        self.feed(&[])
    }

    pub fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run()?).into_owned())
    }

    pub fn id(self) -> Result<Id> {
        Ok(Id::parse(self.text()?.trim())?)
    }

    fn failure(&self, message: String) -> Error {
        Error::Git { command: self.verb.clone(), message }
    }

    /// Returns the id that `revision` names, if any.
    pub fn resolve(git_dir: &Path, revision: &str) -> Result<Option<Id>> {
        let mut git = Self::new(git_dir, "rev-parse --quiet --verify").arg(revision);
        let output = git.output(&[])?;
        match output.status.code() {
            Some(0) => Ok(Some(Id::parse(String::from_utf8_lossy(&output.stdout).trim())?)),
            Some(1) => Ok(None),
            _ => Err(git.failure(String::from_utf8_lossy(&output.stderr).trim().to_owned())),
        }
    }

    /// The contents of those of `ids` that the repository has.
    pub fn blobs(
        git_dir: &Path,
        ids: impl IntoIterator<Item = Id>,
    ) -> Result<HashMap<Id, Vec<u8>>> {
        let request: String = ids.into_iter().map(|id| format!("{id}\n")).collect();
        let mut blobs = HashMap::new();
        if request.is_empty() {
            return Ok(blobs);
        }
        let answer = Self::new(git_dir, "cat-file --buffer --batch=%(objectsize)")
            .feed(request.as_bytes())?;
        let mut rest = answer.as_slice();
        while let Some(end) = rest.iter().position(|&byte| byte == b'\n') {
            let size = String::from_utf8_lossy(&rest[..end]).parse::<usize>().ok();
            rest = &rest[end + 1..];
            if let Some((content, [b'\n', after @ ..])) =
                size.and_then(|size| rest.split_at_checked(size))
            {
                blobs.insert(Id::of(content), content.to_vec());
                rest = after;
            }
        }
        Ok(blobs)
    }
}
