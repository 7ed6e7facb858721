//! An unrestricted thread that answers a command's intercepted system calls until all its processes end.

use std::os::fd::{AsRawFd, OwnedFd};
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::{io, thread};

use libc::{seccomp_data, seccomp_notif, seccomp_notif_addfd, seccomp_notif_resp};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::retry_on_intr;

use super::caller::Caller;
use super::seccomp::{Match, always};
use super::{Activity, Hiding, Loopback, activity, hiding, loopback, metadata};

pub struct Supervisor {
    /// The command's ports, or `None` if commands may use the network.
    pub loopback: Option<Arc<Loopback>>,
    /// For a read-only command, the only folders where it may change modes and times.
    pub scratch: Option<Vec<PathBuf>>,
    pub hiding: Option<Hiding>,
    pub activity: Option<Arc<Activity>>,
}

/// The answer to a system call that does not fail.
pub enum Reply {
    /// The supervisor has carried out the call.
    Done,
    /// The kernel carries out the call, under Landlock's rules.
    Proceed,
    /// The call returns a descriptor for this file.
    File { file: Arc<OwnedFd>, close_on_exec: bool },
}

impl Supervisor {
    pub fn intercepted(&self) -> io::Result<Vec<Match>> {
        // A filter needs at least one call, and its listener's closing tells when the processes are gone.
        let mut calls = always(&[libc::SYS_listen]);
        // The activity calls come first, because a later match for the same call replaces an earlier one.
        if self.activity.is_some() {
            calls.extend(activity::calls()?);
        }
        if self.loopback.is_some() {
            calls.extend(loopback::calls()?);
        }
        if self.scratch.is_some() {
            calls.extend(always(metadata::CALLS));
        }
        if self.hiding.is_some() {
            calls.extend(always(hiding::CALLS));
        }
        Ok(calls)
    }

    /// Starts the thread, which waits to be sent its listener. Call this before restricting the command.
    pub fn start(self) -> io::Result<mpsc::Sender<Arc<SeccompListener>>> {
        let (sender, receiver) = mpsc::channel::<Arc<SeccompListener>>();
        thread::Builder::new().name("supervisor".into()).spawn(move || {
            let Ok(calls) = receiver.recv() else { return };
            while calls.wait() {
                // Either step fails only if the caller has died, and then no answer is due.
                let _ = calls.next().and_then(|call| calls.reply(call.id, self.answer(&call)));
            }
            self.loopback.inspect(|loopback| loopback.release_closed());
        })?;
        Ok(sender)
    }

    fn answer(&self, call: &seccomp_notif) -> io::Result<Reply> {
        let (caller, number, args) = (Caller::new(call.pid), call.data.nr.into(), call.data.args);
        self.activity.iter().for_each(|activity| activity.observe(number, args));
        match (number, &self.loopback, &self.scratch, &self.hiding) {
            (libc::SYS_socket, Some(loopback), ..) => loopback.socket(&caller, args),
            (libc::SYS_bind, Some(loopback), ..) => Ok(loopback.bind()),
            (libc::SYS_listen, Some(loopback), ..) => loopback.listen(&caller, args),
            (libc::SYS_connect, Some(loopback), ..) => loopback.connect(&caller, args),
            (_, _, Some(scratch), _) if metadata::CALLS.contains(&number) => {
                metadata::change(&caller, number, args, scratch).map(|()| Reply::Done)
            }
            (.., Some(hiding)) if hiding::CALLS.contains(&number) => {
                hiding.judge(&caller, number, args)
            }
            _ => Ok(Reply::Proceed),
        }
    }
}

/// The seccomp listener that receives the intercepted calls of one command's processes.
pub struct SeccompListener(pub OwnedFd);

impl SeccompListener {
    pub fn have_callers(&self) -> bool {
        !self.events(Some(&Timespec::default())).contains(PollFlags::HUP)
    }

    fn wait(&self) -> bool {
        self.events(None).contains(PollFlags::IN)
    }

    fn events(&self, timeout: Option<&Timespec>) -> PollFlags {
        let mut waiting = [PollFd::new(&self.0, PollFlags::IN)];
        retry_on_intr(|| poll(&mut waiting, timeout))
            .map_or(PollFlags::HUP, |_| waiting[0].revents())
    }

    #[expect(unsafe_code)]
    fn next(&self) -> io::Result<seccomp_notif> {
        let data = seccomp_data { nr: 0, arch: 0, instruction_pointer: 0, args: [0; 6] };
        let mut call = seccomp_notif { id: 0, pid: 0, flags: 0, data };
        // SAFETY: this request fills in a `seccomp_notif`.
        check(unsafe {
            libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut call)
        })?;
        Ok(call)
    }

    #[expect(unsafe_code)]
    fn reply(&self, id: u64, reply: io::Result<Reply>) -> io::Result<()> {
        let (error, flags) = match reply {
            Ok(Reply::Done) => (0, 0),
            Ok(Reply::Proceed) => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Ok(Reply::File { file, close_on_exec }) => {
                let sent = self.send_file(id, &file, close_on_exec);
                return sent.or_else(|error| self.reply(id, Err(error)));
            }
            Err(error) => (-error.raw_os_error().unwrap_or(libc::EPERM), 0),
        };
        let mut response = seccomp_notif_resp { id, val: 0, error, flags };
        // SAFETY: this request reads a `seccomp_notif_resp`.
        check(unsafe {
            libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw mut response)
        })
    }

    #[expect(unsafe_code)]
    fn send_file(&self, id: u64, file: &OwnedFd, close_on_exec: bool) -> io::Result<()> {
        let addition = seccomp_notif_addfd {
            id,
            flags: libc::SECCOMP_ADDFD_FLAG_SEND as u32,
            srcfd: file.as_raw_fd().cast_unsigned(),
            newfd: 0,
            newfd_flags: if close_on_exec { libc::O_CLOEXEC.cast_unsigned() } else { 0 },
        };
        // SAFETY: this request reads a `seccomp_notif_addfd`.
        check(unsafe {
            libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ADDFD, &raw const addition)
        })
    }
}

fn check(result: libc::c_int) -> io::Result<()> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
