//! The `board` tool, with which a team shares a list of tasks.

use std::sync::Arc;

use depute_agent::{Action, Concurrency, FunctionTool, Output, ToolError, tool_spec};
use depute_log::{AgentId, AgentState, BoardTask, CallKey, Event, Log, State};
use serde::Deserialize;
use serde_json::{Value, json};

const MAX_TASKS: usize = 10_000;
const MAX_SUBJECT_BYTES: usize = 8_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    action: Verb,
    #[serde(default)]
    subject: String,
    id: Option<Value>,
    #[serde(default)]
    blocked_by: Vec<Value>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Verb {
    Add,
    List,
    Claim,
    Done,
}

pub(crate) fn board_tool(log: Arc<Log>) -> FunctionTool {
    let properties = json!({
        "action": {"type": "string", "enum": ["add", "list", "claim", "done"]},
        "subject": {"type": "string"},
        "id": {"type": "integer"},
        "blocked_by": {"type": "array", "items": {"type": "integer"}},
    });
    let description = "The team's tasks. Idle teammates claim unblocked ones by themselves.";
    let spec = tool_spec("board", description, &["action"], properties);
    FunctionTool::new(spec, Concurrency::Serial, move |arguments, _| plan(log.clone(), arguments))
}

fn plan(log: Arc<Log>, arguments: Arguments) -> Result<Action, ToolError> {
    let summary =
        format!("{} {}", format!("{:?}", arguments.action).to_lowercase(), arguments.subject);
    Ok(Action::new(summary, |call| async move {
        let me = call.scope.id;
        let text = log.transact(|state, events| {
            let (event, text) = match arguments.action {
                Verb::Add => add(state, &arguments, call.key)?,
                Verb::List => (None, listing(state)),
                Verb::Claim => claim(state, me, arguments.id.as_ref())?,
                Verb::Done => done(state, me, arguments.id.as_ref())?,
            };
            events.extend(event.map(|event| (me, event)));
            Ok::<_, ToolError>(text)
        });
        text.map(Output::text)
    }))
}

/// The event to log, unless an earlier run of the same call logged it, and the text of the result.
type Step = Result<(Option<Event>, String), ToolError>;

fn find<'a>(state: &'a State, id: &Value) -> Result<&'a BoardTask, ToolError> {
    let number = id.as_u64().or_else(|| id.as_str()?.trim_start_matches(['#', 't']).parse().ok());
    let task = number.and_then(|number| state.board.get(u32::try_from(number).ok()?));
    task.ok_or_else(|| ToolError::new(format!("there is no task {id} on the board")))
}

fn owner(state: &State, task: &BoardTask) -> Option<String> {
    state.agent(task.owner?).map(AgentState::handle)
}

fn add(state: &State, arguments: &Arguments, call: CallKey) -> Step {
    if let Some(task) = state.board.tasks().iter().rfind(|task| task.call == call) {
        return Ok((None, format!("Added task {}.", task.id)));
    }
    let subject = arguments.subject.trim();
    if subject.is_empty()
        || subject.len() > MAX_SUBJECT_BYTES
        || state.board.tasks().len() >= MAX_TASKS
    {
        return Err(ToolError::new(format!(
            "add needs a subject of at most {MAX_SUBJECT_BYTES} bytes, and the board holds at most {MAX_TASKS} tasks"
        )));
    }
    let blockers = arguments.blocked_by.iter().map(|id| {
        find(state, id).map(|task| task.id).map_err(|_| {
            ToolError::new(format!("there is no task {id} yet. A task can wait only for earlier ones, so that there is never a cycle"))
        })
    });
    let event = Event::TaskAdded {
        subject: subject.to_owned(),
        blocked_by: blockers.collect::<Result<_, _>>()?,
        call,
    };
    Ok((Some(event), format!("Added task {}.", state.board.next_id())))
}

fn claim(state: &State, me: AgentId, id: Option<&Value>) -> Step {
    let board = &state.board;
    let task = match id {
        Some(id) => find(state, id)?,
        None => board
            .held_by(me)
            .or(board.next_claimable())
            .ok_or_else(|| ToolError::new("no task is free and unblocked"))?,
    };
    let blockers: Vec<_> = board.blockers(task).collect();
    let fault = match owner(state, task) {
        _ if task.done => "is done".to_owned(),
        Some(other) if task.owner != Some(me) => format!("is claimed by {other}"),
        _ if !blockers.is_empty() => format!("waits for {blockers:?}"),
        held => {
            let event =
                held.is_none().then_some(Event::TaskClaimed { task: task.id, announce: false });
            return Ok((event, format!("You have claimed task {}: {}", task.id, task.subject)));
        }
    };
    Err(ToolError::new(format!("task {} {fault}", task.id)))
}

fn done(state: &State, me: AgentId, id: Option<&Value>) -> Step {
    let task = match id {
        Some(id) => find(state, id)?,
        None => {
            state.board.held_by(me).ok_or_else(|| ToolError::new("you hold no task: give an id"))?
        }
    };
    let blockers: Vec<_> = state.board.blockers(task).collect();
    if task.owner != Some(me) && !me.is_main() {
        let whose = owner(state, task)
            .map_or_else(|| "is not claimed".to_owned(), |other| format!("belongs to {other}"));
        return Err(ToolError::new(format!("task {} {whose}", task.id)));
    }
    if !blockers.is_empty() {
        return Err(ToolError::new(format!("task {} waits for {blockers:?}", task.id)));
    }
    let event = (!task.done).then_some(Event::TaskDone { task: task.id });
    Ok((event, format!("Task {} is done.", task.id)))
}

fn listing(state: &State) -> String {
    let row = |task: &BoardTask| {
        let blockers: Vec<_> = state.board.blockers(task).collect();
        let status = match owner(state, task) {
            Some(owner) if task.done => format!("done by {owner}"),
            Some(owner) => format!("claimed by {owner}"),
            None if blockers.is_empty() => "open".to_owned(),
            None => format!("blocked by {blockers:?}"),
        };
        format!("{} [{status}] {}", task.id, task.subject)
    };
    let rows: Vec<_> = state.board.tasks().iter().map(row).collect();
    if rows.is_empty() { "The board is empty.".to_owned() } else { rows.join("\n") }
}
