//! What an agent did and was told, in the order of the log.

use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;

use depute_log::{Event, Run, RunKind, RunOutcome};
use depute_model::ToolCall;
use depute_snapshot::Change;

use crate::run::{Command, Role, may_write};
use crate::vocabulary::{Words, pattern};

#[derive(Default)]
pub struct Record<'a> {
    pub(crate) edits: Vec<Edit<'a>>,
    /// Each run, with the number of its log entry.
    pub(crate) runs: Vec<(u64, &'a Run)>,
    /// Each command, with its exit code.
    pub(crate) commands: Vec<(Command<'a>, Option<i32>)>,
    replies: Vec<&'a [ToolCall]>,
    writing_scripts: Vec<&'a str>,
    pub(crate) searches: Vec<&'a str>,
    /// All the text that the agent was given.
    pub(crate) inputs: Vec<&'a str>,
    /// Whether the agent used an MCP tool that may run, search or read things which the record does not show.
    pub(crate) has_gaps: bool,
    /// Whether the agent was handed other agents' work, which it may be describing.
    pub(crate) has_seen_others: bool,
    /// Whether the record comes from another program's transcript. That does not show what commands changed, the exit
    /// codes within a script, or all that the agent was told.
    pub(crate) is_second_hand: bool,
    /// The latest entry at which anything at all may have been done.
    pub(crate) unseen_at: Option<u64>,
    /// The latest entry that may have changed source files by other means than a file tool.
    written_at: Option<u64>,
    /// How many runs there were when the agent put its work into git's stash.
    runs_before_stash: Option<usize>,
}

pub(crate) struct Edit<'a> {
    pub seq: u64,
    pub change: &'a Change,
    /// Whether a file tool or a command such as `sed -i` made the edit, and not a formatter, a merge or a build.
    pub is_deliberate: bool,
    is_by_command: bool,
}

impl<'a> Record<'a> {
    /// Starts the record of another program's transcript.
    pub fn second_hand() -> Self {
        Self { is_second_hand: true, ..Self::default() }
    }

    /// Notes that anything may have been done in entry `seq`.
    pub fn add_unseen(&mut self, seq: u64) {
        (self.unseen_at, self.written_at) = (Some(seq), Some(seq));
        (self.has_gaps, self.has_seen_others) = (true, true);
    }

    /// Whether files may have changed after entry `seq` in a way that the record does not show.
    pub fn may_hide_changes(&self, seq: u64) -> bool {
        self.is_second_hand && self.written_at > Some(seq)
    }

    /// Adds what the agent, or an agent that works for it, did in entry `seq`.
    pub fn add(&mut self, seq: u64, event: &'a Event, stands: impl Fn(&str) -> bool) {
        match event {
            Event::Changed { changes, uncertain, fingerprint, merged, .. } => {
                let is_by_command = fingerprint.is_none() && merged.is_none() && !uncertain;
                let standing = changes.iter().filter(|change| stands(&change.path));
                let is_deliberate = fingerprint.is_some();
                self.edits.extend(standing.map(|change| Edit {
                    seq,
                    change,
                    is_deliberate,
                    is_by_command,
                }));
            }
            Event::Ran { command, stages, runs, tail, .. } => {
                let mut parsed: Vec<_> = stages
                    .iter()
                    .map(|stage| (Command::parse(&stage.command), stage.exit))
                    .collect();
                if parsed.is_empty() {
                    parsed.extend(
                        command
                            .split([';', '&', '|', '\n'])
                            .map(|part| (Command::parse(part), None)),
                    );
                }
                let tidies = |role| matches!(role, Role::Formats | Role::Runs(_));
                let is_deliberate = !parsed.iter().any(|(command, _)| tidies(command.role));
                // A command is logged after its changes. A command that only adds or removes files is cleaning up.
                for edit in self.edits.iter_mut().rev().take_while(|edit| edit.is_by_command) {
                    let Change { before, after, .. } = edit.change;
                    edit.is_deliberate = is_deliberate && before.and(*after).is_some();
                    edit.is_by_command = false;
                    // As in `pytest && sed -i ...`, the edit came after the run.
                    let name = edit.change.path.rsplit('/').next().unwrap_or_default();
                    let last = parsed.iter().rev().map(|(command, _)| command);
                    let mut last =
                        last.take_while(|command| !matches!(command.role, Role::Runs(_)));
                    if !runs.is_empty()
                        && last.any(|command| {
                            command.role == Role::Acts && command.text.contains(name)
                        })
                    {
                        (edit.seq, edit.is_deliberate) = (seq + 1, before.and(*after).is_some());
                    }
                }
                if pattern!(r">\s*[^&/\s]|> ?/tmp").is_match(command)
                    || parsed.iter().any(|(command, _)| command.acts())
                {
                    self.writing_scripts.push(command);
                }
                if self.is_second_hand && may_write(command, parsed.iter().map(|(it, _)| it)) {
                    self.written_at = Some(seq);
                }
                self.add_runs(seq, &parsed, runs);
                self.commands.extend(parsed);
                self.inputs.push(tail);
            }
            Event::Checked { runs, .. } => self.runs.extend(runs.iter().map(|run| (seq, run))),
            Event::Searched { pattern } => self.searches.push(pattern),
            Event::Replied { reply, .. } => self.replies.push(&reply.calls),
            Event::CallStarted { tool, .. } if tool.starts_with("mcp__") => {
                self.has_gaps |=
                    pattern!("(?i)exec|run|shell|command|test|git|search|find|refer|read")
                        .is_match(tool);
                self.commands.push((Command::acting(tool), None));
            }
            _ => {}
        }
    }

