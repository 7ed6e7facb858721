//! Keeps slow work off the threads that drive the agents, and keeps a panic from going unreported.

use std::panic::{AssertUnwindSafe, resume_unwind};

use futures::FutureExt;

use crate::Stop;

/// Runs slow work, such as file access, git or parsing a history, on another thread. A panic resumes in the caller.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(|error| error.try_into_panic()) {
        Ok(value) => value,
        Err(Ok(panic)) => resume_unwind(panic),
        // The runtime is shutting down, and is about to drop the caller too.
        Err(Err(_)) => std::future::pending().await,
    }
}

/// Turns a panic in `work` into a failure, since another agent may be waiting for the outcome.
pub async fn catch_panic<T>(work: impl Future<Output = Result<T, Stop>>) -> Result<T, Stop> {
    AssertUnwindSafe(work).catch_unwind().await.unwrap_or_else(|panic| {
        let owned = panic.downcast_ref::<String>().map(String::as_str);
        let message = owned.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
        Err(Stop::failed(format!("depute met an internal error, which is a bug: {message}")))
    })
}
