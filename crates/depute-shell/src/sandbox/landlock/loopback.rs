//! Lets commands serve and reach their own TCP ports on the user's loopback device, and no others.
//!
//! The supervisor makes each socket and ties it to that device, which a command cannot undo. It keeps a copy until
//! the socket is in use, and connects it in the command's place. Containers forbid taking the socket from the command.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;
use std::sync::Arc;

use depute_proxy::Connector;
use libc::c_int;
use parking_lot::Mutex;
use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with};
use seccompiler::SeccompCmpOp;
use tokio::net::TcpStream;

use super::caller::Caller;
use super::scopes_sockets;
use super::seccomp::{Match, always, rule};
use super::supervisor::Reply;
use crate::sandbox::listeners::{Listener, listeners};

/// Once this many sockets are unused, the supervisor releases those that their processes have closed.
const SWEEP_THRESHOLD: usize = 64;

/// The sockets of a working tree's commands, by inode.
#[derive(Default)]
pub struct Loopback {
    unused: Mutex<HashMap<u64, Unused>>,
    servers: Mutex<HashSet<u64>>,
}

struct Unused {
    socket: Arc<OwnedFd>,
    process: Caller,
}

pub fn calls() -> io::Result<Vec<Match>> {
    let of_family = |family: c_int| rule([(0, SeccompCmpOp::Eq, family.cast_unsigned())]);
    let socket = (libc::SYS_socket, vec![of_family(libc::AF_INET)?, of_family(libc::AF_INET6)?]);
    Ok([vec![socket], always(&[libc::SYS_bind, libc::SYS_connect])].concat())
}

impl Loopback {
    /// Opens a port for the proxy that commands may reach. The connector leads the proxy to their servers.
    pub fn open_port(self: Arc<Self>) -> io::Result<(TcpListener, Connector)> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        self.servers.lock().insert(rustix::fs::fstat(&listener)?.st_ino);
        Ok((listener, Arc::new(move |address| Box::pin(self.clone().reach(address)))))
    }

    async fn reach(self: Arc<Self>, address: SocketAddr) -> io::Result<TcpStream> {
        match self.is_own(address) {
            true => TcpStream::connect(address).await,
            false => Err(io::ErrorKind::ConnectionRefused.into()),
        }
    }

    /// Whether a connection to `address` would reach a command's server, and could reach nobody else's.
    fn is_own(&self, address: SocketAddr) -> bool {
        let ip = address.ip().to_canonical();
        let may_answer = |listener: &Listener| {
            let bound = listener.address.ip();
            listener.address.port() == address.port()
                && (bound == ip || bound.is_unspecified() || ip.is_unspecified())
        };
        let mut found = listeners(Path::new("/proc/self/net"));
        found.retain(may_answer);
        let servers = self.servers.lock();
        !found.is_empty() && found.iter().all(|listener| servers.contains(&listener.inode))
    }

    /// Creates a TCP socket. UDP is refused, because nothing could keep a datagram from another program's port.
    pub(super) fn socket(&self, caller: &Caller, args: [u64; 6]) -> io::Result<Reply> {
        let [family, kind, protocol, ..] = args.map(|argument| argument as c_int);
        let flags = SocketFlags::from_bits_truncate(kind.cast_unsigned())
            & (SocketFlags::NONBLOCK | SocketFlags::CLOEXEC);
        let kind = kind & !flags.bits().cast_signed();
        if kind != libc::SOCK_STREAM || ![0, libc::IPPROTO_TCP].contains(&protocol) {
            return Err(Errno::PERM.into());
        }
        let family = AddressFamily::from_raw(family as u16);
        let socket = socket_with(family, SocketType::STREAM, flags | SocketFlags::CLOEXEC, None)?;
        tie_to_loopback(&socket)?;
        if self.unused.lock().len() >= SWEEP_THRESHOLD {
            self.release_closed();
        }
        let (inode, socket) = (rustix::fs::fstat(&socket)?.st_ino, Arc::new(socket));
        let unused = Unused { socket: socket.clone(), process: caller.process()? };
        self.unused.lock().insert(inode, unused);
        Ok(Reply::File { file: socket, close_on_exec: flags.contains(SocketFlags::CLOEXEC) })
    }

    /// A program that looks for a free port binds a socket and closes it. Our copy must not keep the port taken.
    pub(super) fn bind(&self) -> Reply {
        self.release_closed();
        Reply::Proceed
    }

    pub(super) fn listen(&self, caller: &Caller, [number, ..]: [u64; 6]) -> io::Result<Reply> {
        let inode = inode_of(caller, number)?;
        self.unused.lock().remove(&inode);
        self.servers.lock().insert(inode);
        Ok(Reply::Proceed)
    }

    pub(super) fn connect(&self, caller: &Caller, args: [u64; 6]) -> io::Result<Reply> {
        let [number, address, ..] = args;
        let inode = inode_of(caller, number)?;
        let Some(socket) = self.unused.lock().get(&inode).map(|it| it.socket.clone()) else {
            // A program may call `connect` again to learn whether its socket is connected by now.
            return match caller.read(address).ok().and_then(parse) {
                Some(_) => Err(Errno::ISCONN.into()),
                None if scopes_sockets() => Ok(Reply::Proceed),
                None => Err(Errno::PERM.into()),
            };
        };
        let address = parse(caller.read(address)?).ok_or(Errno::AFNOSUPPORT)?;
        let ip = address.ip().to_canonical();
        if !ip.is_loopback() && !ip.is_unspecified() {
            return Err(Errno::NETUNREACH.into());
        }
        if !self.is_own(address) {
            return Err(Errno::CONNREFUSED.into());
        }
        let connected = rustix::net::connect(socket, &address);
        if matches!(connected, Ok(()) | Err(Errno::INPROGRESS)) {
            self.unused.lock().remove(&inode);
        }
        Ok(connected.map(|()| Reply::Done)?)
    }

    pub(super) fn release_closed(&self) {
        let mut open = HashMap::new();
        self.unused.lock().retain(|inode, Unused { socket, process }| {
            let is_on_its_way = Arc::strong_count(socket) > 1;
            is_on_its_way
                || open.entry(process.clone()).or_insert_with(|| process.inodes()).contains(inode)
        });
    }
}

fn inode_of(caller: &Caller, number: u64) -> io::Result<u64> {
    let file = fs::metadata(caller.descriptor(number)).map_err(|_| Errno::BADF)?;
    Ok(file.file_type().is_socket().then(|| file.ino()).ok_or(Errno::NOTSOCK)?)
}

/// Reads a `sockaddr_in` or a `sockaddr_in6`.
fn parse(bytes: [u8; 24]) -> Option<SocketAddr> {
    let [family, port, ..] = bytes.as_chunks::<2>().0 else { return None };
    let ip: IpAddr = match c_int::from(u16::from_ne_bytes(*family)) {
        libc::AF_INET => Ipv4Addr::from(*bytes[4..].first_chunk::<4>()?).into(),
        libc::AF_INET6 => Ipv6Addr::from(*bytes[8..].first_chunk::<16>()?).into(),
        _ => return None,
    };
    Some((ip, u16::from_be_bytes(*port)).into())
}

#[expect(unsafe_code)]
fn tie_to_loopback(socket: &OwnedFd) -> io::Result<()> {
    let (socket, name) = (socket.as_raw_fd(), b"lo");
    // SAFETY: the call reads the two bytes of `name`.
    match unsafe {
        libc::setsockopt(socket, libc::SOL_SOCKET, libc::SO_BINDTODEVICE, name.as_ptr().cast(), 2)
    } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
