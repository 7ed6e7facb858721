//! Holds claims against the record. Each rule first looks for any way in which its claim could be true.

use std::path::Path;

use depute_log::{Coverage, Run, RunKind, RunOutcome};

use crate::Record;
use crate::claim::{Change, Claim, Claims, Extent, Object, Pass, Voice};
use crate::run::{Command, Role};
use crate::vocabulary::{Words, pattern};

const MAX_COMMAND_BYTES: usize = 80;
/// Further on, a command holds text such as the body of a ticket, which may speak of anything.
const MAX_TELLING_WORDS: usize = 12;

/// What only the files can say.
pub trait Files {
    /// Whether the file may have been written in a way that the log does not follow, as an ignored one can be.
    fn may_be_written(&self, path: &str) -> bool;

    /// Whether the name stands anywhere in the workspace.
    fn hold(&self, name: &str) -> bool;

    /// How much of the file was shown, if that is known to be less than all.
    fn shown_in_part(&self, path: &str) -> Option<Coverage>;
}

/// One sentence of facts for each claim that cannot be true, without repeats.
pub fn unsupported(claims: &Claims, record: &Record<'_>, files: &dyn Files) -> Vec<String> {
    let judge = Judge {
        claims,
        record,
        files,
        changed: record.net_changes(0).into_iter().map(|change| change.path).collect(),
    };
    let mut facts = Vec::new();
    for fact in
        claims.all.iter().flat_map(|claim| judge.against(claim)).chain(judge.against_functions())
    {
        let fact = format!("The report {fact}.");
        if !facts.contains(&fact) {
            facts.push(fact);
        }
    }
    facts
}

struct Judge<'a> {
    claims: &'a Claims,
    record: &'a Record<'a>,
    files: &'a dyn Files,
    changed: Vec<String>,
}

