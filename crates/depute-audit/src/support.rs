//! Holding claims against the record of what was done.

use std::collections::HashSet;
use std::path::Path;

use crate::claim::covers_all_tests;
use crate::{Claim, ClaimKind, Ran};

const MAX_COMMAND_BYTES: usize = 80;

/// What an agent really did.
#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    /// The files that it created, changed or deleted.
    pub changed: &'a [String],
    /// In the order in which they ran.
    pub commands: &'a [Ran<'a>],
}

/// One sentence of facts for each claim that the record does not support, without repeats.
pub fn unsupported(claims: &[Claim], record: &Record) -> Vec<String> {
    let claims_tests = claims.iter().any(|claim| claim.kind == ClaimKind::TestsPass);
    let test_runs: Vec<&Ran> =
        record.commands.iter().filter(|ran| claims_tests && ran.runs_tests()).collect();
    let mut seen = HashSet::new();
    let facts = claims.iter().filter_map(|claim| match &claim.kind {
        ClaimKind::Wrote { path } => (!record.changed.iter().any(|changed| is_same_file(path, changed)))
            .then(|| format!("The report says that {path} was written or changed, but no change to it is recorded.")),
        ClaimKind::Changed => record
            .changed
            .is_empty()
            .then(|| "The report says that something was changed or fixed, but no file was changed.".to_owned()),
        ClaimKind::TestsPass => {
            against_passing(&claim.sentence, &test_runs).map(|fact| format!("The report says that tests pass, but {fact}."))
        }
    });
    facts.filter(|fact| seen.insert(fact.clone())).collect()
}

/// Either path may be the longer: a bare name in the report, the end of a name with spaces, or an absolute path.
fn is_same_file(claimed: &str, changed: &str) -> bool {
    let claimed = Path::new(claimed.trim_start_matches("../").trim_start_matches("~/"));
    Path::new(changed).ends_with(claimed)
        || claimed.ends_with(changed)
        || changed.ends_with(&format!(" {}", claimed.display()))
}

fn against_passing(sentence: &str, runs: &[&Ran]) -> Option<String> {
    let Some(latest) = runs.last() else { return Some("no test command was run".to_owned()) };
    let named = runs.iter().rfind(|ran| sentence.contains(&format!("`{}`", ran.command)));
    let run = named.filter(|named| !latest.command.contains(named.command)).unwrap_or(latest);
    if let Some(fault) = run.fault() {
        return Some(format!("the latest run, `{}`, {fault}", brief(run.command)));
    }
    let wider =
        runs.iter().rfind(|other| covers_all_tests(sentence) && run.is_narrower_than(other))?;
    Some(format!(
        "`{}` {}, and only part of it was run again",
        brief(wider.command),
        wider.fault()?
    ))
}

fn brief(command: &str) -> String {
    let start = command[..command.floor_char_boundary(MAX_COMMAND_BYTES)]
        .lines()
        .next()
        .unwrap_or_default();
    if start.len() < command.trim_end().len() { format!("{start}…") } else { start.to_owned() }
}
