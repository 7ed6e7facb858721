//! The bubblewrap back end.
//!
//! A session's commands share process and network namespaces, so that one can reach and stop a
//! server that another started. Each has mount and user namespaces of its own, so that none can
//! write through another's `/proc/PID/root`.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use rustix::thread::move_into_link_name_space;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::sync::Mutex;
use tokio::time::timeout;

use super::{Plan, mounts};
use crate::process::detach;
use crate::{ShellConfig, ShellError};

const START_TIME: Duration = Duration::from_secs(10);

/// The first process of the shared namespaces. It reaps orphans until depute's end closes its
/// input; when it exits, the kernel kills everything else in there.
const INIT: &str = "trap '' HUP INT TERM; echo ready; read -r _";

pub struct Bubblewrap {
    program: PathBuf,
    shared: Mutex<Option<Shared>>,
}

struct Shared {
    holder: Child,
    /// The user namespace is first, as it gives the right to enter the others.
    namespaces: Arc<[File]>,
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

    #[expect(unsafe_code)]
    pub async fn wrap(
        &self,
        program: &Path,
        plan: &Plan,
        config: &ShellConfig,
    ) -> Result<Command, ShellError> {
        let namespaces = self.namespaces(config).await.map_err(|error| {
            ShellError::Sandbox(format!(
                "{error}; choose the landlock sandbox if bubblewrap cannot work here"
            ))
        })?;
        // Only children enter a process namespace, so a shell forks once more.
        let mut command = Command::new("/bin/sh");
        command.args(["-c", r#""$@"; exit"#, "sh"]).arg(&self.program).args([
            "--unshare-user",
            "--cap-drop",
            "ALL",
        ]);
        command
            .args(mounts::arguments(plan, config))
            .arg("--chdir")
            .arg(&plan.cwd)
            .arg("--")
            .arg(program);
        let enter = move || {
            Ok(namespaces
                .iter()
                .try_for_each(|file| move_into_link_name_space(file.as_fd(), None))?)
        };
        // SAFETY: between fork and exec this only makes system calls and does not allocate.
        unsafe { command.pre_exec(enter) };
        Ok(command)
    }

    async fn namespaces(&self, config: &ShellConfig) -> io::Result<Arc<[File]>> {
        let mut shared = self.shared.lock().await;
        if let Some(Shared { holder, namespaces }) = &mut *shared
            && holder.try_wait()?.is_none()
        {
            return Ok(Arc::clone(namespaces));
        }
        let started = timeout(START_TIME, self.start(config)).await??;
        Ok(Arc::clone(&shared.insert(started).namespaces))
    }

    async fn start(&self, config: &ShellConfig) -> io::Result<Shared> {
        let bash = config.find_program("bash").ok_or(io::ErrorKind::NotFound)?;
        let mut command = Command::new("/bin/sh");
        command
            .args(["-c", r#"exec "$@" 2>&1 3>&1"#, "sh"])
            .arg(&self.program)
            .args(["--info-fd", "3"]);
        command.args(shared_arguments(config.network)).arg(bash).args(["-c", INIT]);
        detach(
            command
                .env_clear()
                .current_dir("/")
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::null()),
        );
        let mut holder = command.spawn()?;

        let mut lines =
            BufReader::new(holder.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?).lines();
        let (mut init, mut complaint) = (None, "bubblewrap did not start".to_owned());
        while let Some(line) = lines.next_line().await? {
            if let Some((_, number)) = line.split_once(r#""child-pid":"#) {
                init = number.trim_matches([' ', ',']).parse::<u32>().ok();
            } else if line.starts_with("bwrap:") {
                complaint = line;
            } else if let ("ready", Some(init)) = (line.as_str(), init) {
                let kinds = ["user", "mnt", "pid", "ipc"]
                    .into_iter()
                    .chain((!config.network).then_some("net"));
                let namespaces = kinds
                    .map(|kind| File::open(format!("/proc/{init}/ns/{kind}")))
                    .collect::<io::Result<_>>()?;
                return Ok(Shared { holder, namespaces });
            }
        }
        Err(io::Error::other(complaint))
    }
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
