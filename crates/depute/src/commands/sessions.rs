use depute_display::{cost, count, tokens};
use depute_log::{SessionInfo, Store, now};

use crate::context::Context;
use crate::error::Failure;
use crate::output::{local_time, note, print, print_json, print_table};

const DAY_MS: u64 = 24 * 60 * 60 * 1_000;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print a JSON array
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List sessions, the latest first (the default)
    List,
    /// Delete sessions
    #[command(alias = "rm")]
    Delete {
        #[arg(required = true, value_name = "ID|last")]
        ids: Vec<String>,
    },
    /// Delete the sessions, and the file contents kept for undo, that have not been used for some days
    Prune {
        #[arg(long, value_name = "DAYS", default_value_t = 30)]
        older_than: u32,
    },
}

pub fn run(context: &Context, args: Args) -> Result<(), Failure> {
    let open = || Ok::<_, Failure>(Store::open_to_delete(&context.dirs()?.state)?);
    let (mut store, mut to_delete) = match &args.action {
        None | Some(Action::List) => return list(&context.store()?.list()?, args.json),
        Some(Action::Delete { ids }) => {
            let store = open()?;
            let named = ids.iter().map(|id| store.find(id, context.workspace.root()));
            let mut named = named.collect::<Result<Vec<_>, _>>()?;
            named.sort_by(|a, b| a.id.cmp(&b.id));
            named.dedup_by(|a, b| a.id == b.id);
            (store, named)
        }
        Some(Action::Prune { older_than }) => {
            let (store, age) = (open()?, u64::from(*older_than) * DAY_MS);
            let mut old = store.all()?;
            old.retain(|info| now().saturating_sub(info.updated) >= age && !store.is_in_use(info));
            (store, old)
        }
    };
    depute_undo::delete_sessions(&mut store, &to_delete, &*context.tracker()?)?;
    to_delete.retain(|info| info.agents > 0);
    if let Err(error) = store.shrink() {
        note(format!("warning: the store's file was not shrunk: {error}"));
    }
    Ok(if args.json {
        print_json(&to_delete)
    } else {
        print(format!("Deleted {}.", count(to_delete.len() as u64, "session")))
    }?)
}

fn list(sessions: &[SessionInfo], json: bool) -> Result<(), Failure> {
    if json {
        return Ok(print_json(&sessions)?);
    }
    if sessions.is_empty() {
        return Ok(print("No sessions yet. Start one with: depute run PROMPT")?);
    }
    let row = |info: &SessionInfo| {
        [
            info.id.clone(),
            local_time(info.updated),
            info.status.to_string(),
            info.agents.to_string(),
            tokens(info.tokens),
            info.cost_usd.map_or_else(|| "-".to_owned(), |usd| cost(Some(usd))),
            info.workspace.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            info.title.clone(),
        ]
    };
    Ok(print_table(
        ["ID", "UPDATED", "STATUS", "AGENTS", "TOKENS", "COST", "PROJECT", "PROMPT"],
        sessions.iter().map(row),
    )?)
}
