//! Carries jobs and their messages through NATS JetStream.
//!
//! A parent puts a ticket on a work queue. The worker that gets the ticket claims the job from the parent, and the two
//! then talk over a link of their own. While it works, the worker keeps the ticket in progress; if it dies, JetStream
//! gives the ticket to another. NATS holds nothing that the parent cannot submit again.

mod address;
mod dispatch;
mod link;
pub(crate) mod protocol;
mod server;

pub use address::Address;
pub(crate) use dispatch::Workers;
pub(crate) use link::{Link, LinkError};
pub use protocol::parse_label;
pub(crate) use server::Server;
