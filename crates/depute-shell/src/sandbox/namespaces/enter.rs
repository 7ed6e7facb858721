//! Creates and enters namespaces.

use std::ffi::CString;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use rustix::fs::{Mode, OFlags, open, openat};
use rustix::process::{getegid, geteuid};
use rustix::thread::{
    CapabilitySet, CapabilitySets, UnshareFlags, move_into_link_name_space, set_capabilities,
    set_no_new_privs, unshare_unsafe,
};
use tokio::process::Command;

use super::fork::cannot;

/// Namespaces to enter in order. The open files keep them alive.
#[derive(Clone, Default)]
pub struct Chain(Vec<Arc<OwnedFd>>);

impl Chain {
    pub fn followed_by(&self, more: impl IntoIterator<Item = OwnedFd>) -> Self {
        Self(self.0.iter().cloned().chain(more.into_iter().map(Arc::new)).collect())
    }

    /// Inserts the last namespace of `other` before this chain's last, which may give up the right to enter it.
    pub fn via(&self, other: &Self) -> Self {
        let (first, last) = self.0.split_at(self.0.len().saturating_sub(1));
        Self(first.iter().chain(other.0.last()).chain(last).cloned().collect())
    }

    pub fn without_last(&self) -> Self {
        Self(self.0[..self.0.len().saturating_sub(1)].to_vec())
    }

    fn join(&self) -> rustix::io::Result<()> {
        self.0.iter().try_for_each(|file| move_into_link_name_space(file.as_fd(), None))
    }

    /// Moves this process, which must be a [forked child](super::fork::in_child), into the namespaces.
    pub fn enter(&self) -> io::Result<ProcSelf> {
        let folder = open("/proc/self", OFlags::PATH | OFlags::CLOEXEC, Mode::empty())
            .map_err(cannot("open /proc"))?;
        self.join().map_err(cannot("enter the session's namespaces"))?;
        Ok(ProcSelf(folder))
    }

    /// Makes `command` enter the namespaces, then drop for good the capabilities that a user namespace grants.
    #[expect(unsafe_code)]
    pub fn confine(&self, command: &mut Command, cwd: &Path) -> io::Result<()> {
        let (chain, cwd) = (self.clone(), CString::new(cwd.as_os_str().as_bytes())?);
        let none = CapabilitySet::empty();
        let set_up = move || {
            chain.join()?;
            set_no_new_privs(true)?;
            set_capabilities(
                None,
                CapabilitySets { effective: none, permitted: none, inheritable: none },
            )?;
            Ok(rustix::process::chdir(cwd.as_c_str())?)
        };
        // SAFETY: between fork and exec this only makes system calls and does not allocate.
        unsafe { command.pre_exec(set_up) };
        Ok(())
    }
}

/// A forked child's folder in the system's `/proc`. The sandbox's own `/proc` does not show the child.
pub struct ProcSelf(OwnedFd);

impl ProcSelf {
    /// Moves into new namespaces. In a new user namespace, the user keeps their own ids.
    #[expect(unsafe_code)]
    pub fn unshare(&self, kinds: UnshareFlags) -> io::Result<()> {
        let (user, group) = (geteuid().as_raw(), getegid().as_raw());
        // SAFETY: only unsharing the table of files is unsound, and a forked child shares none.
        unsafe { unshare_unsafe(kinds) }.map_err(cannot("create a namespace"))?;
        if !kinds.contains(UnshareFlags::NEWUSER) {
            return Ok(());
        }
        let maps = [
            ("setgroups", "deny".to_owned()),
            ("uid_map", format!("{user} {user} 1")),
            ("gid_map", format!("{group} {group} 1")),
        ];
        maps.iter().try_for_each(|(name, text)| {
            (self.open(name, OFlags::WRONLY))
                .and_then(|file| Ok(rustix::io::write(file, text.as_bytes()).map(drop)?))
                .map_err(cannot(format!("write the new user namespace's {name}")))
        })
    }

    pub fn namespace(&self, kind: &str) -> io::Result<OwnedFd> {
        self.open(&format!("ns/{kind}"), OFlags::RDONLY)
    }

    pub fn open(&self, name: &str, flags: OFlags) -> io::Result<OwnedFd> {
        Ok(openat(&self.0, name, flags | OFlags::CLOEXEC, Mode::empty())?)
    }
}
