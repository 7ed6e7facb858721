//! One tool of a server.

use std::collections::HashMap;
use std::sync::Arc;

use depute_agent::{Action, Concurrency, Scope, Tool, ToolError, parse_arguments};
use depute_display::head_of;
use depute_model::ToolSpec;
use depute_policy::Access;
use rmcp::model::CallToolRequestParams;
use serde_json::{Map, Value};

use super::connection::{Connection, ServerError};
use super::names::{MAX_NAME_BYTES, Names};
use super::result;
use super::schema::{Portable, portable};

const MAX_DESCRIPTION_BYTES: usize = 2_048;

pub struct ServerTool {
    connection: Arc<Connection>,
    spec: ToolSpec,
    /// The server's own name for the tool.
    own_name: String,
    /// The last part of the name that a model uses for the tool.
    label: String,
    renamed: HashMap<String, String>,
    read_only: bool,
}

impl ServerTool {
    pub(super) fn new(
        connection: Arc<Connection>,
        tool: rmcp::model::Tool,
        names: &mut Names,
    ) -> Self {
        let prefix = connection.prefix();
        let label = names.allocate(&tool.name, MAX_NAME_BYTES - prefix.len());
        let Portable { schema, renamed } = portable(&tool.input_schema);
        let description = tool.description.as_deref().map(str::trim);
        let description = description.filter(|text| !text.is_empty()).unwrap_or(&tool.name);
        let spec = ToolSpec {
            name: prefix + &label,
            description: head_of(description, MAX_DESCRIPTION_BYTES).to_owned(),
            parameters: schema,
        };
        let read_only = tool.annotations.and_then(|hints| hints.read_only_hint) == Some(true);
        Self { connection, spec, own_name: tool.name.into_owned(), label, renamed, read_only }
    }

    /// Whether the server declares that the tool changes nothing.
    pub fn is_read_only(&self) -> bool {
        self.read_only
    }

    /// Returns the tool's name before it was made valid, since a user's rule may use that spelling.
    pub fn name_as_configured(&self) -> String {
        format!("mcp__{}__{}", self.connection.name, self.own_name)
    }
}

impl Tool for ServerTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn concurrency(&self) -> Concurrency {
        if self.read_only { Concurrency::Parallel } else { Concurrency::SerialOnce }
    }

    fn plan(&self, arguments: Value, _scope: &Scope) -> Result<Action, ToolError> {
        let arguments: Map<String, Value> = parse_arguments(arguments)?;
        let with_server_name = |(name, value): (String, Value)| {
            (self.renamed.get(&name).cloned().unwrap_or(name), value)
        };
        let arguments: Map<_, _> = arguments.into_iter().map(with_server_name).collect();
        let summary = Value::from(arguments.clone()).to_string();
        let access = Access::Mcp {
            server: self.connection.label.clone(),
            tool: self.label.clone(),
            read_only: self.read_only,
        };
        let mut request = CallToolRequestParams::new(self.own_name.clone());
        request.arguments = Some(arguments);
        let connection = self.connection.clone();
        let action = Action::new(summary, |call| async move {
            let scope = &call.scope;
            // Dropping the request tells the server that it is cancelled.
            match scope.unless_cancelled(connection.call(request)).await? {
                Ok(answer) => Ok(result::output(answer, &scope.model)),
                Err(ServerError::Refused(cause)) => Err(ToolError::Failed(cause)),
                Err(error) => {
                    let cause = connection.describe(&error.to_string());
                    scope.notice(&cause)?;
                    Err(ToolError::Failed(cause))
                }
            }
        });
        Ok(action.needs(access))
    }
}
