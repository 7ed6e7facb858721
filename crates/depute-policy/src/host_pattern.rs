//! The hosts and ports of `Network(domain:...)`.

use std::net::IpAddr;

use url::Host;

use crate::wildcard;

const HOW: &str = "name a host, as in `Network(domain:example.com)`, \
    `Network(domain:*.example.com:443)` or `Network(domain:[::1]:8080)`";

#[derive(Clone, Debug)]
pub(crate) struct HostPattern {
    host: String,
    /// The pattern matches every port if this is `None`.
    port: Option<u16>,
}

impl HostPattern {
    pub fn parse(spec: &str) -> Result<Self, String> {
        let spec = spec.strip_prefix("domain:").unwrap_or(spec).trim();
        let (host, port) = match spec.rsplit_once(':').filter(|_| !spec.ends_with(']')) {
            Some((host, "*")) => (host, None),
            Some((host, port)) => (host, Some(port.parse().map_err(|_| HOW)?)),
            None => (spec, None),
        };
        // A pattern such as `10.*.1` is neither a name nor an address.
        let is_numeric = |c: char| c.is_ascii_digit() || matches!(c, '.' | '*');
        let host = match host.contains('*') && host.chars().all(is_numeric) {
            true => host.trim_end_matches('.').to_owned(),
            false => canonical(host).ok_or(HOW)?,
        };
        Ok(Self { host, port })
    }

    /// `host` must be [`canonical`].
    pub fn matches(&self, host: &str, port: u16) -> bool {
        self.port.is_none_or(|own| own == port) && wildcard::matches(&self.host, host)
    }

    /// Whether the pattern names the host without a wildcard. If `port` is `None`, any port matches.
    pub fn names(&self, host: &str, port: Option<u16>) -> bool {
        self.host == host
            && !host.contains('*')
            && self.port.zip(port).is_none_or(|(own, port)| own == port)
    }
}

/// Returns the canonical spelling of a host, so that no other spelling evades a rule. IPv6 addresses get brackets.
pub(crate) fn canonical(host: &str) -> Option<String> {
    Some(match Host::parse(host.trim_end_matches('.')).ok()? {
        Host::Domain(name) => name.trim_end_matches('.').to_owned(),
        Host::Ipv4(address) => address.to_string(),
        Host::Ipv6(address) => match address.to_canonical() {
            IpAddr::V4(mapped) => mapped.to_string(),
            IpAddr::V6(address) => format!("[{address}]"),
        },
    })
    .filter(|host| !host.is_empty())
}
