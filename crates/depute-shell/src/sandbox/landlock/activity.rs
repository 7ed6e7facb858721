//! Notes when a long-running command last changed any file, to tell its changes from the user's.
//!
//! The file's name is not recorded, because a program can change a path while its call is being checked.

use std::io;
use std::time::Instant;

use libc::c_long;
use parking_lot::Mutex;
use seccompiler::SeccompCmpOp;

use super::seccomp::{Match, SYS_FCHMODAT2, always, rule};

const CHANGES: &[c_long] = &[
    libc::SYS_openat2,
    libc::SYS_renameat2,
    libc::SYS_linkat,
    libc::SYS_symlinkat,
    libc::SYS_unlinkat,
    libc::SYS_mkdirat,
    libc::SYS_mknodat,
    libc::SYS_truncate,
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    SYS_FCHMODAT2,
];
#[cfg(target_arch = "x86_64")]
const OLDER_CHANGES: &[c_long] = &[
    libc::SYS_creat,
    libc::SYS_rename,
    libc::SYS_renameat,
    libc::SYS_link,
    libc::SYS_symlink,
    libc::SYS_unlink,
    libc::SYS_mkdir,
    libc::SYS_rmdir,
    libc::SYS_mknod,
    libc::SYS_chmod,
];
/// The C library has no name for this architecture's `renameat`.
#[cfg(not(target_arch = "x86_64"))]
const OLDER_CHANGES: &[c_long] = &[38];
/// Each call that opens a file, with the index of its flags argument.
const OPENS: &[(c_long, u8)] = &[
    (libc::SYS_openat, 2),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_open, 1),
];
const WRITING: [i32; 4] = [libc::O_WRONLY, libc::O_RDWR, libc::O_CREAT, libc::O_TRUNC];

#[derive(Default)]
pub struct Activity(Mutex<Option<Instant>>);

pub fn calls() -> io::Result<Vec<Match>> {
    let mut calls = [always(CHANGES), always(OLDER_CHANGES)].concat();
    for &(call, place) in OPENS {
        let has = |flag: u32| rule([(place, SeccompCmpOp::MaskedEq(flag.into()), flag)]);
        calls.push((
            call,
            WRITING.map(i32::cast_unsigned).into_iter().map(has).collect::<Result<_, _>>()?,
        ));
    }
    Ok(calls)
}

impl Activity {
    pub fn observe(&self, call: c_long, args: [u64; 6]) {
        let writes = |flags: u64| WRITING.iter().any(|flag| flags as i32 & flag != 0);
        let opens_to_write =
            |&(open, place): &(c_long, u8)| open == call && writes(args[usize::from(place)]);
        if CHANGES.contains(&call)
            || OLDER_CHANGES.contains(&call)
            || OPENS.iter().any(opens_to_write)
        {
            self.note();
        }
    }

    pub fn note(&self) {
        *self.0.lock() = Some(Instant::now());
    }

    pub fn is_before(&self, time: Instant) -> bool {
        self.0.lock().is_none_or(|last| last < time)
    }
}
