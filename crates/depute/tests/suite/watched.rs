//! Workspaces that are large enough to be watched, and the writes of which the kernel gives no notice.

use depute_testkit::{Latch, Mock, Project, Reply, Signal};
use serde_json::json;

use crate::script::*;

fn large_project() -> Project {
    let project = project();
    for number in 0..5_000 {
        project.write(format!("many/{number}"), "");
    }
    project.write("src/a.txt", "before\n").write(".gitignore", "cache/\n").git_init();
    project
}

fn write_through_link() -> Reply {
    bash("mkdir cache; ln src/a.txt cache/a; echo after > cache/a")
}

fn assert_undone(project: &Project) {
    assert_ne!(project.read("src/a.txt"), "before\n");
    project.depute(["undo"]).assert_code(0);
    assert_eq!(project.git(["status", "--porcelain"]), "");
}

#[test]
fn an_unannounced_write_is_in_the_receipt_and_is_undone() {
    let project = large_project();
    let mock = delegating(json!({"prompt": "p"}), |request| {
        step(request, [write_through_link(), bash("rm many/7"), say("I changed src/a.txt.")])
    });
    let child = project.run(&mock, ["go"]).agent("a1");
    let mut changed = child["receipt"]["changed"].as_array().unwrap().clone();
    changed.sort_by_key(ToString::to_string);
    assert_eq!(changed, ["many/7", "src/a.txt"]);
    assert_eq!((warning_codes(&child), &child["turns"]), (vec![], &json!(3)));
    assert_undone(&project);
}

#[test]
fn a_file_tool_does_not_hide_an_unannounced_write() {
    let project = large_project();
    let mock = Mock::start(|request| {
        let edit = write("src/a.txt", "edited\n");
        step(request, [write_through_link(), read("src/a.txt"), edit, say("ok")])
    });
    project.run(&mock, ["go"]).assert_code(0);
    assert_eq!(project.read("src/a.txt"), "edited\n");
    assert_undone(&project);
}

#[test]
fn an_interruption_does_not_lose_an_unannounced_write() {
    let (project, never) = (large_project(), Latch::new());
    let mock = Mock::start(move |it| step(it, [write_through_link(), say("ok").when(&never)]));
    let running = project.spawn(&mock, ["go"]);
    wait_until(|| mock.requests().len() == 2);
    running.signal(Signal::INT);
    running.wait();
    assert_undone(&project);
}
