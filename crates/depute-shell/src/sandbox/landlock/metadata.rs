//! Changes modes and times on behalf of a read-only command, in its scratch folders only.
//!
//! Landlock does not see these calls, and seccomp does not see paths. Refusing them everywhere would
//! break linkers, which make their output executable, and `touch`.

use std::io;
use std::path::{Path, PathBuf};

use libc::c_long;
use rustix::fs::{AtFlags, CWD, Mode, OFlags, Timespec, Timestamps, UTIME_NOW};
use rustix::io::Errno;

use super::caller::{Caller, PathFd};
use super::seccomp::SYS_FCHMODAT2;

pub const CALLS: &[c_long] = &[
    libc::SYS_utimensat,
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    SYS_FCHMODAT2,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chmod,
];

pub fn change(
    caller: &Caller,
    call: c_long,
    args: [u64; 6],
    scratch: &[PathBuf],
) -> io::Result<()> {
    let [first, second, third, fourth, ..] = args;
    let (path, value, flags) = match call {
        libc::SYS_utimensat if second == 0 => (caller.descriptor(first), third, 0),
        libc::SYS_utimensat | SYS_FCHMODAT2 => (caller.path(first, second)?, third, fourth),
        libc::SYS_fchmod => (caller.descriptor(first), second, 0),
        libc::SYS_fchmodat => (caller.path(first, second)?, third, 0),
        _ => (caller.path(libc::AT_FDCWD as u64, first)?, second, 0),
    };
    let follows = flags & libc::AT_SYMLINK_NOFOLLOW as u64 == 0;
    let file = PathFd::open(&path, if follows { OFlags::empty() } else { OFlags::NOFOLLOW })?;
    if !is_inside(&file.real_path()?, scratch) {
        return Err(Errno::ACCESS.into());
    }
    Ok(match call {
        libc::SYS_utimensat => {
            rustix::fs::utimensat(CWD, file.handle(), &times(caller, value)?, AtFlags::empty())
        }
        _ => rustix::fs::chmod(file.handle(), Mode::from_raw_mode(value as u32 & 0o777)),
    }?)
}

fn is_inside(path: &Path, folders: &[PathBuf]) -> bool {
    folders.iter().any(|folder| path.starts_with(folder) && path != folder)
}

fn times(caller: &Caller, address: u64) -> io::Result<Timestamps> {
    let mut words = [0, UTIME_NOW, 0, UTIME_NOW];
    if address != 0 {
        let bytes: [u8; 32] = caller.read(address)?;
        words = std::array::from_fn(|index| i64::from_ne_bytes(bytes.as_chunks().0[index]));
    }
    Ok(Timestamps {
        last_access: Timespec { tv_sec: words[0], tv_nsec: words[1] },
        last_modification: Timespec { tv_sec: words[2], tv_nsec: words[3] },
    })
}
