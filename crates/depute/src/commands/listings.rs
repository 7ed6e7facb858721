//! `depute agents` and `depute skills`

use depute_display::truncate_line;

use crate::context::Context;
use crate::error::Failure;
use crate::output::{note, print, print_json, print_table};
use crate::progress::note_warnings;

const DESCRIPTION_BYTES: usize = 70;

#[derive(clap::Args)]
pub struct Args {
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

pub fn agents(context: &Context, args: &Args) -> Result<(), Failure> {
    let config = context.config()?;
    note_warnings(&config);
    let types: Vec<_> = config.agent_types.iter().collect();
    if args.json {
        return Ok(print_json(&types)?);
    }
    let rows = types.iter().map(|kind| row(context, &kind.name, &kind.source, &kind.description));
    print_rows(rows, types.iter().flat_map(|kind| &kind.warnings))
}

pub fn skills(context: &Context, args: &Args) -> Result<(), Failure> {
    let config = context.config()?;
    note_warnings(&config);
    let skills: Vec<_> = config.skills.iter().collect();
    if args.json {
        return Ok(print_json(&skills)?);
    }
    if skills.is_empty() {
        return Ok(print(
            "No skills. One is a folder with a SKILL.md, such as .depute/skills/NAME/SKILL.md.",
        )?);
    }
    let rows =
        skills.iter().map(|skill| row(context, &skill.name, &skill.source, &skill.description));
    print_rows(rows, skills.iter().flat_map(|skill| &skill.warnings))
}

fn print_rows<'a>(
    rows: impl Iterator<Item = [String; 3]>,
    warnings: impl Iterator<Item = &'a String>,
) -> Result<(), Failure> {
    print_table(["NAME", "SOURCE", "DESCRIPTION"], rows)?;
    warnings.for_each(|warning| note(format!("warning: {warning}")));
    Ok(())
}

fn row(context: &Context, name: &str, source: &str, description: &str) -> [String; 3] {
    let source = context.workspace.display(source.as_ref());
    [name.to_owned(), source, truncate_line(description, DESCRIPTION_BYTES)]
}
