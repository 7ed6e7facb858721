//! Accepts connections, within bounds, until the proxy is dropped.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;

use crate::login::Logins;
use crate::route::{Resolver, Router, system_resolver};
use crate::upstream::Upstreams;
use crate::{Connector, HostPolicy, Login, relay};

/// Each connection takes two file descriptors, of which a process often has only 1,024. More clients wait.
const MAX_CONNECTIONS: usize = 256;
const MAX_HEAD_BYTES: usize = 64 * 1024;
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(100);

/// A running proxy. Dropping it closes the listener and every connection.
pub struct Proxy {
    address: SocketAddr,
    shared: Arc<Shared>,
}

pub(crate) struct Shared {
    pub logins: Mutex<Logins>,
    pub router: Router,
    stop: CancellationToken,
}

/// One connection of a command. It counts against the limit until all of its tasks have ended.
pub(crate) struct Client {
    pub proxy: Arc<Shared>,
    _permit: OwnedSemaphorePermit,
}

impl Proxy {
    /// Serves on `listener`, on the current Tokio runtime. `env` names the user's own proxy, if there is one.
    pub fn start(
        listener: std::net::TcpListener,
        env: &BTreeMap<String, String>,
        inside: Option<Connector>,
    ) -> io::Result<Self> {
        Self::resolving_with(Box::new(system_resolver), listener, env, inside)
    }

    pub(crate) fn resolving_with(
        resolver: Resolver,
        listener: std::net::TcpListener,
        env: &BTreeMap<String, String>,
        inside: Option<Connector>,
    ) -> io::Result<Self> {
        let runtime = tokio::runtime::Handle::try_current().map_err(io::Error::other)?;
        listener.set_nonblocking(true)?;
        let (address, listener) = (listener.local_addr()?, TcpListener::from_std(listener)?);
        let router = Router { upstreams: Upstreams::new(env), inside, resolver };
        let stop = CancellationToken::new();
        let shared = Arc::new(Shared { logins: Mutex::default(), router, stop: stop.clone() });
        runtime.spawn(stop.run_until_cancelled_owned(accept(listener, shared.clone())));
        Ok(Self { address, shared })
    }

    /// Returns the login for `key`. Its password stays the same, so earlier processes come under the new policy.
    pub fn login(&self, key: &str, policy: Arc<dyn HostPolicy>) -> io::Result<Login> {
        self.shared.logins.lock().issue(key, policy, self.address)
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.shared.stop.cancel();
    }
}

impl Client {
    /// Runs `work` until the proxy ends. If the work fails, the client sees its connection close.
    pub fn spawn(self: &Arc<Self>, work: impl Future + Send + 'static) {
        let client = self.clone();
        tokio::spawn(async move {
            client.proxy.stop.run_until_cancelled(work).await;
        });
    }
}

async fn accept(listener: TcpListener, proxy: Arc<Shared>) {
    let permits = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    while let Ok(permit) = permits.clone().acquire_owned().await {
        match listener.accept().await {
            Ok((stream, _)) => {
                serve(stream, &Arc::new(Client { proxy: proxy.clone(), _permit: permit }))
            }
            // The process may be out of file descriptors, which takes a moment to pass.
            Err(_) => tokio::time::sleep(PAUSE_AFTER_ERROR).await,
        }
    }
}

fn serve(stream: TcpStream, client: &Arc<Client>) {
    // If this fails, the connection is only slower.
    let _ = stream.set_nodelay(true);
    let caller = client.clone();
    let service = service_fn(move |request| {
        let client = caller.clone();
        async move { Ok::<_, Infallible>(relay::answer(request, &client).await) }
    });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(IDLE_TIMEOUT)
        .max_header_size(MAX_HEAD_BYTES)
        .preserve_header_case(true)
        .auto_date_header(false)
        .serve_connection(TokioIo::new(stream), service);
    client.spawn(connection.with_upgrades());
}
