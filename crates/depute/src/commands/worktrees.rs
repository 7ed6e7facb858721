use depute_display::{count, list};
use depute_log::{AgentId, Event, Redactor};
use depute_model::Content;
use depute_snapshot::{Change, Conflict, Error, Merged, OnConflict, Worktrees};
use depute_tree::Take;
use depute_undo::{Pending, Recorder, recover_pending};

use crate::context::Context;
use crate::error::Failure;
use crate::output::{print, print_json, print_table};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print the list as a JSON array
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the worktrees that hold work (the default)
    List,
    /// Print a worktree's work as a diff
    Diff(Named),
    /// Apply a worktree's work to the workspace: all of it, or on a conflict none
    Merge {
        #[command(flatten)]
        named: Named,
        /// On a conflict, merge all the same and write conflict markers
        #[arg(long)]
        markers: bool,
    },
    /// Take another try in place of the one that was merged
    Take(Named),
    /// Remove a worktree and its work
    #[command(alias = "discard")]
    Drop(Named),
}

#[derive(clap::Args)]
struct Named {
    /// The worktree's name or, where that is clear, its agent's id
    name: String,
}

pub fn run(context: &Context, args: Args) -> Result<(), Failure> {
    let keys = context.keys()?;
    let store = depute_tree::worktrees(&context.dirs()?, context.workspace.root(), &keys);
    let all = store.list().map_err(Failure::usage)?;
    let find = |Named { name }| {
        let matching: Vec<_> = all
            .iter()
            .map(|info| &info.name)
            .filter(|known| **known == name || known.ends_with(&format!("-{name}")))
            .collect();
        match matching[..] {
            [only] => Ok(only),
            [] => Err(Failure::usage(format!(
                "there is no worktree `{name}`. `depute worktrees` lists them"
            ))),
            _ => Err(Failure::usage(format!(
                "`{name}` may mean {}. Give the whole name",
                list(&matching, 500)
            ))),
        }
    };
    match args.action.unwrap_or(Action::List) {
        Action::List if args.json => print_json(&all)?,
        Action::List if all.is_empty() => print("No worktrees.")?,
        Action::List => {
            print_table(
                ["NAME", "REF", "CHANGED"],
                all.iter()
                    .map(|info| [info.name.clone(), info.reference.clone(), list(&info.files, 80)]),
            )?;
        }
        Action::Diff(named) => {
            let diff = store.diff(find(named)?).map_err(Failure::failed)?;
            print(diff.strip_suffix('\n').unwrap_or(&diff))?;
        }
        Action::Merge { named, markers } => {
            let on_conflict = if markers { OnConflict::Mark } else { OnConflict::Refuse };
            let (files, conflicts) = merge(context, &store, keys, find(named)?, on_conflict)?;
            print(format!("Merged {}.", count(files as u64, "file")))?;
            if !conflicts.is_empty() {
                print(format!(
                    "Now resolve these conflicts:\n{}",
                    Conflict::to_resolve(&conflicts)
                ))?;
            }
        }
        Action::Take(named) => {
            let name = find(named)?;
            let files = take(context, &store, keys, name)?;
            print(format!("Took {name}: {}", list(&files, 500)))?;
        }
        Action::Drop(named) => {
            let name = find(named)?;
            store.discard(name).map_err(Failure::failed)?;
            print(format!("Dropped {name}."))?;
        }
    }
    Ok(())
}

/// Records the merge in a session of its own, so that undo takes it back like a turn. Returns the number of files,
/// and the conflicts that they hold.
fn merge(
    context: &Context,
    store: &Worktrees,
    keys: Redactor,
    name: &str,
    on_conflict: OnConflict,
) -> Result<(usize, Vec<Conflict>), Failure> {
    let tracker = depute_tree::tracker(&context.workspace, &context.dirs()?, &keys);
    let log = context.store()?.create(context.workspace.root(), keys)?;
    let content = Content { text: format!("depute worktrees merge {name}"), images: Vec::new() };
    log.append(AgentId::MAIN, Event::Said { content, attached: None })?;
    let (recorder, mut pending) = (Recorder::new(&log), Pending::default());
    let announce = |changes: &[Change]| {
        recorder.begin_write(AgentId::MAIN, changes, None).map(|begun| pending = begun)
    };
    let merged = store.merge(name, on_conflict, (&tracker, log.id()), announce);
    let Merged { changes, conflicts } = merged.map_err(|error| match error {
        Error::Conflict(conflicts) => Failure::failed(format!(
            "nothing was merged, and both sides are intact. To resolve these conflicts in your files, merge with \
             --markers.\n{}",
            Conflict::explain(&conflicts, |_| true)
        )),
        other => Failure::failed(other),
    })?;
    let files = changes.len();
    let changed =
        Event::Changed { changes, uncertain: false, fingerprint: None, merged: None, during: None };
    pending.finish(&log, AgentId::MAIN, changed)?;
    recorder.close();
    Ok((files, conflicts))
}

/// Records the exchange in the session of the tries, which knows what is merged. Returns the files of the new try.
fn take(
    context: &Context,
    store: &Worktrees,
    keys: Redactor,
    name: &str,
) -> Result<Vec<String>, Failure> {
    let named = name.rsplit_once('-').and_then(|(session, id)| Some((session, id.parse().ok()?)));
    let (session, taken) = named.ok_or_else(|| Failure::usage(format!("{name} is not a try")))?;
    let (sessions, root) = (context.store()?, context.workspace.root());
    let info = sessions.find(session, root)?;
    if info.workspace != root {
        return Err(Failure::usage(format!(
            "{name} was made in another folder. Add -C {}",
            info.workspace.display()
        )));
    }
    let tracker = &depute_tree::tracker(&context.workspace, &context.dirs()?, &keys);
    let log = &sessions.resume(info, keys)?;
    recover_pending(log, tracker).map_err(Failure::failed)?;
    let recorder = &Recorder::new(log);
    let files = Take { log, recorder, tracker, store }.take(taken);
    recorder.close();
    files.map_err(Failure::failed)
}
