//! `depute sessions`

use std::time::Duration;

use depute_agent::Place;
use depute_display::{cost, count, tokens};
use depute_log::{SessionInfo, now};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::context::Context;
use crate::error::Failure;
use crate::output::{note, print, print_json, print_table};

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
    let mut store = context.store()?;
    let doomed = match &args.action {
        None | Some(Action::List) => return list(&store.list()?, args.json),
        Some(Action::Delete { ids }) => ids
            .iter()
            .map(|id| store.find(id, context.workspace.root()))
            .collect::<Result<Vec<_>, _>>()?,
        Some(Action::Prune { older_than }) => {
            let age = u64::from(*older_than) * DAY_MS;
            Place::new(context.workspace.clone(), &context.dirs()?)
                .tracker
                .prune(Duration::from_millis(age));
            let is_old = |info: &SessionInfo| {
                !info.status.is_alive() && now().saturating_sub(info.updated) >= age
            };
            store.list()?.into_iter().filter(is_old).collect()
        }
    };
    doomed.iter().try_for_each(|info| store.delete(info))?;
    if let Err(error) = store.shrink() {
        note(format!("warning: the store's file was not shrunk: {error}"));
    }
    Ok(if args.json {
        print_json(&doomed)
    } else {
        print(format!("Deleted {}.", count(doomed.len() as u64, "session")))
    }?)
}

fn list(sessions: &[SessionInfo], json: bool) -> Result<(), Failure> {
    if json {
        return Ok(print_json(&sessions)?);
    }
    if sessions.is_empty() {
        return Ok(print("No sessions yet. Start one with: depute run PROMPT")?);
    }
    let zone = TimeZone::system();
    let row = |info: &SessionInfo| {
        let updated = Timestamp::from_millisecond(info.updated.cast_signed())
            .unwrap_or_default()
            .to_zoned_datetime(zone.clone());
        [
            info.id.clone(),
            updated.strftime("%Y-%m-%d %H:%M").to_string(),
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
