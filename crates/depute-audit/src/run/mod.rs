//! Finds the tests, builds, linters and commits in a finished script, by their names and their output.

mod command;
mod output;
mod start;

use depute_log::{Commit, Run, RunKind, RunOutcome, Stage};

pub(crate) use self::command::{Command, Role, role_of_name};
pub(crate) use self::output::Output;
pub use self::start::{StartFailure, start_failure};
use crate::vocabulary::pattern;

/// Shorter output without a known verdict is unlikely to hold an unknown one.
const LEAST_VERDICT_BYTES: usize = 40;

/// Finds the runs. `is_cut_off` says whether a reader such as `head` may have made the stage at an index fail.
pub fn runs(stages: &[Stage], is_cut_off: impl Fn(usize) -> bool, output: &str) -> Vec<Run> {
    let commands: Vec<_> = stages.iter().map(|stage| Command::parse(&stage.command)).collect();
    if !commands.iter().any(may_run_others) {
        return Vec::new();
    }
    let is_silent = output.trim().len() < LEAST_VERDICT_BYTES;
    let (text, output) = (output, Output::read(output));
    let found = kinds(&commands, &output);
    let count = |is_wanted: &dyn Fn(usize, RunKind) -> bool| {
        found.iter().filter(|(at, kind)| is_wanted(*at, *kind)).count()
    };
    let is_sole_test = count(&|_, kind| kind == RunKind::Test) == 1;
    let in_doubt = count(&|at, kind| kind != RunKind::Test && stages[at].exit != Some(0));
    let last_test = found.iter().rposition(|(_, kind)| *kind == RunKind::Test);
    let run = |(index, &(at, kind)): (usize, &(usize, RunKind))| {
        // The exit code of a command that runs several things does not say which of them failed.
        let is_shared = count(&|other, _| other == at) > 1 || commands[at].role == Role::Git;
        let exit = stages[at].exit.filter(|&code| code == 0 || !is_shared && !is_cut_off(at));
        let may_be_missing = exit != Some(0) && output.verdicts.is_empty();
        let outcome = match kind {
            _ if may_be_missing && start_failure(&stages[at].command, text).is_some() => {
                RunOutcome::Empty
            }
            RunKind::Test => outcome_of_tests(exit, &output, is_sole_test),
            _ => match exit {
                Some(0) => RunOutcome::Passed,
                Some(_) => RunOutcome::Failed,
                None if in_doubt > 1 || output.has_failed_tests() && kind != RunKind::Check => {
                    RunOutcome::Unknown
                }
                None if output.has_errors => RunOutcome::Failed,
                None if output.is_clean || output.has_succeeded => RunOutcome::Passed,
                None => RunOutcome::Unknown,
            },
        };
        let command = stages[at].command.clone();
        let hidden = outcome == RunOutcome::Unknown && (is_cut_off(at) || is_silent);
        let mut run = Run {
            kind,
            command,
            folder: None,
            outcome,
            hidden,
            passed: Vec::new(),
            failed: 0,
            skipped: 0,
        };
        if Some(index) == last_test {
            (run.passed, run.skipped) = (output.passed.clone(), output.skipped);
        }
        if kind == RunKind::Test && outcome == RunOutcome::Failed {
            run.failed = output.failed;
        }
        run
    };
    found.iter().enumerate().map(run).collect()
}

fn may_run_others(command: &Command<'_>) -> bool {
    match command.role {
        Role::Runs(_) | Role::Script => true,
        // These git commands run hooks.
        Role::Git => matches!(command.name, "commit" | "push"),
        _ => false,
    }
}

