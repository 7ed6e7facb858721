//! `task`

use std::sync::{Arc, Weak};

use depute_agent::{
    Action, Call, Output, Pace, Scope, Stop, Tool, ToolError, parse_arguments, tool_spec,
};
use depute_log::{AgentId, Status};
use depute_model::ToolSpec;
use depute_policy::Access;
use serde_json::{Value, json};

use super::upgrade;
use crate::Task;
use crate::handback::{self, Room};
use crate::tree::Tree;

pub(crate) struct TaskTool {
    spec: ToolSpec,
    tree: Weak<Tree>,
}

impl TaskTool {
    pub fn new(tree: Weak<Tree>, types: &str) -> Self {
        Self { spec: task_spec(types), tree }
    }
}

/// `types` is the listing of agent types that ends its description.
pub fn task_spec(types: &str) -> ToolSpec {
    let properties = json!({
        "prompt": {"type": "string"},
        "description": {"type": "string", "description": "Short label"},
        "agent_type": {"type": "string"},
        "context": {"type": "string", "enum": ["brief", "bare", "fork"], "description": "brief: gets the user's words; fork: your history"},
        "decisions": {"type": "array", "items": {"type": "string"}, "description": "What is settled"},
        "model": {"type": "string"},
        "max_turns": {"type": "integer"},
        "budget_tokens": {"type": "integer"},
        "check": {"type": "string", "description": "Command that must pass"},
        "review": {"type": "boolean", "description": "A fresh agent judges the result"},
        "schema": {"type": "object", "description": "JSON Schema of the report"},
        "background": {"type": "boolean", "description": "The report arrives as a message"},
        "task_id": {"type": "string", "description": "Continue this sub-agent"},
        "items": {"type": "array", "items": {"type": "string"}, "description": "One sub-agent each, filling {item}"},
        "isolation": {"type": "string", "enum": ["worktree"]},
        "name": {"type": "string", "description": "Makes a lasting teammate"},
        "require_plan": {"type": "boolean"},
        "remote": {"type": "boolean"},
    });
    let description = format!("{}\n{types}", include_str!("../../prompts/task.md").trim());
    tool_spec("task", &description, &["prompt"], properties)
}

impl Tool for TaskTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn pace(&self) -> Pace {
        Pace::Together
    }

    fn plan(&self, arguments: Value, scope: &Scope) -> Result<Action, ToolError> {
        let task: Task = parse_arguments(arguments)?;
        let continued = task
            .task_id
            .as_ref()
            .and_then(|handle| Some(scope.log().state().find(handle)?.spec.agent_type.clone()));
        let kind =
            scope.services.config.agent_types.get(task.type_name()).map(|kind| kind.name.clone());
        let access = Access::Delegate {
            agent_type: continued.or(kind).unwrap_or_else(|| task.type_name().to_owned()),
        };
        let tree = upgrade(&self.tree)?;
        Ok(Action::new(task.label(), |call| run(tree, task, call)).needs(access))
    }
}

async fn run(tree: Arc<Tree>, task: Task, call: Call) -> Result<Output, ToolError> {
    let scope = &call.scope;
    let children = tree.spawn(scope, task, Some(call.key)).await?;
    if let (Some(first), Some(last)) = (children.first(), children.last())
        && tree.log().about(*first, |child| child.assignment.background)
    {
        let started = if first == last { first.to_string() } else { format!("{first} to {last}") };
        return Ok(Output::text(format!(
            "Started {started} in the background. The report will arrive as a message: go on with other work, or end your turn to wait."
        )));
    }
    tree.await_reports(scope.id, &children).await?;
    let state = tree.log().state();
    let text = handback::result(scope, &state, &children, Room::new(call.free_tokens, call.peers));
    let all_failed = children
        .iter()
        .filter_map(|id| state.agent(*id))
        .all(|child| child.status == Status::Failed);
    Ok(if all_failed {
        Output { is_error: true, ..Output::capped(format!("Error: the sub-agent failed.\n{text}")) }
    } else {
        Output::capped(text)
    })
}

impl Tree {
    /// Waits for foreground children. If the parent is cancelled they are too, and still report what they have.
    pub async fn await_reports(&self, parent: AgentId, children: &[AgentId]) -> Result<(), Stop> {
        self.step_aside(parent);
        for id in children {
            let reported = self.log().until(*id, |state| {
                state.agent(*id).is_none_or(|child| !child.status.is_alive()).then_some(())
            });
            self.services
                .shutdown
                .run_until_cancelled(reported)
                .await
                .ok_or_else(|| self.services.cancellation())??;
        }
        Ok(())
    }
}
