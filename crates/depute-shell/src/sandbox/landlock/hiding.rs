//! Hides files inside a writable folder, which Landlock's rules cannot do, and shows placeholders instead.
//!
//! This stops ordinary programs. A program that changes a path while its call is being checked can get round it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use libc::c_long;
use rustix::fs::{MemfdFlags, OFlags};
use rustix::io::Errno;

use super::caller::{Caller, PathFd};
use super::supervisor::Reply;
use crate::sandbox::plan::{Access, Placeholder, Plan};

pub const CALLS: &[c_long] = &[
    libc::SYS_openat,
    libc::SYS_openat2,
    libc::SYS_linkat,
    libc::SYS_unlinkat,
    libc::SYS_renameat2,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_renameat,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_rename,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_open,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_link,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_unlink,
];

const HERE: u64 = libc::AT_FDCWD as u64;

pub struct Hiding {
    rules: BTreeMap<PathBuf, Access>,
    placeholders: BTreeMap<PathBuf, Placeholder>,
}

impl Hiding {
    /// Returns `None` if Landlock's rules are enough, which spares the command a detour on every `open`.
    pub fn new(plan: &Plan) -> Option<Self> {
        let is_writable = |path: &Path| plan.paths(Access::Write).any(|it| path.starts_with(it));
        let is_needed =
            plan.paths(Access::Hidden).any(is_writable) || !plan.placeholders.is_empty();
        is_needed
            .then(|| Self { rules: plan.rules.clone(), placeholders: plan.placeholders.clone() })
    }

    pub fn judge(&self, caller: &Caller, call: c_long, args: [u64; 6]) -> io::Result<Reply> {
        let [first, second, third, fourth, ..] = args;
        let names = match call {
            libc::SYS_openat => return self.open(caller, (first, second), third),
            libc::SYS_openat2 => {
                let flags = caller.read(third).map_or(0, u64::from_ne_bytes);
                return self.open(caller, (first, second), flags);
            }
            #[cfg(target_arch = "x86_64")]
            libc::SYS_open => return self.open(caller, (HERE, first), second),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_unlink => vec![(HERE, first)],
            #[cfg(target_arch = "x86_64")]
            libc::SYS_rename | libc::SYS_link => vec![(HERE, first), (HERE, second)],
            libc::SYS_unlinkat => vec![(first, second)],
            _ => vec![(first, second), (third, fourth)],
        };
        // A hidden file must not get another name, nor be replaced by an edited copy of its placeholder.
        let mut files = names.into_iter().filter_map(|name| find(caller, name, OFlags::NOFOLLOW));
        match files.any(|file| self.is_hidden(&file) || self.holds_hidden(&file)) {
            true => Err(Errno::ACCESS.into()),
            false => Ok(Reply::Proceed),
        }
    }

    fn open(&self, caller: &Caller, name: (u64, u64), flags: u64) -> io::Result<Reply> {
        let flags = OFlags::from_bits_retain(flags as u32);
        let found = find(caller, name, flags & OFlags::NOFOLLOW);
        let Some(file) = found.filter(|file| self.is_hidden(file) && !file.is_dir()) else {
            return Ok(Reply::Proceed);
        };
        let only_reads = !flags.intersects(OFlags::WRONLY | OFlags::RDWR | OFlags::TRUNC);
        match self.placeholders.get(&file) {
            _ if flags.intersects(OFlags::PATH | OFlags::DIRECTORY) => Ok(Reply::Proceed),
            Some(Placeholder::Text(text)) if only_reads => {
                let mut copy = File::from(rustix::fs::memfd_create("hidden", MemfdFlags::CLOEXEC)?);
                copy.write_all(text).and(copy.rewind())?;
                let close_on_exec = flags.contains(OFlags::CLOEXEC);
                Ok(Reply::File { file: Arc::new(copy.into()), close_on_exec })
            }
            _ => Err(Errno::ACCESS.into()),
        }
    }

    fn is_hidden(&self, file: &Path) -> bool {
        file.ancestors().find_map(|above| self.rules.get(above)) == Some(&Access::Hidden)
    }

    fn holds_hidden(&self, folder: &Path) -> bool {
        self.rules
            .iter()
            .any(|(path, access)| *access == Access::Hidden && path.starts_with(folder))
    }
}

/// Resolves a descriptor and a path in the caller's memory to a real path, if the file exists.
fn find(caller: &Caller, (folder, address): (u64, u64), flags: OFlags) -> Option<PathBuf> {
    PathFd::open(&caller.path(folder, address).ok()?, flags).ok()?.real_path().ok()
}