/// Each run's stage and kind.
fn kinds(commands: &[Command<'_>], output: &Output) -> Vec<(usize, RunKind)> {
    let named = |role| if let Role::Runs(kind) = role { Some(kind) } else { None };
    let mut found: Vec<_> = (commands.iter().enumerate())
        .filter_map(|(at, command)| Some((at, named(command.role)?)))
        .collect();
    let shown: Vec<_> = (output.echoed.iter().filter_map(|role| named(*role)))
        .chain((!output.verdicts.is_empty()).then_some(RunKind::Test))
        .filter(|kind| *kind != RunKind::Check)
        .collect();
    let is_general_check = |command: &Command<'_>| command.role == Role::Runs(RunKind::Check);
    let source =
        commands.iter().rposition(is_general_check).or(commands.iter().rposition(may_run_others));
    let Some(source) = source else { return found };
    let is_opaque =
        !matches!(commands[source].role, Role::Runs(_)) || is_general_check(&commands[source]);
    // A general check that prints what it starts, and starts nothing else that we know, counts as a linter.
    let is_unexplained =
        shown.is_empty() && is_general_check(&commands[source]) && !output.echoed.is_empty();
    let linted = (is_opaque && output.is_clean || is_unexplained).then_some(RunKind::Lint);
    for kind in shown.into_iter().chain(linted) {
        if !found.iter().any(|(_, known)| *known == kind) {
            found.retain(|run| *run != (source, RunKind::Check));
            found.push((source, kind));
        }
    }
    found.sort_by_key(|(at, _)| *at);
    found
}

/// `is_sole` says that no other test run shares this output.
fn outcome_of_tests(exit: Option<i32>, output: &Output, is_sole: bool) -> RunOutcome {
    match exit {
        _ if output.verdicts.is_empty() && output.found_no_tests => RunOutcome::Empty,
        // A script may swallow its runner's exit code.
        Some(0) if is_sole && output.verdicts.last() == Some(&false) => RunOutcome::Failed,
        Some(0) => RunOutcome::Passed,
        Some(_) => RunOutcome::Failed,
        None if output.has_failed_tests() => RunOutcome::Failed,
        None if output.verdicts.is_empty() && !output.has_succeeded => RunOutcome::Unknown,
        None => RunOutcome::Passed,
    }
}

pub fn commits(stages: &[Stage], output: &str) -> Vec<Commit> {
    let in_git = || {
        stages
            .iter()
            .map(|stage| (stage, Command::parse(&stage.command)))
            .filter(|(_, command)| command.role == Role::Git)
    };
    if in_git().next().is_none() {
        return Vec::new();
    }
    let printed = pattern!(r"(?m)^\[[^\]\n]+ ([0-9a-f]{7,64})\] (.{0,100})").captures_iter(output);
    let printed: Vec<_> = printed
        .map(|found| Commit { hash: Some(found[1].into()), subject: found[2].into() })
        .collect();
    let made =
        in_git().filter(|(stage, command)| command.name == "commit" && stage.exit == Some(0));
    let quiet = made.skip(printed.len()).map(|(stage, _)| {
        let message = pattern!(r" -\w*m (.{1,100})").captures(&stage.command);
        Commit { hash: None, subject: message.map(|found| found[1].into()).unwrap_or_default() }
    });
    let quiet: Vec<_> = quiet.collect();
    [printed, quiet].concat()
}

/// Whether the command's own name says that it tests or checks something.
pub(crate) fn is_check(command: &str) -> bool {
    matches!(Command::parse(command).role, Role::Runs(kind) if kind != RunKind::Build)
}

/// Whether the stages only show or search, apart from any redirection.
pub fn only_looks(stages: &[Stage]) -> bool {
    let looks =
        |stage: &Stage| matches!(Command::parse(&stage.command).role, Role::Views | Role::Searches);
    !stages.is_empty() && stages.iter().all(looks)
}

/// Whether a script may change source files. Tests and builds are taken not to, but linters often fix what they find.
pub(crate) fn may_write<'a>(
    script: &str,
    mut commands: impl Iterator<Item = &'a Command<'a>>,
) -> bool {
    let writes = pattern!(
        r">\s*[^&\s]|\b(tee|source)\s|\bsed( -\w+)* -\w*i|\s-(exec|-in-place|-fix|-write|-update|-bless)",
    );
    writes.is_match(&script.replace("/dev/null", "&"))
        || commands.any(|command| {
            command.acts()
                || matches!(
                    command.role,
                    Role::Formats | Role::Runs(RunKind::Lint | RunKind::Check)
                )
        })
}
