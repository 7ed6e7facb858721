//! A command that the harness runs where a child works, though the child did not choose it: a check, or a setup.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use depute_agent::{Gate, Plan, Scope, Services, ToolError};
use depute_policy::{Access, Confine};
use depute_shell::Outcome;
use depute_tools::{Execution, execute, variables_of, would_escape};
use serde_json::{Value, json};

const TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// A command that the gate has admitted.
pub(crate) struct HarnessCommand {
    pub scope: Arc<Scope>,
    /// The script as the hooks have left it.
    pub script: String,
    confine: Confine,
}

impl HarnessCommand {
    /// The parent's rights judge the command, so a child that only reads can have a check and its packages too.
    pub async fn admit(
        services: &Services,
        child: &Scope,
        script: &str,
        id: &str,
    ) -> Result<Self, ToolError> {
        let scope = services.with_parents_rights(child)?;
        let plan = |input: Value| {
            let script = input["command"].as_str().filter(|script| !script.trim().is_empty());
            let script = script.ok_or_else(|| ToolError::new("a hook left no command to run"))?;
            Ok(Plan::of(script, script.to_owned()).needs(command_access(&scope, script, false)))
        };
        let gate = Gate { scope: &scope, call: None };
        let admitted = gate.admit(("bash", id), json!({ "command": script }), plan).await?;
        Ok(Self { scope, script: admitted.work, confine: admitted.confine })
    }

    /// Runs the command in the workspace or in a copy, with the parent's variables, which the child cannot set.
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
            stored: &scope.stored_path(name),
            background: None,
        };
        execute(scope, execution).await
    }
}

pub(crate) fn command_access(scope: &Scope, script: &str, unsandboxed: bool) -> Access {
    let cwd = scope.workspace().root().to_owned();
    Access::Command { script: script.to_owned(), cwd, unsandboxed }
}
