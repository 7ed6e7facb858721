//! The built-in tools, one file for each, and those of MCP servers.
//!
//! Internal to depute: no stable API.

mod background;
mod bash;
mod cause;
mod command;
mod edit_file;
mod hidden;
mod job_control;
pub mod mcp;
mod paths;
mod picture;
mod placeholders;
mod read_file;
mod record;
mod refs;
mod rewrite;
mod search;
mod shown_lines;
mod skill;
mod todo;
mod variables;
mod web_fetch;
mod write_file;

use std::sync::Arc;

pub use command::{Execution, execute, notes_on};
use depute_agent::Tool;
use depute_config::Skills;
pub use read_file::load_image;
pub use record::{runs_in, stages_of};
pub use refs::refs_spec;
pub use variables::{variables_of, would_escape};

/// Every tool that needs no other agent, in the order in which a model is shown them.
pub fn built_in(skills: &Skills, listing_bytes: usize) -> Vec<Arc<dyn Tool>> {
    let mut tools: Vec<Arc<dyn Tool>> = vec![
        Arc::new(read_file::ReadFile::new()),
        Arc::new(write_file::WriteFile::new()),
        Arc::new(edit_file::EditFile::new()),
        Arc::new(bash::Bash::new()),
        Arc::new(search::SearchTool::grep()),
        Arc::new(search::SearchTool::glob()),
        Arc::new(refs::Refs::new()),
        Arc::new(web_fetch::WebFetch::new()),
        Arc::new(todo::Todo::new()),
    ];
    if !skills.is_empty() {
        tools.push(Arc::new(skill::SkillTool::new(skills, listing_bytes)));
    }
    tools
}
