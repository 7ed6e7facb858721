//! Carries remote children to workers through NATS JetStream.
//!
//! A parent puts a ticket on a work queue. The worker that is given the ticket claims the job of the parent, and the two
//! then talk over a link of their own. While it works, the worker keeps the ticket in progress; if it dies, JetStream
//! gives the ticket to another. NATS holds nothing that the parent cannot submit again.
//!
//! Internal to depute: no stable API.

mod address;
mod link;
mod parent;
mod protocol;
mod server;
mod worker;

pub use address::Address;
pub use parent::connector;
pub use protocol::parse_label;
pub use worker::Worker;
