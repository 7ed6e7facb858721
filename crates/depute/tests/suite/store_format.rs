//! What a released depute stored must open, whole, in every later one. The files in `fixtures` never change.

use std::path::{Path, PathBuf};
use std::process::Command;

use depute_testkit::{Mock, Project};
use serde_json::{Value, json};

use crate::script::*;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

/// Whether `now` has all that `then` had. Fields may be added.
fn keeps(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            then.iter().all(|(name, then)| now.get(name).is_some_and(|now| keeps(now, then)))
        }
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| keeps(now, then))
        }
        _ => now == then,
    }
}

#[test]
fn a_store_of_format_1_opens_whole_and_its_session_goes_on() {
    let project = project();
    let store = project.depute_home().join("state/store.db");
    project.write(&store, std::fs::read(fixture("format-1.db")).unwrap());
    let expected: Value =
        serde_json::from_slice(&std::fs::read(fixture("format-1.json")).unwrap()).unwrap();
    let shown = project
        .depute(["show", expected["session"].as_str().unwrap(), "--json"])
        .assert_code(0)
        .json();
    assert!(keeps(&shown, &expected), "{shown}");

    let workspace = project.workspace().into_os_string().into_encoded_bytes();
    rusqlite::Connection::open(&store)
        .unwrap()
        .execute("UPDATE sessions SET workspace = ?1", [workspace])
        .unwrap();
    let mock = Mock::start(|_| say("Still here."));
    project.run(&mock, ["--resume", "last", "And now?"]).assert_code(0);
    let request = &mock.requests()[0];
    assert!(request.contains("Use every feature") && request.contains("Everything was used."));
}

/// Unpacks a workspace and a state folder that were stored under `/tmp/format-1`, and moves them to the project.
fn unpack_work(project: &Project) {
    let base = project.workspace().parent().unwrap().to_owned();
    let script = r#"
        tar --no-same-owner -xzf "$0"
        cd depute-home/state/worktrees
        mv ./* "$(printf %s "$1/workspace/.git" | git hash-object --stdin | cut -c1-12)"
        sed -i.old "s|/tmp/format-1|$1|" ./*/*/depute-worktree.json ./*/*/checkout/.git/objects/info/alternates
        rm ./*/*/depute-worktree.json.old ./*/*/checkout/.git/objects/info/alternates.old"#;
    let mut shell = Command::new("sh");
    shell.args(["-ec", script]).arg(fixture("format-1-work.tar.gz")).arg(&base).current_dir(&base);
    assert!(shell.status().unwrap().success());
    let store = rusqlite::Connection::open(project.depute_home().join("state/store.db")).unwrap();
    let workspace = project.workspace().into_os_string().into_encoded_bytes();
    store.execute("UPDATE sessions SET workspace = ?1", [workspace]).unwrap();
    store
        .execute("UPDATE events SET body = replace(body, '/tmp/format-1', ?1)", [base.to_str()])
        .unwrap();
}

#[test]
fn work_of_format_1_still_resumes_merges_and_undoes() {
    let project = project();
    unpack_work(&project);
    let mock = Mock::start(|_| say("Resumed."));
    let run = project.run(&mock, ["--resume", "last"]);
    let result = run.assert_code(0).json();
    assert_eq!(
        (&run.agent("a1")["name"], &run.agent("a3")["text"]),
        (&json!("ann"), &json!("Resumed."))
    );
    assert_contains(&format!("{} {}", result["board"], result["messages"]), "Say hello");
    assert!(
        mock.requests().iter().any(|request| request.task() == "SLOW" && request.contains("1|new"))
    );

    project.depute(["worktrees", "merge", "a2"]).assert_code(0);
    assert_eq!(project.read("d.txt"), "isolated\n");
    project.depute(["undo"]).assert_code(0);
    assert!(!project.path("d.txt").exists() && project.read("a.txt") == "first\n");
    // The turn between these two was undone before the upgrade.
    assert_contains(&project.depute(["undo"]).assert_code(0).stdout, "First turn");
    assert_eq!([project.read("a.txt"), project.read("b.txt")], ["mine\n", "b\n"]);
    project.depute(["undo"]).assert_code(1);
    project.depute(["redo"]).assert_code(0);
    assert_eq!([project.read("a.txt"), project.read("c.txt")], ["first\n", "new\n"]);
}
