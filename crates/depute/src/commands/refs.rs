use crate::context::Context;
use crate::error::Failure;
use crate::output::{note, print, print_json};

#[derive(clap::Args)]
pub struct Args {
    /// A name, such as parse_date, module.parse_date or Class.method
    symbol: String,
    /// Report only what is below this path
    #[arg(default_value = ".")]
    path: String,
    /// Print a JSON array of {path, line, kind, text}
    #[arg(long)]
    json: bool,
}

pub fn run(context: &Context, args: &Args) -> Result<(), Failure> {
    let under = context.workspace.locate(&args.path).real;
    let references = depute_syntax::refs(&context.workspace, &args.symbol, &under, &|_| true)
        .map_err(Failure::usage)?;
    if !args.json {
        return Ok(print(references.render(usize::MAX).text.trim_end())?);
    }
    references.limits.iter().for_each(|limit| note(format!("note: {limit}")));
    Ok(print_json(&references.found)?)
}
