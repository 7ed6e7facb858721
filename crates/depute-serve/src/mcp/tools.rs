//! The built-in tools' schemas, as far as they make sense to a caller that is outside the session.

use depute_config::Config;
use depute_display::truncate_line;
use depute_model::ToolSpec;
use depute_tree::{Options, SessionError, task_spec};
use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

const LISTING_BYTES: usize = 1_400;
const TASK_PREAMBLE: &str = "Runs in a sandbox and a context of its own, and returns a short report with a \
    receipt of what was really read, changed and run. It cannot see your conversation: put all that it needs in \
    the prompt.";

pub(super) fn offered(options: &Options, config: &Config) -> Vec<Tool> {
    let refs =
        tool(depute_tools::refs_spec()).with_annotations(ToolAnnotations::new().read_only(true));
    vec![tool(task(options, config)), refs]
}

fn task(options: &Options, config: &Config) -> ToolSpec {
    let types =
        options.agent_type.clone().unwrap_or_else(|| config.agent_types.listing(LISTING_BYTES));
    let mut spec = task_spec(&types);
    spec.description = format!("{TASK_PREAMBLE}\n{}", spec.description);
    let withheld = |argument: &str| match argument {
        // The caller has no mailbox.
        "background" | "name" | "require_plan" => true,
        "remote" => options.flags.nats.is_none() && config.settings.nats.is_none(),
        // The caller cannot choose what the user has fixed with a flag.
        "agent_type" => options.agent_type.is_some(),
        "check" => options.check.is_some(),
        "review" => options.review,
        "max_turns" => options.flags.max_turns.is_some(),
        _ => false,
    };
    if let Some(properties) = spec.parameters["properties"].as_object_mut() {
        properties.retain(|name, _| !withheld(name));
        properties.insert(
            "context".to_owned(),
            json!({"type": "string", "enum": ["brief", "bare"], "description": "bare: without the project's instructions"}),
        );
    }
    spec
}

fn tool(ToolSpec { name, description, parameters }: ToolSpec) -> Tool {
    Tool::new(name, description, parameters.as_object().cloned().unwrap_or_default())
}

/// Refuses an argument that the tool does not offer: to ignore a misspelt `check` would skip the check.
pub(super) fn arguments<T: DeserializeOwned>(
    tool: &Tool,
    mut given: JsonObject,
) -> Result<T, SessionError> {
    given.retain(|_, value| !value.is_null());
    let properties = tool.input_schema.get("properties").and_then(Value::as_object);
    let known: Vec<_> =
        properties.into_iter().flat_map(JsonObject::keys).map(String::as_str).collect();
    if let Some(unknown) = given.keys().find(|name| !known.contains(&name.as_str())) {
        let (name, unknown, known) = (&tool.name, truncate_line(unknown, 80), known.join(", "));
        let refusal = format!("{name} takes no `{unknown}` here. It takes: {known}");
        return Err(SessionError::Usage(refusal));
    }
    serde_json::from_value(given.into())
        .map_err(|error| SessionError::Usage(format!("wrong arguments: {error}")))
}
