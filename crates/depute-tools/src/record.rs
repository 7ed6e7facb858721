//! Logs what a command or a search did and showed, as facts for receipts.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use depute_agent::{Scope, blocking};
use depute_display::{tail_of, truncate_line};
use depute_log::{Event, LogError, Run, Span, Stage};
use depute_shell::Outcome;

use crate::command::exit_code;
use crate::shown_lines::shown_lines;

const TAIL_BYTES: usize = 600;
const STAGE_BYTES: usize = 1_000;

/// Logs a finished command. `moved_to` is where the agent's next command starts, if that has changed.
pub(crate) async fn record_command(
    scope: &Arc<Scope>,
    script: &str,
    cwd: &Path,
    outcome: &Outcome,
    moved_to: Option<PathBuf>,
) -> Result<(), LogError> {
    let (scope, script, cwd, outcome) =
        (scope.clone(), script.to_owned(), cwd.to_owned(), outcome.clone());
    blocking(move || {
        let stages = stages_of(&outcome);
        let ran = Event::Ran {
            command: script,
            exit: exit_code(outcome.end),
            cwd: moved_to.filter(|cwd| cwd.to_str().is_some()),
            runs: with_folders(runs_in(&outcome), &stages, &cwd, scope.workspace().root()),
            commits: depute_audit::commits(&stages, &outcome.output),
            stages,
            tail: tail_of(&outcome.output, TAIL_BYTES).to_owned(),
        };
        append_with(&scope, ran, shown_lines(&scope, &cwd, &outcome))
    })
    .await
}

/// Gives each run the folder that the `cd` commands before it lead to.
fn with_folders(mut runs: Vec<Run>, stages: &[Stage], start: &Path, root: &Path) -> Vec<Run> {
    let (mut folder, mut remaining) = (start.to_owned(), runs.iter_mut().peekable());
    for stage in stages {
        if let Some(to) = stage.command.strip_prefix("cd ") {
            // A subshell's `cd` does not last.
            folder = [&folder, start]
                .iter()
                .find_map(|from| from.join(to).canonicalize().ok())
                .unwrap_or(folder);
        }
        if let Some(run) = remaining.next_if(|run| run.command == stage.command) {
            let below = folder.strip_prefix(root).ok().and_then(Path::to_str);
            run.folder = below.filter(|below| !below.is_empty()).map(str::to_owned);
        }
    }
    runs
}

pub(crate) fn record_search(
    scope: &Scope,
    pattern: &str,
    rows: impl IntoIterator<Item = (String, usize)>,
) -> Result<(), LogError> {
    let spans = Span::of_rows(rows.into_iter().map(|(path, line)| (path, line, line)));
    append_with(scope, Event::Searched { pattern: pattern.to_owned() }, spans)
}

fn append_with(scope: &Scope, event: Event, spans: Vec<Span>) -> Result<(), LogError> {
    scope.append_all([event].into_iter().chain(Event::shown(spans)))
}

pub fn stages_of(outcome: &Outcome) -> Vec<Stage> {
    let stage = |stage: &depute_shell::Stage| Stage {
        command: truncate_line(&stage.words.join(" "), STAGE_BYTES),
        exit: stage.exit,
    };
    outcome.stages.iter().map(stage).collect()
}

pub fn runs_in(outcome: &Outcome) -> Vec<Run> {
    let is_cut_off = |at: usize| outcome.stages[at].may_be_cut_off;
    depute_audit::runs(&stages_of(outcome), is_cut_off, &outcome.output)
}
