//! The worker takes jobs from the queue, and runs each job in its own checkout and session.

mod bases;
mod host;
mod queue;
mod relay;

pub use host::Host;
pub use queue::Worker;
