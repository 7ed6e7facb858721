//! Asks the kernel which entries of a tree have changed, so that a walk can skip the others.
//!
//! Only Linux has a watcher, because inotify queues an event before the call that caused it returns. So a change that is
//! complete is never still on its way.

#[cfg(target_os = "linux")]
mod inotify;
#[cfg(not(target_os = "linux"))]
mod unsupported;

#[cfg(target_os = "linux")]
pub use inotify::Watcher;
#[cfg(not(target_os = "linux"))]
pub use unsupported::Watcher;
