//! Fixes how a session delegates, whatever its agents ask for, so that `depute eval` can compare the ways.

use depute_log::ContextMode;

use crate::Task;

/// The overrides of one experiment. The default overrides nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Experiment {
    /// The context that every child starts from.
    pub context: Option<ContextMode>,
    /// Nothing is audited, checked or reviewed, and parents see no receipts. Receipts are still logged.
    pub unchecked: bool,
    /// Every child runs on a worker.
    pub remote: bool,
}

impl Experiment {
    pub(crate) fn apply_to(self, task: Task) -> Task {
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
