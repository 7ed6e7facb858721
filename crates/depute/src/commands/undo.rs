//! `depute undo`

use depute_agent::Place;
use depute_display::count;
use depute_log::Redactor;
use depute_tree::{Conflicts, undo_last_turn};

use crate::context::Context;
use crate::error::Failure;
use crate::output::print;

#[derive(clap::Args)]
pub struct Args {
    /// Keep the files that have changed since or cannot be restored, and revert the rest
    #[arg(long)]
    skip_conflicts: bool,
}

/// Goes back through the workspace's sessions, the latest first, to the first turn that left a change.
pub fn run(context: &Context, args: &Args) -> Result<(), Failure> {
    let conflicts = if args.skip_conflicts { Conflicts::Skip } else { Conflicts::Refuse };
    let place = Place::new(context.workspace.clone(), &context.dirs()?);
    for info in context
        .store()?
        .list()?
        .into_iter()
        .filter(|info| info.workspace == context.workspace.root())
    {
        let log = context.store()?.resume(info, Redactor::default())?;
        if let Some(paths) = undo_last_turn(&log, &place.tracker, 0, conflicts)? {
            print(format!(
                "Put back {} from session {}:",
                count(paths.len() as u64, "file"),
                log.id()
            ))?;
            return Ok(paths.iter().try_for_each(|path| print(format!("  {path}")))?);
        }
    }
    Err(Failure::failed(format!(
        "there is nothing to undo in {}",
        context.workspace.root().display()
    )))
}
