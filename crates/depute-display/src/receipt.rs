//! The parts of a receipt that every front end words alike.

use depute_log::{CommandRun, Receipt, Run};

use crate::{printable, truncate_line};

const COMMAND_BYTES: usize = 60;

/// Titled lists of what came of an agent's runs. Empty ones are left out.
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

/// The files that it opened with any tool, and how much it saw of those that it did not see whole.
pub fn files_read(receipt: &Receipt) -> Vec<String> {
    let is_counted = |path: &&String| receipt.shown.iter().any(|shown| shown.path == **path);
    let others = receipt.read.iter().filter(|path| !is_counted(path)).cloned();
    receipt.shown.iter().map(ToString::to_string).chain(others).collect()
}

/// Such as "exit 0 (pytest: 1)", where a part failed and the whole does not show it.
pub fn command_ending(run: &CommandRun) -> String {
    let Some(code) = run.exit else { return "stopped".to_owned() };
    // A program ends with 141 when its reader has had enough.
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
