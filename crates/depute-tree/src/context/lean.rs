//! A shorter prompt and fewer tools, for a model with a small window.

use async_trait::async_trait;
use depute_agent::{Agent, Extension, Scope, Stop};
use depute_log::ContextMode;
use depute_model::{Model, ToolSpec};

use super::brief::system_prompt;

/// At this window or below, every token of the prompt counts.
const LEAN_WINDOW: u64 = 8_192;
pub(crate) const NOT_WHEN_LEAN: [&str; 6] =
    ["web_fetch", "web_search", "remember", "send", "agents", "board"];
/// The optional arguments that are still advertised in a lean window. The others work all the same.
/// They lose their descriptions, so each name must explain itself: a bare `check` gets filled with prose.
const LEAN_ARGUMENTS: [&str; 5] = ["path", "offset", "agent_type", "replace_all", "unsandboxed"];

pub(crate) fn is_lean(model: &Model) -> bool {
    model.context_window() <= LEAN_WINDOW
}

/// Gives an agent the lean prompt and tools once an error has shown its window to be small.
pub(crate) struct Refit;

#[async_trait]
impl Extension for Refit {
    async fn before_request(&self, agent: &mut Agent) -> Result<(), Stop> {
        let scope = agent.scope.clone();
        let was_opened_wide =
            scope.about(|state| state.window > LEAN_WINDOW && state.model == scope.model.name());
        // A fork's head is its parent's, and shares that cache.
        if was_opened_wide && is_lean(&scope.model) && scope.spec.context != ContextMode::Fork {
            agent.refit(system_prompt(&scope), advertised(&scope))?;
        }
        Ok(())
    }
}

/// Returns the tools that the model is shown. An agent may have been given more before its window was known.
pub(crate) fn listed(scope: &Scope) -> impl Iterator<Item = &ToolSpec> {
    let leads_team = scope.read(|state| state.children(scope.id).any(|it| it.is_teammate()));
    let shows_all = !is_lean(&scope.model) || scope.spec.name.is_some() || leads_team;
    scope.tool_specs().filter(move |spec| shows_all || !NOT_WHEN_LEAN.contains(&spec.name.as_str()))
}

/// Returns the tool schemas that the model is shown.
pub(crate) fn advertised(scope: &Scope) -> Vec<ToolSpec> {
    let mut specs: Vec<_> = listed(scope).cloned().collect();
    let built_in = |spec: &&mut ToolSpec| {
        !spec.name.starts_with("mcp__") && !NOT_WHEN_LEAN.contains(&spec.name.as_str())
    };
    for spec in specs.iter_mut().filter(|_| is_lean(&scope.model)).filter(built_in) {
        let required = spec.parameters["required"].as_array().cloned().unwrap_or_default();
        if let Some(properties) = spec.parameters["properties"].as_object_mut() {
            properties.retain(|name, _| {
                LEAN_ARGUMENTS.contains(&name.as_str())
                    || required.iter().any(|needed| needed == name)
            });
            for property in properties.values_mut().filter_map(|value| value.as_object_mut()) {
                property.shift_remove("description");
            }
        }
    }
    specs
}
