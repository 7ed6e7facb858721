//! Children that run on other machines.
//!
//! A worker runs the ordinary loop for the child, in a session of its own that it rebuilds from the child's entries so
//! far. The parent appends the worker's entries to its own log, which stays the truth: it holds one [`Link`] for a
//! child at a time, so whatever an earlier attempt still says reaches nobody.
//!
//! The parent's side is `dispatch`, `attempt`, `intake` and `files`; the worker's is `host`, `bases` and `relay`.

mod attempt;
mod bases;
mod dispatch;
mod files;
mod host;
mod intake;
mod relay;
mod transport;
mod wire;

pub(crate) use dispatch::Remote;
pub(crate) use host::Guest;
pub use host::Host;
pub use transport::{Connector, Link, Lost, Workers};
pub(crate) use wire::Findings;
