//! The process namespace of a session, with a `/proc` that shows only its processes.

use std::fs;
use std::io::{self, PipeWriter};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags, open};
use rustix::mount::{MountFlags, mount};
use rustix::thread::UnshareFlags;

use super::enter::Chain;
use super::fork::{cannot, in_child};
use crate::sandbox::listeners::{Listener, listeners};

/// The script of the init process, which reaps orphans until its input closes. Its exit kills all the others.
const INIT_SCRIPT: &str = "trap '' HUP INT TERM; read -r _";

pub struct Processes {
    chain: Chain,
    proc: OwnedFd,
    /// The init process's input, which closes however depute ends.
    init_stdin: PipeWriter,
}

impl Processes {
    #[expect(unsafe_code)]
    pub fn start(shared: &Chain, bash: &Path) -> io::Result<Self> {
        let (input, init_stdin) = io::pipe()?;
        let mut first = Command::new(bash);
        first.args(["-c", INIT_SCRIPT]).env_clear().current_dir("/");
        first.stdin(input).stdout(Stdio::null()).stderr(Stdio::null());
        let set_up = || {
            rustix::process::setsid()?;
            let flags = MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC;
            Ok(mount(c"proc", c"/proc", c"proc", flags, None)?)
        };
        // SAFETY: between fork and exec this only makes system calls and does not allocate.
        unsafe { first.pre_exec(set_up) };
        let [mounts, processes, proc] = in_child(|| {
            let process = shared.enter()?;
            process.unshare(UnshareFlags::NEWNS | UnshareFlags::NEWPID)?;
            super::mount::check_kernel()?;
            first.spawn().map_err(cannot("mount a /proc of its own"))?;
            let proc = open("/proc", OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
            Ok([process.namespace("mnt")?, process.namespace("pid_for_children")?, proc])
        })?;
        Ok(Self { chain: shared.followed_by([mounts, processes]), proc, init_stdin })
    }

    pub fn chain(&self) -> &Chain {
        &self.chain
    }

    /// Whether the init process has been killed, after which no process can start in the namespace.
    pub fn have_ended(&self) -> bool {
        let mut pipe = [PollFd::new(&self.init_stdin, PollFlags::empty())];
        poll(&mut pipe, Some(&Timespec::default())) == Ok(1)
    }

    pub fn has_commands(&self) -> bool {
        let mut entries = fs::read_dir(self.proc_folder()).into_iter().flatten().flatten();
        entries.any(|entry| entry.file_name().to_string_lossy().parse().is_ok_and(|id: u32| id > 1))
    }

    pub fn listeners(&self) -> Vec<Listener> {
        listeners(&self.proc_folder().join("1/net"))
    }

    fn proc_folder(&self) -> PathBuf {
        format!("/proc/self/fd/{}", self.proc.as_raw_fd()).into()
    }
}
