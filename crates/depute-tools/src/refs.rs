//! The `refs` tool.

use depute_agent::{
    Action, Concurrency, Output, Scope, Tool, ToolError, parse_arguments, tool_spec,
};
use depute_model::ToolSpec;
use depute_policy::Access;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::record::record_search;

pub(crate) struct Refs(ToolSpec);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    symbol: String,
    path: Option<String>,
}

impl Refs {
    pub fn new() -> Self {
        Self(refs_spec())
    }
}

pub fn refs_spec() -> ToolSpec {
    let properties = json!({"symbol": {"type": "string"}, "path": {"type": "string"}});
    let description = "List a symbol's calls, imports and definitions, following aliases. Prefer it to grep for callers.";
    tool_spec("refs", description, &["symbol"], properties)
}

impl Tool for Refs {
    fn spec(&self) -> &ToolSpec {
        &self.0
    }

    fn concurrency(&self) -> Concurrency {
        Concurrency::Parallel
    }

    fn plan(&self, arguments: Value, scope: &Scope) -> Result<Action, ToolError> {
        let Arguments { symbol, path } = parse_arguments(arguments)?;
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
}
