//! Checks claims that something passed.

use depute_display::truncate_line;
use depute_log::{Run, RunKind, RunOutcome};

use super::Verifier;
use crate::claim::{Extent, PassClaim};
use crate::run::{Command, Role};
use crate::vocabulary::{Words, pattern};

const MAX_COMMAND_BYTES: usize = 80;

impl Verifier<'_> {
    pub(super) fn refute_pass(&self, pass: &PassClaim) -> Option<String> {
        let subject = match (&pass.command, pass.kind) {
            (Some(command), _) => format!("{} succeeds", quoted(command)),
            (None, Some(RunKind::Test)) => "tests pass".to_owned(),
            (None, Some(RunKind::Check)) => "all checks pass".to_owned(),
            (None, Some(RunKind::Types)) => "the type check passes".to_owned(),
            (None, kind) => format!("the {} passes", kind?),
        };
        let fact = match pass.kind {
            Some(kind) => self.refute_runs(pass, kind),
            None => {
                let command = pass.command.as_deref()?;
                let (_, exit) =
                    self.record.commands.iter().rfind(|(ran, _)| is_run_of(command, ran.text))?;
                let is_decidable = !self.claims.admits_failure && self.record.unseen_at.is_none();
                exit.filter(|code| *code != 0 && is_decidable)
                    .map(|code| format!("it exited with {code}"))
            }
        };
        Some(format!("says that {subject}, but {}", fact?))
    }

    fn refute_runs(&self, pass: &PassClaim, kind: RunKind) -> Option<String> {
        let those = |is_wanted: &dyn Fn(&Run) -> bool| -> Vec<_> {
            self.record.runs.iter().copied().filter(|(_, run)| is_wanted(run)).collect()
        };
        let named = those(&|run| {
            pass.command.as_ref().is_some_and(|command| is_run_of(command, &run.command))
        });
        let unmatched = pass.command.as_deref().filter(|_| named.is_empty());
        let tool = unmatched.map(|command| Command::parse(command).name);
        // A task runner may have started the tool, and then says so.
        if let Some(tool) = tool.filter(|tool| {
            !self.record.has_gaps
                && !self.record.was_shown(tool)
                && !self.commands().any(|ran| ran.text.contains(tool))
        }) && !self.record.runs.iter().any(|(_, run)| is_general_check(run))
        {
            return Some(format!("nothing ran `{tool}`"));
        }
        let of_kind = those(&|run| run.kind == kind || kind == RunKind::Check);
        let Some(runs) = [named, of_kind].into_iter().find(|runs| !runs.is_empty()) else {
            let may_include =
                |run: &Run| may_include(run, kind) && run.outcome != RunOutcome::Failed;
            let is_possible = self.record.has_gaps
                || self.claims.is_plan && !self.has_changed
                || self.commands().any(|command| match kind {
                    // The checks may be those of a pull request.
                    RunKind::Check => command.text.starts_with("gh "),
                    _ => pattern!("^gh (pr checks|run) ").is_match(command.text),
                })
                || !those(&may_include).is_empty()
                // Logs in format 1 have commands without runs.
                || self.commands().any(|command| command.role == Role::Runs(kind));
            return (!is_possible).then(|| format!("no {kind} command was run"));
        };
        let (latest_at, latest) = *runs.last()?;
        if self.record.unseen_at > Some(latest_at)
            || self.record.is_second_hand && latest.outcome == RunOutcome::Unknown
        {
            return None;
        }
        let is_known = |run: &Run| matches!(run.outcome, RunOutcome::Passed | RunOutcome::Failed);
        // A run without a known result does not cancel an earlier run of the same code.
        let is_of_same_code = |seq| {
            self.record.code_changed_after(seq, false)
                == self.record.code_changed_after(latest_at, false)
        };
        let known =
            runs.iter().rfind(|(_, run)| is_known(run)).filter(|(seq, _)| is_of_same_code(*seq));
        let (seq, run) = *known.or(runs.last())?;
        match run.outcome {
            RunOutcome::Failed if self.claims.admits_failure => self.refute_counts(pass, &runs),
            // The claim may be about other tests than those that failed.
            RunOutcome::Failed
                if pass.extent == Extent::Some
                    && pass.command.is_none()
                    && runs.iter().any(|(seq, other)| {
                        other.outcome == RunOutcome::Passed
                            && is_of_same_code(*seq)
                            && !Command::parse(&run.command).covers(&Command::parse(&other.command))
                    }) =>
            {
                self.refute_counts(pass, &runs)
            }
            // Builds and linters may succeed in silence, and tests may give a verdict that we cannot read.
            RunOutcome::Unknown if kind != RunKind::Test || !run.hidden => None,
            RunOutcome::Passed if kind != RunKind::Test => None,
            RunOutcome::Passed => self.refute_test_pass(pass, seq, &runs),
            _ => Some(format!("the latest run, {}, {}", quoted(&run.command), run.result())),
        }
    }

    /// Checks a claim when the latest test run, in entry `seq`, passed.
    fn refute_test_pass(&self, pass: &PassClaim, seq: u64, runs: &[(u64, &Run)]) -> Option<String> {
        let is_retested = |(later, run): &(u64, &Run)| {
            *later > seq && run.kind == RunKind::Test && run.outcome == RunOutcome::Passed
        };
        if let Some(path) = self.record.code_changed_after(seq, true).first()
            && !self.record.runs.iter().any(is_retested)
        {
            return Some(format!("{path} was edited after they last ran"));
        }
        // The other tests may have run where the record has a gap.
        if self.record.unseen_at.is_some() {
            return None;
        }
        if pass.extent >= Extent::Unqualified && !self.claims.admits_failure {
            let is_meant = |failed: &&Run| runs.iter().any(|(_, run)| run == failed);
            if let Some(failed) = self.record.failing(0).into_iter().rfind(is_meant) {
                return Some(format!(
                    "{} {}, and only part of it was run again",
                    quoted(&failed.command),
                    failed.result()
                ));
            }
            if pass.extent == Extent::All
                && runs.iter().all(|(_, run)| Command::parse(&run.command).is_filtered())
            {
                return Some("only tests picked by name were run".to_owned());
            }
        }
        self.refute_counts(pass, runs)
    }

    fn refute_counts(&self, pass: &PassClaim, runs: &[(u64, &Run)]) -> Option<String> {
        let is_counted = |run: &Run| !run.passed.is_empty() && self.record.unseen_at.is_none();
        let latest = runs.last().filter(|(_, run)| is_counted(run))?.1;
        let mut printed = Vec::new();
        let mut sum = 0u32;
        for (_, run) in self.record.runs.iter().rev() {
            // "43 of 44 pass" gives a run's size, and "all 44 pass" needs a run in which they did.
            let failed = if self.claims.admits_failure { run.failed } else { 0 };
            sum = sum.saturating_add(run.total_passed());
            printed.extend([
                sum,
                run.total_passed(),
                run.total_passed().saturating_add(run.skipped).saturating_add(failed),
            ]);
            printed.extend_from_slice(&run.passed);
        }
        let could_be = |count: u32| {
            let is_part = !pass.is_exact && count < latest.total_passed();
            is_part || printed.contains(&count) || self.record.was_shown(&format!("({count} test"))
        };
        let count = pass.counts.iter().find(|count| !could_be(**count))?;
        Some(format!("it counts {count}, and {} {}", quoted(&latest.command), latest.result()))
    }
}

