//! Opens the terminal UI, which is what `depute` does without a command.

use std::io::{IsTerminal, stdin, stdout};
use std::process::ExitCode;

use depute_display::{one_line, truncate_line};
use depute_log::Status;
use depute_tree::Options;
use depute_tui::TuiError;

use crate::cli::Cli;
use crate::context::Context;
use crate::error::{Failure, exit_code};
use crate::output::note;
use crate::progress::totals;

pub async fn run(context: &Context, cli: Cli) -> Result<ExitCode, Failure> {
    let is_dumb = context.env.get("TERM").is_some_and(|term| term == "dumb");
    if !stdin().is_terminal() || !stdout().is_terminal() || is_dumb {
        return Err(Failure::usage(
            "the terminal UI needs a terminal. In a script or a pipe, use: depute run PROMPT",
        ));
    }
    let options = Options { resume: cli.resume.session(), ..cli.flags.into_options(context)? };
    let options = cli.attempts.added_to(options, false);
    let exit = depute_tui::run(options, cli.prompt).await.map_err(|error| match error {
        TuiError::Session(error) => error.into(),
        TuiError::Terminal(error) => Failure::failed(error),
        TuiError::Refused(cause) => Failure::Usage(cause),
    })?;
    for command in &exit.stopped_commands {
        note(format!(
            "Stopped the background command `{}`.",
            one_line(&truncate_line(command, 200))
        ));
    }
    if let Some(result) = exit.result {
        note(format!("{}\nGo on with: depute --resume {}", totals(&result), result.session));
    }
    Ok(if exit.by_signal { exit_code(Status::Interrupted) } else { ExitCode::SUCCESS })
}
