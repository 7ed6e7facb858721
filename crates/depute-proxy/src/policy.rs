//! The interface through which the proxy learns where a command may connect.

use async_trait::async_trait;

/// Decides on connections. Hosts come in lower case, without a trailing dot, and IPv6 in brackets.
#[async_trait]
pub trait HostPolicy: Send + Sync {
    /// Admits or denies a connection. The future is dropped if the client gives up.
    async fn admit(&self, host: &str, port: u16) -> Result<(), String>;

    /// Whether the user spelled out this address, or `localhost`. Without a `port`, any port will do.
    fn is_named(&self, host: &str, port: Option<u16>) -> bool;
}
