//! Keeps each agent's shell variables in the session's folder, so that they outlast a resume too.

use std::fs;
use std::path::PathBuf;

use depute_agent::{Scope, ToolError};
use depute_files::write_atomic;
use depute_log::AgentId;
use depute_policy::{Confine, Mode};
use depute_shell::Variables;

fn file(scope: &Scope, agent: AgentId) -> PathBuf {
    scope.session_dir().join(format!("variables-{agent}.json"))
}

/// Returns the variables that an agent's earlier commands have set.
pub fn variables_of(scope: &Scope, agent: AgentId) -> Variables {
    if let Ok(stored) = fs::read(file(scope, agent)) {
        return serde_json::from_slice(&stored).unwrap_or_default();
    }
    let parent = scope.read(|state| state.agent(agent)?.spec.parent);
    parent.map(|parent| variables_of(scope, parent).for_child()).unwrap_or_default()
}

/// Whether a command that runs this way would take a confined command's variables out of the sandbox.
pub fn would_escape(scope: &Scope, variables: &Variables, confine: Confine) -> bool {
    variables.from_sandbox && confine == Confine::No && scope.mode() != Mode::Full
}

pub(crate) fn save_variables(scope: &Scope, variables: &Variables) -> Result<(), ToolError> {
    let text = serde_json::to_string(variables).map_err(ToolError::new)?;
    let text = scope.redactor().redact(text);
    write_atomic(&file(scope, scope.id), text.as_bytes()).map_err(ToolError::new)
}
