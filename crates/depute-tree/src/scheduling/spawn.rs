//! Turns a request to delegate into children in the log.

use std::sync::Arc;

use depute_agent::{Scope, ToolError};
use depute_config::{AgentType, Config};
use depute_display::truncate_line;
use depute_log::{
    AgentId, AgentState, Assignment, Attempts, CallKey, ContextMode, Event, Part, Spec, State,
    report_links,
};
use depute_model::Model;

use super::{Candidate, Tree, launch, remote};
use crate::Task;

const SEARCH_BYTES: usize = 2_000;

pub(crate) fn find_type<'a>(config: &'a Config, name: &str) -> Result<&'a AgentType, ToolError> {
    if let Some(fault) = config.agent_types.refusal(name) {
        return Err(ToolError::new(format!("agent type `{name}` was not loaded: {fault}")));
    }
    let kind = config.agent_types.get(name).ok_or_else(|| {
        ToolError::new(format!(
            "there is no agent type `{}`. The nearest:\n{}",
            truncate_line(name, 80),
            config.agent_types.search(name, SEARCH_BYTES)
        ))
    })?;
    match &kind.unusable {
        Some(reason) => {
            Err(ToolError::new(format!("agent type `{}` cannot be used: {reason}", kind.name)))
        }
        None => Ok(kind),
    }
}

/// Returns an agent type's prompt, followed by the skills that the type starts with.
pub(crate) fn role_of(config: &Config, kind: &AgentType) -> String {
    let skills = kind.skills.iter().filter_map(|name| config.skills.get(name)?.body("").ok());
    std::iter::once(kind.prompt.trim().to_owned()).chain(skills).collect::<Vec<_>>().join("\n\n")
}

/// Starts the children that `task` asks for, or continues a child. A repeated call gets the same children again.
pub(crate) async fn spawn(
    tree: &Arc<Tree>,
    parent: &Scope,
    task: Task,
    call: Option<CallKey>,
) -> Result<Vec<AgentId>, ToolError> {
    let _turn = parent.unless_cancelled(tree.spawn_queue.lock()).await?;
    let started = call
        .or(task.reviews)
        .map(|call| tree.log().read(|state| state.started_by(call).to_vec()))
        .unwrap_or_default();
    if !started.is_empty() {
        return Ok(started);
    }
    let task = tree.experiment.apply_to(task.without_blanks());
    task.validate(parent.id).map_err(ToolError::new)?;
    let ids = match &task.task_id {
        Some(handle) => vec![reassign(tree, parent.id, handle, &task, call)?],
        None => define(tree, parent, &task, call).await?,
    };
    ids.iter().for_each(|id| launch(tree, *id));
    Ok(ids)
}

async fn define(
    tree: &Tree,
    parent: &Scope,
    task: &Task,
    call: Option<CallKey>,
) -> Result<Vec<AgentId>, ToolError> {
    let kind = find_type(&tree.services.config, task.type_name())?;
    if task.context == ContextMode::Fork && call.is_none() {
        return Err(ToolError::new("there is no history to fork here"));
    }
    if task.remote {
        remote::validate(tree, parent, task)?;
    }
    let spec = Arc::new(parent.unless_cancelled(child_spec(tree, parent, task, kind)).await??);
    let assignments = assignments_for(tree, task, Some(kind), call, spec.name.is_some());
    tree.log().transact(|state, events| {
        let namesake = spec.name.as_ref().and_then(|name| state.find(name));
        if let Some(taken) = namesake.filter(|agent| agent.status.is_alive()) {
            return Err(ToolError::new(format!(
                "{} is alive already: use send, or another name",
                taken.handle()
            )));
        }
        check_chain(state, parent.id, task)?;
        let ids: Vec<_> =
            (0..assignments.len()).map(|place| state.next_agent().plus(place)).collect();
        for (id, assignment) in ids.iter().zip(assignments) {
            events.push((*id, Event::Defined { spec: spec.clone() }));
            events.push((*id, Event::Assigned { assignment: Arc::new(assignment) }));
        }
        Ok(ids)
    })
}

fn assignments_for(
    tree: &Tree,
    task: &Task,
    kind: Option<&AgentType>,
    call: Option<CallKey>,
    teammate: bool,
) -> Vec<Assignment> {
    let mut assignments = task.assignments(kind, call, teammate);
    for assignment in assignments.iter_mut().filter(|_| tree.experiment.unchecked) {
        (assignment.check, assignment.review) = (None, false);
    }
    assignments
}

