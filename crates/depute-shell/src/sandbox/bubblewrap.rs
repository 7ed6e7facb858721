//! The bubblewrap back end.
//!
//! A session's commands share process and network namespaces, so that one can reach and stop a
//! server that another started. Within those, each set of rights has a view: mount and user
//! namespaces of its own, so that no command can write through another's `/proc/PID/root`.
//! Bubblewrap takes ten milliseconds to build a view, so commands enter it for as long as it fits.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;
use std::{fs, io};

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::sync::Mutex;
use tokio::time::timeout;

use super::Plan;
use super::mounts::Layout;
use super::namespaces::Namespaces;
use crate::process::detach;
use crate::{ShellConfig, ShellError};

const START_TIME: Duration = Duration::from_secs(10);
const MOST_VIEWS: usize = 32;

/// Holds namespaces open until its input closes. As the first process of the shared ones it reaps
/// orphans, and when depute's end makes it exit, the kernel kills everything else in there.
const HOLD: &str = "trap '' HUP INT TERM; echo ready; read -r _";

pub struct Bubblewrap {
    program: PathBuf,
    shared: Mutex<Option<Shared>>,
}

struct Shared {
    holder: Child,
    namespaces: Namespaces,
    /// The `/proc` of the shared process namespace, as seen from here.
    processes: PathBuf,
    views: HashMap<Layout, Namespaces>,
}

impl Bubblewrap {
    /// Finds bubblewrap and tries it. That takes milliseconds, so a success is remembered.
    pub fn find(config: &ShellConfig) -> Option<Self> {
        let program = config.find_program("bwrap")?;
        let memo = config.cache_dir.join("bubblewrap-works");
        let circumstances = circumstances(&program).ok().filter(|_| memo.is_absolute());
        if circumstances.is_none() || circumstances != fs::read_to_string(&memo).ok() {
            let mut trial = std::process::Command::new(&program);
            trial
                .args(shared_arguments(config.network))
                .args(["/bin/sh", "-c", ":"])
                .env_clear()
                .current_dir("/");
            let status =
                trial.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status();
            if !status.is_ok_and(|status| status.success()) {
                return None;
            }
            if let Some(circumstances) = circumstances {
                let _ = remember(&config.cache_dir, &memo, &circumstances);
            }
        }
        Some(Self { program, shared: Mutex::new(None) })
    }

    pub async fn wrap(
        &self,
        bash: &Path,
        plan: &Plan,
        config: &ShellConfig,
    ) -> Result<Command, ShellError> {
        let view = self.view(bash, plan, config).await.map_err(|error| {
            ShellError::Sandbox(format!(
                "{error}; choose the landlock sandbox if bubblewrap cannot work here"
            ))
        })?;
        // Only children enter a process namespace, so a shell forks once more.
        let mut command = Command::new("/bin/sh");
        command.args(["-c", r#""$@"; exit"#, "sh"]).arg(bash);
        view.confine(&mut command, &plan.cwd)?;
        Ok(command)
    }

    async fn view(&self, bash: &Path, plan: &Plan, config: &ShellConfig) -> io::Result<Namespaces> {
        let mut slot = self.shared.lock().await;
        slot.take_if(|shared| !matches!(shared.holder.try_wait(), Ok(None)));
        let shared = match &mut *slot {
            Some(shared) => shared,
            empty => empty.insert(self.start_shared(bash, config.network).await?),
        };
        let layout = Layout::new(plan, config)?;
        if let Some(view) = shared.views.get(&layout) {
            return Ok(view.clone());
        }

        let mut command = self.holder(&layout.arguments, bash);
        shared.namespaces.enter(&mut command);
        let (_holder, id) = start(command).await?;
        // The user namespace is last, as entering it gives up the right to enter the others.
        let view = shared
            .namespaces
            .followed_by(&shared.processes.join(id.to_string()), ["mnt", "user"])?;
        if shared.views.len() == MOST_VIEWS {
            shared.views.clear();
        }
        shared.views.insert(layout, view.clone());
        Ok(view)
    }

    async fn start_shared(&self, bash: &Path, network: bool) -> io::Result<Shared> {
        let (holder, id) = start(self.holder(shared_arguments(network), bash)).await?;
        let process = PathBuf::from(format!("/proc/{id}"));
        // The user namespace is first, as it gives the right to enter the others.
        let kinds = ["user", "mnt", "pid", "ipc"].into_iter().chain((!network).then_some("net"));
        let namespaces = Namespaces::default().followed_by(&process, kinds)?;
        Ok(Shared {
            holder,
            namespaces,
            processes: process.join("root/proc"),
            views: HashMap::new(),
        })
    }

    fn holder(&self, arguments: impl IntoIterator<Item: AsRef<OsStr>>, bash: &Path) -> Command {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", r#""$@" 2>&1 3>&1; exit"#, "sh"]).arg(&self.program);
        command.args(["--info-fd", "3", "--unshare-user", "--cap-drop", "ALL"]);
        command.args(arguments).arg(bash).args(["-c", HOLD]).env_clear().current_dir("/");
        detach(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()));
        command
    }
}

/// Starts a holder, and returns with it the id of the process inside.
async fn start(mut command: Command) -> io::Result<(Child, u32)> {
    let mut holder = command.spawn()?;
    let mut lines = BufReader::new(holder.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?).lines();
    let (mut id, mut complaint) = (None, "bubblewrap did not start".to_owned());
    while let Some(line) = timeout(START_TIME, lines.next_line()).await?? {
        if let Some((_, number)) = line.split_once(r#""child-pid":"#) {
            id = number.trim_matches([' ', ',']).parse().ok();
        } else if line.starts_with("bwrap:") {
            complaint = line;
        } else if let ("ready", Some(id)) = (line.as_str(), id) {
            return Ok((holder, id));
        }
    }
    Err(io::Error::other(complaint))
}

fn shared_arguments(network: bool) -> impl Iterator<Item = &'static str> {
    let namespaces = ["--unshare-user", "--unshare-pid", "--unshare-ipc", "--as-pid-1"];
    let files = ["--dev-bind", "/", "/", "--proc", "/proc"];
    namespaces.into_iter().chain((!network).then_some("--unshare-net")).chain(files)
}

/// What decides whether bubblewrap works: this boot, this container, this user and this program.
fn circumstances(program: &Path) -> io::Result<String> {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id")?;
    let container = fs::read_link("/proc/self/ns/mnt")?;
    let user = rustix::process::geteuid().as_raw();
    Ok(format!(
        "{} {container:?} {user} {program:?} {}\n",
        boot.trim(),
        program.metadata()?.ctime()
    ))
}

/// Renames into place, so as not to write through a link.
fn remember(folder: &Path, memo: &Path, text: &str) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let file = tempfile::NamedTempFile::new_in(folder)?;
    fs::write(&file, text)?;
    Ok(file.persist(memo).map(drop)?)
}
