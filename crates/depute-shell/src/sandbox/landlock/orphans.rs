//! Keeps the processes that commands leave running among depute's descendants.
//!
//! Where Yama is on, as on Ubuntu, the supervisor may read the memory of descendants only.

use std::{fs, io};

use rustix::process::{Pid, WaitOptions, getpgid, getpgrp, getpid, set_child_subreaper, waitpid};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::task::AbortOnDropHandle;

/// Makes depute the parent of orphans, and reaps them for as long as the task lives.
pub fn adopt() -> io::Result<AbortOnDropHandle<()>> {
    let mut exits = signal(SignalKind::child())?;
    set_child_subreaper(Some(getpid()))?;
    Ok(AbortOnDropHandle::new(tokio::spawn(async move {
        while exits.recv().await.is_some() {
            reap();
        }
    })))
}

fn reap() {
    let children = fs::read_to_string(format!("/proc/self/task/{}/children", std::process::id()));
    let children = children.unwrap_or_default();
    for child in children.split_whitespace().filter_map(|id| Pid::from_raw(id.parse().ok()?)) {
        // A process that depute started is in depute's group or leads its own, and other code waits for it.
        if getpgid(Some(child)).is_ok_and(|group| group != child && group != getpgrp()) {
            let _ = waitpid(Some(child), WaitOptions::NOHANG);
        }
    }
}
