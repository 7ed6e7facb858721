//! The interface through which the proxy learns where a command may connect.

use std::net::IpAddr;

use async_trait::async_trait;

/// Decides on connections. Hosts come in lower case, without a trailing dot, and IPv6 in brackets.
#[async_trait]
pub trait HostPolicy: Send + Sync {
    /// Admits or denies a connection. The future is dropped if the client gives up.
    async fn admit(&self, host: &str, port: u16) -> Result<(), Denial>;

    /// Whether the user spelled out this address, or `localhost`. Without a `port`, any port will do.
    fn is_named(&self, host: &str, port: Option<u16>) -> bool;
}

/// Why a connection is refused. Each message is in whole sentences, for the model to read.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Denial {
    /// A rule, a hook or the user refused it, for the reason given.
    #[error("{0}")]
    Refused(String),
    #[error("The question about it was withdrawn.")]
    Withdrawn,
    #[error("The session has ended.")]
    SessionEnded,
    #[error(
        "It leads to {address}, on the user's own machine or link. Only the allow rule \
         `Network(domain:{host}:{port})` opens that."
    )]
    LocalAddress { address: IpAddr, host: String, port: u16 },
}
