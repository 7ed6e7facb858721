//! The `todo` tool.

use depute_agent::{Action, Concurrency, FunctionTool, Output, Scope, ToolError, tool_spec};
use depute_log::{Event, TodoItem, TodoStatus};
use serde::Deserialize;
use serde_json::json;

const MAX_ITEMS: usize = 200;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    items: Vec<TodoItem>,
}

pub(crate) fn tool() -> FunctionTool {
    let item = json!({"content": {"type": "string"}, "status": {"type": "string", "enum": ["pending", "in_progress", "completed"]}});
    let properties =
        json!({"items": {"type": "array", "items": {"type": "object", "properties": item}}});
    let description = "Replace your todo list, for work of several steps.";
    let spec = tool_spec("todo", description, &["items"], properties);
    FunctionTool::new(spec, Concurrency::Serial, plan)
}

fn plan(arguments: Arguments, _scope: &Scope) -> Result<Action, ToolError> {
    let Arguments { items } = arguments;
    let count = |status| items.iter().filter(|item| item.status == status).count();
    if count(TodoStatus::InProgress) > 1 {
        return Err(ToolError::new("only one item may be in_progress. The list is unchanged"));
    }
    if items.len() > MAX_ITEMS {
        return Err(ToolError::new(format!(
            "a todo list holds at most {MAX_ITEMS} items. The list is unchanged"
        )));
    }
    let progress = format!("{} of {} completed", count(TodoStatus::Completed), items.len());
    Ok(Action::new(progress.clone(), |call| async move {
        let rows: Vec<_> = items.iter().map(ToString::to_string).chain([progress]).collect();
        call.scope.append(Event::Todo { items })?;
        Ok(Output::text(rows.join("\n")))
    }))
}
