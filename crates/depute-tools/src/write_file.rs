//! The `write_file` tool.

use depute_agent::{Action, Concurrency, Scope, Tool, ToolError, parse_arguments, tool_spec};
use depute_files::encode_like;
use depute_model::ToolSpec;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::rewrite::{Extent, Rewritten, rewrite};

pub(crate) struct WriteFile(ToolSpec);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    path: String,
    content: String,
}

impl WriteFile {
    pub fn new() -> Self {
        let properties = json!({"path": {"type": "string"}, "content": {"type": "string"}});
        Self(tool_spec(
            "write_file",
            "Create or replace a whole file.",
            &["path", "content"],
            properties,
        ))
    }
}

impl Tool for WriteFile {
    fn spec(&self) -> &ToolSpec {
        &self.0
    }

    fn concurrency(&self) -> Concurrency {
        Concurrency::Serial
    }

    fn plan(&self, arguments: Value, scope: &Scope) -> Result<Action, ToolError> {
        let Arguments { path, content } = parse_arguments(arguments)?;
        Ok(rewrite(scope, &path, Extent::Whole, move |present| {
            let verb = if present.is_some() { "replaced" } else { "created" };
            Ok(Rewritten {
                bytes: encode_like(present, &content),
                outcome: format!("{verb}, {} lines", content.lines().count()),
            })
        }))
    }
}
