//! What all the agents of a session share. Only the code that supervises agents sees all of it.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use depute_config::{Config, Dirs};
use depute_log::{AgentId, JobId, Log, Spec, Status};
use depute_policy::Policy;
use depute_shell::Shell;
use depute_undo::Recorder;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::text::stored_notice;
use crate::{Budget, Stop};

pub struct Services {
    pub log: Arc<Log>,
    pub dirs: Dirs,
    pub config: Arc<Config>,
    pub policy: Policy,
    pub shell: Arc<Shell>,
    pub budget: Budget,
    pub recorder: Recorder,
    /// The first refusal of a key. Every further request would get the same.
    pub refused_key: OnceLock<String>,
    /// Someone is there to answer questions. Otherwise a question is a refusal.
    pub interactive: bool,
    /// Off only in an experiment: no report is audited, checked or reviewed, and parents see no receipts.
    pub checks_reports: bool,
    /// The process is leaving. Agents stop where they are, to be resumed.
    pub shutdown: CancellationToken,
    /// Every agent and background command that runs.
    pub tasks: TaskTracker,
    pub(crate) jobs: Mutex<HashMap<JobId, CancellationToken>>,
    /// The user gets one question at a time, so that an "always" can settle those behind it.
    pub(crate) question_queue: tokio::sync::Mutex<()>,
    pub(crate) sandbox_checked: AtomicBool,
}

impl Services {
    pub fn new(
        log: Log,
        dirs: Dirs,
        config: Config,
        policy: Policy,
        shell: Arc<Shell>,
        interactive: bool,
    ) -> Self {
        Self {
            recorder: Recorder::new(&log),
            log: Arc::new(log),
            dirs,
            config: Arc::new(config),
            policy,
            shell,
            budget: Budget::default(),
            refused_key: OnceLock::new(),
            interactive,
            checks_reports: true,
            shutdown: CancellationToken::new(),
            tasks: TaskTracker::new(),
            jobs: Mutex::default(),
            question_queue: tokio::sync::Mutex::default(),
            sandbox_checked: AtomicBool::new(false),
        }
    }

    pub fn spec_of(&self, id: AgentId) -> Result<Arc<Spec>, Stop> {
        let spec = self.log.about(id, |agent| Some(agent.spec.clone()));
        spec.ok_or_else(|| Stop::failed(format!("there is no agent {id}")))
    }

    /// The script that `SessionStart` hooks may write, for the shell to take variables from.
    pub fn env_file_of(log: &Log) -> PathBuf {
        log.dir().join("env.sh")
    }

    pub async fn unless_cancelled<T>(
        &self,
        cancel: &CancellationToken,
        work: impl Future<Output = T>,
    ) -> Result<T, Stop> {
        tokio::select! {
            biased;
            () = cancel.cancelled() => Err(self.cancellation()),
            value = work => Ok(value),
        }
    }

    /// Why an agent stops whose token has fired.
    pub fn cancellation(&self) -> Stop {
        if self.shutdown.is_cancelled() {
            Stop::new(Status::Interrupted, "depute was interrupted")
        } else {
            Stop::new(Status::Cancelled, "it was cancelled")
        }
    }

    /// Keeps a text that is too long for a context. Returns the line that tells an agent where, if that worked.
    pub fn store(&self, name: impl std::fmt::Display, text: &str) -> String {
        let path = self.stored_path(name);
        let stored = std::fs::write(&path, self.log.redactor().redact(text).as_bytes());
        stored.map(|()| stored_notice(&path)).unwrap_or_default()
    }

    /// Where a text that is too long for a context is kept. Agents may read there.
    pub fn stored_path(&self, name: impl std::fmt::Display) -> PathBuf {
        self.log.dir().join(format!("{name}.txt"))
    }
}
