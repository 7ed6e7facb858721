//! Which tools an agent has.

use std::sync::{Arc, Weak};

use depute_agent::{Tool, Toolbox};
use depute_config::{AgentType, Config};
use depute_log::Spec;
use depute_model::{Model, ToolSpec};
use depute_policy::Rights;

use crate::tools::{Agents, BoardTool, Send, TaskTool};
use crate::tree::Tree;

/// At this window or below, every token of the prompt counts.
const LEAN_WINDOW: u64 = 8_192;
const NOT_WHEN_LEAN: [&str; 4] = ["web_fetch", "send", "agents", "board"];
/// The optional arguments that are still advertised in a lean window. The others work all the same.
const LEAN_ARGUMENTS: [&str; 6] =
    ["path", "offset", "agent_type", "check", "replace_all", "unsandboxed"];

pub(crate) fn is_lean(model: &Model) -> bool {
    model.context_window() <= LEAN_WINDOW
}

/// The room for a listing of skills or of agent types.
pub(crate) fn listing_bytes(model: &Model) -> usize {
    (model.context_window() / 16).clamp(300, 6_000) as usize
}

pub(crate) fn catalogue(tree: &Weak<Tree>, config: &Config, model: &Model) -> Vec<Arc<dyn Tool>> {
    let mut tools = depute_tools::built_in(&config.skills, listing_bytes(model));
    tools.extend([
        Arc::new(TaskTool::new(tree.clone(), &config.agent_types.listing(listing_bytes(model))))
            as Arc<dyn Tool>,
        Arc::new(Send::new()),
        Arc::new(Agents::new(tree.clone())),
        Arc::new(BoardTool::new()),
    ]);
    tools
}

/// An agent that is about to be defined.
pub(crate) struct Candidate<'a> {
    /// `None` for a root that runs as no type.
    pub kind: Option<&'a AgentType>,
    pub rights: &'a Rights,
    pub model: &'a Model,
    pub depth: u32,
    pub teammate: bool,
}

impl Tree {
    pub async fn tool_names(&self, agent: &Candidate<'_>) -> Vec<String> {
        let type_allows = |name: &str| agent.kind.is_none_or(|kind| kind.allows_tool(name));
        let delegates = agent.depth < self.log().state().options.max_depth && type_allows("task");
        let (is_root, leads) = (agent.depth == 0, agent.depth == 0 && delegates);
        let offered = |name: &&str| match *name {
            name if NOT_WHEN_LEAN.contains(&name) && is_lean(agent.model) && !agent.teammate => {
                false
            }
            name if self.services.policy.hides(agent.rights, name) => false,
            "task" => delegates,
            "send" | "board" => leads || agent.teammate,
            "agents" => leads || (is_root && agent.kind.is_none()) || (agent.teammate && delegates),
            name => type_allows(name),
        };
        self.catalogue
            .iter()
            .map(|tool| tool.spec().name.as_str())
            .filter(offered)
            .map(str::to_owned)
            .collect()
    }

    pub async fn toolbox(&self, spec: &Spec) -> Toolbox {
        self.catalogue
            .iter()
            .filter(|tool| spec.tools.contains(&tool.spec().name))
            .cloned()
            .collect()
    }
}

/// The tools as a model is shown them.
pub(crate) fn advertised(tools: &Toolbox, model: &Model) -> Vec<ToolSpec> {
    let mut specs: Vec<_> = tools.specs().cloned().collect();
    let built_in = |spec: &&mut ToolSpec| {
        !spec.name.starts_with("mcp__") && !NOT_WHEN_LEAN.contains(&spec.name.as_str())
    };
    for spec in specs.iter_mut().filter(|_| is_lean(model)).filter(built_in) {
        let required = spec.parameters["required"].as_array().cloned().unwrap_or_default();
        if let Some(properties) = spec.parameters["properties"].as_object_mut() {
            properties.retain(|name, _| {
                LEAN_ARGUMENTS.contains(&name.as_str())
                    || required.iter().any(|needed| needed == name)
            });
            properties.values_mut().filter_map(|property| property.as_object_mut()).for_each(
                |property| {
                    property.shift_remove("description");
                },
            );
        }
    }
    specs
}