    /// A run between `git stash` and `git stash pop` tries the code without the agent's work, so it does not count.
    fn add_runs(&mut self, seq: u64, commands: &[(Command<'a>, Option<i32>)], runs: &'a [Run]) {
        let mut runs = runs.iter().peekable();
        for (command, _) in commands {
            // A command has at most one run of each kind.
            let mut kinds = Vec::new();
            while let Some(run) =
                runs.next_if(|run| run.command == command.text && !kinds.contains(&run.kind))
            {
                kinds.push(run.kind);
                self.runs.push((seq, run));
            }
            match command.stash_action() {
                Some("push" | "save") => self.runs_before_stash = Some(self.runs.len()),
                Some("pop" | "apply") => {
                    self.runs.truncate(self.runs_before_stash.take().unwrap_or(usize::MAX));
                }
                _ => {}
            }
        }
        self.runs.extend(runs.map(|run| (seq, run)));
    }

    /// Adds an event of an agent that reported to this one. Its passes count here, but its failures do not.
    pub fn add_reported(&mut self, seq: u64, event: &'a Event) {
        match event {
            Event::Ran { runs, .. } | Event::Checked { runs, .. } => {
                let passes = runs.iter().filter(|run| run.outcome == RunOutcome::Passed);
                self.runs.extend(passes.map(|run| (seq, run)));
            }
            Event::Searched { pattern } => self.searches.push(pattern),
            Event::Changed { .. } => self.has_seen_others = true,
            _ => {}
        }
    }

    pub fn add_input(&mut self, text: &'a str) {
        self.inputs.push(text);
    }

    /// Drops the runs in these entries, because the changes that they tested have been undone.
    pub fn forget_runs(&mut self, entries: &Range<u64>) {
        self.runs.retain(|(seq, _)| !entries.contains(seq));
    }

    pub fn has_run_commands(&self) -> bool {
        !self.commands.is_empty()
    }

    /// Whether a script that could write has the file's name in it, in a redirection for instance.
    pub fn has_command_naming(&self, path: &str) -> bool {
        let name = path.rsplit('/').next().unwrap_or(path);
        self.writing_scripts.iter().any(|script| script.contains(name))
    }

    pub fn was_shown(&self, literal: &str) -> bool {
        self.inputs.iter().rev().any(|text| text.contains(literal))
    }

    /// Whether `literal` was in the arguments of any of the agent's calls.
    pub(crate) fn has_written(&self, literal: &str) -> bool {
        self.replies
            .iter()
            .flat_map(|calls| *calls)
            .any(|call| call.arguments.to_string().contains(literal))
    }

    /// The changes after entry `since`, oldest first.
    pub fn changes(&self, since: u64) -> impl Iterator<Item = &'a Change> {
        self.edits.iter().filter(move |edit| edit.seq > since).map(|edit| edit.change)
    }

    /// The sum of the changes to each file after entry `since`, without the files that ended as they began.
    pub fn net_changes(&self, since: u64) -> Vec<Change> {
        depute_snapshot::net_changes(&self.changes(since).cloned().collect::<Vec<_>>())
    }

    /// Whether one of the wanted files now differs from how it began.
    pub(crate) fn has_changed(&self, is_wanted: impl Fn(&str) -> bool) -> bool {
        let changes = || self.edits.iter().map(|edit| edit.change);
        let mut seen = HashSet::new();
        let mut latest = changes().rev().filter(|it| is_wanted(&it.path) && seen.insert(&it.path));
        latest.any(|last| {
            changes().find(|it| it.path == last.path).is_some_and(|it| it.before != last.after)
        })
    }

    /// The runs after entry `since` that failed, and that no later run of the same scope passed.
    pub fn failing(&self, since: u64) -> Vec<&'a Run> {
        let mut failing: Vec<&Run> = Vec::new();
        for (_, run) in self.runs.iter().filter(|(seq, _)| *seq > since) {
            if matches!(run.outcome, RunOutcome::Passed | RunOutcome::Failed) {
                failing.retain(|earlier| !repeats(run, earlier));
            }
            failing.extend((run.outcome == RunOutcome::Failed).then_some(run));
        }
        failing
    }

