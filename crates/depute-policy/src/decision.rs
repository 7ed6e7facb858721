//! What an agent asks for, and the answer.

use std::path::PathBuf;

use depute_files::Located;

use crate::Rule;

#[derive(Clone, Debug, PartialEq)]
pub enum Access {
    Read(Located),
    Write(Located),
    Command {
        script: String,
        cwd: PathBuf,
        unsandboxed: bool,
    },
    Fetch {
        host: String,
    },
    Mcp {
        server: String,
        tool: String,
        read_only: bool,
    },
    Delegate {
        agent_type: String,
    },
    /// Applying a child's worktree to the workspace.
    Merge,
}

/// Reasons are written for both the model and the user.
#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    Allow(Confine),
    Ask {
        reason: String,
        /// What the answer "always" would save. Empty where no rule should end the question.
        always: Vec<Rule>,
        confine: Confine,
    },
    Deny {
        reason: String,
    },
}

/// The sandbox that a command runs in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Confine {
    No,
    Workspace,
    ReadOnly,
}