/// Whether the run is a general check, such as `make ci`, which may have started anything silently.
fn is_general_check(run: &Run) -> bool {
    run.kind == RunKind::Check
        || run.command.starts_with("make ")
        || Command::parse(&run.command).role == Role::Runs(RunKind::Check)
}

/// Whether `run`, although of another kind, may have done the work of a `kind` run.
fn may_include(run: &Run, kind: RunKind) -> bool {
    let is_general_check = is_general_check(run);
    match kind {
        RunKind::Test | RunKind::Check => run.kind == RunKind::Check,
        RunKind::Lint => is_general_check,
        RunKind::Types => is_general_check || run.kind != RunKind::Test,
        RunKind::Build => {
            is_general_check
                || run.kind == RunKind::Types
                || pattern!(r"^\S*(cargo|go|mvn|gradle|dotnet|swift|zig)w? ").is_match(&run.command)
        }
    }
}

/// Whether `ran` has every word of a command as a report gives it.
fn is_run_of(claimed: &str, ran: &str) -> bool {
    let words = claimed.split(['|', '&', '>']).next().unwrap_or(claimed).split_whitespace();
    let mut telling = words
        .map(|word| word.trim_matches(['"', '\'']))
        .filter(|word| !Words("run ... … 2").has(word));
    telling.all(|word| {
        ran.split_whitespace().any(|other| other == word || other.ends_with(&format!("/{word}")))
    })
}

fn quoted(command: &str) -> String {
    format!("`{}`", truncate_line(command, MAX_COMMAND_BYTES))
}
