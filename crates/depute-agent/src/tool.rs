//! The `Tool` trait. A tool plans an action, and the gate decides whether that action runs.

use std::sync::Arc;

use depute_log::{CallKey, LogError};
use depute_model::{Content, ToolSpec};
use depute_policy::Confine;
use futures::future::BoxFuture;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{Gate, Part, Plan, Scope, Stop, blocking};

pub trait Tool: Send + Sync {
    fn spec(&self) -> &ToolSpec;

    /// The schema by which arguments are read. It may say more than the one that the model is shown.
    fn argument_schema(&self) -> &Value {
        &self.spec().parameters
    }

    fn concurrency(&self) -> Concurrency;

    /// Returns what the call would do, without changing anything.
    fn plan(&self, arguments: Value, scope: &Scope) -> Result<Action, ToolError>;

    /// The calls of simpler tools that this call amounts to. Rules and hooks judge those too.
    fn parts(&self, _arguments: Value, _scope: &Scope) -> Vec<Part> {
        Vec::new()
    }
}

/// How a call runs beside others, and what becomes of it after a crash.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Concurrency {
    /// The call runs concurrently with adjacent calls of this kind, and runs again after a crash.
    Parallel,
    /// The call runs alone and in order. It runs again after a crash, since repeating it is harmless.
    Serial,
    /// The call runs alone and in order, and never twice.
    SerialOnce,
}

/// What a tool would do with its arguments.
pub type Action =
    Plan<Box<dyn FnOnce(Call) -> BoxFuture<'static, Result<Output, ToolError>> + Send>>;

impl Action {
    pub fn new<F>(summary: impl Into<String>, run: impl FnOnce(Call) -> F + Send + 'static) -> Self
    where
        F: Future<Output = Result<Output, ToolError>> + Send + 'static,
    {
        Self::of(summary, Box::new(|call| Box::pin(run(call))))
    }

    /// An action that reads or writes files, and so runs off the threads that drive the agents.
    pub fn blocking(
        summary: impl Into<String>,
        run: impl FnOnce(Call) -> Result<Output, ToolError> + Send + 'static,
    ) -> Self {
        Self::new(summary, |call| blocking(|| run(call)))
    }
}

/// One call that has passed the gate.
#[derive(Clone)]
pub struct Call {
    pub scope: Arc<Scope>,
    pub key: CallKey,
    /// How a command must be confined.
    pub confine: Confine,
    /// A longer result is stored, and the context gets its head and tail.
    pub max_bytes: usize,
    /// The number of calls to this tool in the same reply, including this call.
    pub peers: usize,
    /// The room left in the caller's window.
    pub free_tokens: u64,
}

impl Call {
    /// Returns the gate, for a running call that needs a further permission, as a redirect does.
    pub fn gate(&self) -> Gate<'_> {
        Gate { scope: &self.scope, call: Some(self.key) }
    }
}

/// A tool's result. The gate removes keys from it, caps it and escapes it, so a tool does none of that.
#[derive(Debug, Default)]
pub struct Output {
    pub content: Content,
    pub is_error: bool,
    pub form: Form,
    /// Notes from the harness. Each note follows the text, between the harness's tags.
    pub notes: Vec<String>,
    /// The entries that this result takes from the caller's inbox.
    pub delivers: Vec<u64>,
}

/// What the gate still has to do to a result's text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Form {
    /// The text is capped and escaped.
    #[default]
    Raw,
    /// The text is only escaped. The tool has kept to the cap, and has its own way to show the rest.
    Paged,
    /// The text stays as it is. It holds a child's report between the harness's tags, escaped and capped inside them.
    Framed,
}

impl Output {
    pub fn text(text: impl Into<String>) -> Self {
        Self { content: Content::from(text), ..Self::default() }
    }

    pub fn paged(text: impl Into<String>) -> Self {
        Self { form: Form::Paged, ..Self::text(text) }
    }

    pub fn framed(text: impl Into<String>) -> Self {
        Self { form: Form::Framed, ..Self::text(text) }
    }

    pub(crate) fn error(cause: &str) -> Self {
        Self { is_error: true, ..Self::text(format!("Error: {cause}")) }
    }
}

#[derive(Debug)]
pub enum ToolError {
    /// The call failed. The model is told why, and continues.
    Failed(String),
    /// The agent cannot go on.
    Stop(Stop),
}

impl ToolError {
    pub fn new(cause: impl ToString) -> Self {
        Self::Failed(cause.to_string())
    }

    /// Converts the error for a caller that has no model to report to. `stop` converts the message of a failure.
    pub fn or_stop(self, stop: impl FnOnce(String) -> Stop) -> Stop {
        match self {
            Self::Failed(cause) => stop(cause),
            Self::Stop(stop) => stop,
        }
    }
}

impl From<Stop> for ToolError {
    fn from(stop: Stop) -> Self {
        Self::Stop(stop)
    }
}

impl From<LogError> for ToolError {
    fn from(error: LogError) -> Self {
        Self::Stop(error.into())
    }
}

pub fn parse_arguments<T: DeserializeOwned>(arguments: Value) -> Result<T, ToolError> {
    serde_path_to_error::deserialize(arguments).map_err(|error| {
        let (argument, cause) = (format!("`{}`", error.path()), error.inner().to_string());
        let is_named = error.path().iter().next().is_none() || cause.contains(&argument);
        let place = if is_named { String::new() } else { format!("{argument}: ") };
        ToolError::new(format!("wrong arguments: {place}{cause}"))
    })
}

pub fn tool_spec(name: &str, description: &str, required: &[&str], properties: Value) -> ToolSpec {
    let parameters = json!({ "type": "object", "properties": properties, "required": required });
    ToolSpec { name: name.to_owned(), description: description.trim().to_owned(), parameters }
}
