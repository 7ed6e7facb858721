//! The session in which a worker runs one child for a parent on another machine.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use depute_agent::{Services, blocking};
use depute_log::AgentId;

use super::build::build;
use crate::scheduling::{Tree, launch};
use crate::{Options, SessionError, Setup};

/// Unlike a [`Session`](crate::Session), this defines no root: its owner writes the agents into the log.
pub struct HostedSession(Arc<Tree>);

impl HostedSession {
    /// `state` is the folder for the store and the snapshots, which go away with the job.
    pub async fn open(options: &Options, state: PathBuf) -> Result<Self, SessionError> {
        build(options, Some(state)).await.map(Self)
    }

    pub fn services(&self) -> &Services {
        &self.0.services
    }

    pub fn root(&self) -> &Path {
        self.0.checkouts.root.workspace.root()
    }

    pub fn launch(&self, child: AgentId, setup: Option<Setup>) {
        self.0.checkouts.setups.lock().extend(setup.map(|setup| (child, setup)));
        launch(&self.0, child);
    }

    pub fn cancel(&self, child: AgentId) {
        self.0.cancel(child);
    }

    pub async fn close(self) {
        let Services { shutdown, tasks, .. } = self.services();
        shutdown.cancel();
        tasks.close();
        tasks.wait().await;
        // Closing the store waits for the disk.
        blocking(move || drop(self)).await;
    }
}
