//! Runs a command for an agent and records which files it changed.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use depute_agent::{Scope, ToolError};
use depute_policy::Confine;
use depute_shell::{Command, Confinement, End, Outcome, may_leave_running};
use depute_undo::Program;
use tokio_util::sync::CancellationToken;

/// A command that has been authorised.
pub struct Execution<'a> {
    pub script: &'a str,
    pub cwd: &'a Path,
    pub confine: Confine,
    /// A folder that it may use beside the workspace.
    pub scratch: Option<&'a Path>,
    pub timeout: Option<Duration>,
    pub max_bytes: usize,
    /// Where output beyond `max_bytes` is kept.
    pub stored: &'a Path,
    /// A background command, with the token that ends it.
    pub background: Option<&'a CancellationToken>,
}

pub async fn execute(scope: &Arc<Scope>, execution: Execution<'_>) -> Result<Outcome, ToolError> {
    let Execution { script, cwd, confine, scratch, timeout, max_bytes, stored, background } =
        execution;
    let mut folders = scope.workspace().folders().to_vec();
    folders.extend(scratch.map(Path::to_owned));
    let confinement = match confine {
        Confine::No => Confinement::Unconfined,
        Confine::Workspace => Confinement::Workspace { folders },
        Confine::ReadOnly => Confinement::ReadOnly { folders },
    };
    if confine != Confine::ReadOnly && background.is_none() && may_leave_running(script) {
        scope.record_until_turn_ends(Program::new(script, None, true)).await;
    }
    let recording = match confine {
        Confine::ReadOnly => None,
        _ => {
            Some(scope.start_recording(Program::new(script, timeout, background.is_some())).await?)
        }
    };
    let cancel = background.unwrap_or(&scope.cancel);
    let command = Command {
        script,
        cwd,
        confinement,
        timeout,
        max_chars: max_bytes,
        spill: Some(stored),
        live: background.is_some(),
        cancel,
    };
    let mut outcome = scope.services.shell.run(command).await.map_err(ToolError::new)?;
    outcome.output = scope.log().redactor().redact(outcome.output).into_owned();
    if let Some(recording) = recording {
        recording.finish().await?;
    }
    Ok(outcome)
}

/// The exit code, for a command that ended by itself.
pub(crate) fn exit_code(end: End) -> Option<i32> {
    match end {
        End::Exited(code) => Some(code),
        End::TimedOut | End::Cancelled => None,
    }
}
