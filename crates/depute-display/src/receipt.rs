//! The parts of a receipt that every front end shows in the same words.

use depute_log::{CommandRun, Receipt, Run};

use crate::{printable, truncate_line};

const COMMAND_BYTES: usize = 60;

/// Returns titled lists of the results of an agent's runs. Empty lists are left out.
pub fn receipt_facts(receipt: &Receipt) -> Vec<(&'static str, Vec<String>)> {
    let mut latest: Vec<&Run> = Vec::new();
    for run in receipt.runs.iter().rev() {
        if !latest.iter().any(|later| (later.kind, &later.command) == (run.kind, &run.command)) {
            latest.push(run);
        }
    }
    let runs =
        latest.iter().map(|run| format!("{} {} {}", run.kind, quoted(&run.command), run.result()));
    let commits = receipt.commits.iter().map(|commit| {
        format!("{} {}", commit.hash.as_deref().unwrap_or("(hash not shown)"), commit.subject)
    });
    let mut facts = vec![
        (
            "failed and not run again",
            receipt.failing.iter().map(|command| quoted(command)).collect(),
        ),
        ("changed since tests last passed", receipt.untested.clone()),
        ("results, latest first", runs.collect()),
        ("commits", commits.collect()),
    ];
    facts.retain(|(_, items)| !items.is_empty());
    facts
}

/// Lists the files that the agent opened with any tool, with the line count of each file that it saw only in part.
pub fn files_read(receipt: &Receipt) -> Vec<String> {
    let is_counted = |path: &&String| receipt.shown.iter().any(|shown| shown.path == **path);
    let others = receipt.read.iter().filter(|path| !is_counted(path)).cloned();
    receipt.shown.iter().map(ToString::to_string).chain(others).collect()
}

/// Describes how a command ended. A failed stage that the exit code hides is named, as in "exit 0 (pytest: 1)".
pub fn command_ending(run: &CommandRun) -> String {
    let Some(code) = run.exit else { return "stopped".to_owned() };
    // A program exits with 141 (SIGPIPE) when its reader closes the pipe, which is not a failure.
    let hidden =
        run.stages.iter().find(|stage| code == 0 && !matches!(stage.exit, None | Some(0 | 141)));
    match hidden.and_then(|stage| stage.command.split(' ').next().zip(stage.exit)) {
        Some((program, hidden)) => format!("exit 0 ({program}: {hidden})"),
        None => format!("exit {code}"),
    }
}

fn quoted(command: &str) -> String {
    format!("`{}`", truncate_line(&printable(command), COMMAND_BYTES))
}
