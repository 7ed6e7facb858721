//! Makes a tool from a function that plans with parsed arguments.

use depute_model::ToolSpec;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Action, Concurrency, Scope, Tool, ToolError, parse_arguments};

type Planner = Box<dyn Fn(Value, &Scope) -> Result<Action, ToolError> + Send + Sync>;

pub struct FunctionTool {
    spec: ToolSpec,
    concurrency: Concurrency,
    plan: Planner,
}

impl FunctionTool {
    pub fn new<A: DeserializeOwned>(
        spec: ToolSpec,
        concurrency: Concurrency,
        plan: impl Fn(A, &Scope) -> Result<Action, ToolError> + Send + Sync + 'static,
    ) -> Self {
        let plan: Planner =
            Box::new(move |arguments, scope| plan(parse_arguments(arguments)?, scope));
        Self { spec, concurrency, plan }
    }
}

impl Tool for FunctionTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn concurrency(&self) -> Concurrency {
        self.concurrency
    }

    fn plan(&self, arguments: Value, scope: &Scope) -> Result<Action, ToolError> {
        (self.plan)(arguments, scope)
    }
}
