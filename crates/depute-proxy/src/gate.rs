//! Who decides where a command may connect.

use async_trait::async_trait;

/// Hosts come in one spelling: lower case, without a trailing dot, and IPv6 in brackets.
#[async_trait]
pub trait Gate: Send + Sync {
    /// Admits a connection, or says in whole sentences why not. The future is dropped if the client gives up.
    async fn admit(&self, host: &str, port: u16) -> Result<(), String>;

    /// Whether the user spelled out this address, or `localhost`. Without a `port`, any port will do.
    fn is_named(&self, host: &str, port: Option<u16>) -> bool;
}
