//! `depute man`, which `scripts/release` runs.

use std::path::PathBuf;

use clap::CommandFactory;

use crate::cli::Cli;
use crate::error::Failure;

#[derive(clap::Args)]
pub struct Args {
    /// Where the pages go
    folder: PathBuf,
}

pub fn run(Args { folder }: &Args) -> Result<(), Failure> {
    std::fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(Cli::command(), folder))
        .map_err(|error| Failure::failed(format!("cannot write in {}: {error}", folder.display())))
}
