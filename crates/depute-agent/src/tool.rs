//! What a tool is. It plans an action, and the gate decides whether that action runs.

use std::sync::Arc;

use depute_log::{CallKey, LogError};
use depute_model::{Content, ToolSpec};
use depute_policy::{Access, Confine};
use futures::future::BoxFuture;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{Scope, Stop};

pub trait Tool: Send + Sync {
    fn spec(&self) -> &ToolSpec;

    fn pace(&self) -> Pace;

    /// Says what the call would do, and changes nothing.
    fn plan(&self, arguments: Value, scope: &Scope) -> Result<Action, ToolError>;
}

/// How a call runs beside others, and what becomes of it after a crash.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// With its neighbours of this kind; again after a crash.
    Together,
    /// Alone, in the order given; again after a crash, since a second run repeats no effect.
    InOrder,
    /// Alone, in the order given; never twice.
    Once,
}

type Run = Box<dyn FnOnce(Call) -> BoxFuture<'static, Result<Output, ToolError>> + Send>;
type Preview = Box<dyn Fn() -> String + Send + Sync>;

pub struct Action {
    /// The object of the call in a few words: a path, a command.
    pub(crate) summary: String,
    pub(crate) access: Option<Access>,
    pub(crate) preview: Option<Preview>,
    pub(crate) run: Run,
}

impl Action {
    pub fn new<F>(summary: impl Into<String>, run: impl FnOnce(Call) -> F + Send + 'static) -> Self
    where
        F: Future<Output = Result<Output, ToolError>> + Send + 'static,
    {
        Self {
            summary: summary.into(),
            access: None,
            preview: None,
            run: Box::new(|call| Box::pin(run(call))),
        }
    }

    /// An action that reads or writes files, and so runs off the threads that drive the agents.
    pub fn blocking(
        summary: impl Into<String>,
        run: impl FnOnce(Call) -> Result<Output, ToolError> + Send + 'static,
    ) -> Self {
        Self::new(summary, |call| async {
            tokio::task::spawn_blocking(|| run(call)).await.map_err(ToolError::new)?
        })
    }

    pub fn needs(self, access: Access) -> Self {
        Self { access: Some(access), ..self }
    }

    /// What to show the user, if they are asked.
    pub fn previewed(self, preview: impl Fn() -> String + Send + Sync + 'static) -> Self {
        Self { preview: Some(Box::new(preview)), ..self }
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
    /// The calls to this tool in the same reply, this one included.
    pub peers: usize,
    /// The room left in the caller's window.
    pub free_tokens: u64,
}

#[derive(Debug, Default)]
pub struct Output {
    pub content: Content,
    pub is_error: bool,
    /// The entries that this result takes from the caller's inbox.
    pub delivers: Vec<u64>,
    /// The tool has kept to a cap of its own, and offers its own way to the rest.
    pub capped: bool,
}

impl Output {
    pub fn text(text: impl Into<String>) -> Self {
        Self { content: Content::from(text), ..Self::default() }
    }

    pub fn capped(text: impl Into<String>) -> Self {
        Self { capped: true, ..Self::text(text) }
    }
}

#[derive(Debug)]
pub enum ToolError {
    /// The call failed. The model is told why, and goes on.
    Failed(String),
    /// The agent cannot go on.
    Stop(Stop),
}

impl ToolError {
    pub fn new(cause: impl ToString) -> Self {
        Self::Failed(cause.to_string())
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
    serde_json::from_value(arguments)
        .map_err(|error| ToolError::new(format!("wrong arguments: {error}")))
}

pub fn tool_spec(name: &str, description: &str, required: &[&str], properties: Value) -> ToolSpec {
    let parameters = json!({ "type": "object", "properties": properties, "required": required });
    ToolSpec { name: name.to_owned(), description: description.trim().to_owned(), parameters }
}

#[derive(Clone, Default)]
pub struct Toolbox(Vec<Arc<dyn Tool>>);

impl Toolbox {
    pub fn get(&self, name: &str) -> Option<&Arc<dyn Tool>> {
        self.0.iter().find(|tool| tool.spec().name == name)
    }

    pub fn specs(&self) -> impl Iterator<Item = &ToolSpec> {
        self.0.iter().map(|tool| tool.spec())
    }
}

impl FromIterator<Arc<dyn Tool>> for Toolbox {
    fn from_iter<I: IntoIterator<Item = Arc<dyn Tool>>>(tools: I) -> Self {
        Self(tools.into_iter().collect())
    }
}
