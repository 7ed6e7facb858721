//! The user's own proxy. Commands never see its credentials.

use std::collections::BTreeMap;
use std::error::Error;
use std::{io, iter};

use hyper::Uri;
use hyper::header::HeaderValue;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV4, SocksV5, Tunnel};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tower_service::Service;

use crate::destination::Destination;

const SOCKS_PORT: u16 = 1080;

pub(crate) struct Upstreams(Matcher);

pub(crate) struct Upstream {
    proxy: Intercept,
    target: Uri,
    is_tunnel: bool,
}

/// An open connection to a host or to the user's proxy.
pub(crate) enum Connection {
    Host(TcpStream),
    /// A connection to the user's proxy, which takes the whole request with these credentials.
    Proxy(TcpStream, Option<HeaderValue>),
}

impl Upstreams {
    pub fn new(env: &BTreeMap<String, String>) -> Self {
        let get = |name: &str| {
            let values = [env.get(name), env.get(&name.to_lowercase())];
            let value = values.into_iter().flatten().find(|value| !value.is_empty());
            value.cloned().unwrap_or_default()
        };
        let proxies = Matcher::builder().http(get("HTTP_PROXY")).https(get("HTTPS_PROXY"));
        Self(proxies.all(get("ALL_PROXY")).no(get("NO_PROXY")).build())
    }

    pub fn find(&self, destination: &Destination) -> Option<Upstream> {
        let is_tunnel = destination.is_tunnel;
        let scheme = if is_tunnel && destination.port != 80 { "https" } else { "http" };
        let target = format!("{scheme}://{destination}").parse().ok()?;
        Some(Upstream { proxy: self.0.intercept(&target)?, target, is_tunnel })
    }
}

impl Upstream {
    pub async fn connect(self) -> io::Result<Connection> {
        let Self { proxy, target, is_tunnel } = self;
        let (uri, credentials) = (proxy.uri().clone(), proxy.basic_auth().cloned());
        let mut tcp = HttpConnector::new();
        tcp.set_nodelay(true);
        let stream = match uri.scheme_str() {
            Some("http") if !is_tunnel => {
                return Ok(Connection::Proxy(call(tcp, uri).await?, credentials));
            }
            Some("http") => {
                let tunnel = credentials.into_iter().fold(Tunnel::new(uri, tcp), Tunnel::with_auth);
                call(tunnel, target).await?
            }
            Some("socks5" | "socks5h") => {
                let mut socks = SocksV5::new(socks_address(&uri)?, tcp);
                if let Some((user, password)) = proxy.raw_auth() {
                    socks = socks.with_auth(user.to_owned(), password.to_owned());
                }
                call(socks, target).await?
            }
            Some("socks4" | "socks4a") => {
                call(SocksV4::new(socks_address(&uri)?, tcp), target).await?
            }
            _ => {
                return Err(io::Error::other("the user's proxy needs TLS, which is not supported"));
            }
        };
        Ok(Connection::Host(stream))
    }
}

/// Returns the address of a SOCKS proxy in the form that the TCP connector takes.
fn socks_address(proxy: &Uri) -> io::Result<Uri> {
    let (host, port) = (proxy.host().unwrap_or_default(), proxy.port_u16().unwrap_or(SOCKS_PORT));
    format!("http://{host}:{port}").parse().map_err(io::Error::other)
}

async fn call<C>(mut connector: C, uri: Uri) -> io::Result<TcpStream>
where
    C: Service<Uri, Response = TokioIo<TcpStream>, Error: Error + 'static>,
{
    std::future::poll_fn(|context| connector.poll_ready(context)).await.map_err(failure)?;
    connector.call(uri).await.map(TokioIo::into_inner).map_err(failure)
}

fn failure(error: impl Error + 'static) -> io::Error {
    let causes = iter::successors(Some(&error as &dyn Error), |&error| error.source());
    let causes: Vec<_> = causes.map(ToString::to_string).collect();
    io::Error::other(format!("the user's proxy failed: {}", causes.join(": ")))
}
