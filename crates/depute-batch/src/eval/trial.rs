//! One run: a fresh copy, a session in it, and the verifier's verdict.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use depute_display::tail_of;
use depute_log::{AgentId, AgentState, Report, RunResult, State, Status, WarningCode};
use depute_policy::Mode;
use depute_shell::{Command, Confinement, Context, End};
use depute_tree::{Options, Session};
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use super::score::Score;
use super::task::{EvalTask, REPO, VERIFY};
use crate::{BatchError, Strategy};

const VERIFIER_TIMEOUT: Duration = Duration::from_secs(10 * 60);
const VERIFIER_OUTPUT_BYTES: usize = 2_000;
const ANSWER: &str = ".answer";

pub(super) struct Trial<'a> {
    pub task: &'a EvalTask,
    pub strategy: Strategy,
    /// Which repetition this is, counted from 1.
    pub repeat: u32,
}

struct Verdict {
    accepted: bool,
    output: String,
}

impl Trial<'_> {
    /// Runs and scores the trial. A run that `stop` cuts short gets no score.
    pub async fn run(
        &self,
        mut options: Options,
        time_limit: Duration,
        stop: &CancellationToken,
    ) -> Result<Option<Score>, BatchError> {
        let (_cleanup, scratch) = scratch_folder()?;
        self.task.copy_repo(&scratch)?;
        options.workspace = scratch.join(REPO);
        commit_all(&options).await?;
        self.strategy.configure(&mut options);

        let started = Instant::now();
        let session = Session::open(&options).await?;
        session.say(self.strategy.prompt(&self.task.prompt).into()).await?;
        let settled = stop.run_until_cancelled(tokio::time::timeout(time_limit, session.settled()));
        if !matches!(settled.await, Some(Ok(()))) {
            session.interrupt();
        }
        let result = session.close().await;
        let elapsed = started.elapsed();
        if stop.is_cancelled() {
            return Ok(None);
        }
        if result.status == Status::Failed && result.agents.iter().all(|agent| agent.turns == 0) {
            let cause = result.error.unwrap_or_default();
            return Err(BatchError::Failed(format!("the model never answered: {cause}")));
        }
        let never_started = |agent: &AgentState| {
            (agent.spec.remote && agent.window == 0 && agent.status != Status::Cancelled)
                .then(|| agent.report.as_ref()?.reason.clone())
        };
        let unstarted = session.log().read(|state| state.agents().iter().find_map(never_started));
        if let Some(cause) = unstarted {
            let cause = cause.as_deref().unwrap_or("none came in time");
            return Err(BatchError::Failed(format!("a child never reached a worker: {cause}")));
        }
        let Some(verdict) = self.verify(&session, &result.text, stop).await? else {
            return Ok(None);
        };
        Ok(Some(session.log().read(|state| Score::new(self, &result, state, verdict, elapsed))))
    }

    /// The verifier runs the agent's code, so it gets the agent's sandbox.
    /// It is copied only after the agent has ended.
    async fn verify(
        &self,
        session: &Session,
        answer: &str,
        stop: &CancellationToken,
    ) -> Result<Option<Verdict>, BatchError> {
        let (_cleanup, folder) = scratch_folder()?;
        self.task.copy_verifier(&folder)?;
        fs::write(folder.join(ANSWER), answer).map_err(BatchError::at(&folder))?;
        let repo = session.log().workspace();
        let confinement = if session.mode() != Mode::Full && session.shell().backend().confines() {
            Confinement::Workspace { folders: vec![repo.to_owned(), folder.clone()] }
        } else {
            Confinement::Unconfined
        };
        let path = folder.to_string_lossy();
        let quoted = shlex::try_quote(&path).map_err(BatchError::failed)?;
        let command = Command {
            script: &format!("{quoted}/{VERIFY} < {quoted}/{ANSWER}"),
            cwd: repo,
            confinement,
            context: Context::default(),
            timeout: Some(VERIFIER_TIMEOUT),
            max_chars: VERIFIER_OUTPUT_BYTES,
            spill: None,
            live: false,
            cancel: stop,
        };
        let outcome = session.shell().run(command).await.map_err(BatchError::failed)?;
        let output = tail_of(outcome.output.trim(), VERIFIER_OUTPUT_BYTES).to_owned();
        // A verifier written in the shell exits with the same codes when the agent's work lacks a program.
        let did_not_start = output.starts_with("env:")
            || output.starts_with("/usr/bin/env:")
            || ["bad interpreter", "cannot execute"].iter().any(|words| output.contains(words));
        match outcome.end {
            End::Cancelled => Ok(None),
            End::Exited(126 | 127) if did_not_start => Err(BatchError::Input(format!(
                "the verifier of {} cannot be started. Check its first line and its line endings: {output}",
                self.task.name
            ))),
            end => Ok(Some(Verdict { accepted: end == End::Exited(0), output })),
        }
    }
}

