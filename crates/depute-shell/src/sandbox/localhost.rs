//! Each worktree has a localhost of its own, so that its tests cannot reach a server that runs another tree's code.

use std::fmt;
use std::sync::Arc;

use depute_proxy::Proxy;
use tokio::sync::OnceCell;

/// A worktree's localhost. The first command that needs it sets it up, and it ends with its last clone.
#[derive(Clone, Default)]
pub struct Localhost {
    #[cfg(target_os = "linux")]
    pub(super) namespace: Arc<parking_lot::Mutex<Option<super::namespaces::Network>>>,
    #[cfg(target_os = "linux")]
    pub(super) ports: Arc<super::landlock::Loopback>,
    pub(crate) proxy: Arc<OnceCell<Option<Proxy>>>,
}

impl fmt::Debug for Localhost {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Localhost").finish_non_exhaustive()
    }
}
