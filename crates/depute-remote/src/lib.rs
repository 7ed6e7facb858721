//! Children that run on other machines.
//!
//! A worker runs the ordinary loop for the child, in a session of its own that it rebuilds from the child's entries so
//! far. The parent appends the worker's entries to its own log, which stays authoritative. The parent holds one link
//! for a child at a time, so late messages from an earlier attempt are never read.
//!
//! Internal to depute: no stable API.

mod nats;
mod parent;
mod wire;
mod worker;

pub use nats::{Address, parse_label};
pub use parent::connector;
pub use worker::{Host, Worker};
