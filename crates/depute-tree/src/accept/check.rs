use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use depute_agent::text::{brief, tail_of};
use depute_agent::{Agent, Extension, Finish, Need, Scope, Stop, ToolError};
use depute_hooks::ToolUse;
use depute_log::{AgentState, CheckRun, Event, Objection, Status};
use depute_policy::Access;
use depute_shell::{End, Outcome};
use depute_tools::{Execution, execute};
use serde_json::json;

use super::retry_or_fail;

const TIMEOUT: Duration = Duration::from_secs(30 * 60);
const MAX_OUTPUT_BYTES: u64 = 6_000;

/// Runs the assignment's acceptance command when the agent says that it is done.
pub(crate) struct Check;

#[async_trait]
impl Extension for Check {
    async fn at_finish(&self, agent: &mut Agent) -> Result<Finish, Stop> {
        let due = agent
            .scope
            .about(|agent| agent.to_accept()?.check.clone().filter(|_| !agent.round.checked));
        let Some(command) = due else { return Ok(Finish::Accept) };
        let outcome = run(&as_requester(&agent.scope), &command, agent.last_reply()).await;
        let exit = match &outcome {
            Ok(Outcome { end: End::Cancelled, .. }) => return Err(agent.scope.cancelled()),
            Ok(Outcome { end: End::Exited(code), .. }) => Some(*code),
            _ => None,
        };
        agent.record(Event::Checked {
            check: CheckRun { command: command.clone(), exit, passed: exit == Some(0) },
        })?;
        let output = match outcome {
            Ok(_) if exit == Some(0) => return Ok(Finish::Accept),
            Ok(Outcome { output, blocked: Some(reason), .. }) => format!(
                "{output}\n[Blocked by the sandbox: {reason}. The user can lift that with --allow 'Unsandboxed(COMMAND)'.]"
            ),
            Ok(outcome) => outcome.output,
            // No work of the agent's can change a refusal.
            Err(ToolError::Failed(cause)) => {
                return Err(Stop::new(
                    Status::CheckFailed,
                    format!("its check could not run: {cause}"),
                ));
            }
            Err(ToolError::Stop(stop)) => return Err(stop),
        };
        let ending = exit
            .map_or_else(|| "timed out".to_owned(), |code| format!("failed with exit code {code}"));
        let feedback = format!(
            "You are not done: the check `{command}` {ending}. Fix the cause, then report again.\n{output}"
        );
        let failure = format!(
            "the check `{}` {ending}: {}",
            brief(&command, 200),
            tail_of(output.trim(), 600)
        );
        retry_or_fail(agent, Objection::Check, &feedback, failure)
    }
}

/// The command is the parent's, so it is judged by the parent's rights. It runs where the child worked.
fn as_requester(scope: &Arc<Scope>) -> Arc<Scope> {
    let rights = scope
        .spec
        .parent
        .and_then(|parent| scope.log().state().agent(parent).map(AgentState::rights));
    let acting_with =
        rights.map(|rights| if scope.spec.worktree { rights.isolated() } else { rights });
    Arc::new(Scope { acting_with, ..(**scope).clone() })
}

async fn run(scope: &Arc<Scope>, script: &str, answer: u64) -> Result<Outcome, ToolError> {
    let cwd = scope.workspace().root();
    let access =
        Access::Command { script: script.to_owned(), cwd: cwd.to_owned(), unsandboxed: false };
    let tool = ToolUse { name: "bash", input: &json!({ "command": script }), id: "check" };
    let hook = scope.before_tool_use(tool).await?.permission;
    let need = Need {
        call: None,
        tool,
        summary: &brief(script, 200),
        detail: &|| script.to_owned(),
        hook,
    };
    let confine = scope.authorize(Some(&access), &need).await?;
    let max_bytes = (scope.model.context_window() / 2).min(MAX_OUTPUT_BYTES) as usize;
    let stored = &scope.services.stored_path(format_args!("check-{answer}"));
    execute(
        scope,
        Execution {
            script,
            cwd,
            confine,
            timeout: Some(TIMEOUT),
            max_bytes,
            stored,
            background: None,
        },
    )
    .await
}
