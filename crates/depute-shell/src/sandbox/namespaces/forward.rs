//! Lets the user's browser reach the servers that confined commands start.

use std::collections::BTreeMap;
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};

use tokio::io::copy_bidirectional;
use tokio::task::JoinSet;

use super::Network;
use crate::sandbox::listeners::Listener;

/// The tasks that relay each port of the sandbox. Dropping a port's tasks closes it outside.
#[derive(Default)]
pub struct Forwarder(BTreeMap<u16, JoinSet<io::Result<()>>>);

impl Forwarder {
    /// Opens and closes ports to match `listeners`. Returns a sentence for each port that got another number.
    pub fn follow(&mut self, network: &Network, listeners: Vec<Listener>) -> Vec<String> {
        let addresses = listeners.iter().map(Listener::reachable_at);
        let servers: BTreeMap<_, _> = addresses
            .filter(|address| !network.is_proxy(address))
            .map(|address| (address.port(), address))
            .collect();
        self.0.retain(|port, _| servers.contains_key(port));
        let mut moved = Vec::new();
        for (port, server) in servers {
            if self.0.contains_key(&port) {
                continue;
            }
            let Ok((outside, sockets)) = bind(port).or_else(|_| bind(0)) else { continue };
            if outside != port {
                moved.push(format!(
                    "The sandbox's port {port} is open to the user as localhost:{outside}, since {port} is taken there."
                ));
            }
            let tasks = sockets.into_iter().map(|socket| relay(socket, network.clone(), server));
            self.0.insert(port, tasks.collect());
        }
        moved
    }
}

/// Binds the port for both IPv4 and IPv6 or for neither, so that `localhost` cannot bypass a user's server.
fn bind(port: u16) -> io::Result<(u16, Vec<TcpListener>)> {
    let first = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
    let port = first.local_addr()?.port();
    match TcpListener::bind((Ipv6Addr::LOCALHOST, port)) {
        Err(error) if error.kind() == io::ErrorKind::AddrInUse => Err(error),
        second => Ok((port, [first].into_iter().chain(second).collect())),
    }
}

async fn relay(socket: TcpListener, network: Network, server: SocketAddr) -> io::Result<()> {
    socket.set_nonblocking(true)?;
    let socket = tokio::net::TcpListener::from_std(socket)?;
    loop {
        let (mut outside, network) = (socket.accept().await?.0, network.clone());
        tokio::spawn(async move {
            let mut inside = network.connect(server).await?;
            outside.set_nodelay(true).and(inside.set_nodelay(true))?;
            copy_bidirectional(&mut outside, &mut inside).await
        });
    }
}
