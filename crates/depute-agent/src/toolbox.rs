//! The tools of one agent, and which of them its model is shown.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use depute_config::own_name;
use depute_log::Event;
use depute_model::{ErrorKind, ModelError, ToolSpec};
use depute_reply::{bare_name, fold};

use crate::{Agent, Stop, Tool};

/// A provider's error that holds one of these is about the definition of a tool.
const ABOUT_A_SCHEMA: [&str; 6] =
    ["schema", "function_declarations", "functiondeclaration", "tools[", "tools.", "mcp__"];

#[derive(Clone, Default)]
pub struct Toolbox {
    pub built_in: Vec<Arc<dyn Tool>>,
    /// Built-in tools that the agent may call, though its model is not shown them.
    pub unlisted: Vec<Arc<dyn Tool>>,
    pub served: Served,
}

/// What an agent has from MCP servers. It may call all of these tools, whichever are shown.
#[derive(Clone, Default)]
pub struct Served {
    pub listed: Vec<Arc<dyn Tool>>,
    pub on_demand: Vec<Arc<dyn Tool>>,
    /// The tools that find and call the others. They are shown unless all the others are.
    pub finders: Vec<Arc<dyn Tool>>,
    /// The servers' part of the system prompt.
    pub instructions: Option<String>,
}

impl Toolbox {
    fn all(&self) -> impl Iterator<Item = &Arc<dyn Tool>> {
        let Served { listed, on_demand, finders, .. } = &self.served;
        [&self.built_in, &self.unlisted, finders, listed, on_demand].into_iter().flatten()
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Arc<dyn Tool>> {
        self.all().find(|tool| tool.spec().name == name)
    }

    /// Returns the one tool that a name can mean, in any case, with a template's tokens, or as another agent's name.
    pub(crate) fn meant_by(&self, name: &str) -> Option<&Arc<dyn Tool>> {
        self.get(name).or_else(|| {
            let name = bare_name(name)?;
            let folded = fold(name);
            let mut alike = self.all().filter(|tool| fold(&tool.spec().name) == folded);
            let only = alike.next().filter(|_| alike.next().is_none());
            self.get(name).or(only).or_else(|| self.get(own_name(name)?))
        })
    }

    /// Once a provider has refused a schema, no server's tool is listed.
    pub(crate) fn specs(&self, was_refused: bool) -> impl Iterator<Item = &ToolSpec> {
        let Served { listed, on_demand, finders, .. } = &self.served;
        let listed = listed.iter().filter(move |_| !was_refused);
        let finders = finders.iter().filter(move |_| was_refused || !on_demand.is_empty());
        self.built_in.iter().chain(listed).chain(finders).map(|tool| tool.spec())
    }
}

impl Agent {
    /// Takes the servers' tools out of the request if `error` is about a tool, and returns whether it did. Not every
    /// provider says which tool it means, and none is lost, since all can be found on demand.
    pub(crate) fn unlist_refused_tools(&mut self, error: &ModelError) -> Result<bool, Stop> {
        let is_served = |tool: &ToolSpec| tool.name.starts_with("mcp__");
        let message = error.summary.to_lowercase();
        // A local server may answer a schema that it cannot read with a 500.
        let is_refusal = matches!(error.kind, ErrorKind::Rejected | ErrorKind::Unavailable)
            && ABOUT_A_SCHEMA.iter().any(|words| message.contains(words));
        let head = self.head().filter(|head| is_refusal && head.tools.iter().any(is_served));
        let Some(head) = head.cloned() else { return Ok(false) };
        if !self.scope.services.refused_schema.swap(true, Ordering::Relaxed) {
            self.scope.notice(format!(
                "The provider refused the definition of a tool, so agents now find MCP tools on demand: {}", error.summary
            ))?;
        }
        let mut tools: Vec<_> =
            head.tools.iter().filter(|tool| !is_served(tool)).cloned().collect();
        for finder in &self.scope.tools.served.finders {
            tools.retain(|tool| tool.name != finder.spec().name);
            tools.push(finder.spec().clone());
        }
        let (model, system) = (head.model.clone(), head.system.clone());
        let window = self.scope.about(|agent| agent.window);
        self.record(Event::Opened { model, window, system, tools, fork: None })?;
        Ok(true)
    }
}
