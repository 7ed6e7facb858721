//! The `grep` and `glob` tools.

use depute_agent::{
    Action, Concurrency, Output, Scope, Tool, ToolError, parse_arguments, tool_spec,
};
use depute_files::{FileError, Found, Search, Workspace};
use depute_model::ToolSpec;
use depute_policy::Access;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::paths::explain;
use crate::record::record_search;

pub(crate) struct SearchTool {
    spec: ToolSpec,
    find: fn(&Workspace, &Search<'_>) -> Result<Found, FileError>,
}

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

impl SearchTool {
    pub fn grep() -> Self {
        let properties = json!({"pattern": {"type": "string"}, "path": {"type": "string"}, "glob": {"type": "string"}});
        let spec = tool_spec("grep", "Search file contents by regex.", &["pattern"], properties);
        Self { spec, find: depute_files::grep }
    }

    pub fn glob() -> Self {
        let properties = json!({"pattern": {"type": "string"}, "path": {"type": "string"}});
        let spec =
            tool_spec("glob", "Find files by name, such as **/*.py.", &["pattern"], properties);
        let find = |workspace: &Workspace, search: &Search<'_>| {
            Ok(Found { text: depute_files::glob(workspace, search)?, shown: Vec::new() })
        };
        Self { spec, find }
    }
}

impl Tool for SearchTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn concurrency(&self) -> Concurrency {
        Concurrency::Parallel
    }

    fn plan(&self, arguments: Value, scope: &Scope) -> Result<Action, ToolError> {
        let Arguments { pattern, path, glob, any_case } = parse_arguments(arguments)?;
        let pattern =
            if any_case && self.spec.name == "grep" { format!("(?i){pattern}") } else { pattern };
        let under = scope.workdir.locate(path.as_deref().unwrap_or("."));
        let (real, find, is_grep) = (under.real.clone(), self.find, self.spec.name == "grep");
        let action = Action::blocking(pattern.clone(), move |call| {
            let scope = &call.scope;
            let search = Search {
                pattern: &pattern,
                path: &real,
                glob: glob.as_deref().filter(|glob| !glob.is_empty()),
                max_chars: call.max_bytes,
                visible: &scope.visible(),
            };
            let found = find(scope.workspace(), &search).map_err(|error| explain(scope, &error))?;
            if is_grep {
                record_search(scope, &pattern, found.shown)?;
            }
            Ok(Output::paged(found.text))
        });
        Ok(action.needs(Access::Read(under)))
    }
}
