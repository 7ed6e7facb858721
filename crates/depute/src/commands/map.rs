use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use depute_batch::{ItemFormat, Items, Map, MapRequest};
use depute_display::{cost, count, tokens};
use depute_log::Status;
use depute_tree::{Isolation, Task};
use serde_json::Value;

use crate::attempts::AttemptFlags;
use crate::bar::bar;
use crate::context::Context;
use crate::error::{Failure, exit_code};
use crate::flags::RunFlags;
use crate::output::{note, print_json, reader_has_gone};
use crate::progress::note_warnings;
use crate::signals;

const MAX_SCHEMA_BYTES: u64 = 1 << 20;

#[derive(clap::Args)]
#[command(
    mut_arg("agent", |arg| arg.help("The children's type [default: code]")),
    mut_arg("check", |arg| arg.help("A command that must pass for each item. Placeholders are filled in and quoted")),
    mut_arg("review", |arg| arg.help("Have a fresh, read-only agent judge each item's result")),
    mut_arg("max_turns", |arg| arg.help("Each child's turn limit [default: its type's]"))
)]
pub struct Args {
    /// Each child's prompt. {item} and {COLUMN} are filled in
    template: String,
    /// Lines, CSV, TSV, JSON Lines or a JSON array; - for stdin
    #[arg(long, value_name = "FILE")]
    items: PathBuf,
    /// How to read the items [default: by the file's name and content]
    #[arg(long, value_name = "lines|csv|json")]
    format: Option<ItemFormat>,
    /// A JSON Schema that each report must meet
    #[arg(long, value_name = "FILE|JSON")]
    schema: Option<String>,
    /// Give each child a checkout of its own
    #[arg(long, value_parser = ["worktree"])]
    isolation: Option<String>,
    /// Run the children on workers
    #[arg(long)]
    remote: bool,
    /// Do every item, even if an earlier run is unfinished
    #[arg(long)]
    fresh: bool,
    #[command(flatten)]
    attempts: AttemptFlags,
    #[command(flatten)]
    flags: RunFlags,
}

pub async fn run(context: &Context, args: Args) -> Result<ExitCode, Failure> {
    let mut options = args.attempts.added_to(args.flags.into_options(context)?, args.remote);
    let attempts = options.attempts.take();
    if args.remote {
        context.require_workers(&options)?;
    }
    let task = Task {
        prompt: args.template,
        agent_type: options.agent_type.take(),
        max_turns: options.flags.max_turns.take(),
        check: options.check.take(),
        review: std::mem::take(&mut options.review),
        schema: args.schema.as_deref().map(read_schema).transpose()?,
        isolation: args.isolation.map(|_| Isolation::Worktree),
        remote: args.remote,
        attempts: attempts.as_ref().map(|attempts| attempts.count),
        thrifty: attempts.as_ref().is_some_and(|attempts| attempts.thrifty),
        model: attempts.map(|attempts| attempts.models.join(",")),
        ..Task::default()
    };
    let source = if is_stdin(&args.items) { args.items } else { std::path::absolute(args.items)? };
    let request = MapRequest { task, source, format: args.format, fresh: args.fresh };
    let items = read_items(&request)?;
    items.notes.iter().for_each(note);

    let map = Map::open(options, request, items).await?;
    let (session, done) = (map.session(), map.done_before());
    note_warnings(session.config());
    if done > 0 {
        note(format!("An earlier run completed {done} of these items. --fresh does them again."));
    }
    let shutdown = session.interruption();
    signals::on_interrupt(move || shutdown.cancel())?;

    let (progress, mut failures, mut printed) = (bar(map.item_count()), 0_u64, Ok(()));
    let above_bar = progress.clone();
    crate::notices::follow(session.log(), move |line| above_bar.suspend(|| note(line)));
    let shares_terminal = io::stdout().is_terminal();
    let result = map
        .run(|item| {
            let line = || print_json(item);
            if let Err(error) = if shares_terminal { progress.suspend(line) } else { line() } {
                printed = Err(error);
            }
            if printed.is_err() || reader_has_gone() {
                session.interrupt();
            }
            if item.status != Status::Completed {
                failures += 1;
                if let Some(error) = item.error.as_ref().filter(|_| failures == 1) {
                    progress.suspend(|| note(format!("item {} failed: {error}", item.index + 1)));
                }
                progress.set_message(format!("{failures} not completed"));
            }
            progress.inc(1);
        })
        .await;
    progress.finish_and_clear();
    printed?;
    let result = result?;
    result.error.iter().for_each(|error| note(format!("error: {error}")));
    note(format!(
        "{} of {} completed · {} tokens · {} · session {}",
        progress.position() - failures,
        count(map.item_count() as u64, "item"),
        tokens(result.usage.total()),
        cost(result.usage.cost_usd),
        result.session
    ));
    if result.status != Status::Completed {
        note("Run the same command again to do the rest.");
    }
    Ok(exit_code(result.status))
}

fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

fn read_items(request: &MapRequest) -> Result<Items, Failure> {
    if is_stdin(&request.source) {
        return Ok(request.read_items(io::stdin().lock())?);
    }
    let file = File::open(&request.source).map_err(|error| {
        Failure::usage(format!("--items {}: {error}", request.source.display()))
    })?;
    Ok(request.read_items(file)?)
}

fn read_schema(given: &str) -> Result<Value, Failure> {
    let text = if given.trim_start().starts_with('{') {
        given.to_owned()
    } else {
        depute_files::read_text(&std::path::absolute(given)?, MAX_SCHEMA_BYTES)
            .map_err(|error| Failure::usage(format!("--schema: {error}")))?
    };
    serde_json::from_str(&text)
        .map_err(|error| Failure::usage(format!("--schema is not JSON: {error}")))
}