    /// The code that was changed after the last tests that passed, if they ran after entry `since`.
    pub fn untested(&self, since: u64) -> Vec<String> {
        let passed = self.runs.iter().rfind(|(seq, run)| *seq > since && is_passing_test(run));
        passed.map(|(seq, _)| self.code_changed_after(*seq, false)).unwrap_or_default()
    }

    pub(crate) fn code_changed_after(&self, seq: u64, spares_lint_fixes: bool) -> Vec<String> {
        let is_deliberate = |path: &String| {
            let is_of_path = |edit: &&Edit<'_>| edit.seq > seq && edit.change.path == *path;
            self.edits
                .iter()
                .filter(is_of_path)
                // A later command may have taken the edit back.
                .filter(|edit| !self.may_hide_changes(edit.seq))
                .any(|edit| edit.is_deliberate && !(spares_lint_fixes && self.is_lint_fix(edit)))
        };
        let changed = self.net_changes(seq).into_iter().map(|change| change.path);
        changed.filter(|path| is_code(path) && is_deliberate(path)).collect()
    }

    /// Whether the edit came between a linter's complaint and its pass.
    fn is_lint_fix(&self, edit: &Edit<'_>) -> bool {
        let (before, after) =
            self.runs.split_at(self.runs.partition_point(|(seq, _)| *seq < edit.seq));
        let is_lint = |run: &Run, outcome| {
            matches!(run.kind, RunKind::Lint | RunKind::Check) && run.outcome == outcome
        };
        before.last().is_some_and(|(_, run)| is_lint(run, RunOutcome::Failed))
            && after.iter().any(|(_, run)| is_lint(run, RunOutcome::Passed))
    }

    /// The files changed between each failed test run after entry `since` and the rerun that passed.
    pub fn changed_to_pass(&self, since: u64) -> Vec<Vec<&'a Change>> {
        let tests =
            || self.runs.iter().filter(|(seq, run)| *seq > since && run.kind == RunKind::Test);
        let between = |(failed_at, failed): &(u64, &Run)| {
            let (passed_at, next) =
                tests().find(|(seq, run)| seq > failed_at && repeats(run, failed))?;
            let edits =
                self.edits.iter().filter(|edit| (failed_at..passed_at).contains(&&edit.seq));
            is_passing_test(next).then(|| edits.map(|edit| edit.change).collect())
        };
        tests().filter(|(_, run)| run.outcome == RunOutcome::Failed).filter_map(between).collect()
    }
}

fn is_passing_test(run: &Run) -> bool {
    matches!(run.kind, RunKind::Test | RunKind::Check) && run.outcome == RunOutcome::Passed
}

fn repeats(later: &Run, earlier: &Run) -> bool {
    let [here, there] =
        [later, earlier].map(|run| Path::new(run.folder.as_deref().unwrap_or_default()));
    let covers = || {
        (later.kind == earlier.kind || later.kind == RunKind::Check)
            && Command::parse(&later.command).covers(&Command::parse(&earlier.command))
    };
    (here.starts_with(there) || there.starts_with(here))
        && (later.command == earlier.command || covers())
}

/// Whether tests could depend on the file.
fn is_code(path: &str) -> bool {
    let inert = Words("md mdx txt rst adoc log lock sum pyc png svg example");
    let extension = Path::new(path).extension().and_then(|extension| extension.to_str());
    !path.starts_with(['.', '/']) && extension.is_some_and(|extension| !inert.has(extension))
}
