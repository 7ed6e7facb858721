//! The `refs` tool.

use depute_agent::{Action, Concurrency, FunctionTool, Output, Scope, ToolError, tool_spec};
use depute_model::ToolSpec;
use depute_policy::Access;
use serde::Deserialize;
use serde_json::json;

use crate::record::record_search;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    symbol: String,
    path: Option<String>,
}

pub(crate) fn tool() -> FunctionTool {
    FunctionTool::new(refs_spec(), Concurrency::Parallel, plan)
}

pub fn refs_spec() -> ToolSpec {
    let properties = json!({"symbol": {"type": "string"}, "path": {"type": "string"}});
    let description = "List a symbol's calls, imports and definitions, following aliases. Prefer it to grep for callers.";
    tool_spec("refs", description, &["symbol"], properties)
}

fn plan(arguments: Arguments, scope: &Scope) -> Result<Action, ToolError> {
    let Arguments { symbol, path } = arguments;
    let under = scope.workdir.locate(path.as_deref().unwrap_or("."));
    let real = under.real.clone();
    let action = Action::blocking(symbol.clone(), move |call| {
        let scope = &call.scope;
        let found = depute_syntax::refs(scope.workspace(), &symbol, &real, &scope.visible())
            .map_err(ToolError::new)?;
        let rendered = found.render(call.max_bytes);
        let rows = rendered.shown.into_iter().map(|(path, line)| (path, line as usize));
        record_search(scope, &symbol, rows)?;
        Ok(Output::paged(rendered.text))
    });
    Ok(action.needs(Access::Read(under)))
}
