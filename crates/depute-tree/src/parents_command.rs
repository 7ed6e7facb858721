//! A command that the harness runs where a child works, though the child did not choose it: a check, or a setup.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use depute_agent::text::brief;
use depute_agent::{Need, Scope, ToolError};
use depute_hooks::ToolUse;
use depute_log::AgentState;
use depute_policy::{Access, Confine};
use depute_shell::Outcome;
use depute_tools::{Execution, execute, variables_of, would_escape};
use serde_json::json;

const TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// One that has passed the gate.
pub(crate) struct ParentsCommand<'a> {
    pub scope: Arc<Scope>,
    pub script: &'a str,
    confine: Confine,
}

impl<'a> ParentsCommand<'a> {
    /// The parent's rights judge it, so a child that only reads can have a check and its packages too.
    pub async fn authorize(scope: &Scope, script: &'a str, id: &str) -> Result<Self, ToolError> {
        let parent = scope.spec.parent;
        let rights =
            parent.and_then(|parent| scope.log().state().agent(parent).map(AgentState::rights));
        let acting_with =
            rights.map(|rights| if scope.spec.worktree { rights.isolated() } else { rights });
        let scope = Arc::new(Scope { acting_with, ..scope.clone() });
        let tool = ToolUse { name: "bash", input: &json!({ "command": script }), id };
        let hook = scope.before_tool_use(tool).await?.permission;
        let need = Need {
            call: None,
            tool,
            summary: &brief(script, 200),
            detail: &|| script.to_owned(),
            hook,
        };
        let confine = scope.authorize(Some(&access(&scope, script, false)), &need).await?;
        Ok(Self { scope, script, confine })
    }

    /// Runs it in the workspace, or in a copy of that. It has the parent's variables, which the child cannot set.
    pub async fn run(
        &self,
        copy: Option<&Path>,
        max_bytes: usize,
        name: &str,
    ) -> Result<Outcome, ToolError> {
        let (scope, root) = (&self.scope, self.scope.workspace().root());
        let cwd = copy.unwrap_or(root);
        let variables = scope.spec.parent.map(|parent| variables_of(scope, parent));
        let execution = Execution {
            script: &self.script.replace(&*root.to_string_lossy(), &cwd.to_string_lossy()),
            cwd,
            confine: self.confine,
            variables: variables
                .filter(|it| !would_escape(scope, it, self.confine))
                .unwrap_or_default(),
            scratch: copy,
            timeout: Some(TIMEOUT),
            max_bytes,
            stored: &scope.services.stored_path(name),
            background: None,
        };
        execute(scope, execution).await
    }
}

pub(crate) fn access(scope: &Scope, script: &str, unsandboxed: bool) -> Access {
    Access::Command {
        script: script.to_owned(),
        cwd: scope.workspace().root().to_owned(),
        unsandboxed,
    }
}
