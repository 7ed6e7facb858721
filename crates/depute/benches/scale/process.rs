//! What a process holds, as Linux's /proc tells it.

use std::fs;
use std::sync::mpsc;
use std::time::Duration;

use rustix::process::{WaitOptions, wait};

#[derive(Clone, Copy)]
pub struct Holdings {
    /// Resident bytes.
    pub memory: usize,
    pub peak_memory: usize,
    pub sockets: usize,
    /// Its other file descriptors.
    pub files: usize,
}

impl Holdings {
    pub fn of(pid: u32) -> Self {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
        let bytes = |field| {
            let value = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
            value.trim_end_matches("kB").trim().parse::<usize>().unwrap() << 10
        };
        let (sockets, files): (Vec<_>, Vec<_>) = fs::read_dir(format!("/proc/{pid}/fd"))
            .unwrap()
            .filter_map(|entry| fs::read_link(entry.ok()?.path()).ok())
            .partition(|target| target.to_string_lossy().starts_with("socket:"));
        Self {
            memory: bytes("VmRSS:"),
            peak_memory: bytes("VmHWM:"),
            sockets: sockets.len(),
            files: files.len(),
        }
    }
}

/// Runs `work`, and fails if a process that it started, at any depth, is still there 5 s later.
pub fn leaving_no_process<T>(work: impl FnOnce() -> T) -> T {
    // Orphans become our children, wherever they have put themselves.
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(rustix::process::getpid())).unwrap();
    let value = work();
    let (all_ended, ended) = mpsc::channel();
    std::thread::spawn(move || {
        while wait(WaitOptions::empty()).is_ok() {}
        all_ended.send(())
    });
    assert!(ended.recv_timeout(Duration::from_secs(5)).is_ok(), "a process was left running");
    value
}
