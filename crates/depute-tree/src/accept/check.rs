use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use depute_agent::text::{brief, tail_of};
use depute_agent::{Agent, Extension, Finish, Need, Scope, Stop, ToolError};
use depute_hooks::ToolUse;
use depute_log::{AgentState, CheckRun, Event, Objection, Run, RunKind, RunOutcome, Status};
use depute_policy::{Access, Confine, Decision};
use depute_shell::{End, Outcome};
use depute_tools::{Execution, execute, runs_in};
use serde_json::json;

use super::{original_tests, retry_or_fail};

const TIMEOUT: Duration = Duration::from_secs(30 * 60);
const MAX_OUTPUT_BYTES: u64 = 6_000;

/// Runs the assignment's acceptance command when the agent says that it is done.
pub(crate) struct Check;

/// An acceptance command that has passed the gate.
pub(super) struct Authorized<'a> {
    pub scope: Arc<Scope>,
    pub command: &'a str,
    confine: Confine,
    /// The entry of the answer that it judges.
    answer: u64,
}

#[async_trait]
impl Extension for Check {
    async fn at_finish(&self, agent: &mut Agent) -> Result<Finish, Stop> {
        let due = agent
            .scope
            .about(|agent| agent.to_accept()?.check.clone().filter(|_| !agent.round.checked));
        let Some(command) = due else { return Ok(Finish::Accept) };
        let mut check = CheckRun {
            command: command.clone(),
            exit: None,
            passed: false,
            obstacle: None,
            tests_changed: None,
        };
        let ran = async {
            let authorized = authorize(&agent.scope, &command, agent.last_reply()).await?;
            Ok((authorized.run(None).await?, authorized))
        };
        let (outcome, authorized) = match ran.await {
            Ok(ran) => ran,
            Err(ToolError::Failed(cause)) => return cannot_run(agent, check, &cause),
            Err(ToolError::Stop(stop)) => return Err(stop),
        };
        if let End::Exited(code) = outcome.end {
            (check.exit, check.passed) = (Some(code), code == 0);
        }
        let runs = runs_of(&check, &outcome);
        if check.passed {
            check.tests_changed = original_tests::pass_rests_on_changes(&authorized).await?;
            agent.record(Event::Checked { check, runs })?;
            return Ok(Finish::Accept);
        }
        if let Some(cause) = why_it_cannot_start(&agent.scope, &command, &outcome) {
            return cannot_run(
                agent,
                check,
                &format!(
                    "{cause}. A check is a shell command: correct it, and go on with this work"
                ),
            );
        }
        check.obstacle = outcome.blocked.map(|reason| authorized.sandbox_note(reason));
        let note = check.obstacle.as_ref().map(|note| format!("\n[{note}]")).unwrap_or_default();
        let ending = check
            .exit
            .map_or_else(|| "timed out".to_owned(), |code| format!("failed with exit code {code}"));
        agent.record(Event::Checked { check, runs })?;
        let output = outcome.output.trim();
        let feedback = format!(
            "You are not done: the check `{command}` {ending}. Fix the cause, then report again.\n{output}{note}"
        );
        let failure = format!(
            "the check `{}` {ending}: {}{note}",
            brief(&command, 200),
            tail_of(output, 600)
        );
        retry_or_fail(agent, Objection::Check, &feedback, failure)
    }
}

/// No work of the agent's can change this, so it is not sent back.
fn cannot_run(agent: &mut Agent, check: CheckRun, cause: &str) -> Result<Finish, Stop> {
    let check = CheckRun { obstacle: Some("It could not start.".to_owned()), ..check };
    agent.record(Event::Checked { check, runs: Vec::new() })?;
    Err(Stop::new(Status::CheckFailed, format!("its check could not run: {cause}")))
}

/// A check is a run even if neither its name nor its output says of what.
fn runs_of(check: &CheckRun, outcome: &Outcome) -> Vec<Run> {
    let runs = runs_in(outcome);
    if !runs.is_empty() {
        return runs;
    }
    let outcome = match check.exit {
        Some(0) => RunOutcome::Passed,
        Some(_) => RunOutcome::Failed,
        None => RunOutcome::Unknown,
    };
    vec![Run {
        kind: RunKind::Check,
        command: brief(&check.command, 200),
        folder: None,
        outcome,
        hidden: false,
        passed: Vec::new(),
        failed: 0,
        skipped: 0,
    }]
}

