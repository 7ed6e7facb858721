//! One step as ATIF's JSON.

use depute_log::{AgentId, CallKey, Event, ForkPoint, Origin};
use depute_model::{Reply, Usage};
use serde_json::{Value, json};

use super::pictures::Pictures;
use super::step::Step;

/// Returns a step of `owner`'s trajectory, whose `step_id` is `number`.
pub(super) fn encode(step: &Step, owner: AgentId, number: usize, pictures: &mut Pictures) -> Value {
    let time = i64::try_from(step.entry.at).ok().map(jiff::Timestamp::from_millisecond);
    let common = json!({
        "step_id": number,
        "timestamp": time.and_then(Result::ok).map(|time| format!("{time:.3}")),
        "is_copied_context": step.is_copy.then_some(true),
    });
    merged(common, body(step, owner, pictures))
}

fn body(step: &Step, owner: AgentId, pictures: &mut Pictures) -> Value {
    let Step { entry, is_copy, .. } = *step;
    match &entry.event {
        Event::Opened { system, .. } => said("system", json!(system), json!({"kind": "prompt"})),
        Event::Input { origin, content, .. } => {
            let message = pictures.content(entry.seq, content);
            said(source(*origin), message, json!({"kind": "input", "origin": origin}))
        }
        Event::Replied { reply, stop, usage, elapsed_ms } => {
            let extra = json!({"kind": "reply", "stop": stop, "elapsed_ms": elapsed_ms});
            let turn = merged(said("agent", json!(reply.text), extra), acts(step, reply, pictures));
            // A copy cost nothing, and must not be counted twice.
            merged(
                turn,
                if is_copy { json!({"model_name": step.model}) } else { cost(step, usage) },
            )
        }
        // Only an agent's step may have metrics, and Harbor adds those up for each model.
        Event::Billed { usage } => {
            merged(said("agent", json!(""), unseen("billed")), cost(step, usage))
        }
        Event::Compacted { opening, .. } if is_copy => {
            said("system", json!(opening), json!({"kind": "summary"}))
        }
        Event::Compacted { opening, .. } => merged(
            boundary("A summary replaced the history.", "compaction", "replace"),
            json!({"observation": {"results": [{"content": opening}]}}),
        ),
        Event::Rewound { .. } => boundary("The user rewound the history.", "rewind", "replace"),
        Event::Trimmed { .. } => boundary("Old results became stubs.", "pruning", "truncate"),
        Event::Retried { reason, .. } => {
            said("system", json!(format!("A request failed: {reason}")), unseen("retry"))
        }
        Event::Reported { report, .. } => {
            let message = format!("{owner} reported, with the status {}.", report.status);
            said("system", json!(message), merged(unseen("report"), json!({"report": report})))
        }
        Event::Assigned { .. } if entry.agent != owner => merged(
            said("system", json!(format!("depute started {}.", entry.agent)), unseen("delegation")),
            json!({"observation": {"results": [{"subagent_trajectory_ref": [reference(entry.agent, pictures.session)]}]}}),
        ),
        Event::Assigned { assignment } => said("user", json!(assignment.prompt), unseen("unread")),
        Event::Said { content, .. } => {
            said("user", pictures.content(entry.seq, content), unseen("unread"))
        }
        _ => nothing_yet(),
    }
}

/// ATIF demands a step, even of an agent to which nothing has happened.
pub(super) fn nothing_yet() -> Value {
    said("system", json!("Nothing has happened."), unseen("empty"))
}

/// Words that give an agent its work count as the user's. Other agents and the harness do not speak for the user.
fn source(origin: Origin) -> &'static str {
    match origin {
        Origin::User | Origin::Brief | Origin::Task | Origin::Parent => "user",
        Origin::Agent | Origin::Harness | Origin::SentBack(_) | Origin::LastTurn(_) => "system",
    }
}

fn said(source: &str, message: Value, extra: Value) -> Value {
    [("source", source.into()), ("message", message), ("extra", extra)].into_iter().collect()
}

fn unseen(kind: &str) -> Value {
    json!({"kind": kind, "shown_to_model": false})
}

fn boundary(message: &str, kind: &str, effect: &str) -> Value {
    let change = json!({"context_management": {"type": kind, "boundary": effect}});
    said("system", json!(message), merged(unseen(kind), change))
}

fn cost(step: &Step, usage: &Usage) -> Value {
    let metrics = without_nulls(json!({
        "prompt_tokens": usage.context(),
        "completion_tokens": usage.output,
        "cached_tokens": usage.cache_read,
        "cost_usd": usage.cost_usd,
        "extra": {"cache_creation_input_tokens": usage.cache_write},
    }));
    json!({"model_name": step.model, "llm_call_count": 1, "metrics": metrics})
}

/// Returns a reply's reasoning, its calls and their results.
fn acts(step: &Step, reply: &Reply, pictures: &mut Pictures) -> Value {
    let (mut calls, mut results) = (Vec::new(), Vec::new());
    for (index, (call, outcome)) in reply.calls.iter().zip(&step.outcomes).enumerate() {
        // A provider's ids may repeat, and ATIF's must not.
        let id = CallKey { reply: step.entry.seq, index }.to_string();
        let progress = if outcome.has_started { "started" } else { "not_started" };
        let unfinished = (outcome.result.is_none() && !step.is_copy).then_some(progress);
        calls.push(json!({
            "tool_call_id": id,
            "function_name": call.name,
            "arguments": call.arguments.as_object().cloned().unwrap_or_default(),
            "extra": without_nulls(json!({"provider_id": call.id, "fault": call.fault, "unfinished": unfinished})),
        }));
        let children = outcome.assignees.iter().map(|child| reference(*child, pictures.session));
        let children = some(children.collect());
        if outcome.is_parents {
            results.push(json!({"source_call_id": id, "content": ForkPoint::OPEN_CALL}));
        } else if outcome.result.is_some() || children.is_some() {
            results.push(without_nulls(json!({
                "source_call_id": id,
                "content": outcome.result.map(|(seq, result)| pictures.content(seq, &result.content)),
                "subagent_trajectory_ref": children,
                "extra": outcome.result.map(|(_, result)| json!({"is_error": result.is_error})),
            })));
        }
    }
    json!({
        "reasoning_content": Some(&reply.thinking).filter(|thinking| !thinking.is_empty()),
        "tool_calls": some(calls),
        "observation": some(results).map(|results| json!({"results": results})),
    })
}

fn reference(child: AgentId, session: &str) -> Value {
    json!({"trajectory_id": trajectory_id(session, child), "session_id": session})
}

pub(super) fn trajectory_id(session: &str, agent: AgentId) -> String {
    format!("{session}-{agent}")
}

/// Returns `None` for an empty list.
pub(super) fn some(list: Vec<Value>) -> Option<Value> {
    (!list.is_empty()).then_some(Value::Array(list))
}

/// Returns an object with the fields of both that are not null.
pub(super) fn merged(mut object: Value, more: Value) -> Value {
    if let (Value::Object(fields), Value::Object(more)) = (&mut object, more) {
        fields.extend(more);
    }
    without_nulls(object)
}

/// Only the object's own fields are removed, because a null in a call's arguments or in a receipt has a meaning.
pub(super) fn without_nulls(mut object: Value) -> Value {
    if let Value::Object(fields) = &mut object {
        fields.retain(|_, value| !value.is_null());
    }
    object
}
