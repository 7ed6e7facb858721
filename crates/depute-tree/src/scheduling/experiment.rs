//! Fixes how a session delegates, whatever its agents ask for, so that `depute eval` can compare the ways.

use depute_log::ContextMode;

use crate::Task;

/// The default changes nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Experiment {
    /// What every child starts from.
    pub context: Option<ContextMode>,
    /// No audit, check or review, and parents see no receipts. Receipts are still written to the log.
    pub unchecked: bool,
    /// Every child runs on a worker.
    pub remote: bool,
}

impl Experiment {
    pub(crate) fn impose_on(self, task: Task) -> Task {
        if task.reviews.is_some() {
            return task;
        }
        Task {
            context: self.context.unwrap_or(task.context),
            remote: self.remote || task.remote,
            ..task
        }
    }
}
