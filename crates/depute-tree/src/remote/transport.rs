//! What remote children need of a transport.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;

/// Checks the address of the workers' server, and what the environment adds to it, without connecting to it.
pub type Connector =
    Arc<dyn Fn(&str, &BTreeMap<String, String>) -> Result<Arc<dyn Workers>, String> + Send + Sync>;

#[async_trait]
pub trait Workers: Send + Sync {
    /// Waits until a worker takes the job of this name. Asked again for the same name, it waits for the next worker.
    /// `tell` gets what the user should know of the wait.
    async fn hire(
        &self,
        job: &str,
        tell: &(dyn Fn(String) + Sync),
    ) -> Result<Box<dyn Link>, String>;

    /// Passwords that must reach no log and no context.
    fn secrets(&self) -> Vec<String>;

    /// Files of credentials, which no command may read.
    fn secret_files(&self) -> Vec<PathBuf>;
}

/// One attempt's line between a parent and a worker. Messages arrive whole, once and in order, until it is lost.
#[async_trait]
pub trait Link: Send + Sync {
    /// The other end, for messages to the user.
    fn peer(&self) -> &str;

    async fn send(&self, message: Vec<u8>) -> Result<(), Lost>;

    /// Nothing is lost if the wait is dropped.
    async fn receive(&self) -> Result<Vec<u8>, Lost>;

    /// Whether every worker can download the file of that name.
    async fn is_shared(&self, name: &str) -> bool;

    async fn share(&self, name: &str, file: &Path) -> Result<(), Lost>;

    async fn download(&self, name: &str, file: &Path) -> Result<(), Lost>;

    /// Tells the other end that the job is over.
    async fn close(&self);
}

/// Why a link carries no more.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Lost {
    #[error("the other end fell silent")]
    Peer,
    /// Neither end is to blame.
    #[error("the connection to the server was lost")]
    Network,
    /// Another attempt would fare no better.
    #[error("{0}")]
    Fatal(String),
}

impl Lost {
    pub(super) fn fatal(cause: impl ToString) -> Self {
        Self::Fatal(cause.to_string())
    }
}
