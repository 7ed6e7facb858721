//! What must hold for every export, judged by Harbor's validator, `depute show` and the requests that were really sent.

use std::collections::HashSet;

use depute_testkit::{Mock, Project, Request, Role, Run, Running};
use serde_json::Value;

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The trajectory and all those inside it.
pub fn tree(top: &Value) -> Vec<&Value> {
    [top].into_iter().chain(list(&top["subagent_trajectories"]).iter().flat_map(tree)).collect()
}

pub fn is_copy(step: &Value) -> bool {
    step["is_copied_context"] == true
}

pub fn steps_of<'a>(trajectory: &'a Value, kind: &str) -> Vec<&'a Value> {
    let is_wanted = |step: &&Value| step["extra"]["kind"] == kind && !is_copy(step);
    list(&trajectory["steps"]).iter().filter(is_wanted).collect()
}

/// The agents that a step refers to.
pub fn references(step: &Value) -> Vec<&str> {
    let results = list(&step["observation"]["results"]).iter();
    let references = results.flat_map(|result| list(&result["subagent_trajectory_ref"]));
    references.map(|it| it["trajectory_id"].as_str().unwrap().rsplit('-').next().unwrap()).collect()
}

/// Returns `None` if Harbor is not installed.
pub fn validate(project: &Project, file: &str) -> Option<Run> {
    let mut python = crate::harbor::python(project)?;
    python.args(["-m", "harbor.utils.trajectory_validator"]).arg(project.home().join(file));
    Some(Running::start(&mut python).wait())
}

/// Exports the session to `trajectory.json` in the home folder, and checks what needs no knowledge of the model.
#[track_caller]
pub fn export_stored(project: &Project, session: &str) -> Value {
    let file = project.home().join("trajectory.json");
    project.depute(["show", session, "--atif", "-o", file.to_str().unwrap()]).assert_code(0);
    validate(project, "trajectory.json").inspect(|run| _ = run.assert_code(0));
    let top: Value = serde_json::from_str(&project.read(file)).unwrap();
    let shown = project.depute(["show", session, "--json"]).json();
    assert_eq!(tree(&top).len(), list(&shown["agents"]).len());
    for trajectory in tree(&top) {
        assert!(list(&shown["agents"]).contains(&trajectory["extra"]["result"]));
        check_totals(trajectory);
        check_links(trajectory);
    }
    let (totals, usage) = (&top["final_metrics"], &shown["usage"]);
    let prompt = ["input", "cache_read", "cache_write"].map(|kind| usage[kind].as_u64().unwrap());
    assert_eq!(totals["total_prompt_tokens"], prompt.iter().sum::<u64>());
    assert_eq!(totals["total_completion_tokens"], usage["output"]);
    assert_eq!(totals["total_cached_tokens"], usage["cache_read"]);
    assert_eq!(totals["total_cost_usd"], usage["cost_usd"]);
    top
}

/// Also checks that a reader who follows ATIF's rule for contexts arrives at requests that the model really got.
#[track_caller]
pub fn export(project: &Project, mock: &Mock) -> Value {
    let top = export_stored(project, "last");
    let sent: HashSet<_> = mock.requests().iter().map(|request| outline(request)).collect();
    for trajectory in tree(&top) {
        let (mut system, mut context) = (String::new(), String::new());
        for step in list(&trajectory["steps"]) {
            let extra = &step["extra"];
            if extra["kind"] == "reply" && !is_copy(step) {
                let rebuilt = format!("{system}{context}");
                assert!(sent.contains(&rebuilt), "never sent before {step}:\n{rebuilt}");
            }
            if extra["context_management"]["boundary"] == "replace" {
                system.clear();
                context = words(&step["observation"]["results"][0]["content"]);
            } else if extra["kind"] == "prompt" {
                system = words(&step["message"]);
            } else if extra["shown_to_model"] != false {
                context += &words(&step["message"]);
                let calls = list(&step["tool_calls"]).iter();
                context.extend(calls.map(|call| call["arguments"].to_string()));
            }
        }
    }
    top
}

fn words(text: &Value) -> String {
    text.as_str().unwrap_or_default().split_whitespace().collect()
}

/// A request without its tool results, which stubs and forks replace.
fn outline(request: &Request) -> String {
    let mut outline = words(&request.system.as_str().into());
    for message in request.messages.iter().filter(|message| message.role != Role::System) {
        outline += &words(&message.text.as_str().into());
        outline.extend(message.calls.iter().map(|call| call.arguments.to_string()));
    }
    outline
}

fn check_totals(trajectory: &Value) {
    for name in ["prompt_tokens", "completion_tokens", "cached_tokens", "cost_usd"] {
        let Some(total) = trajectory["final_metrics"][format!("total_{name}")].as_f64() else {
            continue;
        };
        let steps = tree(trajectory).into_iter().flat_map(|below| list(&below["steps"]));
        let sum: f64 = steps.filter_map(|step| step["metrics"][name].as_f64()).sum();
        assert!((sum - total).abs() < 1e-9, "{name}: {sum} in the steps, {total} in all");
    }
    let (replies, result) = (steps_of(trajectory, "reply"), &trajectory["extra"]["result"]);
    assert_eq!(result["turns"], replies.len());
    let results = replies.iter().flat_map(|step| list(&step["observation"]["results"]));
    assert_eq!(result["tool_calls"], results.filter(|it| !it["content"].is_null()).count());
}

/// Harbor's validator checks neither that references resolve nor that the ids of calls differ.
fn check_links(trajectory: &Value) {
    let referred: HashSet<_> = list(&trajectory["steps"]).iter().flat_map(references).collect();
    let children = list(&trajectory["subagent_trajectories"]).iter();
    let children = children.map(|child| child["extra"]["result"]["id"].as_str().unwrap());
    assert_eq!(referred, children.collect());
    let mut ids = HashSet::new();
    let mut calls =
        steps_of(trajectory, "reply").into_iter().flat_map(|it| list(&it["tool_calls"]));
    assert!(calls.all(|call| ids.insert(&call["tool_call_id"])));
}
