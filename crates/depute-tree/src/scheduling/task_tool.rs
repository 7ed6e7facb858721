//! The `task` tool, which starts or continues children.

use std::sync::{Arc, Weak};

use depute_agent::{Action, Call, Concurrency, FunctionTool, Output, Scope, ToolError, tool_spec};
use depute_log::Status;
use depute_model::ToolSpec;
use depute_policy::Access;
use serde_json::json;

use super::spawn::spawn;
use super::{Tree, invented_id};
use crate::Task;
use crate::context::handback::{self, Allowance};

pub(crate) fn task_tool(tree: Weak<Tree>, types: &str) -> FunctionTool {
    let spec = task_spec(types);
    FunctionTool::new(spec, Concurrency::Parallel, move |arguments, scope| {
        plan(&tree, arguments, scope)
    })
}

/// Returns the tool's schema. `types` is the listing of agent types that ends the description.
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
        "attempts": {"type": "integer", "description": "Tries; the best is merged"},
        "thrifty": {"type": "boolean", "description": "The first pass wins"},
        "name": {"type": "string", "description": "Makes a lasting teammate"},
        "require_plan": {"type": "boolean"},
        "remote": {"type": "boolean"},
    });
    let description = format!("{}\n{types}", include_str!("../../prompts/task.md").trim());
    tool_spec("task", &description, &["prompt"], properties)
}

fn plan(tree: &Weak<Tree>, task: Task, scope: &Scope) -> Result<Action, ToolError> {
    let (tree, access) = (Tree::upgrade(tree)?, delegation_access(scope, &task));
    Ok(Action::new(task.label(), |call| run(tree, task, call)).needs(access))
}

/// Rules name an agent type by its own name, whatever alias the task uses. A continued child keeps its type.
pub(crate) fn delegation_access(scope: &Scope, task: &Task) -> Access {
    let continued =
        scope.read(|state| Some(state.find(task.task_id.as_ref()?)?.spec.agent_type.clone()));
    let kind = scope.config().agent_types.get(task.type_name()).map(|kind| kind.name.clone());
    Access::Delegate {
        agent_type: continued.or(kind).unwrap_or_else(|| task.type_name().to_owned()),
    }
}

async fn run(tree: Arc<Tree>, mut task: Task, call: Call) -> Result<Output, ToolError> {
    let note = invented_id::drop_from(&mut task, &call);
    let mut output = delegate(tree, task, call).await?;
    output.notes.extend(note);
    Ok(output)
}

async fn delegate(tree: Arc<Tree>, task: Task, call: Call) -> Result<Output, ToolError> {
    let scope = &call.scope;
    let children = spawn(&tree, scope, task, Some(call.key)).await?;
    if let (Some(first), Some(last)) = (children.first(), children.last())
        && tree.log().about(*first, |child| child.assignment.background)
    {
        let started = if first == last { first.to_string() } else { format!("{first} to {last}") };
        return Ok(Output::text(format!(
            "Started {started} in the background. The report will arrive as a message: go on with other work, or end your turn to wait."
        )));
    }
    scope.wait_for_others(tree.await_reports(&children)).await?;
    let text = handback::result(scope, &children, Allowance::new(call.free_tokens, call.peers));
    let has_failed = |id: &_| tree.log().about(*id, |child| child.status == Status::Failed);
    Ok(if children.iter().all(has_failed) {
        Output { is_error: true, ..Output::framed(format!("Error: the sub-agent failed.\n{text}")) }
    } else {
        Output::framed(text)
    })
}