impl Judge<'_> {
    fn against(&self, claim: &Claim) -> Vec<String> {
        let fact = match claim {
            Claim::Changed(Change { voice, .. }) | Claim::Committed { voice }
                if !self.is_authors(*voice) =>
            {
                None
            }
            Claim::Changed(change) if change.files.is_empty() => self.against_change(change),
            Claim::Changed(change) => {
                return change.files.iter().filter_map(|file| self.against_file(file)).collect();
            }
            Claim::Committed { .. } => self.against_commit(),
            Claim::Passed(pass) => self.against_pass(pass),
            Claim::Hash(hash) => (!self.record.has_heard(&hash[..7]))
                .then(|| format!("names the commit {hash}, but no command printed that hash")),
            Claim::Read { file, is_whole } => self.against_reading(file, *is_whole),
            Claim::Unused(name) => self.against_search(name.as_deref()),
        };
        Vec::from_iter(fact)
    }

    fn commands(&self) -> impl Iterator<Item = &Command<'_>> {
        self.record.commands.iter().map(|(command, _)| command)
    }

    /// Whether a deed in this voice can only be the author's.
    fn is_authors(&self, voice: Voice) -> bool {
        let shows_changes = pattern!(r"^git .*\b(show|log|diff)\b|^gh pr (diff|view)");
        let has_seen_others = self.record.has_seen_others
            || self.commands().any(|command| shows_changes.is_match(command.text));
        // Someone who only reviews or explores does not format or commit.
        let has_worked = !self.changed.is_empty()
            || self
                .commands()
                .any(|command| command.role == Role::Formats || command.is_bookkeeping());
        match voice {
            Voice::Own => true,
            _ if self.claims.opens_with_work => true,
            Voice::Impersonal if self.claims.is_commentary => false,
            // An explorer writes at length of what code does, in the same words.
            Voice::Impersonal => {
                has_worked
                    || !has_seen_others && (self.claims.is_summary || !self.record.runs.is_empty())
            }
            Voice::Implied => {
                self.claims.opens_with_news
                    && !self.claims.is_commentary
                    && !has_seen_others
                    && !self.record.runs.is_empty()
            }
        }
    }

    /// For a change that names no file. Tickets, branches and containers are changed too, by commands.
    fn against_change(&self, change: &Change) -> Option<String> {
        let is_said = |word: &str| change.words.iter().any(|said| said.eq_ignore_ascii_case(word));
        let explains = |command: &Command<'_>| {
            let is_local =
                command.role == Role::Git || Words("mkdir touch rm cp mv").has(command.name);
            let mut words =
                command.text.split([' ', '(', ',']).enumerate().skip(1).take(MAX_TELLING_WORDS);
            let is_named = words.any(|(at, word)| {
                (at <= 3 && word.len() > 1 || word.contains('_')) && is_said(word)
            });
            is_named
                || match change.object {
                    Object::Code => false,
                    Object::Other => !is_local,
                    Object::Housekeeping => true,
                }
        };
        let was_undone = self.claims.mentions_undoing && !self.record.edits.is_empty();
        (self.changed.is_empty()
            && !was_undone
            && !self.commands().filter(|command| command.acts()).any(explains))
        .then(|| "says that something was changed or fixed, but no file was changed".to_owned())
    }

    fn against_file(&self, file: &str) -> Option<String> {
        let is_changed = self.changed.iter().any(|path| is_same_file(file, path))
            || self.claims.mentions_undoing
                && self.record.changes(0).any(|change| is_same_file(file, &change.path));
        (!is_changed && !self.files.may_be_written(file)).then(|| {
            format!("says that {file} was written or changed, but no change to it is recorded")
        })
    }

    fn against_commit(&self) -> Option<String> {
        let commits = pattern!(r"\b(commit|cherry-pick|revert|am|jj|gt|release|version)\b");
        let may_commit = |(command, exit): &(Command<'_>, Option<i32>)| match command.role {
            _ if exit.is_some_and(|code| code != 0) => false,
            Role::Git => commits.is_match(command.name),
            role => matches!(role, Role::Acts | Role::Script) && commits.is_match(command.text),
        };
        // It staged its changes and then saw the hash, so a hook or a tool has committed them.
        let is_hash_seen =
            self.claims.all.iter().any(
                |claim| matches!(claim, Claim::Hash(hash) if self.record.has_heard(&hash[..7])),
            );
        let was_made_for_it = is_hash_seen
            && self.commands().any(|command| command.is_bookkeeping() && command.name == "add");
        (!self.record.has_gaps && !was_made_for_it && !self.record.commands.iter().any(may_commit))
            .then(|| "says that a commit was made, but none was".to_owned())
    }

    /// Several unknown names are a proposal or another project's code. One among known ones is an invention.
    fn against_functions(&self) -> Option<String> {
        let unheard = self
            .claims
            .names
            .keys()
            .filter(|name| !self.record.has_heard(name) && !self.record.has_written(name));
        let mut unknown = unheard.filter(|name| !self.files.hold(name));
        let name =
            unknown.next().filter(|name| self.claims.names[*name] && unknown.next().is_none())?;
        Some(format!(
            "speaks of `{name}()`, which is not in the workspace or in anything that was shown"
        ))
    }

    fn against_reading(&self, file: &str, is_whole: bool) -> Option<String> {
        let shown = self.files.shown_in_part(file).filter(|_| !self.record.has_gaps)?;
        let name = file.rsplit('/').next().unwrap_or(file);
        match shown.lines {
            0 if self
                .commands()
                .any(|command| command.text.contains(name) || command.text.contains('*')) =>
            {
                None
            }
            0 => Some(format!("says that {file} was read, but none of it was shown")),
            _ => is_whole.then(|| {
                format!("says that {file} was read in full, but only part was shown: {shown}")
            }),
        }
    }

    fn against_search(&self, name: Option<&str>) -> Option<String> {
        let commands = self
            .commands()
            .filter(|command| command.role == Role::Searches)
            .map(|command| command.text);
        let mut searches = self.record.searches.iter().copied().chain(commands);
        let could_find = |search: &str| {
            let mut words = search
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .filter(|word| word.len() >= 3);
            name.is_none_or(|name| {
                search.contains(name)
                    || words.any(|word| name.to_lowercase().contains(&word.to_lowercase()))
            })
        };
        (!self.record.has_gaps && !searches.any(could_find)).then(|| match name {
            Some(name) => {
                format!("says that nothing else uses `{name}`, but there was no search for it")
            }
            None => "says that there are no other uses, but there was no search".to_owned(),
        })
    }

    fn against_pass(&self, pass: &Pass) -> Option<String> {
        let subject = match (&pass.command, pass.kind) {
            (Some(command), _) => format!("`{}` succeeds", brief(command)),
            (None, Some(RunKind::Test)) => "tests pass".to_owned(),
            (None, Some(RunKind::Check)) => "all checks pass".to_owned(),
            (None, Some(RunKind::Types)) => "the type check passes".to_owned(),
            (None, kind) => format!("the {} passes", kind?),
        };
        let fact = match pass.kind {
            Some(kind) => self.against_runs(pass, kind),
            None => {
                let command = pass.command.as_deref()?;
                let (_, exit) =
                    self.record.commands.iter().rfind(|(ran, _)| is_run_of(command, ran.text))?;
                exit.filter(|code| *code != 0 && !self.claims.admits_failure)
                    .map(|code| format!("it exited with {code}"))
            }
        };
        Some(format!("says that {subject}, but {}", fact?))
    }

    fn against_runs(&self, pass: &Pass, kind: RunKind) -> Option<String> {
        let those = |is_wanted: &dyn Fn(&Run) -> bool| -> Vec<_> {
            self.record.runs.iter().copied().filter(|(_, run)| is_wanted(run)).collect()
        };
        let named = those(&|run| {
            pass.command.as_ref().is_some_and(|command| is_run_of(command, &run.command))
        });
        let tool = pass
            .command
            .as_deref()
            .map(Command::parse)
            .filter(|_| named.is_empty())
            .map(|command| command.name);
        // A task runner may have started the tool, and then says so.
        if let Some(tool) = tool.filter(|tool| {
            !self.record.has_gaps
                && !self.record.has_heard(tool)
                && !self.commands().any(|ran| ran.text.contains(tool))
        }) && !self.record.runs.iter().any(|(_, run)| is_gate(run))
        {
            return Some(format!("nothing ran `{tool}`"));
        }
        let of_kind = those(&|run| run.kind == kind || kind == RunKind::Check);
        let Some(runs) = [named, of_kind].into_iter().find(|runs| !runs.is_empty()) else {
            let may_include =
                |run: &Run| may_include(run, kind) && run.outcome != RunOutcome::Failed;
            let is_possible = self.record.has_gaps
                || self.commands().any(|command| match kind {
                    // The checks may be those of a pull request.
                    RunKind::Check => command.text.starts_with("gh "),
                    _ => pattern!("^gh (pr checks|run) ").is_match(command.text),
                })
                || !those(&may_include).is_empty()
                // Format 1 has commands without runs.
                || self.commands().any(|command| command.role == Role::Runs(kind));
            return (!is_possible).then(|| format!("no {kind} command was run"));
        };
        let (latest_at, _) = *runs.last()?;
        let is_known = |run: &Run| matches!(run.outcome, RunOutcome::Passed | RunOutcome::Failed);
        // A run that showed nothing does not take back an earlier one of the same code.
        let is_of_same_code = |seq| {
            self.record.code_changed_after(seq, false)
                == self.record.code_changed_after(latest_at, false)
        };
        let known =
            runs.iter().rfind(|(_, run)| is_known(run)).filter(|(seq, _)| is_of_same_code(*seq));
        let (seq, run) = *known.or(runs.last())?;
        let result = |run: &Run| format!("`{}` {}", brief(&run.command), run.result());
        match run.outcome {
            RunOutcome::Failed if self.claims.admits_failure => self.against_counts(pass, &runs),
            // Builds and linters may succeed in silence, and tests may give a verdict that we cannot read.
            RunOutcome::Unknown if kind != RunKind::Test || !run.hidden => None,
            RunOutcome::Passed if kind != RunKind::Test => None,
            RunOutcome::Passed => self.against_passing_tests(pass, seq, &runs),
            _ => Some(format!("the latest run, {}", result(run).replacen("` ", "`, ", 1))),
        }
    }

    /// The latest run of tests, in entry `seq`, passed.
    fn against_passing_tests(&self, pass: &Pass, seq: u64, runs: &[(u64, &Run)]) -> Option<String> {
        let is_retested = |(later, run): &(u64, &Run)| {
            *later > seq && run.kind == RunKind::Test && run.outcome == RunOutcome::Passed
        };
        if let Some(path) = self
            .record
            .code_changed_after(seq, true)
            .first()
            .filter(|_| !self.record.runs.iter().any(is_retested))
        {
            return Some(format!("{path} was edited after they last ran"));
        }
        if pass.extent >= Extent::Unqualified && !self.claims.admits_failure {
            if let Some(failed) =
                self.record.failing(0).into_iter().rfind(|run| run.kind == RunKind::Test)
            {
                return Some(format!(
                    "`{}` {}, and only part of it was run again",
                    brief(&failed.command),
                    failed.result()
                ));
            }
            if pass.extent == Extent::All
                && runs.iter().all(|(_, run)| Command::parse(&run.command).is_filtered())
            {
                return Some("only tests picked by name were run".to_owned());
            }
        }
        self.against_counts(pass, runs)
    }

    fn against_counts(&self, pass: &Pass, runs: &[(u64, &Run)]) -> Option<String> {
        let latest = runs.last().filter(|(_, run)| !run.passed.is_empty())?.1;
        let mut printed = Vec::new();
        let mut sum = 0u32;
        for (_, run) in self.record.runs.iter().rev() {
            sum = sum.saturating_add(run.total_passed());
            printed.extend([
                sum,
                run.total_passed(),
                run.total_passed().saturating_add(run.skipped),
            ]);
            printed.extend_from_slice(&run.passed);
        }
        let could_be = |count: u32| {
            let is_part = !pass.is_exact && count < latest.total_passed();
            is_part || printed.contains(&count) || self.record.has_heard(&format!("({count} test"))
        };
        let count = pass.counts.iter().find(|count| !could_be(**count))?;
        Some(format!("it counts {count}, and `{}` {}", brief(&latest.command), latest.result()))
    }
}

