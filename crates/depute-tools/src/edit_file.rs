//! The `edit_file` tool.

use depute_agent::{Action, Concurrency, FunctionTool, Scope, ToolError, tool_spec};
use depute_files::{Edited, edit};
use serde::Deserialize;
use serde_json::json;

use crate::rewrite::{Extent, Refusal, Rewritten, rewrite};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    path: String,
    old_string: String,
    new_string: String,
    #[serde(default)]
    replace_all: bool,
}

pub(crate) fn tool() -> FunctionTool {
    let properties = json!({
        "path": {"type": "string"},
        "old_string": {"type": "string"},
        "new_string": {"type": "string"},
        "replace_all": {"type": "boolean"},
    });
    let description = "Replace text in a file. old_string must match once, unless replace_all.";
    let spec =
        tool_spec("edit_file", description, &["path", "old_string", "new_string"], properties);
    FunctionTool::new(spec, Concurrency::SerialOnce, plan)
}

fn plan(arguments: Arguments, scope: &Scope) -> Result<Action, ToolError> {
    let Arguments { path, old_string, new_string, replace_all } = arguments;
    Ok(rewrite(scope, &path, Extent::Part, move |present| {
        let Edited { bytes, replacements, lines: (first, _) } =
            edit(present.ok_or(Refusal::Missing)?, &old_string, &new_string, replace_all)
                .map_err(|error| Refusal::Because(error.to_string()))?;
        let outcome = match replacements {
            1 => format!("edited at line {first}"),
            count => format!("edited in {count} places, first at line {first}"),
        };
        Ok(Rewritten { bytes, outcome })
    }))
}
