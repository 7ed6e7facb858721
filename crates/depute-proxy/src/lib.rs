//! The HTTP proxy through which confined commands reach the network.
//!
//! A command sends the password of its agent's [`Login`], and that agent's [`HostPolicy`] decides on each host.
//! Whatever the policy admits, no connection reaches this machine or its link unless the user named the address.
//!
//! Internal to depute: no stable API.

mod destination;
mod local;
mod login;
mod policy;
mod relay;
mod route;
mod server;
#[cfg(test)]
mod tests;
mod upstream;

pub use login::Login;
pub use policy::{Denial, HostPolicy};
pub use route::Connector;
pub use server::Proxy;
