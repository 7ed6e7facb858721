//! `depute undo` and `depute redo`

use depute_display::list;
use depute_undo::{Conflicts, Outcome, Turn, Undo};
use serde_json::json;

use crate::context::Context;
use crate::error::Failure;
use crate::output::{local_time, print, print_json, print_table};

#[derive(clap::Args)]
pub struct Args {
    /// Show what can be undone, newest first
    #[arg(long, conflicts_with_all = ["skip_conflicts", "force"])]
    list: bool,
    /// Print the list as a JSON array
    #[arg(long, requires = "list")]
    json: bool,
    #[command(flatten)]
    conflicts: ConflictFlags,
}

#[derive(clap::Args)]
pub struct ConflictFlags {
    /// Keep the files that have changed since or cannot be restored, and do the rest
    #[arg(long)]
    skip_conflicts: bool,
    /// Include the files that have changed since or may be yours. They are set aside, and not lost
    #[arg(long, conflicts_with = "skip_conflicts")]
    force: bool,
}

pub fn undo(context: &Context, args: &Args) -> Result<(), Failure> {
    with_undo(context, &args.conflicts, |undo| {
        if args.list {
            return print_turns(&undo.journal()?.active_turns(), args.json);
        }
        print_outcome(context, "undo", undo.undo()?)?;
        Ok(print("Nothing was destroyed: `depute redo` takes this back.")?)
    })
}

pub fn redo(context: &Context, flags: &ConflictFlags) -> Result<(), Failure> {
    with_undo(context, flags, |undo| print_outcome(context, "redo", undo.redo()?))
}

fn with_undo(
    context: &Context,
    flags: &ConflictFlags,
    work: impl FnOnce(Undo<'_>) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let conflicts = match flags {
        ConflictFlags { force: true, .. } => Conflicts::Force,
        ConflictFlags { skip_conflicts: true, .. } => Conflicts::Skip,
        _ => Conflicts::Refuse,
    };
    let (tracker, workspace) = (&*context.tracker()?, context.workspace.root());
    work(Undo { store: context.store()?, workspace, tracker, own: None, conflicts })
}

fn print_outcome(context: &Context, verb: &str, outcome: Option<Outcome>) -> Result<(), Failure> {
    let workspace = context.workspace.root().display();
    let outcome = outcome
        .ok_or_else(|| Failure::failed(format!("there is nothing to {verb} in {workspace}")))?;
    Ok(outcome.lines().into_iter().try_for_each(print)?)
}

fn print_turns(turns: &[&Turn], json: bool) -> Result<(), Failure> {
    if json {
        let entry = |turn: &&Turn| json!({"session": turn.session.id, "prompt": turn.title, "changed_at": turn.last_changed_at(), "files": turn.files()});
        return Ok(print_json(&turns.iter().map(entry).collect::<Vec<_>>())?);
    }
    if turns.is_empty() {
        return Ok(print("There is nothing to undo.")?);
    }
    let row = |turn: &&Turn| {
        [
            local_time(turn.last_changed_at()),
            turn.session.id.clone(),
            turn.title.clone(),
            list(&turn.files(), 80),
        ]
    };
    Ok(print_table(["CHANGED", "SESSION", "PROMPT", "FILES"], turns.iter().map(row))?)
}
