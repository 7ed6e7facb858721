//! A process under test, while it runs and after.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid};
use serde_json::Value;
use tempfile::NamedTempFile;

use crate::DEADLINE;

/// A running process, which is killed when dropped.
pub struct Running {
    child: Child,
    // Output goes to files, because pipes can fill up and a stray grandchild can hold them open.
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Running {
    /// Starts `command` with its output captured, for tests that set its environment or stdin.
    #[track_caller]
    pub fn start(command: &mut Command) -> Self {
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        match command.stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap()).spawn() {
            Ok(child) => Self { child, stdout, stderr },
            Err(error) => panic!("cannot start {command:?}: {error}"),
        }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Blocks until the process has written `text` to stderr, and returns all of stderr so far.
    #[track_caller]
    pub fn wait_for_stderr(&self, text: &str) -> String {
        let begun = Instant::now();
        loop {
            let stderr = String::from_utf8_lossy(&fs::read(&self.stderr).unwrap()).into_owned();
            if stderr.contains(text) {
                return stderr;
            }
            assert!(begun.elapsed() < DEADLINE, "still no {text:?} in:\n{stderr}");
            thread::sleep(Duration::from_millis(10));
        }
    }

    /// Signals this process alone, not its children.
    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Kills the process as a crash would, and returns once it is gone.
    pub fn kill(&self) {
        self.signal(Signal::KILL);
        assert!(self.exits_within(DEADLINE), "still running after SIGKILL");
    }

    /// Waits for the process to exit, or fails the test after five minutes.
    #[track_caller]
    pub fn wait(self) -> Run {
        self.wait_up_to(DEADLINE)
    }

    #[track_caller]
    pub fn wait_up_to(mut self, deadline: Duration) -> Run {
        let exited = self.exits_within(deadline);
        let [stdout, stderr] = [&self.stdout, &self.stderr]
            .map(|file| String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned());
        assert!(
            exited,
            "still running after {deadline:?}\n--- stdout\n{stdout}\n--- stderr\n{stderr}"
        );
        let status = self.child.wait().unwrap();
        let code = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap();
        Run { code, stdout, stderr }
    }

    /// Leaves the process unreaped, so that its id cannot pass to another while we may signal it.
    fn exits_within(&self, deadline: Duration) -> bool {
        let pid = Pid::from_child(&self.child);
        let (exited, exit) = mpsc::channel();
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        thread::spawn(move || {
            exited.send(retry_on_intr(|| waitid(WaitId::Pid(pid), options)).is_ok())
        });
        exit.recv_timeout(deadline) == Ok(true)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if self.child.kill().is_ok() {
            drop(self.child.wait());
        }
    }
}

/// What a finished process left.
#[derive(Debug)]
pub struct Run {
    /// The exit code, or 128 plus the signal that ended it.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    #[track_caller]
    pub fn assert_code(&self, expected: i32) -> &Self {
        if self.code != expected {
            self.fail(&format!("expected exit code {expected}"));
        }
        self
    }

    /// All of stdout as one JSON value.
    #[track_caller]
    pub fn json(&self) -> Value {
        self.parse(&self.stdout)
    }

    /// Each line of stdout as a JSON value.
    pub fn events(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| self.parse(line)).collect()
    }

    /// One agent's entry in the result object, of `--output json` or `stream-json`.
    #[track_caller]
    pub fn agent(&self, id: &str) -> Value {
        let result = serde_json::from_str(&self.stdout)
            .ok()
            .or_else(|| self.events().pop())
            .unwrap_or_default();
        match crate::message::list(&result["agents"]).iter().find(|agent| agent["id"] == id) {
            Some(agent) => agent.clone(),
            None => self.fail(&format!("the result has no agent {id}")),
        }
    }

    #[track_caller]
    fn parse(&self, text: &str) -> Value {
        match serde_json::from_str(text) {
            Ok(value) => value,
            Err(error) => self.fail(&format!("stdout is not JSON: {error}")),
        }
    }

    #[track_caller]
    fn fail(&self, problem: &str) -> ! {
        let Self { code, stdout, stderr } = self;
        panic!("{problem}\n--- exit code {code}\n--- stdout\n{stdout}\n--- stderr\n{stderr}");
    }
}
