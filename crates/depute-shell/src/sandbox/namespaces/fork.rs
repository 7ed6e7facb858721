//! Does work in a forked child, because a process with threads cannot change its user namespace.

use std::fmt::Display;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixDatagram;
use std::panic::{AssertUnwindSafe, catch_unwind};

use rustix::io::retry_on_intr;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use rustix::process::{Pid, WaitOptions, waitpid};

const MAX_FILES: usize = 4;

/// Returns the files that `work` opened. `work` may allocate, but must take no lock another thread could hold.
#[expect(unsafe_code)]
pub fn in_child<const N: usize>(
    work: impl FnOnce() -> io::Result<[OwnedFd; N]>,
) -> io::Result<[OwnedFd; N]> {
    const { assert!(N <= MAX_FILES) };
    let (ours, theirs) = UnixDatagram::pair()?;
    // SAFETY: the child runs only `work`, and the C library keeps its allocator usable across a fork.
    let child = unsafe { libc::fork() };
    if child == 0 {
        let _ = catch_unwind(AssertUnwindSafe(|| send(&theirs, work())));
        // SAFETY: this ends the child without running the destructors of what belongs to the parent.
        unsafe { libc::_exit(0) }
    }
    let child = Pid::from_raw(child.max(0)).ok_or_else(io::Error::last_os_error)?;
    retry_on_intr(|| waitpid(Some(child), WaitOptions::empty()))?;
    receive(&ours)
}

fn send<const N: usize>(socket: &UnixDatagram, result: io::Result<[OwnedFd; N]>) -> io::Result<()> {
    let error_text = result.as_ref().err().map(io::Error::to_string).unwrap_or_default();
    let files: Vec<_> = result.iter().flatten().map(AsFd::as_fd).collect();
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_FILES))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&files));
    sendmsg(socket, &[IoSlice::new(error_text.as_bytes())], &mut control, SendFlags::empty())?;
    Ok(())
}

fn receive<const N: usize>(socket: &UnixDatagram) -> io::Result<[OwnedFd; N]> {
    let mut error_text = [0; 4096];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_FILES))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let flags = RecvFlags::DONTWAIT | RecvFlags::CMSG_CLOEXEC;
    let message = recvmsg(socket, &mut [IoSliceMut::new(&mut error_text)], &mut control, flags)
        .map_err(|_| io::Error::other("the process that sets up the namespaces was killed"))?;
    if message.bytes > 0 {
        return Err(io::Error::other(String::from_utf8_lossy(&error_text[..message.bytes])));
    }
    let files: Vec<_> = match control.drain().next() {
        Some(RecvAncillaryMessage::ScmRights(files)) => files.collect(),
        _ => Vec::new(),
    };
    files.try_into().map_err(|_| io::Error::other("depute has too many files open"))
}

/// Adds the name of the failed step to an error.
pub fn cannot<E: Into<io::Error>>(step: impl Display) -> impl FnOnce(E) -> io::Error {
    move |error| io::Error::other(format!("cannot {step}: {}", error.into()))
}
