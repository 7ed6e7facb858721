use std::fs;
use std::path::PathBuf;

use depute_report::session_page;

use crate::context::Context;
use crate::error::Failure;
use crate::output::note;

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_name = "ID|last", default_value = "last")]
    session: String,
    /// The HTML file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

pub fn run(context: &Context, args: &Args) -> Result<(), Failure> {
    let (store, info) = context.session(&args.session)?;
    let session = store.read(info)?;
    let path = args.output.display();
    fs::write(&args.output, session_page(&session.info.id, &session.entries)).map_err(|error| {
        Failure::failed(format!(
            "cannot write {path}: {error}. Give -o a file in a writable folder."
        ))
    })?;
    note(format!("Wrote {path}"));
    Ok(())
}
