//! `agents`

use std::sync::{Arc, Weak};

use depute_agent::text::{brief, list};
use depute_agent::{
    Action, Call, Output, Pace, Scope, Tool, ToolError, frame, parse_arguments, tool_spec,
};
use depute_log::{AgentId, AgentState, Entry, Event, JobId, State};
use depute_model::ToolSpec;
use depute_policy::Access;
use serde::Deserialize;
use serde_json::{Value, json};

use super::upgrade;
use crate::handback::{self, Room};
use crate::mailbox::{is_busy, render};
use crate::merge::WayOut;
use crate::spawn::own_child;
use crate::tree::Tree;

pub(crate) struct Agents {
    spec: ToolSpec,
    tree: Weak<Tree>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    action: Verb,
    id: Option<String>,
    #[serde(default)]
    offset: usize,
    #[serde(default)]
    on_conflict: WayOut,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Verb {
    List,
    Wait,
    Cancel,
    Read,
    Merge,
    Discard,
}

#[derive(Clone, Copy, PartialEq)]
enum Target {
    AllChildren,
    Child(AgentId),
    Job(JobId),
}

impl Agents {
    pub fn new(tree: Weak<Tree>) -> Self {
        let properties = json!({
            "action": {"type": "string", "enum": ["list", "wait", "cancel", "read", "merge", "discard"]},
            "id": {"type": "string"},
            "offset": {"type": "integer"},
            "on_conflict": {"type": "string", "enum": ["refuse", "markers", "rebase"]},
        });
        let description = "Manage your sub-agents and background commands. Without id, wait and cancel mean all sub-agents. \
                           read pages a report; merge and discard settle a worktree.";
        Self { spec: tool_spec("agents", description, &["action"], properties), tree }
    }
}

impl Tool for Agents {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn pace(&self) -> Pace {
        Pace::InOrder
    }

    fn plan(&self, arguments: Value, scope: &Scope) -> Result<Action, ToolError> {
        let Arguments { action: verb, id, offset, on_conflict } = parse_arguments(arguments)?;
        let target = find(&scope.log().state(), scope.id, id.as_deref(), verb)?;
        let summary = format!("{verb:?} {}", id.unwrap_or_default()).trim_end().to_lowercase();
        let tree = upgrade(&self.tree)?;
        let action = Action::new(summary, move |call| async move {
            match (verb, target) {
                (Verb::List, _) => Ok(Output::text(listing(&call.scope))),
                (Verb::Wait, _) => wait(&tree, &call, target).await,
                (Verb::Cancel, _) => cancel(&tree, &call, target).await,
                (Verb::Read, Target::Child(child)) => read_report(&call, child, offset),
                (Verb::Read, Target::Job(job)) => read_output(&call, job, offset),
                (Verb::Merge, Target::Child(child)) => {
                    require_ended_worktree(&tree, child)?;
                    tree.merge_worktree(&call.scope, child, on_conflict).await.map(Output::text)
                }
                (Verb::Discard, Target::Child(child)) => {
                    require_ended_worktree(&tree, child)?;
                    tree.discard_worktree(&call.scope, child).await?;
                    Ok(Output::text(format!("Discarded the worktree of {child}.")))
                }
                _ => Err(ToolError::new("this action needs the id of a sub-agent")),
            }
        });
        Ok(if verb == Verb::Merge { action.needs(Access::Merge) } else { action })
    }
}

fn find(state: &State, caller: AgentId, id: Option<&str>, verb: Verb) -> Result<Target, ToolError> {
    let Some(id) = id.filter(|id| verb != Verb::List && !["", "*", "all"].contains(id)) else {
        return Ok(Target::AllChildren);
    };
    // A one-shot child cannot settle the worktrees of its own children, so that falls to the agents above it.
    let below = state
        .find(id)
        .filter(|agent| state.lineage(agent.id).skip(1).any(|above| above.id == caller));
    if let Some(agent) = below.filter(|_| matches!(verb, Verb::Merge | Verb::Discard)) {
        return Ok(Target::Child(agent.id));
    }
    match JobId::parse(id) {
        Some(job) if state.job(job).is_some_and(|job| job.owner == caller) => Ok(Target::Job(job)),
        Some(job) => {
            Err(ToolError::new(format!("{job} is not one of your background commands. Use list")))
        }
        None => own_child(state, caller, id).map(|child| Target::Child(child.id)),
    }
}

impl Target {
    fn children(self, state: &State, caller: AgentId) -> impl Iterator<Item = &AgentState> {
        state
            .children(caller)
            .rev()
            .filter(move |child| self == Self::AllChildren || self == Self::Child(child.id))
    }

    fn is_running_job(self, state: &State) -> bool {
        matches!(self, Self::Job(job) if state.job(job).is_some_and(|job| job.running))
    }

