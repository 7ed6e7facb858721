//! A process that outlives depute by a moment, to clean up even after `kill -9`.

use std::collections::HashMap;
use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::retry_on_intr;
use rustix::process::{Pid, test_kill_process_group};

use crate::{ShellConfig, ShellError};

const CLEAN_UP_TIME: Timespec = Timespec { tv_sec: 3, tv_nsec: 0 };

/// Owns a session's temporary folder and process groups.
pub struct Reaper {
    folder: PathBuf,
    marker: String,
    state: Mutex<State>,
}

struct State {
    process: Child,
    groups: HashMap<Pid, Group>,
}

#[derive(PartialEq)]
enum Group {
    Running,
    LeftOver,
}

impl Reaper {
    pub fn start(config: &ShellConfig) -> Result<Self, ShellError> {
        let base =
            config.path_in("TMPDIR").filter(|base| base.is_dir()).unwrap_or(Path::new("/tmp"));
        let folder = tempfile::Builder::new()
            .prefix("depute-")
            .rand_bytes(10)
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(base.canonicalize()?)
            .map_err(ShellError::creating(base.join("depute-*")))?;
        // Each session uses its own variable name, so that a nested depute's commands carry both markers.
        let name = folder.path().file_name().unwrap_or_default().to_string_lossy();
        let marker = name.replace("depute-", "DEPUTE_SHELL_");
        let process = Command::new("/bin/sh")
            .args(["-c", include_str!("reaper.sh"), "warden"])
            .arg(folder.path())
            .arg(&marker)
            .args(&config.exit_marker)
            .env_clear()
            .env("PATH", "/usr/bin:/bin:/run/current-system/sw/bin")
            .current_dir("/")
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        Ok(Self {
            folder: folder.keep(),
            marker,
            state: Mutex::new(State { process, groups: HashMap::new() }),
        })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The environment variable by which the reaper recognises a process that left its group.
    pub fn marker(&self) -> &str {
        &self.marker
    }

    pub fn started(&self, group: Pid) {
        self.record(group, Group::Running);
    }

    pub fn ended(&self, group: Pid) {
        self.record(group, Group::LeftOver);
    }

    fn record(&self, id: Pid, group: Group) {
        let State { process, groups } = &mut *self.state.lock();
        groups.insert(id, group);
        groups.retain(|&id, group| *group == Group::Running || test_kill_process_group(id).is_ok());
        let words = groups.iter().map(|(id, group)| match group {
            Group::Running => format!("{} ", id.as_raw_nonzero()),
            Group::LeftOver => format!("~{} ", id.as_raw_nonzero()),
        });
        if let Some(input) = &mut process.stdin {
            // Commands still run if the reaper has been killed.
            let _: io::Result<()> = input.write_all((words.collect::<String>() + "\n").as_bytes());
        }
    }
}

impl Drop for Reaper {
    fn drop(&mut self) {
        let process = &mut self.state.get_mut().process;
        drop(process.stdin.take());
        // The reaper prints nothing, so the poll ends when it exits. A slow reaper finishes on its own.
        let Some(output) = process.stdout.take() else { return };
        if retry_on_intr(|| poll(&mut [PollFd::new(&output, PollFlags::IN)], Some(&CLEAN_UP_TIME)))
            == Ok(1)
        {
            let _ = process.wait();
        }
    }
}
