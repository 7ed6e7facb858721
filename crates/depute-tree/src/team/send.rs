//! The `send` tool, which carries messages between agents.

use std::sync::Arc;

use depute_agent::{Action, Concurrency, FunctionTool, Output, ToolError, tool_spec};
use depute_display::{list, truncate_line};
use depute_log::{AgentId, AgentState, CallKey, Event, Log, Mail, MailKind, State};
use serde::Deserialize;
use serde_json::json;

const MAX_MESSAGE_BYTES: usize = 16_000;
/// Messages that answer one another this many times, with no task done in between, are a loop.
const MAX_HOPS: u32 = 60;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    to: String,
    #[serde(default)]
    message: String,
    #[serde(default)]
    kind: MailKind,
    request_id: Option<String>,
    approve: Option<bool>,
}

pub(crate) fn send_tool(log: Arc<Log>) -> FunctionTool {
    let kinds = [
        "message",
        "shutdown_request",
        "shutdown_response",
        "plan_approval_request",
        "plan_approval_response",
    ];
    let properties = json!({
        "to": {"type": "string", "description": "An id, a name, parent or *"},
        "message": {"type": "string"},
        "kind": {"type": "string", "enum": kinds},
        "request_id": {"type": "string"},
        "approve": {"type": "boolean"},
    });
    let description = "Message a running agent. A response needs request_id and approve.";
    let spec = tool_spec("send", description, &["to", "message"], properties);
    FunctionTool::new(spec, Concurrency::Serial, move |arguments, _| plan(log.clone(), arguments))
}

fn plan(log: Arc<Log>, arguments: Arguments) -> Result<Action, ToolError> {
    if arguments.message.len() > MAX_MESSAGE_BYTES {
        return Err(ToolError::new(format!(
            "a message holds at most {MAX_MESSAGE_BYTES} bytes. Put the text in a file and send its path"
        )));
    }
    Ok(Action::new(format!("{}: {}", arguments.to, arguments.message), |call| async move {
        let sender = call.scope.id;
        log.transact(|state, events| post(state, sender, call.key, &arguments, events))
            .map(Output::text)
    }))
}

fn post(
    state: &State,
    from: AgentId,
    call: CallKey,
    arguments: &Arguments,
    events: &mut Vec<(AgentId, Event)>,
) -> Result<String, ToolError> {
    let sender = state.agent(from).ok_or_else(|| ToolError::new("you are not in this session"))?;
    if sender.last_sent == Some(call) {
        return Ok("Sent.".to_owned());
    }
    if sender.hops >= MAX_HOPS
        && arguments.kind.response().is_none()
        && !arguments.kind.is_response()
    {
        return Err(ToolError::new(format!(
            "not sent: messages have answered one another {MAX_HOPS} times with no board task done. Stop messaging, and end your turn"
        )));
    }
    let to_all = arguments.to == "*" || arguments.kind == MailKind::Broadcast;
    let recipients = if to_all {
        everyone(state, sender)?
    } else {
        vec![recipient(state, sender, &arguments.to)?]
    };
    let kind = if to_all && arguments.kind == MailKind::Message {
        MailKind::Broadcast
    } else {
        arguments.kind
    };
    let mut sent = Vec::new();
    for (place, to) in recipients.into_iter().enumerate() {
        let given = arguments.request_id.as_deref().filter(|id| !id.is_empty() && !to_all);
        let request_id = match kind {
            MailKind::Message | MailKind::Broadcast => None,
            _ if kind.is_response() => Some(answered_request(state, sender, to, kind, given)?),
            _ => Some(new_request(state, sender, to, kind, given, place)?),
        };
        let approve = arguments.approve.filter(|_| kind.is_response());
        if kind.is_response() && approve.is_none() {
            return Err(ToolError::new("a response needs approve: true or false"));
        }
        let as_request = request_id
            .as_ref()
            .filter(|_| !kind.is_response())
            .map(|id| format!(" (request_id {id})"));
        sent.push(format!("{}{}", to.handle(), as_request.unwrap_or_default()));
        let message = arguments.message.clone();
        let mail = Mail { from, kind, message, request_id, approve, call };
        events.push((to.id, Event::Mail { mail }));
    }
    Ok(format!("Sent to {}.", list(&sent, 1_000)))
}

