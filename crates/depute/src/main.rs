//! The `depute` command: one file for each subcommand, under `commands`.

mod attempts;
mod bar;
mod cli;
mod commands;
mod context;
mod error;
mod flags;
mod logging;
mod notices;
mod output;
mod progress;
mod resume;
mod signals;
mod stdin;
#[cfg(feature = "otel")]
mod telemetry;

use std::process::ExitCode;

use clap::Parser;

use crate::cli::Cli;
use crate::error::Failure;

/// The agents mostly wait, so a few threads drive any number of them.
const MAX_WORKER_THREADS: usize = 4;
const MAX_BLOCKING_THREADS: usize = 32;

fn main() -> ExitCode {
    depute_pdf::serve_if_asked().unwrap_or_else(|| match Cli::try_parse() {
        Ok(cli) if cli.is_hook() => run(cli).unwrap_or_else(Failure::let_pass),
        Ok(cli) => run(cli).unwrap_or_else(Failure::report),
        Err(error) if error.use_stderr() && std::env::args_os().any(|word| word == "--hook") => {
            Failure::usage(error.to_string().trim_start_matches("error: ").trim_end()).let_pass()
        }
        Err(error) => error.exit(),
    })
}

fn run(cli: Cli) -> Result<ExitCode, Failure> {
    raise_open_file_limit();
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(cores.min(MAX_WORKER_THREADS))
        .max_blocking_threads(MAX_BLOCKING_THREADS)
        .enable_all()
        .build()?;
    let outcome = runtime.block_on(commands::dispatch(cli));
    #[cfg(feature = "otel")]
    runtime.block_on(telemetry::finish());
    // A thread that is reading stdin would otherwise hold the process open.
    runtime.shutdown_background();
    outcome
}

/// Each child that waits on a model holds a socket, and the usual soft limit is 1,024 or less.
fn raise_open_file_limit() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    const WANTED: u64 = 10_240;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    if current.is_some_and(|current| current < WANTED) {
        let current = Some(maximum.unwrap_or(WANTED).min(WANTED));
        let _ = setrlimit(Resource::Nofile, Rlimit { current, maximum });
    }
}
