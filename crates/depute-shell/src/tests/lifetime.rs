//! Nothing outlives its owner. A command holds a named pipe open to show that it lives.

use std::io::BufRead;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use rustix::fs::{CWD, Mode, mkfifoat};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe::{OpenOptions, Receiver};
use tokio::time::timeout;

use super::site::Site;
use crate::{Command, Confinement, Preference};

/// One process keeps only its group, another only its environment, and both ignore SIGTERM.
const LEAVE_BEHIND: &str =
    "exec 3>alive; trap '' TERM; env -i sleep 60 & setsid sleep 60 & echo -n x >&3";
const PATIENCE: Duration = Duration::from_secs(10);

fn pipe_in(folder: &Path) -> Receiver {
    mkfifoat(CWD, folder.join("alive"), Mode::RWXU).unwrap();
    OpenOptions::new().open_receiver(folder.join("alive")).unwrap()
}

async fn assert_all_ended(mut pipe: Receiver) {
    timeout(PATIENCE, pipe.read_to_end(&mut Vec::new()))
        .await
        .expect("a process is still running")
        .unwrap();
}

fn cases() -> impl Iterator<Item = (Site, Confinement)> {
    let confined = Site::each().map(|site| (site.writing(), site));
    confined
        .map(|(confinement, site)| (site, confinement))
        .chain([(Site::new(Preference::None), Confinement::Unconfined)])
}

#[tokio::test]
async fn dropping_the_future_kills_the_command() {
    for (site, confinement) in cases() {
        let mut pipe = pipe_in(&site.workspace);
        tokio::select! {
            outcome = site.run(confinement, "exec 3>alive; sleep 60 & echo >&3; sleep 60") => panic!("{outcome:?}"),
            byte = pipe.read_u8() => byte.unwrap(),
        };
        assert_all_ended(pipe).await;
    }
}

#[tokio::test]
async fn dropping_the_shell_ends_what_is_left_and_removes_its_folder() {
    for (site, confinement) in cases() {
        let pipe = pipe_in(&site.workspace);
        let temp = site.ok(confinement, &format!("{LEAVE_BEHIND}; echo -n $TMPDIR")).await;
        drop(site.shell);
        assert_all_ended(pipe).await;
        assert!(!Path::new(&temp).exists());
    }
}

#[tokio::test]
async fn everything_ends_when_depute_is_killed() {
    for (site, _) in cases() {
        let pipe = pipe_in(&site.workspace);
        let mut victim = std::process::Command::new("/proc/self/exe")
            .args(["--ignored", "--nocapture", "stand_in_for_depute"])
            .env("BACKEND", site.shell.backend().to_string())
            .env("WORKSPACE", &site.workspace)
            .env("TMPDIR", site.root.join("outside"))
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = std::io::BufReader::new(victim.stdout.take().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().ends_with("started")));
        victim.kill().unwrap();
        victim.wait().unwrap();
        assert_all_ended(pipe).await;
    }
}

#[tokio::test]
#[ignore = "the process that the test above kills"]
async fn stand_in_for_depute() {
    let (Ok(backend), Ok(workspace)) = (std::env::var("BACKEND"), std::env::var("WORKSPACE"))
    else {
        return;
    };
    let (site, cwd) = (Site::new(backend.parse().unwrap()), PathBuf::from(workspace));
    let confined = site.shell.backend().confines();
    let confinement = if confined {
        Confinement::Workspace { folders: vec![cwd.clone()] }
    } else {
        Confinement::Unconfined
    };
    site.shell.run(Command { cwd: &cwd, confinement, ..site.command(LEAVE_BEHIND) }).await.unwrap();
    println!("started");
    tokio::time::sleep(PATIENCE).await;
}
