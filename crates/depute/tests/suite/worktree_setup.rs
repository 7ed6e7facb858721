//! What a new checkout is given before its child starts.

use depute_testkit::{Mock, Project, Reply};
use serde_json::json;

use crate::script::*;

pub fn with_setup(command: &str) -> Project {
    let project = project();
    project
        .write(".gitignore", "*.local\nbuilt\n")
        .write(".worktreeinclude", "*.local\n")
        .git_init();
    project.write("db.local", "orders\n").write("key.local", Project::KEY);
    project.write(
        project.depute_home().join("config.toml"),
        format!("[worktree]\nsetup = {command:?}\n"),
    );
    project
}

fn isolated() -> serde_json::Value {
    json!({"prompt": "p", "isolation": "worktree"})
}

#[test]
fn setup_runs_confined_on_the_included_files_and_leaves_no_work() {
    let project =
        with_setup("! grep -q made-up *.local && cat *.local > built; touch ~/escaped; true");
    let arguments = json!({"prompt": "p", "isolation": "worktree", "agent_type": "explore"});
    let mock = delegating(arguments, |request| {
        step(request, [read("built"), say(&request.last_results().concat())])
    });
    let child = project.run(&mock, ["go"]).agent("a1");
    assert_eq!(child["text"], "1|orders\n2|[redacted key]");
    assert!(!project.home().join("escaped").exists());
    assert_eq!(project.depute(["worktrees", "--json"]).json(), json!([]));
}

#[test]
fn setup_runs_once_in_a_checkout() {
    let project = with_setup("echo ran >> built");
    let mock = Mock::start(|request| match request.is_child() {
        true => step(request, [write("new", "x"), say("ok"), bash("cp built new"), say("ok")]),
        false => step(
            request,
            [
                task(isolated()),
                task(json!({"prompt": "more", "task_id": "a1"})),
                Reply::call("agents", json!({"action": "merge", "id": "a1"})),
                say("done"),
            ],
        ),
    });
    project.run(&mock, ["go"]).assert_code(0);
    assert_eq!(project.read("new"), "ran\n");
}

#[test]
fn a_failed_setup_fails_the_child_with_its_output() {
    let project = with_setup("touch built; echo no such $((6 * 7)); exit 3");
    let mock = delegating(isolated(), |_| panic!("it must not start"));
    assert_eq!(project.run(&mock, ["go"]).agent("a1")["status"], "failed");
    assert_contains(&root_results(&mock)[0], "failed with exit code 3: no such 42");
    assert_eq!(project.depute(["worktrees", "--json"]).json(), json!([]));
}

#[test]
fn a_setup_that_a_crash_cut_off_runs_again() {
    let project = with_setup("test -e begun || { touch begun; sleep 60; }; echo whole > built");
    let mock = delegating(isolated(), |request| {
        step(request, [read("built"), say(&request.last_results().concat())])
    });
    let running = project.spawn(&mock, ["go"]);
    wait_until(|| project.depute(["worktrees"]).stdout.contains("begun"));
    running.kill();
    let child = project.run(&mock, ["--resume", "last"]).agent("a1");
    assert_contains(child["text"].as_str().unwrap(), "whole");
}
