//! The command that prepares each new checkout: `[worktree] setup`.

use std::sync::Arc;
use std::time::Duration;

use depute_agent::text::{brief, tail_of};
use depute_agent::{Need, Scope, Stop, ToolError};
use depute_hooks::ToolUse;
use depute_log::AgentState;
use depute_policy::Access;
use depute_shell::{End, Outcome};
use depute_snapshot::Slot;
use depute_tools::{Execution, execute};
use serde_json::json;

use crate::worktree::blocking;

const TIMEOUT: Duration = Duration::from_secs(30 * 60);
const MAX_OUTPUT_BYTES: usize = 1_500;

/// A command that is due in a checkout. The checkout stays new until it has succeeded, so a crash runs it again.
pub(crate) struct Setup {
    pub command: String,
    pub slot: Slot,
}

impl Setup {
    pub async fn run(self, scope: &Scope) -> Result<(), Stop> {
        let failed = |how: &str| {
            Stop::failed(format!("the worktree's setup `{}` {how}", brief(&self.command, 200)))
        };
        let Outcome { end, output, blocked, .. } = match self.execute(scope).await {
            Ok(outcome) => outcome,
            Err(ToolError::Failed(cause)) => {
                return Err(failed(&format!("could not run: {cause}")));
            }
            Err(ToolError::Stop(stop)) => return Err(stop),
        };
        let slot = self.slot.clone();
        let record = move || {
            slot.provide_all_ignored()?;
            if end == End::Exited(0) { slot.mark_ready() } else { Ok(()) }
        };
        blocking(record).await.map_err(Stop::failed)?;
        let ending = match end {
            End::Exited(0) => return Ok(()),
            End::Exited(code) => format!("failed with exit code {code}"),
            End::TimedOut => "timed out".to_owned(),
            End::Cancelled => return Err(scope.cancelled()),
        };
        let note =
            blocked.map(|reason| format!("\n[The sandbox seems to have stopped it: {reason}.]"));
        let output = tail_of(output.trim(), MAX_OUTPUT_BYTES);
        Err(failed(&format!("{ending}: {output}{}", note.unwrap_or_default())))
    }

    async fn execute(&self, scope: &Scope) -> Result<Outcome, ToolError> {
        // A child that only reads needs its packages too, so the parent's rights judge, as they do a check.
        let parent = scope.spec.parent;
        let rights =
            parent.and_then(|parent| scope.log().state().agent(parent).map(AgentState::rights));
        let scope = Arc::new(Scope {
            acting_with: rights.map(|rights| rights.isolated()),
            ..scope.clone()
        });
        let (script, cwd) = (self.command.as_str(), scope.workspace().root());
        let tool = ToolUse { name: "bash", input: &json!({ "command": script }), id: "setup" };
        let hook = scope.before_tool_use(tool).await?.permission;
        let need = Need {
            call: None,
            tool,
            summary: &brief(script, 200),
            detail: &|| script.to_owned(),
            hook,
        };
        let access =
            Access::Command { script: script.to_owned(), cwd: cwd.to_owned(), unsandboxed: false };
        let execution = Execution {
            script,
            cwd,
            confine: scope.authorize(Some(&access), &need).await?,
            scratch: None,
            timeout: Some(TIMEOUT),
            max_bytes: 4 * MAX_OUTPUT_BYTES,
            stored: &scope.services.stored_path(format_args!("setup-{}", scope.id)),
            background: None,
        };
        execute(&scope, execution).await
    }
}
