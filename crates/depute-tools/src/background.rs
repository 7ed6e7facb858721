//! A shell command that runs on while its agent works.

use std::path::PathBuf;
use std::time::Duration;

use depute_agent::{Call, Output, ToolError};
use depute_log::{Event, JobId, LogError};
use depute_shell::Variables;
use tokio_util::sync::CancellationToken;

use crate::command::exit_code;
use crate::observe::record;
use crate::{Execution, execute, notes_on};

const MAX_RUNNING: usize = 64;
pub(crate) const MAX_OUTPUT_BYTES: usize = 4_000;

pub(crate) fn start(
    call: Call,
    script: String,
    cwd: PathBuf,
    variables: Variables,
    timeout: Option<Duration>,
) -> Result<Output, ToolError> {
    let scope = call.scope.clone();
    let services = &scope.services;
    if services.jobs.lock().len() >= MAX_RUNNING {
        return Err(ToolError::new(format!(
            "{MAX_RUNNING} background commands are running already. Stop one first"
        )));
    }
    let job = scope.log().transact(|state, events| {
        events
            .push((scope.id, Event::JobStarted { job: state.next_job(), command: script.clone() }));
        Ok::<_, LogError>(state.next_job())
    })?;
    let cancel = scope.lifetime.child_token();
    services.jobs.lock().insert(job, cancel.clone());
    services.tasks.spawn(async move {
        // Only a failed log gives an error here, and that reaches the agent by itself.
        let _ = run(&call, job, script, cwd, variables, timeout, &cancel).await;
        call.scope.services.jobs.lock().remove(&job);
    });
    let ending = match scope.id.is_main() && services.interactive {
        true => "",
        false => {
            " Do not end your turn to wait for it: it may be stopped soon after your final answer."
        }
    };
    Ok(Output::text(format!(
        "Started {job} in the background. Its result will arrive as a message.{ending} To wait for it or stop it, run `wait {job}` or `kill {job}` as a whole command. Output so far: {}",
        services.stored_path(job).display()
    )))
}

async fn run(
    call: &Call,
    job: JobId,
    script: String,
    cwd: PathBuf,
    variables: Variables,
    timeout: Option<Duration>,
    cancel: &CancellationToken,
) -> Result<(), LogError> {
    let scope = &call.scope;
    let execution = Execution {
        script: &script,
        cwd: &cwd,
        confine: call.confine,
        variables,
        scratch: None,
        timeout,
        max_bytes: call.max_bytes.min(MAX_OUTPUT_BYTES),
        stored: &scope.services.stored_path(job),
        background: Some(cancel),
    };
    let (exit, output) = match execute(scope, execution).await {
        Ok(outcome) => {
            record(scope, &script, &cwd, &outcome, None).await?;
            (exit_code(outcome.end), outcome.output.clone() + &notes_on(&outcome))
        }
        Err(ToolError::Failed(cause)) => (None, cause),
        Err(ToolError::Stop(stop)) => (None, stop.reason),
    };
    scope.append(Event::JobEnded { job, exit, output, stopped: cancel.is_cancelled() }).map(drop)
}
