//! The command line's subcommands and global flags.

use std::path::PathBuf;

use clap::{Parser, Subcommand};

use crate::attempts::AttemptFlags;
use crate::commands;
use crate::flags::RunFlags;
use crate::resume::ResumeFlags;

/// A terminal coding agent built around sub-agents whose reports are checked.
///
/// With no command, depute opens its terminal UI.
#[derive(Parser)]
#[command(name = "depute", version, max_term_width = 110)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// A first message for the terminal UI
    pub prompt: Option<String>,
    #[command(flatten)]
    pub resume: ResumeFlags,
    #[command(flatten)]
    pub attempts: AttemptFlags,
    /// The workspace
    #[arg(short = 'C', global = true, value_name = "DIR", default_value = ".")]
    pub workspace: PathBuf,
    /// Let this project's files start hooks and MCP servers, widen permissions and change providers
    #[arg(long, global = true)]
    pub trust: bool,
    #[command(flatten)]
    pub flags: RunFlags,
}

impl Cli {
    /// Whether another agent waits for this process as its hook.
    pub fn is_hook(&self) -> bool {
        matches!(&self.command, Some(Command::Audit(args)) if args.hook)
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Do a task without the UI: the answer goes to stdout, progress to stderr
    Run(commands::run::Args),
    /// Give each line or row of a file to a child: one JSON line for each on stdout
    Map(commands::map::Args),
    /// Compare strategies of delegation on tasks with hidden verifiers
    Eval(commands::eval::Args),
    /// List, delete or prune stored sessions
    Sessions(commands::sessions::Args),
    /// Show a session's tree, or one agent's brief, transcript and receipt
    Show(commands::show::Args),
    /// Write a session as one HTML page: each agent's requests, briefs, reports and receipts
    Report(commands::report::Args),
    /// Check the reports in a transcript of Claude Code, Codex, OpenCode or Pi against what was done
    Audit(commands::audit::Args),
    /// Revert the last turn's changes to the workspace
    Undo(commands::undo::Args),
    /// Take back the last undo
    Redo(commands::undo::ConflictFlags),
    /// List, diff, merge or drop children's worktrees
    Worktrees(commands::worktrees::Args),
    /// List the agent types that were loaded, and from where
    Agents(commands::listings::Args),
    /// List the skills that were loaded, and from where
    Skills(commands::listings::Args),
    /// List the models whose sizes and prices are known, or refresh that list
    Models(commands::models::Args),
    /// Find a symbol's definitions, imports and calls, under any alias
    Refs(commands::refs::Args),
    /// Serve the tools task and refs to another agent, over MCP on stdio; or list, log in to and log out of MCP servers
    Mcp(commands::mcp::Args),
    /// Serve an editor, over ACP on stdio
    Acp(RunFlags),
    /// Run the remote children that other machines send through NATS
    Worker(commands::worker::Args),
    /// Check the model, the sandbox and the configuration
    Doctor(commands::doctor::Args),
    /// Print a completion script for a shell
    Completions(commands::completions::Args),
    /// Write the man pages into a folder
    #[command(hide = true)]
    Man(commands::man::Args),
}
