//! The `grep` and `glob` tools.

use depute_agent::{Action, Concurrency, FunctionTool, Output, Scope, ToolError, tool_spec};
use depute_files::Search;
use depute_policy::Access;
use serde::Deserialize;
use serde_json::json;

use crate::paths::explain;
use crate::record::record_search;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    pattern: String,
    path: Option<String>,
    glob: Option<String>,
    /// The schema omits this argument, but models have learnt it from other coding agents.
    #[serde(default, rename = "-i", alias = "ignore_case", alias = "case_insensitive")]
    any_case: bool,
}

pub(crate) fn grep() -> FunctionTool {
    let properties = json!({"pattern": {"type": "string"}, "path": {"type": "string"}, "glob": {"type": "string"}});
    let spec = tool_spec("grep", "Search file contents by regex.", &["pattern"], properties);
    FunctionTool::new(spec, Concurrency::Parallel, |arguments, scope| plan(arguments, scope, true))
}

pub(crate) fn glob() -> FunctionTool {
    let properties = json!({"pattern": {"type": "string"}, "path": {"type": "string"}});
    let spec = tool_spec("glob", "Find files by name, such as **/*.py.", &["pattern"], properties);
    FunctionTool::new(spec, Concurrency::Parallel, |arguments, scope| plan(arguments, scope, false))
}

fn plan(arguments: Arguments, scope: &Scope, is_grep: bool) -> Result<Action, ToolError> {
    let Arguments { pattern, path, glob, any_case } = arguments;
    let pattern = if any_case && is_grep { format!("(?i){pattern}") } else { pattern };
    let under = scope.workdir.locate(path.as_deref().unwrap_or("."));
    let real = under.real.clone();
    let action = Action::blocking(pattern.clone(), move |call| {
        let scope = &call.scope;
        let search = Search {
            pattern: &pattern,
            path: &real,
            glob: glob.as_deref().filter(|glob| !glob.is_empty()),
            max_chars: call.max_bytes,
            visible: &scope.visible(),
        };
        let explain = |error| explain(scope, &error);
        if !is_grep {
            return depute_files::glob(scope.workspace(), &search)
                .map(Output::paged)
                .map_err(explain);
        }
        let found = depute_files::grep(scope.workspace(), &search).map_err(explain)?;
        record_search(scope, &pattern, found.shown)?;
        Ok(Output::paged(found.text))
    });
    Ok(action.needs(Access::Read(under)))
}
