//! The `skill` tool.

use depute_agent::{
    Action, Concurrency, Output, Scope, Tool, ToolError, parse_arguments, tool_spec,
};
use depute_config::Skills;
use depute_model::ToolSpec;
use depute_policy::Access;
use serde::Deserialize;
use serde_json::{Value, json};

const SEARCH_BYTES: usize = 2_000;

pub(crate) struct SkillTool(ToolSpec);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    name: String,
}

impl SkillTool {
    pub fn new(skills: &Skills, listing_bytes: usize) -> Self {
        let description = format!(
            "Load a skill's instructions before work that it covers. Any other words as name search the skills.\n{}",
            skills.listing(listing_bytes)
        );
        Self(tool_spec("skill", &description, &["name"], json!({"name": {"type": "string"}})))
    }
}

impl Tool for SkillTool {
    fn spec(&self) -> &ToolSpec {
        &self.0
    }

    fn concurrency(&self) -> Concurrency {
        Concurrency::Parallel
    }

    fn plan(&self, arguments: Value, scope: &Scope) -> Result<Action, ToolError> {
        let Arguments { name } = parse_arguments(arguments)?;
        let found = scope.config().skills.get(&name);
        let access = Access::Skill { name: found.map_or(&name, |skill| &skill.name).clone() };
        Ok(Action::blocking(name.clone(), move |call| {
            let skills = &call.scope.config().skills;
            match skills.get(&name) {
                Some(skill) => skill.body("").map(Output::text).map_err(ToolError::new),
                None => Err(ToolError::new(format!(
                    "no skill has that name. The nearest:\n{}",
                    skills.search(&name, SEARCH_BYTES)
                ))),
            }
        })
        .needs(access))
    }
}