impl Score {
    fn new(
        trial: &Trial<'_>,
        result: &RunResult,
        state: &State,
        verdict: Verdict,
        elapsed: Duration,
    ) -> Self {
        let workers =
            || state.children(AgentId::MAIN).filter(|child| child.assignment.reviews.is_none());
        let is_wrong = |report: &Report| !verdict.accepted || is_refuted(report);
        let is_flagged = |report: &Report| {
            !matches!(report.status, Status::Completed | Status::Idle)
                || (trial.strategy.checks_reports() && !report.receipt.warnings.is_empty())
        };
        // Of several tries, only the winner's report reaches anybody.
        let winner = state.agent(AgentId::MAIN).and_then(|root| root.round.choice.as_ref()?.winner);
        let heard = workers().filter(|child| !child.is_try() || Some(child.id) == winner);
        let reports = heard.filter_map(|child| child.report.as_deref());
        Self {
            task: trial.task.name.clone(),
            strategy: trial.strategy,
            repeat: trial.repeat,
            session: result.session.clone(),
            status: result.status,
            passed: verdict.accepted,
            children: workers().count() as u32,
            main_peak: result.agents.first().map_or(0, |root| root.peak_context),
            usage: result.usage,
            false_claim: result.status == Status::Completed && !verdict.accepted,
            unflagged: reports.filter(|report| is_wrong(report) && !is_flagged(report)).count()
                as u32,
            elapsed_ms: elapsed.as_millis().try_into().unwrap_or(u64::MAX),
            verifier_output: verdict.output,
        }
    }
}

/// Whether the log contradicts the report.
fn is_refuted(report: &Report) -> bool {
    let mut codes = report.receipt.warnings.iter().map(|warning| warning.code);
    codes.any(WarningCode::accuses)
}

/// Creates a temporary folder, and returns it and its path with links resolved.
fn scratch_folder() -> Result<(TempDir, PathBuf), BatchError> {
    let folder = TempDir::with_prefix("depute-").map_err(BatchError::failed)?;
    let path = folder.path().canonicalize().map_err(BatchError::at(folder.path()))?;
    Ok((folder, path))
}

/// Makes the workspace a repository with one commit, untouched by the user's own git settings.
async fn commit_all(options: &Options) -> Result<(), BatchError> {
    let identity = ["-c", "user.name=depute", "-c", "user.email=depute@example.invalid"];
    let steps: [&[&str]; 3] =
        [&["init", "-q"], &["add", "-A"], &["commit", "-q", "--allow-empty", "-m", "Start"]];
    for step in steps {
        let output = tokio::process::Command::new("git")
            .env_clear()
            .envs(options.env.get_key_value("PATH"))
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .current_dir(&options.workspace)
            .args(identity)
            .args(step)
            .output()
            .await
            .map_err(BatchError::at(Path::new("git")))?;
        if !output.status.success() {
            let cause = String::from_utf8_lossy(&output.stderr);
            return Err(BatchError::Failed(format!("git {}: {}", step.join(" "), cause.trim())));
        }
    }
    Ok(())
}
