//! The command that prepares each new checkout: `[worktree] setup`.

use depute_agent::text::{brief, tail_of};
use depute_agent::{Scope, Stop, ToolError};
use depute_shell::{End, Outcome};
use depute_snapshot::WorktreeDir;
use depute_tools::notes_on;

use crate::parents_command::ParentsCommand;
use crate::worktree::blocking;

const MAX_OUTPUT_BYTES: usize = 1_500;

/// A command that is due in a checkout. The checkout stays new until it has succeeded, so a crash runs it again.
pub(crate) struct Setup {
    pub command: String,
    pub dir: WorktreeDir,
}

impl Setup {
    pub async fn run(self, scope: &Scope) -> Result<(), Stop> {
        let failed = |how: &str| {
            Stop::failed(format!("the worktree's setup `{}` {how}", brief(&self.command, 200)))
        };
        let outcome = match self.execute(scope).await {
            Ok(outcome) => outcome,
            Err(ToolError::Failed(cause)) => {
                return Err(failed(&format!("could not run: {cause}")));
            }
            Err(ToolError::Stop(stop)) => return Err(stop),
        };
        let notes = notes_on(&outcome);
        let Outcome { end, output, blocked, .. } = outcome;
        let dir = self.dir.clone();
        let record = move || {
            dir.provide_all_ignored()?;
            if end == End::Exited(0) { dir.mark_ready() } else { Ok(()) }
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
        Err(failed(&format!("{ending}: {output}{notes}{}", note.unwrap_or_default())))
    }

    async fn execute(&self, scope: &Scope) -> Result<Outcome, ToolError> {
        let command = ParentsCommand::authorize(scope, &self.command, "setup").await?;
        command.run(None, 4 * MAX_OUTPUT_BYTES, &format!("setup-{}", scope.id)).await
    }
}
