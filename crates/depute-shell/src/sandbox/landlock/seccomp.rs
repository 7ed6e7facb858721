//! System call filters for what Landlock leaves open. Each filter applies to the calling thread.

use std::io;
use std::os::fd::{FromRawFd, OwnedFd};

use libc::{c_int, c_long};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, TargetArch, sock_filter,
};

// These calls are newer than the libc crate's lists, and have the same numbers on every architecture.
pub const SYS_FCHMODAT2: c_long = 452;
const SYS_SETXATTRAT: c_long = 463;
const SYS_REMOVEXATTRAT: c_long = 466;
const SYS_FILE_SETATTR: c_long = 469;
const FS_IOC_FSSETXATTR: u32 = 0x401c_5820;

const SOCKET_TYPE_MASK: u64 = 0xf;
const X32_SYSCALL_BIT: u32 = 0x4000_0000;

/// A system call, and the arguments for which it matches. With no rule, the call always matches.
pub type Match = (c_long, Vec<SeccompRule>);

pub fn architecture() -> io::Result<TargetArch> {
    std::env::consts::ARCH.try_into().map_err(io::Error::other)
}

/// Refuses sockets that could lead outside, along with io_uring, which opens them unseen, and the
/// kernel's store of keys.
pub fn restrict_sockets(internet: bool, unix: bool) -> io::Result<()> {
    let mut families = vec![libc::AF_NETLINK, libc::AF_INET, libc::AF_INET6];
    families.extend(unix.then_some(libc::AF_UNIX));
    let other_family =
        rule(families.into_iter().map(|family| (0, SeccompCmpOp::Ne, family.cast_unsigned())))?;
    let mut refused = vec![(libc::SYS_socket, vec![other_family])];
    if !unix {
        // One end of a datagram pair can still send to any address.
        let of_type = |kind: c_int| {
            rule([(1, SeccompCmpOp::MaskedEq(SOCKET_TYPE_MASK), kind.cast_unsigned())])
        };
        refused.push((
            libc::SYS_socketpair,
            vec![of_type(libc::SOCK_DGRAM)?, of_type(libc::SOCK_RAW)?],
        ));
    }
    if !internet {
        // With this flag a send connects too, unseen by the supervisor.
        let flag = libc::MSG_FASTOPEN.cast_unsigned();
        for (call, flags) in
            [(libc::SYS_sendto, 3), (libc::SYS_sendmsg, 2), (libc::SYS_sendmmsg, 3)]
        {
            refused.push((call, vec![rule([(flags, SeccompCmpOp::MaskedEq(flag.into()), flag)])?]));
        }
    }
    refused.extend(always(&[
        libc::SYS_io_uring_setup,
        libc::SYS_keyctl,
        libc::SYS_add_key,
        libc::SYS_request_key,
    ]));
    install(&compile(refused, libc::SECCOMP_RET_ERRNO | libc::EPERM.cast_unsigned())?)
}

/// Makes changes of owner and attributes do nothing. They report success, because `cp -p` and `tar`
/// would otherwise fail in scratch folders too.
pub fn freeze_metadata() -> io::Result<()> {
    let mut ignored = always(&[
        libc::SYS_fchown,
        libc::SYS_fchownat,
        libc::SYS_setxattr,
        libc::SYS_lsetxattr,
        libc::SYS_fsetxattr,
        libc::SYS_removexattr,
        libc::SYS_lremovexattr,
        libc::SYS_fremovexattr,
        SYS_SETXATTRAT,
        SYS_REMOVEXATTRAT,
        SYS_FILE_SETATTR,
    ]);
    #[cfg(target_arch = "x86_64")]
    ignored.extend(always(&[
        libc::SYS_chown,
        libc::SYS_lchown,
        libc::SYS_utime,
        libc::SYS_utimes,
        libc::SYS_futimesat,
    ]));
    let request = |number: u32| rule([(1, SeccompCmpOp::Eq, number)]);
    ignored.push((
        libc::SYS_ioctl,
        vec![request(libc::FS_IOC_SETFLAGS as u32)?, request(FS_IOC_FSSETXATTR)?],
    ));
    install(&compile(ignored, libc::SECCOMP_RET_ERRNO)?)
}

/// Suspends these calls until they are answered through the returned listener.
#[expect(unsafe_code)]
pub fn intercept(calls: Vec<Match>) -> io::Result<OwnedFd> {
    let mut program = compile(calls, libc::SECCOMP_RET_USER_NOTIF)?;
    // A signal must not interrupt a call that the supervisor has begun to carry out.
    let flags =
        libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    let header =
        libc::sock_fprog { len: program.len() as u16, filter: program.as_mut_ptr().cast() };
    // SAFETY: `header` describes `program`, which has the kernel's layout and outlives the call.
    let listener = unsafe {
        libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const header)
    };
    if listener < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the kernel has just opened this descriptor for us.
    Ok(unsafe { OwnedFd::from_raw_fd(listener as c_int) })
}

pub fn always(calls: &[c_long]) -> Vec<Match> {
    calls.iter().map(|&call| (call, Vec::new())).collect()
}

pub fn rule(all_of: impl IntoIterator<Item = (u8, SeccompCmpOp, u32)>) -> io::Result<SeccompRule> {
    let condition = |(index, op, value)| {
        SeccompCondition::new(index, SeccompCmpArgLen::Dword, op, u64::from(value))
    };
    let conditions: Result<_, _> = all_of.into_iter().map(condition).collect();
    conditions.and_then(SeccompRule::new).map_err(io::Error::other)
}

fn compile(matches: Vec<Match>, verdict: u32) -> io::Result<BpfProgram> {
    let instruction = |code: u32, jf, k| sock_filter { code: code as u16, jt: 0, jf, k };
    // seccompiler cannot express every verdict, so this placeholder is compiled in and then replaced.
    let placeholder = SeccompAction::Trace(0);
    let filter = SeccompFilter::new(
        matches.into_iter().collect(),
        SeccompAction::Allow,
        placeholder.clone(),
        architecture()?,
    );
    let body = filter.and_then(BpfProgram::try_from).map_err(io::Error::other)?;
    let placeholder = instruction(libc::BPF_RET, 0, placeholder.into());
    // x32 system calls pass seccompiler's check of the architecture, under other numbers.
    let refuse_x32 = [
        instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        instruction(libc::BPF_JMP | libc::BPF_JGE, 1, X32_SYSCALL_BIT),
        instruction(libc::BPF_RET, 0, libc::SECCOMP_RET_ERRNO | libc::ENOSYS.cast_unsigned()),
    ];
    let body = body.into_iter().map(|step| {
        if step == placeholder { instruction(libc::BPF_RET, 0, verdict) } else { step }
    });
    Ok(refuse_x32.into_iter().chain(body).collect())
}

fn install(program: &BpfProgram) -> io::Result<()> {
    seccompiler::apply_filter(program).map_err(io::Error::other)
}
