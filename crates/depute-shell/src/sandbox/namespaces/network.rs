//! The network namespace of a session or a worktree. It has a loopback device and nothing else.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, UdpSocket};
use std::os::fd::AsRawFd;
use std::sync::{Arc, OnceLock};

use depute_proxy::Connector;
use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with};
use rustix::thread::UnshareFlags;
use tokio::net::{TcpSocket, TcpStream};

use super::enter::Chain;
use super::fork::{cannot, in_child};

#[derive(Clone)]
pub struct Network {
    chain: Chain,
    proxy: Arc<OnceLock<SocketAddr>>,
}

impl Network {
    pub(super) fn create(shared: &Chain) -> io::Result<Self> {
        let namespace = in_child(|| {
            let process = shared.enter()?;
            process.unshare(UnshareFlags::NEWNET)?;
            raise_loopback().map_err(cannot("start a private loopback device"))?;
            Ok([process.namespace("net")?])
        })?;
        Ok(Self { chain: shared.followed_by(namespace), proxy: Arc::default() })
    }

    pub(super) fn chain(&self) -> &Chain {
        &self.chain
    }

    pub(super) fn is_proxy(&self, address: &SocketAddr) -> bool {
        self.proxy.get() == Some(address)
    }

    /// Opens a port for the proxy inside the namespace. The connector leads the proxy to the servers inside.
    pub fn open_port(self) -> io::Result<(TcpListener, Connector)> {
        let [socket] = in_child(|| {
            self.chain.enter()?;
            Ok([TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.into()])
        })?;
        let listener = TcpListener::from(socket);
        let _ = self.proxy.set(listener.local_addr()?);
        Ok((listener, Arc::new(move |address| Box::pin(self.clone().connect(address)))))
    }

    /// Connects to a server inside. A socket stays in the namespace where it was made.
    pub async fn connect(self, address: SocketAddr) -> io::Result<TcpStream> {
        let family = if address.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
        let chain = self.chain;
        let create = move || {
            chain.enter()?;
            Ok([socket_with(family, SocketType::STREAM, SocketFlags::NONBLOCK, None)?])
        };
        let [socket] = tokio::task::spawn_blocking(|| in_child(create)).await??;
        TcpSocket::from_std_stream(socket.into()).connect(address).await
    }
}

#[expect(unsafe_code)]
fn raise_loopback() -> io::Result<()> {
    let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))?;
    // SAFETY: an `ifreq` is plain data, for which zeros are valid.
    let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
    request.ifr_name[..2].copy_from_slice(&b"lo".map(|byte| byte as libc::c_char));
    request.ifr_ifru.ifru_flags = libc::IFF_UP as libc::c_short;
    // SAFETY: this request reads an `ifreq`.
    match unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &raw const request) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
