//! Changes modes on behalf of a read-only command under Landlock, in its scratch folders only.
//!
//! Landlock does not see `chmod`, and seccomp does not see paths. Refusing it everywhere would
//! break linkers, which use it to make their output executable.

use std::ffi::{CStr, OsStr};
use std::fs::{self, File};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::{io, thread};

use libc::{c_int, c_long, seccomp_data, seccomp_notif, seccomp_notif_resp};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{Mode, OFlags};
use rustix::io::retry_on_intr;

use super::plan::{Access, Plan};
use super::seccomp;

/// An unrestricted thread that answers until the command and all its children have ended.
pub struct Guard(mpsc::Sender<OwnedFd>);

impl Guard {
    pub fn start(plan: &Plan) -> io::Result<Self> {
        let scratch: Vec<PathBuf> = plan.paths(Access::Write).map(Path::to_owned).collect();
        let (sender, receiver) = mpsc::channel();
        thread::Builder::new().name("chmod-guard".into()).spawn(move || {
            let Ok(listener) = receiver.recv() else { return };
            while has_request(&listener) {
                answer(&listener, &scratch);
            }
        })?;
        Ok(Self(sender))
    }

    pub fn watch_this_thread(self) -> io::Result<()> {
        self.0.send(seccomp::divert_chmod()?).map_err(io::Error::other)
    }
}

fn has_request(listener: &OwnedFd) -> bool {
    let mut waiting = [PollFd::new(listener, PollFlags::IN)];
    retry_on_intr(|| poll(&mut waiting, None)).is_ok()
        && waiting[0].revents().contains(PollFlags::IN)
}

/// Either `ioctl` fails only if the caller has been interrupted, and then no answer is due.
#[expect(unsafe_code)]
fn answer(listener: &OwnedFd, scratch: &[PathBuf]) {
    let data = seccomp_data { nr: 0, arch: 0, instruction_pointer: 0, args: [0; 6] };
    let mut request = seccomp_notif { id: 0, pid: 0, flags: 0, data };
    // SAFETY: this request fills in a `seccomp_notif`.
    if unsafe {
        libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut request)
    } != 0
    {
        return;
    }
    let error = change_mode(&request, scratch)
        .err()
        .map_or(0, |error| -error.raw_os_error().unwrap_or(libc::EPERM));
    let mut response = seccomp_notif_resp { id: request.id, val: 0, error, flags: 0 };
    // SAFETY: this request reads a `seccomp_notif_resp`.
    unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw mut response) };
}

/// Opens the file once, then checks and changes that same file, so it cannot be swapped between.
fn change_mode(request: &seccomp_notif, scratch: &[PathBuf]) -> io::Result<()> {
    let caller = Caller(PathBuf::from(format!("/proc/{}", request.pid)));
    let [first, second, third, fourth, ..] = request.data.args;
    let (path, mode, follow) = match c_long::from(request.data.nr) {
        libc::SYS_fchmod => (caller.descriptor(first as c_int), second, true),
        libc::SYS_fchmodat => (caller.path(first as c_int, second)?, third, true),
        seccomp::SYS_FCHMODAT2 => (
            caller.path(first as c_int, second)?,
            third,
            fourth as c_int & libc::AT_SYMLINK_NOFOLLOW == 0,
        ),
        _ => (caller.path(libc::AT_FDCWD, first)?, second, true),
    };
    let links = if follow { OFlags::empty() } else { OFlags::NOFOLLOW };
    let file = rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC | links, Mode::empty())?;
    let handle = format!("/proc/self/fd/{}", file.as_raw_fd());
    let real = fs::read_link(&handle)?;
    if !scratch.iter().any(|folder| real.starts_with(folder) && real != *folder) {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    Ok(rustix::fs::chmod(handle, Mode::from_raw_mode(mode as u32 & 0o777))?)
}

/// A process, by its folder in `/proc`.
struct Caller(PathBuf);

impl Caller {
    fn descriptor(&self, number: c_int) -> PathBuf {
        if number == libc::AT_FDCWD {
            self.0.join("cwd")
        } else {
            self.0.join(format!("fd/{number}"))
        }
    }

    /// The path at `address` in its memory, as seen from here.
    fn path(&self, folder: c_int, address: u64) -> io::Result<PathBuf> {
        let mut bytes = [0; libc::PATH_MAX as usize];
        File::open(self.0.join("mem"))?.read_at(&mut bytes, address)?;
        let path = Path::new(OsStr::from_bytes(
            CStr::from_bytes_until_nul(&bytes).map_err(io::Error::other)?.to_bytes(),
        ));
        Ok(match path.strip_prefix("/proc/self") {
            Ok(rest) => self.0.join(rest),
            Err(_) if path.as_os_str().is_empty() => self.descriptor(folder),
            Err(_) => self.descriptor(folder).join(path),
        })
    }
}
