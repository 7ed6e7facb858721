//! Background commands, which keep running while their agent works.

use depute_log::{Event, JobId, LogError};
use tokio_util::sync::CancellationToken;

use crate::{Scope, Services, Stop, ToolError, catch_panic};

const MAX_RUNNING: usize = 64;

impl Scope {
    /// Logs a background command and starts it. `run` returns its exit code and its output.
    pub fn start_job<F>(
        &self,
        command: String,
        run: impl FnOnce(JobId, CancellationToken) -> F,
    ) -> Result<JobId, ToolError>
    where
        F: Future<Output = Result<(Option<i32>, String), Stop>> + Send + 'static,
    {
        let (services, id) = (self.services.clone(), self.id);
        if services.jobs.lock().len() >= MAX_RUNNING {
            return Err(ToolError::new(format!(
                "{MAX_RUNNING} background commands are running already. Stop one first"
            )));
        }
        let job = services.log.transact(|state, events| {
            events.push((id, Event::JobStarted { job: state.next_job(), command }));
            Ok::<_, LogError>(state.next_job())
        })?;
        let cancel = self.lifetime.child_token();
        services.jobs.lock().insert(job, cancel.clone());
        let work = catch_panic(run(job, cancel.clone()));
        self.services.tasks.spawn(async move {
            let (exit, output) = work.await.unwrap_or_else(|stop| (None, stop.reason));
            services.jobs.lock().remove(&job);
            // If this append fails, the agent finds out at its own next use of the log.
            let stopped = cancel.is_cancelled();
            services.log.append(id, Event::JobEnded { job, exit, output, stopped })
        });
        Ok(job)
    }

    /// Stops one of this agent's background commands.
    pub fn cancel_job(&self, job: JobId) {
        if self.read(|state| state.running_jobs(self.id).any(|own| own.id == job)) {
            self.services.jobs.lock().get(&job).inspect(|running| running.cancel());
        }
    }
}

impl Services {
    pub fn cancel_all_jobs(&self) {
        self.jobs.lock().values().for_each(CancellationToken::cancel);
    }
}
