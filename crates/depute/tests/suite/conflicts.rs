//! The ways out when two children add an entry at the top of one changelog.

use depute_testkit::{Mock, Project, Reply, Request};
use serde_json::json;

use crate::script::*;

const MARKED: &str = "News\n<<<<<<< parent\n- apples\n=======\n- pears\n>>>>>>> child\n- old\n";

pub fn merge(id: &str, on_conflict: &str) -> Reply {
    Reply::call("agents", json!({"action": "merge", "id": id, "on_conflict": on_conflict}))
}

/// Adds its task as an entry. If it is told of a conflict, it keeps both sides.
pub fn reporter(request: &Request) -> Reply {
    let resolve = match request.contains("NEWS: both changed") {
        true => bash("grep -v '^[<=>]' NEWS > kept && mv kept NEWS"),
        false => say("Nobody told me."),
    };
    let entry = format!("printf 'News\\n- {}\\n- old\\n' > NEWS", request.task());
    step(request, [bash(&entry), say("ok"), resolve, say("ok")])
}

/// Merges the first of two children, and goes on with `then`. Returns the results of those calls.
fn after_two_entries(then: Vec<Reply>) -> (Project, Vec<String>) {
    let project = project();
    project.write("NEWS", "News\n- old\n").git_init();
    let both =
        task(json!({"prompt": "{item}", "items": ["apples", "pears"], "isolation": "worktree"}));
    let steps = [vec![both, merge("a1", "")], then, vec![say("done")]].concat();
    let mock = Mock::start(move |request| match request.is_child() {
        true => reporter(request),
        false => step(request, steps.clone()),
    });
    project.run(&mock, ["go"]).assert_code(0);
    (project, root_results(&mock).split_off(2))
}

#[test]
fn a_refusal_shows_both_sides_and_the_parent_can_take_markers() {
    let (project, told) = after_two_entries(vec![merge("a2", "refuse"), merge("a2", "markers")]);
    assert!(told[0].starts_with("Error: nothing was merged"), "{told:?}");
    assert_contains(&told[0], "- apples\n=======\n- pears");
    assert_contains(&told[0], "\"rebase\"");
    assert_contains(&told[1], "holds conflict markers");
    assert_eq!(project.read("NEWS"), MARKED);
}

#[test]
fn a_refusal_shows_no_line_that_the_parent_may_not_read() {
    let (project, _) = after_two_entries(Vec::new());
    let mock = Mock::start(|request| match request.last_results().is_empty() {
        true => merge("a2", "refuse"),
        false => say("done"),
    });
    project.run(&mock, ["--resume", "last", "--deny", "Read(NEWS)", "again"]).assert_code(0);
    let told = root_results(&mock).pop().unwrap();
    assert!(told.contains("NEWS: both changed") && !told.contains("apples"), "{told}");
}

#[test]
fn the_user_can_take_markers_and_undo_that() {
    let (project, _) = after_two_entries(Vec::new());
    let refused = project.depute(["worktrees", "merge", "a2"]);
    assert_contains(&refused.assert_code(1).stderr, "--markers.\nNEWS: both changed");
    assert_contains(&refused.stderr, "- apples\n=======\n- pears");
    project.depute(["worktrees", "merge", "a2", "--markers"]).assert_code(0);
    assert_eq!(project.read("NEWS"), MARKED);
    project.depute(["undo"]).assert_code(0);
    assert_eq!(project.read("NEWS"), "News\n- apples\n- old\n");
}

#[test]
fn a_child_resolves_its_conflict_on_the_new_base() {
    let go_on = task(json!({"prompt": "resolve", "task_id": "a2"}));
    let then = vec![merge("a2", "rebase"), merge("a2", "refuse"), go_on, merge("a2", "refuse")];
    let (project, told) = after_two_entries(then);
    assert_contains(&told[1], "NEWS: the child has not resolved its conflict yet");
    assert_eq!(told[3], "Merged a2: NEWS");
    assert_eq!(project.read("NEWS"), "News\n- apples\n- pears\n- old\n");
}