/// An agent may write to its parent, its children and any teammate.
fn is_reachable(sender: &AgentState, other: &AgentState) -> bool {
    other.id != sender.id
        && (other.is_teammate()
            || sender.spec.parent == Some(other.id)
            || other.spec.parent == Some(sender.id))
}

/// The root reads its mail when it next runs, so it can always be written to.
fn is_listening(agent: &AgentState) -> bool {
    agent.status.is_alive() || agent.id.is_main()
}

fn everyone<'a>(state: &'a State, sender: &AgentState) -> Result<Vec<&'a AgentState>, ToolError> {
    let reachable = state.agents().iter().filter(|other| is_reachable(sender, other));
    let all: Vec<_> = reachable.filter(|other| is_listening(other)).collect();
    if all.is_empty() { Err(ToolError::new("no other agent is alive")) } else { Ok(all) }
}

fn recipient<'a>(
    state: &'a State,
    sender: &AgentState,
    to: &str,
) -> Result<&'a AgentState, ToolError> {
    let found = match to {
        "parent" | "lead" => sender.spec.parent.and_then(|parent| state.agent(parent)),
        handle => state.find(handle),
    };
    let Some(found) = found.filter(|other| is_reachable(sender, other)) else {
        let others = everyone(state, sender).unwrap_or_default();
        let others: Vec<_> = others.into_iter().map(AgentState::handle).collect();
        return Err(ToolError::new(format!(
            "you cannot write to `{}`. You can write to: {}",
            truncate_line(to, 80),
            list(&others, 300)
        )));
    };
    if !is_listening(found) {
        return Err(ToolError::new(format!(
            "{to} has ended ({}). Its parent can continue it with task and task_id",
            found.status
        )));
    }
    Ok(found)
}

fn new_request(
    state: &State,
    sender: &AgentState,
    to: &AgentState,
    kind: MailKind,
    given: Option<&str>,
    place: usize,
) -> Result<String, ToolError> {
    match kind {
        MailKind::ShutdownRequest if to.spec.parent != Some(sender.id) || !to.is_teammate() => {
            return Err(ToolError::new(
                "only the lead can ask a teammate to shut down. Stop other sub-agents with agents cancel",
            ));
        }
        MailKind::PlanApprovalRequest if sender.spec.parent != Some(to.id) => {
            return Err(ToolError::new("only the lead can approve a plan: send it to parent"));
        }
        _ => {}
    }
    let is_usable = |id: &&str| {
        id.len() <= 64
            && id.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c))
            && !state.requests.contains_key(*id)
    };
    Ok(given
        .filter(is_usable)
        .map_or_else(|| format!("r{}", state.mail.len() + place + 1), str::to_owned))
}

/// A response counts only from the agent that was asked, to the agent that asked.
fn answered_request(
    state: &State,
    sender: &AgentState,
    to: &AgentState,
    kind: MailKind,
    given: Option<&str>,
) -> Result<String, ToolError> {
    let open = state.requests.iter().filter(|(_, asked)| {
        asked.agent == sender.id && matches!(&asked.event, Event::Mail { mail } if mail.from == to.id && mail.kind.response() == Some(kind))
    });
    let open: Vec<&str> = open.map(|(id, _)| id.as_str()).collect();
    match (given, open.as_slice()) {
        (Some(id), _) if open.contains(&id) => Ok(id.to_owned()),
        (None, [only]) => Ok((*only).to_owned()),
        (_, []) => Err(ToolError::new(format!(
            "{} has no open request that a {kind} answers",
            to.handle()
        ))),
        _ => Err(ToolError::new(format!("request_id must be one of: {}", list(&open, 300)))),
    }
}
