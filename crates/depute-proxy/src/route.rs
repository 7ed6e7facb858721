//! Connects to a destination: asks the policy, resolves the name once, checks the addresses and dials them.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use futures::future::{BoxFuture, select_ok};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

use crate::destination::{Destination, host_of};
use crate::local::is_local;
use crate::upstream::{Connection, Upstreams};
use crate::{Denial, HostPolicy};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// Behind a proxy there may be no name server that answers.
const LOOKUP_BEHIND_PROXY: Duration = Duration::from_secs(2);
const HEAD_START: Duration = Duration::from_millis(250);

/// Reaches a server that a confined command started.
pub type Connector =
    Arc<dyn Fn(SocketAddr) -> BoxFuture<'static, io::Result<TcpStream>> + Send + Sync>;

pub(crate) type Resolver =
    Box<dyn Fn(String) -> BoxFuture<'static, io::Result<Vec<IpAddr>>> + Send + Sync>;

pub(crate) struct Router {
    pub upstreams: Upstreams,
    pub inside: Option<Connector>,
    pub resolver: Resolver,
}

#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub(crate) enum Failure {
    Refused(#[from] Denial),
    Unreachable(#[from] io::Error),
}

impl Router {
    pub async fn open(
        &self,
        to: &Destination,
        policy: &dyn HostPolicy,
    ) -> Result<Connection, Failure> {
        let fixed = to.fixed_addresses();
        if let Some(addresses) = &fixed {
            if let Some(stream) = self.reach_inside(addresses, to.port).await {
                return Ok(Connection::Host(stream));
            }
            // The user is not asked about a local address that no approval could open.
            permitted(addresses, to, policy)?;
        }
        policy.admit(&to.host(), to.port).await?;
        let connected = timeout(CONNECT_TIMEOUT, self.connect(to, fixed, policy)).await;
        connected.map_err(io::Error::from)?
    }

    async fn reach_inside(&self, addresses: &[IpAddr], port: u16) -> Option<TcpStream> {
        let inside = self.inside.as_ref()?;
        for address in addresses.iter().filter(|address| address.is_loopback()) {
            if let Ok(stream) = inside(SocketAddr::new(*address, port)).await {
                return Some(stream);
            }
        }
        None
    }

    async fn connect(
        &self,
        to: &Destination,
        fixed: Option<Vec<IpAddr>>,
        policy: &dyn HostPolicy,
    ) -> Result<Connection, Failure> {
        let upstream = self.upstreams.find(to);
        let mut addresses = match (fixed, &upstream) {
            (Some(addresses), _) => addresses,
            (None, None) => (self.resolver)(to.host()).await?,
            (None, Some(_)) => {
                let found = timeout(LOOKUP_BEHIND_PROXY, (self.resolver)(to.host())).await;
                found.ok().and_then(Result::ok).unwrap_or_default()
            }
        };
        if let Some(upstream) = upstream {
            // The user's proxy may run on this machine and picks its own address, so it gets no name
            // that could lead here.
            addresses.retain(|address| is_local(*address));
            if addresses.is_empty() {
                return Ok(upstream.connect().await?);
            }
        }
        Ok(Connection::Host(dial(permitted(&addresses, to, policy)?, to.port).await?))
    }
}

/// Drops the local addresses that the user did not name, and refuses if that leaves none.
fn permitted(
    addresses: &[IpAddr],
    to: &Destination,
    policy: &dyn HostPolicy,
) -> Result<Vec<IpAddr>, Denial> {
    let (host, port) = (to.host(), to.port);
    // Unlike any other name, `localhost` says where it leads.
    let spelling =
        |address| if host == "localhost" { host.clone() } else { host_of(address).to_string() };
    let is_named = |address| {
        [host_of(address).to_string(), spelling(address)]
            .iter()
            .any(|name| policy.is_named(name, Some(port)))
    };
    let (kept, dropped): (Vec<_>, Vec<_>) =
        addresses.iter().partition(|address| !is_local(**address) || is_named(**address));
    match dropped.first() {
        Some(&address) if kept.is_empty() => {
            Err(Denial::LocalAddress { address, host: spelling(address), port })
        }
        _ => Ok(kept),
    }
}

/// Each address has a head start on the next, and the two families take turns, since one may be dead.
async fn dial(addresses: Vec<IpAddr>, port: u16) -> io::Result<TcpStream> {
    let first = *addresses.first().ok_or_else(|| io::Error::other("it has no address"))?;
    let (preferred, others): (Vec<_>, Vec<_>) =
        addresses.into_iter().partition(|address| address.is_ipv4() == first.is_ipv4());
    let turns = (0..).step_by(2).zip(preferred).chain((1..).step_by(2).zip(others));
    let attempts = turns.map(|(turn, address): (u32, IpAddr)| {
        Box::pin(async move {
            sleep(HEAD_START * turn).await;
            TcpStream::connect((address, port)).await
        })
    });
    let (stream, _) = select_ok(attempts).await?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

pub(crate) fn system_resolver(name: String) -> BoxFuture<'static, io::Result<Vec<IpAddr>>> {
    Box::pin(async move {
        Ok(tokio::net::lookup_host((name, 0)).await?.map(|found| found.ip()).collect())
    })
}
