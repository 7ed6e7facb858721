//! One file for each command.

pub mod acp;
pub mod audit;
pub mod completions;
pub mod doctor;
pub mod eval;
pub mod listings;
pub mod man;
pub mod map;
pub mod mcp;
pub mod models;
pub mod refs;
pub mod report;
pub mod run;
pub mod sessions;
pub mod show;
pub mod tui;
pub mod undo;
pub mod worker;
pub mod worktrees;

use std::process::ExitCode;

use crate::cli::{Cli, Command};
use crate::context::Context;
use crate::error::Failure;
use crate::flags::RunFlags;

pub async fn dispatch(cli: Cli) -> Result<ExitCode, Failure> {
    let context = Context::new(&cli.workspace, cli.trust)?;
    crate::logging::start(&context)?;
    let Some(command) = cli.command else {
        return tui::run(&context, cli).await;
    };
    if cli.flags != RunFlags::default()
        || cli.resume.session().is_some()
        || cli.prompt.is_some()
        || cli.attempts.attempts.is_some()
    {
        return Err(Failure::usage(
            "put options and the prompt after the command, as in `depute run --model NAME PROMPT`",
        ));
    }
    match command {
        Command::Run(args) => return run::run(&context, args).await,
        Command::Map(args) => return map::run(&context, args).await,
        Command::Eval(args) => return eval::run(&context, args).await,
        Command::Audit(args) => return audit::run(&context, &args),
        Command::Doctor(args) => return doctor::run(&context, args).await,
        Command::Mcp(args) => mcp::run(&context, args).await?,
        Command::Acp(flags) => acp::run(&context, flags).await?,
        Command::Worker(args) => worker::run(&context, args).await?,
        Command::Sessions(args) => sessions::run(&context, args)?,
        Command::Show(args) => show::run(&context, &args)?,
        Command::Report(args) => report::run(&context, &args)?,
        Command::Undo(args) => undo::undo(&context, &args)?,
        Command::Redo(flags) => undo::redo(&context, &flags)?,
        Command::Worktrees(args) => worktrees::run(&context, args)?,
        Command::Agents(args) => listings::agents(&context, &args)?,
        Command::Skills(args) => listings::skills(&context, &args)?,
        Command::Models(args) => models::run(&context, args).await?,
        Command::Refs(args) => refs::run(&context, &args)?,
        Command::Completions(args) => completions::run(&args)?,
        Command::Man(args) => man::run(&args)?,
    }
    Ok(ExitCode::SUCCESS)
}
