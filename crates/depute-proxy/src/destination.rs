//! Where a request wants to go.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use hyper::{Method, Request};
use url::Host;

const MAX_NAME_BYTES: usize = 253;

/// A host and port. The host is parsed once into one spelling, so the host that is checked is the one dialled.
pub(crate) struct Destination {
    host: Host,
    pub port: u16,
    /// Whether the client wants a tunnel rather than one forwarded request.
    pub is_tunnel: bool,
}

impl Destination {
    pub fn of<B>(request: &Request<B>) -> Option<Self> {
        let (uri, is_tunnel) = (request.uri(), request.method() == Method::CONNECT);
        let port = match uri.scheme_str() {
            None if is_tunnel => uri.port_u16()?,
            Some("http") if uri.authority()?.as_str().ends_with(uri.host()?) => 80,
            Some("http") => uri.port_u16()?,
            _ => return None,
        };
        let host = match Host::parse(uri.host()?.trim_end_matches('.')).ok()? {
            Host::Domain(name) if is_plain_name(&name) => Host::Domain(name),
            Host::Domain(_) => return None,
            Host::Ipv4(address) => Host::Ipv4(address),
            Host::Ipv6(address) => host_of(address.into()),
        };
        Some(Self { host, port, is_tunnel })
    }

    pub fn host(&self) -> String {
        self.host.to_string()
    }

    /// The addresses of a host that needs no looking up.
    pub fn fixed_addresses(&self) -> Option<Vec<IpAddr>> {
        match &self.host {
            Host::Ipv4(address) => Some(vec![(*address).into()]),
            Host::Ipv6(address) => Some(vec![(*address).into()]),
            Host::Domain(name) => (name == "localhost" || name.ends_with(".localhost"))
                .then(|| vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]),
        }
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

pub(crate) fn host_of(address: IpAddr) -> Host {
    match address.to_canonical() {
        IpAddr::V4(address) => Host::Ipv4(address),
        IpAddr::V6(address) => Host::Ipv6(address),
    }
}

/// Whether `name` is free of characters that would have a special meaning in a rule or a prompt.
fn is_plain_name(name: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
    name.len() <= MAX_NAME_BYTES
        && name.split('.').all(|label| !label.is_empty() && label.chars().all(is_plain))
}
