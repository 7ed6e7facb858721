//! The `write_file` tool.

use depute_agent::{Action, Concurrency, FunctionTool, Scope, ToolError, tool_spec};
use depute_files::encode_like;
use serde::Deserialize;
use serde_json::json;

use crate::rewrite::{Extent, Rewritten, rewrite};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    path: String,
    content: String,
}

pub(crate) fn tool() -> FunctionTool {
    let properties = json!({"path": {"type": "string"}, "content": {"type": "string"}});
    let description = "Create or replace a whole file.";
    let spec = tool_spec("write_file", description, &["path", "content"], properties);
    FunctionTool::new(spec, Concurrency::Serial, plan)
}

fn plan(arguments: Arguments, scope: &Scope) -> Result<Action, ToolError> {
    let Arguments { path, content } = arguments;
    Ok(rewrite(scope, &path, Extent::Whole, move |present| {
        let verb = if present.is_some() { "replaced" } else { "created" };
        Ok(Rewritten {
            bytes: encode_like(present, &content),
            outcome: format!("{verb}, {} lines", content.lines().count()),
        })
    }))
}
