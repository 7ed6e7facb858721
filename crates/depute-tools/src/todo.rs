//! The `todo` tool.

use depute_agent::{
    Action, Concurrency, Output, Scope, Tool, ToolError, parse_arguments, tool_spec,
};
use depute_log::{Event, TodoItem, TodoStatus};
use depute_model::ToolSpec;
use serde::Deserialize;
use serde_json::{Value, json};

const MAX_ITEMS: usize = 200;

pub(crate) struct Todo(ToolSpec);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    items: Vec<TodoItem>,
}

impl Todo {
    pub fn new() -> Self {
        let item = json!({"content": {"type": "string"}, "status": {"type": "string", "enum": ["pending", "in_progress", "completed"]}});
        let properties =
            json!({"items": {"type": "array", "items": {"type": "object", "properties": item}}});
        Self(tool_spec(
            "todo",
            "Replace your todo list, for work of several steps.",
            &["items"],
            properties,
        ))
    }
}

impl Tool for Todo {
    fn spec(&self) -> &ToolSpec {
        &self.0
    }

    fn concurrency(&self) -> Concurrency {
        Concurrency::Serial
    }

    fn plan(&self, arguments: Value, _scope: &Scope) -> Result<Action, ToolError> {
        let Arguments { items } = parse_arguments(arguments)?;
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
}
