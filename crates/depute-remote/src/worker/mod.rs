//! A worker's side: it takes jobs from the queue, and runs each in a checkout and a session of its own.

mod bases;
mod host;
mod queue;
mod relay;

pub use host::Host;
pub use queue::Worker;