/// The complaint, if the check itself is at fault. A script that the agent was to write, or has deleted, is its affair.
fn why_it_cannot_start(scope: &Scope, command: &str, outcome: &Outcome) -> Option<String> {
    let fault = depute_audit::start_failure(command, &outcome.output)?;
    let is_agents_affair = fault.missing.is_some_and(|name| {
        let (state, name) = (scope.log().state(), name.trim_start_matches("./"));
        let task = state.agent(scope.id).map(|agent| &agent.assignment.prompt);
        let mut asked = state
            .user_words
            .iter()
            .map(|(_, words)| words)
            .filter(|_| scope.id.is_main())
            .chain(task);
        state.last_writer(scope.id, name).is_some() || asked.any(|words| words.contains(name))
    });
    (!is_agents_affair).then(|| brief(fault.complaint, 300))
}

async fn authorize<'a>(
    scope: &Arc<Scope>,
    command: &'a str,
    answer: u64,
) -> Result<Authorized<'a>, ToolError> {
    let scope = as_requester(scope);
    let tool = ToolUse { name: "bash", input: &json!({ "command": command }), id: "check" };
    let hook = scope.before_tool_use(tool).await?.permission;
    let need = Need {
        call: None,
        tool,
        summary: &brief(command, 200),
        detail: &|| command.to_owned(),
        hook,
    };
    let confine = scope.authorize(Some(&access(&scope, command, false)), &need).await?;
    Ok(Authorized { scope, command, confine, answer })
}

fn access(scope: &Scope, command: &str, unsandboxed: bool) -> Access {
    Access::Command {
        script: command.to_owned(),
        cwd: scope.workspace().root().to_owned(),
        unsandboxed,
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

impl Authorized<'_> {
    /// Runs it in the workspace, or in a copy of that.
    pub async fn run(&self, copy: Option<&Path>) -> Result<Outcome, ToolError> {
        let (scope, root) = (&self.scope, self.scope.workspace().root());
        let cwd = copy.unwrap_or(root);
        let name = if copy.is_some() { "check-copy" } else { "check" };
        let execution = Execution {
            script: &self.command.replace(&*root.to_string_lossy(), &cwd.to_string_lossy()),
            cwd,
            confine: self.confine,
            scratch: copy,
            timeout: Some(TIMEOUT),
            max_bytes: (scope.model.context_window() / 2).min(MAX_OUTPUT_BYTES) as usize,
            stored: &scope.services.stored_path(format_args!("{name}-{}", self.answer)),
            background: None,
        };
        match execute(scope, execution).await? {
            Outcome { end: End::Cancelled, .. } => Err(scope.cancelled().into()),
            outcome => Ok(Outcome { end: self.true_end(&outcome), ..outcome }),
        }
    }

    /// In `pytest | tail` the last program only trims the output, and the one before it gives the verdict.
    fn true_end(&self, outcome: &Outcome) -> End {
        let is_trimmed = self.command.rsplit_once('|').is_some_and(|(before, last)| {
            let program = last.split_whitespace().next().unwrap_or_default();
            !before.ends_with('|')
                && !last.contains([';', '&', '\n'])
                && ["tail", "tee", "cat"].contains(&program)
        });
        match (outcome.end, outcome.stages.iter().nth_back(1).and_then(|stage| stage.exit)) {
            (End::Exited(0), Some(code))
                if is_trimmed && !self.command.trim_start().starts_with('!') =>
            {
                End::Exited(code)
            }
            (end, _) => end,
        }
    }

    fn sandbox_note(&self, reason: &str) -> String {
        let scope = &self.scope;
        let unconfined = access(scope, self.command, true);
        let way_out =
            match scope.services.policy.decide(&scope.rights(), scope.workspace(), &unconfined) {
                Decision::Ask { always, .. } if !always.is_empty() => always
                    .iter()
                    .map(|rule| format!("--allow '{rule}'"))
                    .collect::<Vec<_>>()
                    .join(" "),
                _ => "`network = true` or `writable` under [sandbox] in config.toml".to_owned(),
            };
        format!(
            "The sandbox seems to have stopped it: {reason}. The user can let it run with {way_out}."
        )
    }
}
