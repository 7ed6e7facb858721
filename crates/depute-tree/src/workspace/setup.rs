//! The command that prepares each new checkout: `[worktree] setup`.

use depute_agent::{Scope, Services, Stop, blocking};
use depute_display::{tail_of, truncate_line};
use depute_shell::{End, Outcome};
use depute_snapshot::WorktreeDir;
use depute_tools::notes_on;

use super::HarnessCommand;

const MAX_OUTPUT_BYTES: usize = 1_500;

/// A setup command that has yet to run. The checkout stays new until the command succeeds, so it reruns after a crash.
pub struct Setup {
    pub command: String,
    pub dir: WorktreeDir,
}

impl Setup {
    pub(crate) async fn run(self, services: &Services, scope: &Scope) -> Result<(), Stop> {
        let label = truncate_line(&self.command, 200);
        let failed = |how: &str| Stop::failed(format!("the worktree's setup `{label}` {how}"));
        let ran = async {
            let command = HarnessCommand::admit(services, scope, &self.command, "setup").await?;
            command.run(None, 4 * MAX_OUTPUT_BYTES, &format!("setup-{}", scope.id)).await
        };
        let outcome = (ran.await)
            .map_err(|error| error.or_stop(|cause| failed(&format!("could not run: {cause}"))))?;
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
}