    fn sent(self, letter: &Entry) -> bool {
        match letter.event {
            Event::Reported { .. } => {
                self == Self::AllChildren || self == Self::Child(letter.agent)
            }
            Event::JobEnded { job, .. } => self == Self::Job(job),
            _ => false,
        }
    }
}

fn listing(scope: &Scope) -> String {
    let state = scope.log().state();
    let children = state.children(scope.id).map(|child| {
        let name = child.spec.name.as_ref().map(|name| format!(" \"{name}\"")).unwrap_or_default();
        let (kind, label) = (&child.spec.agent_type, &child.assignment.description);
        format!(
            "{}{name} {kind} {}, {} tool calls, {} tokens: {label}",
            child.id,
            child.status,
            child.tool_calls,
            child.usage.total()
        )
    });
    let jobs = state.jobs.iter().filter(|job| job.owner == scope.id).map(|job| {
        let status = if job.running {
            "running".to_owned()
        } else {
            job.exit.map_or("stopped".to_owned(), |code| format!("exit {code}"))
        };
        format!("{} {status}: {}", job.id, brief(&job.command, 80))
    });
    let rows: Vec<_> = children.chain(jobs).collect();
    if rows.is_empty() {
        "You have no sub-agents and no background commands.".to_owned()
    } else {
        rows.join("\n")
    }
}

/// Also returns for a message, since its sender may be waiting for an answer.
async fn wait(tree: &Tree, call: &Call, target: Target) -> Result<Output, ToolError> {
    let (scope, id) = (&call.scope, call.scope.id);
    tree.step_aside(id);
    let over = scope.log().until(id, |state| {
        let is_message = |letter: &Arc<Entry>| {
            letter.agent == id && matches!(letter.event, Event::Said { .. } | Event::Mail { .. })
        };
        let busy = target.is_running_job(state)
            || target.children(state, id).any(|child| is_busy(state, child));
        (!busy || state.agent(id)?.inbox.iter().any(is_message)).then_some(busy)
    });
    let busy = scope.unless_cancelled(over).await??;
    let running = scope
        .log()
        .state()
        .jobs
        .iter()
        .find(|job| job.running && job.owner == id)
        .map(|job| job.id);
    let otherwise = match running {
        _ if busy => "Still at work, but a message has come for you.".to_owned(),
        Some(job) => format!(
            "There is no new report. Command {job} is running: to wait for it, give its id."
        ),
        None => "Nothing is at work, and there is no new report.".to_owned(),
    };
    Ok(collect(call, target, &otherwise))
}

async fn cancel(tree: &Tree, call: &Call, target: Target) -> Result<Output, ToolError> {
    let (scope, id) = (&call.scope, call.scope.id);
    let alive: Vec<_> = target
        .children(&scope.log().state(), id)
        .filter(|child| child.status.is_alive())
        .map(|child| child.id)
        .collect();
    alive.iter().for_each(|child| tree.cancel(*child));
    if let Target::Job(job) = target {
        scope.services.jobs.lock().get(&job).into_iter().for_each(|job| job.cancel());
    }
    tree.await_reports(id, &alive).await?;
    scope
        .unless_cancelled(
            scope.log().until(id, |state| (!target.is_running_job(state)).then_some(())),
        )
        .await??;
    let cancelled: Vec<_> = alive.iter().rev().map(ToString::to_string).collect();
    Ok(collect(
        call,
        target,
        &if alive.is_empty() {
            "Nothing was running.".to_owned()
        } else {
            format!("Cancelled {}.", list(&cancelled, 300))
        },
    ))
}

/// Takes the target's results from the inbox into this result, so that they arrive once.
fn collect(call: &Call, target: Target, otherwise: &str) -> Output {
    let letters: Vec<_> = call
        .scope
        .about(|agent| agent.inbox.iter().filter(|letter| target.sent(letter)).cloned().collect());
    if letters.is_empty() {
        // A member of a fan-out sends no letter of its own.
        let state = call.scope.log().state();
        let member = target.children(&state, call.scope.id).find(|child| {
            target != Target::AllChildren && child.fan_out().is_some() && child.report.is_some()
        });
        let result = member.map(|child| {
            handback::result(
                &call.scope,
                &state,
                &[child.id],
                Room::new(call.free_tokens, call.peers),
            )
        });
        return result.map_or_else(|| Output::text(otherwise), Output::capped);
    }
    let room = Room::new(call.free_tokens, letters.len() * call.peers);
    let mut output = Output::capped("");
    for letter in letters {
        if output.content.text.len() >= room.window_bytes() {
            break;
        }
        output.content.text += &(render(&call.scope, &letter, room).1.text + "\n");
        output.delivers.push(letter.seq);
    }
    output
}

fn read_report(call: &Call, child: AgentId, offset: usize) -> Result<Output, ToolError> {
    let report = call.scope.log().about(child, |child| child.report.clone());
    let report =
        report.ok_or_else(|| ToolError::new(format!("{child} has not reported yet. Use wait")))?;
    let length = report.text.chars().count();
    if offset > 0 && offset >= length {
        return Err(ToolError::new(format!("the report of {child} has only {length} characters")));
    }
    let page = handback::page(
        &call.scope,
        child,
        &report.text,
        offset,
        Room::new(call.free_tokens, call.peers).bytes(),
    );
    Ok(Output::capped(frame::wrap(
        "agent_report",
        &format!("id=\"{child}\" status=\"{}\"", report.status),
        &page,
    )))
}

fn read_output(call: &Call, job: JobId, offset: usize) -> Result<Output, ToolError> {
    let scope = &call.scope;
    let bytes = std::fs::read(scope.services.stored_path(job)).unwrap_or_default();
    let output = String::from_utf8_lossy(&bytes);
    let status = if Target::Job(job).is_running_job(&scope.log().state()) {
        "is running"
    } else {
        "has ended"
    };
    let page = handback::page(
        scope,
        job,
        &output,
        offset,
        Room::new(call.free_tokens, call.peers).bytes(),
    );
    Ok(Output::capped(format!("{job} {status}. Its output:\n{}", frame::escape(&page))))
}

fn require_ended_worktree(tree: &Tree, child: AgentId) -> Result<(), ToolError> {
    let (has_checkout, at_work) =
        tree.log().about(child, |child| (child.checkout.is_some(), child.report.is_none()));
    if !has_checkout {
        return Err(ToolError::new(format!(
            "{child} has no worktree: whatever it changed is in your workspace already"
        )));
    }
    if at_work {
        return Err(ToolError::new(format!("{child} is still at work. Wait for it, or cancel it")));
    }
    Ok(())
}
