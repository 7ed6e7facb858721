//! A request to delegate, as a model or a program words it.

use depute_config::{AgentType, DEFAULT_CHILD_MAX_TURNS};
use depute_display::truncate_line;
use depute_log::{AgentId, Assignment, Attempts, CallKey, ContextMode, Part, Span};
use jsonschema::Validator;
use serde::{Deserialize, Serialize};
use serde_json::Value;

const DEFAULT_TYPE: &str = "code";
const MAX_ITEMS: usize = 100_000;
const MAX_NAME_CHARS: usize = 40;
const LABEL_BYTES: usize = 60;

/// The arguments of `task`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Task {
    pub prompt: String,
    pub description: Option<String>,
    pub agent_type: Option<String>,
    pub context: ContextMode,
    pub decisions: Vec<String>,
    pub model: Option<String>,
    pub max_turns: Option<u32>,
    pub budget_tokens: Option<u64>,
    pub check: Option<String>,
    pub review: bool,
    pub schema: Option<Value>,
    pub background: bool,
    pub task_id: Option<String>,
    pub items: Option<Vec<Value>>,
    pub isolation: Option<Isolation>,
    pub name: Option<String>,
    pub require_plan: bool,
    pub remote: bool,
    pub attempts: Option<u32>,
    pub thrifty: bool,
    /// What the child is to its chooser. Only the harness sets this.
    #[serde(skip)]
    pub part: Option<Part>,
    /// The report that a reviewer judges. Only the harness sets this.
    #[serde(skip)]
    pub reviews: Option<CallKey>,
    /// The lines that a reviewer's prompt shows. Only the harness sets this.
    #[serde(skip)]
    pub shows: Vec<Span>,
    /// The key by which `depute map` knows the item in the log. The prompt then holds data, and names no report.
    #[serde(skip)]
    pub item_key: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Isolation {
    /// Some models fill in the argument when they want none.
    #[serde(alias = "")]
    None,
    Worktree,
}

/// Why no child can be started for a task.
#[derive(Debug, thiserror::Error)]
pub(crate) enum TaskError {
    #[error("{0}")]
    Invalid(&'static str),
    #[error("schema is not a valid JSON Schema: {cause}, at `{at}`")]
    Schema { cause: String, at: String },
}

pub(crate) fn compile_schema(schema: &Value) -> Result<Validator, TaskError> {
    jsonschema::validator_for(schema).map_err(|error| TaskError::Schema {
        cause: error.to_string(),
        at: error.instance_path().to_string(),
    })
}

impl Task {
    pub(crate) fn wants_worktree(&self) -> bool {
        self.isolation == Some(Isolation::Worktree)
    }

    pub fn type_name(&self) -> &str {
        self.agent_type.as_deref().filter(|name| !name.is_empty()).unwrap_or(DEFAULT_TYPE)
    }

    pub fn label(&self) -> String {
        let description = self.description.as_deref().filter(|label| !label.is_empty());
        truncate_line(description.unwrap_or(&self.prompt), LABEL_BYTES)
    }

    /// Drops empty optional arguments, since some models fill in all of them.
    pub(crate) fn without_blanks(mut self) -> Self {
        for text in [&mut self.model, &mut self.check, &mut self.task_id, &mut self.name] {
            text.take_if(|text| text.trim().is_empty());
        }
        self.model.take_if(|model| model == "inherit");
        self.schema.take_if(|schema| schema.as_object().is_some_and(serde_json::Map::is_empty));
        self.items.take_if(|items| items.is_empty() && !self.prompt.contains("{item}"));
        self.max_turns.take_if(|turns| *turns == 0);
        self.budget_tokens.take_if(|tokens| *tokens == 0);
        // A model that fills in every argument asks for one attempt, and means a plain child.
        self.attempts.take_if(|count| *count == 0 || (*count == 1 && self.item_key.is_none()));
        self
    }

    pub(crate) fn validate(&self, parent: AgentId) -> Result<(), TaskError> {
        let single = self.name.is_some() || self.task_id.is_some();
        let fault = match self {
            _ if self.prompt.trim().is_empty() => {
                "prompt is empty: say what the sub-agent is to do"
            }
            Self { items: Some(items), .. } if items.is_empty() => "items is empty",
            Self { items: Some(items), .. } if items.len() > MAX_ITEMS => {
                "items holds over 100,000 entries: split the list"
            }
            Self { items: Some(_), .. } if single => {
                "items cannot be combined with name or task_id"
            }
            Self { attempts: Some(count), .. } if *count > Attempts::MAX => {
                "attempts is at most 32"
            }
            Self { attempts: Some(count), items: Some(items), .. }
                if items.len() * *count as usize > MAX_ITEMS =>
            {
                "items and attempts make over 100,000 tries: split the list"
            }
            Self { attempts: Some(_), .. } if single => {
                "attempts cannot be combined with name or task_id: each try starts afresh"
            }
            Self { require_plan: true, name: None, .. } => {
                "require_plan needs a name: only a teammate can ask for approval"
            }
            Self { name: Some(_), .. } if !parent.is_main() => {
                "only the main agent can start teammates: leave out name"
            }
            Self { name: Some(name), .. } if !is_name(name) => {
                "a name is up to 40 letters, digits, _ and -, and is neither an id nor main, lead, parent or user"
            }
            Self { schema: Some(schema), .. } => return compile_schema(schema).map(drop),
            _ => return Ok(()),
        };
        Err(TaskError::Invalid(fault))
    }

    pub(crate) fn assignments(
        &self,
        kind: Option<&AgentType>,
        call: Option<CallKey>,
        teammate: bool,
    ) -> Vec<Assignment> {
        let assignment = Assignment {
            prompt: self.prompt.clone(),
            description: self.label(),
            call,
            item: self.item_key.clone(),
            background: self.background
                || teammate
                || (call.is_some() && kind.is_some_and(|kind| kind.background)),
            max_turns: self
                .max_turns
                .or(kind.and_then(|kind| kind.max_turns))
                .or(Some(DEFAULT_CHILD_MAX_TURNS)),
            budget_tokens: self.budget_tokens,
            check: self.check.clone().or(kind.and_then(|kind| kind.check.clone())),
            review: self.review,
            schema: self.schema.clone(),
            reviews: self.reviews,
            shows: self.shows.clone(),
            attempts: self.attempts.map(|count| Attempts {
                count,
                thrifty: self.thrifty,
                models: self.model.as_deref().map(Attempts::models_in).unwrap_or_default(),
                remote: self.remote,
            }),
            part: self.part,
        };
        let Some(items) = &self.items else { return vec![assignment] };
        let for_item = |item: &Value| {
            let item = item.as_str().map_or_else(|| item.to_string(), str::to_owned);
            let prompt = if self.prompt.contains("{item}") {
                self.prompt.replace("{item}", &item)
            } else {
                format!("{}\n\n{item}", self.prompt)
            };
            let description = truncate_line(&item, LABEL_BYTES);
            Assignment { prompt, description, item: Some(item), ..assignment.clone() }
        };
        items.iter().map(for_item).collect()
    }
}

fn is_name(name: &str) -> bool {
    let is_reserved =
        ["lead", "parent", "user", "all"].contains(&name) || name.parse::<AgentId>().is_ok();
    let is_word = name.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-');
    is_word
        && !is_reserved
        && name.chars().count() <= MAX_NAME_CHARS
        && depute_log::JobId::parse(name).is_none()
}