pub(super) async fn child_spec(
    tree: &Tree,
    parent: &Scope,
    task: &Task,
    kind: &AgentType,
) -> Result<Spec, ToolError> {
    // A chooser stays in its parent's files, since that is where the winner goes. Its tries are the ones to move.
    let (is_reviewer, is_chooser) = (task.reviews.is_some(), task.attempts.is_some());
    let remote = task.remote && !is_chooser;
    let worktree =
        remote || (!is_chooser && (task.wants_worktree() || (kind.worktree && !is_reviewer)));
    let rights = parent.rights().child(kind.read_only || is_reviewer, &kind.restriction);
    let rights = if worktree { rights.isolated() } else { rights };
    if rights.is_read_only() && !task.remote {
        parent.warn_if_unconfined()?;
    }
    let asked = match &task.model {
        Some(list) if is_chooser => Attempts::models_in(list).into_iter().next(),
        one => one.clone(),
    };
    let named = asked.as_ref().or(kind.model.as_ref());
    let model = match named {
        Some(name) => match permitted_model(tree, parent, name).await {
            Ok(model) => Some(model),
            Err(error) if task.model.is_some() => return Err(ToolError::new(error)),
            Err(error) => {
                let stand_in = parent.model.reference();
                parent.notice(format!("{stand_in} takes over from {name}: {error}"))?;
                None
            }
        },
        None => None,
    };
    let level = parent.read(|state| state.level(parent.id));
    let depth = match task.part {
        _ if is_reviewer || remote => u32::MAX,
        Some(Part::Try) => level.max(1),
        _ => level + 1,
    };
    let candidate = Candidate {
        kind: Some(kind),
        rights: &rights,
        model: model.as_ref().unwrap_or(&parent.model),
        depth,
        teammate: task.name.is_some(),
    };
    Ok(Spec {
        parent: Some(parent.id),
        agent_type: kind.name.clone(),
        name: task.name.clone(),
        role: role_of(&tree.services.config, kind),
        tools: tree.toolset.names(&candidate).await,
        rights: (&rights).into(),
        // An alias that resolves to the parent's model leaves a worker free to use its own model.
        model: model
            .map(|model| model.reference().to_owned())
            .filter(|name| !remote || name != parent.model.reference() || named == Some(name)),
        model_from_file: task.model.is_none() && kind.model.is_some(),
        effort: kind.effort.clone().or(parent.spec.effort.clone()),
        context: task.context,
        instructions: kind.instructions && task.context != ContextMode::Bare,
        decisions: [parent.spec.decisions.as_slice(), &task.decisions].concat(),
        worktree,
        remote,
        require_plan: task.require_plan,
    })
}

async fn permitted_model(tree: &Tree, parent: &Scope, name: &str) -> Result<Model, String> {
    let model = tree.services.models.providers.related(&parent.model, name).await;
    let model = model.map_err(|error| error.to_string())?;
    parent.config().guards.check_model(model.name()).map_err(|error| error.to_string())?;
    Ok(model)
}

fn reassign(
    tree: &Tree,
    parent: AgentId,
    handle: &str,
    task: &Task,
    call: Option<CallKey>,
) -> Result<AgentId, ToolError> {
    tree.log().transact(|state, events| {
            let child = own_child(state, parent, handle)?;
            if child.status.is_alive() {
                return Err(ToolError::new(format!(
                    "{handle} is still {}: use send, or wait for its report",
                    child.status
                )));
            }
            if task.remote && !child.spec.remote {
                return Err(ToolError::new(format!(
                    "{handle} is not remote, and cannot move to a worker: start a new sub-agent"
                )));
            }
            if task.wants_worktree() && !child.spec.worktree {
                return Err(ToolError::new(format!(
                    "{handle} works in your workspace, and cannot move to a worktree: start a new sub-agent"
                )));
            }
            if child.fan_out().is_some_and(|call| awaits_delivery(state, parent, call)) {
                return Err(ToolError::new(format!("{handle} belongs to a fan-out whose result has not reached you. Wait for it first")));
            }
            check_chain(state, parent, task)?;
            let mut task = task.clone();
            if task.description.as_ref().is_none_or(String::is_empty) {
                task.description = Some(child.assignment.description.clone());
            }
            // A worktree is merged as a whole, so the earlier check applies to follow-up work too.
            if child.spec.worktree && task.check.is_none() {
                task.check.clone_from(&child.assignment.check);
            }
            if !task.decisions.is_empty() {
                task.prompt += &format!("\n\nAlready decided:\n- {}", task.decisions.join("\n- "));
            }
            let kind = tree.services.config.agent_types.get(&child.spec.agent_type);
            let assignments = assignments_for(tree, &task, kind, call, child.is_teammate()).into_iter();
            events.extend(assignments.map(|assignment| {
                (child.id, Event::Assigned { assignment: Arc::new(assignment) })
            }));
            Ok(child.id)
        })
}

pub(crate) fn own_child<'a>(
    state: &'a State,
    parent: AgentId,
    handle: &str,
) -> Result<&'a AgentState, ToolError> {
    let child = state.find(handle).filter(|child| child.spec.parent == Some(parent));
    child.ok_or_else(|| {
        let ids: Vec<_> = state.children(parent).map(AgentState::handle).collect();
        let known = if ids.is_empty() {
            "You have none".to_owned()
        } else {
            format!("Yours: {}", depute_display::list(&ids, 300))
        };
        ToolError::new(format!(
            "`{}` is not one of your sub-agents. {known}",
            truncate_line(handle, 80)
        ))
    })
}

/// A fan-out's result is made from its members' latest reports, so no member may take new work before its delivery.
fn awaits_delivery(state: &State, parent: AgentId, fan_out: CallKey) -> bool {
    let members = state.started_by(fan_out);
    let is_working = |id: &AgentId| {
        state
            .agent(*id)
            .is_some_and(|member| member.status.is_alive() && member.fan_out() == Some(fan_out))
    };
    let is_in_inbox =
        |parent: &AgentState| parent.inbox.iter().any(|entry| members.contains(&entry.agent));
    members.iter().any(is_working) || state.agent(parent).is_some_and(is_in_inbox)
}

/// A prompt may name only the reports of the parent's earlier children, so a chain cannot form a cycle.
fn check_chain(state: &State, parent: AgentId, task: &Task) -> Result<(), ToolError> {
    report_links(&task.prompt)
        .filter(|_| task.item_key.is_none())
        .try_for_each(|(_, id)| own_child(state, parent, &id.to_string()).map(drop))
}