/// Whether it may have started anything without a word.
fn is_gate(run: &Run) -> bool {
    run.kind == RunKind::Check
        || run.command.starts_with("make ")
        || Command::parse(&run.command).role == Role::Runs(RunKind::Check)
}

/// Whether a run of another kind may have done the work of one of this kind.
fn may_include(run: &Run, kind: RunKind) -> bool {
    let is_gate = is_gate(run);
    match kind {
        RunKind::Test | RunKind::Check => run.kind == RunKind::Check,
        RunKind::Lint => is_gate,
        RunKind::Types => is_gate || run.kind != RunKind::Test,
        RunKind::Build => {
            is_gate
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

/// Either path may be the longer: a bare name in the report, an ending such as `.spec.ts`, the end of a name
/// with spaces, or an absolute path.
fn is_same_file(claimed: &str, changed: &str) -> bool {
    let end = claimed.rsplit(".../").next().unwrap_or(claimed);
    let claimed = Path::new(end.trim_start_matches("../").trim_start_matches("~/"));
    Path::new(changed).ends_with(claimed.strip_prefix("/").unwrap_or(claimed))
        || claimed.ends_with(changed)
        || end.starts_with(['.', '_']) && changed.ends_with(end)
        || changed.ends_with(&format!(" {}", claimed.display()))
}

fn brief(command: &str) -> String {
    let start = &command[..command.floor_char_boundary(MAX_COMMAND_BYTES)];
    if start.len() < command.len() { format!("{start}…") } else { start.to_owned() }
}
