//! `depute agents` and `depute skills`

use depute_display::truncate_line;

use crate::context::Context;
use crate::error::Failure;
use crate::output::{note, print, print_json, print_table};
use crate::progress::note_warnings;

const HEADER: [&str; 3] = ["NAME", "SOURCE", "DESCRIPTION"];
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
    print_table(
        HEADER,
        types.iter().map(|kind| row(context, &kind.name, &kind.source, &kind.description)),
    )?;
    types
        .iter()
        .flat_map(|kind| &kind.warnings)
        .for_each(|warning| note(format!("warning: {warning}")));
    Ok(())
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
    print_table(
        HEADER,
        skills.iter().map(|skill| row(context, &skill.name, &skill.source, &skill.description)),
    )?;
    skills
        .iter()
        .flat_map(|skill| &skill.warnings)
        .for_each(|warning| note(format!("warning: {warning}")));
    Ok(())
}

fn row(context: &Context, name: &str, source: &str, description: &str) -> [String; 3] {
    [
        name.to_owned(),
        context.workspace.display(source.as_ref()),
        truncate_line(description, DESCRIPTION_BYTES),
    ]
}
