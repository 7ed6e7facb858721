//! Starts a chooser's tries, and waits for them.

use std::sync::Arc;

use depute_agent::{Scope, Stop, ToolError};
use depute_log::{AgentId, Assignment, Attempts, Event, LogError, Part, Spec, State};
use depute_policy::Mode;

use super::entrant::is_clean;
use crate::context::chain;
use crate::scheduling::spawn::child_spec;
use crate::scheduling::{Tree, find_type, launch, remote};
use crate::{Isolation, Task};

/// Starts the tries, unless an earlier process has.
pub(super) async fn start(
    tree: &Arc<Tree>,
    chooser: &Scope,
    attempts: &Attempts,
    prompt: &str,
) -> Result<Vec<AgentId>, ToolError> {
    let started: Vec<_> =
        chooser.read(|state| state.tries_of(chooser.id).map(|it| it.id).collect());
    if !started.is_empty() {
        return Ok(started);
    }
    let (_, shows) = chain::filled_prompt(&tree.services, chooser.id).await?;
    let given = chooser.about(|chooser| chooser.assignment.clone());
    let assignment = |number| Assignment {
        prompt: prompt.to_owned(),
        description: format!("try {number} of {}", attempts.count),
        max_turns: given.max_turns,
        check: given.check.clone(),
        review: given.review,
        schema: given.schema.clone(),
        shows: shows.clone(),
        part: Some(Part::Try),
        ..Assignment::default()
    };
    let _turn = chooser.unless_cancelled(tree.spawn_queue.lock()).await?;
    let specs = chooser.unless_cancelled(specs(tree, chooser, attempts)).await??;
    let ids = tree.log().transact(|state, events| {
        let ids: Vec<_> =
            (0..attempts.count as usize).map(|at| state.next_agent().plus(at)).collect();
        for ((id, spec), number) in ids.iter().zip(specs.iter().cycle()).zip(1..) {
            events.push((*id, Event::Defined { spec: spec.clone() }));
            events.push((*id, Event::Assigned { assignment: Arc::new(assignment(number)) }));
        }
        Ok::<_, LogError>(ids)
    })?;
    ids.iter().for_each(|id| launch(tree, *id));
    Ok(ids)
}

/// Returns one definition for each model.
async fn specs(
    tree: &Tree,
    chooser: &Scope,
    attempts: &Attempts,
) -> Result<Vec<Arc<Spec>>, ToolError> {
    let is_root = chooser.id.is_main();
    let writes = !chooser.rights().is_read_only() && chooser.mode() != Mode::Plan;
    let mut task = Task {
        agent_type: match is_root {
            true => chooser.read(|state| state.options.agent_type.clone()),
            false => Some(chooser.spec.agent_type.clone()),
        },
        context: chooser.spec.context,
        isolation: writes.then_some(Isolation::Worktree),
        remote: attempts.remote,
        part: Some(Part::Try),
        ..Task::default()
    };
    if writes {
        // Otherwise each try would fail by itself outside a repository.
        super::store_of(chooser).subfolder().map_err(ToolError::new)?;
    }
    if task.remote {
        remote::validate(tree, chooser, &task)?;
    }
    let mut kind = find_type(&tree.services.config, task.type_name())?.clone();
    // The session's model already stands for the root's type, unless a flag overruled that.
    kind.model.take_if(|_| is_root);
    let mut specs = Vec::new();
    for place in 0..attempts.models.len().clamp(1, attempts.count.max(1) as usize) {
        task.model = attempts.models.get(place).cloned();
        specs.push(Arc::new(child_spec(tree, chooser, &task, &kind).await?));
    }
    Ok(specs)
}

/// Waits until every try has reported. With `thrifty`, the first clean pass cancels the others.
pub(super) async fn finish(
    tree: &Tree,
    chooser: &Scope,
    ids: &[AgentId],
    thrifty: bool,
) -> Result<(), Stop> {
    if thrifty {
        let is_decided = |state: &State| {
            let reports = || state.tries_of(chooser.id).map(|it| it.report.as_deref());
            let is_over = reports().all(|report| report.is_some());
            (is_over || reports().flatten().any(is_clean)).then_some(())
        };
        chooser.until(is_decided).await?;
        ids.iter().for_each(|id| tree.cancel(*id));
    }
    tree.await_reports(ids).await?;
    if chooser.cancel.is_cancelled() { Err(chooser.cancelled()) } else { Ok(()) }
}
