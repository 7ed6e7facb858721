//! A session in the Agent Trajectory Interchange Format: a trajectory for each agent, inside that of its parent.

mod context;
mod encode;
mod fold;
mod pictures;
mod step;

use std::collections::BTreeMap;

use depute_log::{AgentId, AgentState, Event, State, StoredSession};
use depute_model::{ToolSpec, Usage};
use serde_json::{Value, json};

use self::encode::{encode, merged, nothing_yet, some, trajectory_id, without_nulls};
use self::pictures::Pictures;

/// Nothing newer is used, so older readers accept the file too.
const SCHEMA_VERSION: &str = "ATIF-v1.7";
const NOTES: &str = "The tokens and cost in final_metrics include the embedded trajectories, and total_steps does \
                     not. A step with extra.shown_to_model = false is a record whose message no model saw.";

pub struct Trajectory {
    pub document: Value,
    /// The pictures that the document names, by their paths relative to it.
    pub pictures: BTreeMap<String, Vec<u8>>,
}

/// Exports `top` and all the agents below it. Unless `with_pictures` is set, a line of text stands for each picture.
pub fn trajectory(session: &StoredSession, top: AgentId, with_pictures: bool) -> Trajectory {
    let (state, id) = (&session.state, session.info.id.as_str());
    let mut pictures = Pictures { session: id, files: with_pictures.then(BTreeMap::new) };
    let mut steps = fold::fold(state, &session.entries);
    let mut tools = tools(session);
    let mut documents = BTreeMap::new();
    // In reverse order, each agent finds the documents of its children ready.
    for agent in state.subtree(top).into_iter().rev() {
        let own = steps.remove(&agent.id).unwrap_or_default().list;
        let own = own.iter().zip(1..);
        let own = own.map(|(step, number)| encode(step, agent.id, number, &mut pictures)).collect();
        let children = agent.children.iter().filter_map(|child| documents.remove(child)).collect();
        let details = [
            ("agent", Some(describe(agent, &tools.remove(&agent.id).unwrap_or_default()))),
            ("extra", Some(json!({"result": agent.result(session.info.status.is_alive())}))),
            ("subagent_trajectories", some(children)),
        ];
        let details = details.into_iter().collect();
        documents.insert(agent.id, merged(outline(session, agent.id, own), details));
    }
    let document = documents.remove(&top).unwrap_or_else(|| outline(session, top, Vec::new()));
    let document = merged(document, json!({"notes": NOTES}));
    Trajectory { document, pictures: pictures.files.unwrap_or_default() }
}

/// Returns a trajectory that is valid by itself, even if the session ended before its root was defined.
fn outline(session: &StoredSession, agent: AgentId, mut steps: Vec<Value>) -> Value {
    if steps.is_empty() {
        steps.push(merged(json!({"step_id": 1}), nothing_yet()));
    }
    let usage = usage_below(&session.state, agent);
    let totals = without_nulls(json!({
        "total_prompt_tokens": usage.context(),
        "total_completion_tokens": usage.output,
        "total_cached_tokens": usage.cache_read,
        "total_cost_usd": usage.cost_usd,
        "total_steps": steps.len(),
        "extra": {"total_cache_creation_input_tokens": usage.cache_write},
    }));
    let head = json!({
        "schema_version": SCHEMA_VERSION,
        "session_id": session.info.id,
        "trajectory_id": trajectory_id(&session.info.id, agent),
        "agent": program(),
        "final_metrics": totals,
    });
    merged(head, [("steps", steps)].into_iter().collect())
}

fn usage_below(state: &State, agent: AgentId) -> Usage {
    // Costs that are added in another order could differ from the result object's in the last digit.
    if agent.is_main() {
        return state.usage;
    }
    let mut usage = Usage::default();
    state.subtree(agent).iter().for_each(|below| usage += below.usage);
    usage
}

fn program() -> Value {
    json!({"name": "depute", "version": env!("CARGO_PKG_VERSION")})
}

fn describe(agent: &AgentState, tools: &[&ToolSpec]) -> Value {
    let tools = tools.iter().map(|tool| json!({"type": "function", "function": tool}));
    let details = json!({
        "model_name": Some(&agent.model).filter(|model| !model.is_empty()),
        "tool_definitions": some(tools.collect()),
        "extra": {"type": agent.spec.agent_type, "context": agent.spec.context},
    });
    merged(program(), details)
}

/// Returns every tool that each agent was ever offered, because ATIF has one list for a whole trajectory.
fn tools(session: &StoredSession) -> BTreeMap<AgentId, Vec<&ToolSpec>> {
    let mut offered = BTreeMap::<_, Vec<&ToolSpec>>::new();
    for entry in &session.entries {
        let Event::Opened { tools, .. } = &entry.event else { continue };
        let known = offered.entry(entry.agent).or_default();
        known.retain(|earlier| tools.iter().all(|tool| tool.name != earlier.name));
        known.extend(tools);
    }
    offered
}
