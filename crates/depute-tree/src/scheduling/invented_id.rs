//! Some models fill in `task_id` with an id of their own making when they want a new child.

use depute_agent::Call;
use depute_log::{AgentId, AgentState, State};

use crate::Task;

/// Drops a `task_id` that can mean no agent, and returns the note that tells the model.
pub(super) fn drop_from(task: &mut Task, call: &Call) -> Option<String> {
    task.task_id.take_if(|id| {
        !id.trim().is_empty() && !call.scope.read(|state| may_be_real(id, state, call))
    })?;
    Some("No sub-agent had that task_id, so a new one was started. Leave task_id out, except to continue one.".to_owned())
}

/// A near miss of a child's id stays an error, because a new child would lack the history that the prompt relies on.
fn may_be_real(id: &str, state: &State, call: &Call) -> bool {
    let lower = id.trim().to_lowercase();
    let words: Vec<_> =
        lower.split(|c: char| !c.is_alphanumeric()).filter(|it| !it.is_empty()).collect();
    let is_near = |child: &AgentState| {
        let labels = [&child.handle(), &child.assignment.description];
        labels.iter().any(|label| label.to_lowercase() == lower)
            || lower.parse::<AgentId>().is_ok()
            || (words.len() <= 3 && words.contains(&child.id.to_string().as_str()))
            || (words.len() <= 2 && words.last() == Some(&child.id.0.to_string().as_str()))
    };
    // The model cannot know of a child that the same reply starts.
    let is_known =
        |child: &&AgentState| child.assignment.call.is_none_or(|key| key.reply != call.key.reply);
    state.find(id).is_some() || state.children(call.scope.id).filter(is_known).any(is_near)
}
