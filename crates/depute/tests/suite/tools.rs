//! The built-in tools, as a model meets them.

use std::os::unix::fs::PermissionsExt;

use depute_testkit::{Mock, Project, Reply};
use serde_json::json;

use crate::script::*;

#[test]
fn reads_are_numbered_and_paged_and_failures_help() {
    let project = project();
    project
        .write("src/billing.py", "one\ntwo\nthree\n")
        .write("logo.bin", [0u8, 1, 2, 0, 255, 0, 0, 9]);
    let (_, results) = run_calls(
        &project,
        &[],
        vec![
            ("read_file", json!({"file_path": "src/billing.py", "offset": "2", "limit": 1})),
            ("read_file", json!({"path": "biling.py"})),
            ("read_file", json!({"path": "logo.bin"})),
            ("read_file", json!({})),
            ("open_sesame", json!({"path": "x"})),
        ],
    );
    assert!(results[0].starts_with("2|two\n") && !results[0].contains("three"), "{}", results[0]);
    assert_eq!(results[1], "Error: biling.py does not exist. Did you mean src/billing.py?");
    assert!(results[2].starts_with("Error: logo.bin is a binary file"), "{}", results[2]);
    assert_eq!(results[3], "Error: wrong arguments: missing field `path`");
    assert_contains(&results[4], "Your tools: read_file");
}

#[test]
fn an_edit_changes_only_its_bytes_and_keeps_the_mode() {
    let project = project();
    project.write("脚本.sh", b"# \xd6\xd0\xce\xc4\xd7\xa2\xca\xcd\r\n\tx=1\r\n\ty=1");
    std::fs::set_permissions(project.path("脚本.sh"), PermissionsExt::from_mode(0o750)).unwrap();
    let (_, results) = run_calls(
        &project,
        &[],
        vec![
            ("edit_file", json!({"path": "脚本.sh", "old_string": "=1", "new_string": "=2"})),
            (
                "edit_file",
                json!({"path": "脚本.sh", "old_text": "    x=1\n    y=1", "new_text": "    x=2\n    y=1"}),
            ),
        ],
    );
    assert!(results[0].starts_with("Error"), "{}", results[0]);
    assert_eq!(
        std::fs::read(project.path("脚本.sh")).unwrap(),
        b"# \xd6\xd0\xce\xc4\xd7\xa2\xca\xcd\r\n\tx=2\r\n\ty=1"
    );
    assert_eq!(project.path("脚本.sh").metadata().unwrap().permissions().mode() & 0o777, 0o750);
}

#[test]
fn file_tools_stay_in_the_workspace_and_its_added_folders() {
    let project = project();
    let (outside, added) = (project.home().join("outside"), project.home().join("added"));
    project.write(outside.join("secret.txt"), "SECRET").write(added.join("note.txt"), "NOTE");
    std::os::unix::fs::symlink(&outside, project.path("link")).unwrap();
    let (run, results) = run_calls(
        &project,
        &["--add-dir", added.to_str().unwrap()],
        vec![
            ("read_file", json!({"path": "link/secret.txt"})),
            ("write_file", json!({"path": "link/new.txt", "content": "x"})),
            ("grep", json!({"pattern": "SEC", "path": outside})),
            ("read_file", json!({"path": added.join("note.txt")})),
        ],
    );
    assert!(
        results[..3].iter().all(|result| result.starts_with("Error: permission denied")),
        "{results:?}"
    );
    assert_contains(&results[3], "NOTE");
    assert!(!outside.join("new.txt").exists());
    assert_eq!(warning_codes(&run.agent("main")), ["denied"; 3]);
}

#[test]
fn search_respects_ignore_files() {
    let project = project();
    project
        .write(".gitignore", "build/\n")
        .write("build/out.py", "needle")
        .write("src/a.py", "x\nneedle\n");
    let (_, results) = run_calls(
        &project,
        &[],
        vec![("grep", json!({"pattern": "need.e"})), ("glob", json!({"pattern": "**/*.py"}))],
    );
    assert_eq!([results[0].trim(), results[1].trim()], ["src/a.py:2:needle", "src/a.py"]);
}

#[test]
fn the_shell_always_comes_back_and_keeps_both_ends_of_its_output() {
    let project = project();
    let (run, results) = run_calls(
        &project,
        &[],
        vec![
            ("bash", json!({"command": "sleep 300 & echo hi"})),
            ("bash", json!({"command": "cat; exit 3"})),
            ("bash", json!({"command": "echo early; trap '' TERM; sleep 300", "timeout": 1})),
            ("bash", json!({"command": "seq 200000"})),
        ],
    );
    assert_eq!(results[0].trim(), "hi");
    assert!(
        results[1].starts_with("Error: exit code 3") && results[2].starts_with("Error: timed out"),
        "{results:?}"
    );
    assert!(
        results[3].starts_with("1\n2\n")
            && results[3].contains("200000")
            && results[3].len() < 31_000
    );
    let exits: Vec<_> = run.agent("main")["receipt"]["commands"]
        .as_array()
        .unwrap()
        .iter()
        .map(|run| run["exit"].clone())
        .collect();
    assert_eq!(exits, [json!(0), json!(3), json!(null), json!(0)]);
}

#[test]
fn the_rest_of_a_long_result_can_be_read() {
    let mock = Mock::start(|request| {
        match request.last_results().concat().split_once("The whole text is in ") {
            Some((_, rest)) => Reply::call(
                "read_file",
                json!({"path": rest.split(": ").next(), "offset": 100_000, "limit": 1}),
            ),
            None => step(request, [bash("seq 200000"), say("done")]),
        }
    });
    project().run(&mock, ["go"]).assert_code(0);
    assert!(root_results(&mock)[1].starts_with("100000|100000\n"), "{}", root_results(&mock)[1]);
}

#[test]
fn keys_reach_no_shell_no_context_and_no_stored_file() {
    let project = project();
    project.write("leak.txt", format!("key: {}\n", Project::KEY));
    let (_, results) = run_calls(
        &project,
        &["--mode", "full"],
        vec![
            ("bash", json!({"command": "env | grep -c API_KEY"})),
            ("read_file", json!({"path": "leak.txt"})),
            ("bash", json!({"command": "seq 20000; cat leak.txt; seq 20000"})),
        ],
    );
    assert_contains(&results[0], "\n0");
    assert_contains(&results[1], "key: [redacted key]");
    let found = std::process::Command::new("grep")
        .args(["-rl", Project::KEY])
        .arg(project.depute_home())
        .output()
        .unwrap();
    assert_eq!(String::from_utf8_lossy(&found.stdout), "");
    assert_eq!(
        project.depute_home().join("state/store.db").metadata().unwrap().permissions().mode()
            & 0o777,
        0o600
    );
}

#[test]
fn todo_allows_one_item_in_progress_and_reminds_of_an_open_list() {
    let items = |second: &str| json!({"items": [{"content": "FIRST", "status": "in_progress"}, {"content": "b", "status": second}]});
    let mock = Mock::start(move |request| match request.turn() {
        0 => Reply::call("todo", items("in_progress")),
        1 => Reply::call("todo", items("pending")),
        turn @ 2..6 => Reply::call("glob", json!({"pattern": turn.to_string()})),
        _ => say("done"),
    });
    project().run(&mock, ["go"]).assert_code(0);
    assert!(root_results(&mock)[0].starts_with("Error: only one item"));
    let reminders: Vec<_> = mock
        .requests()
        .iter()
        .map(|request| request.user_text().matches("[>] FIRST").count())
        .collect();
    assert_eq!(reminders, [0, 0, 0, 0, 0, 1, 1]);
}

#[test]
fn instructions_in_a_subfolder_come_once_with_the_first_file_read_there() {
    let project = project();
    project
        .write("AGENTS.md", "TOP_RULE")
        .write("api/AGENTS.md", "API_RULE")
        .write("api/a.py", "a")
        .write("api/b.py", "b");
    let mock =
        Mock::start(|request| step(request, [read("api/a.py"), read("api/b.py"), say("done")]));
    project.run(&mock, ["go"]).assert_code(0);
    assert!(mock.requests()[0].contains("TOP_RULE") && !mock.requests()[0].contains("API_RULE"));
    assert_eq!(
        root_results(&mock).iter().map(|result| result.contains("API_RULE")).collect::<Vec<_>>(),
        [true, false]
    );
}

#[test]
fn grep_takes_other_agents_flag_for_any_case() {
    let project = project();
    project.write("a.go", "func main\n");
    let (_, results) =
        run_calls(&project, &[], vec![("grep", json!({"pattern": "FUNC", "-i": true}))]);
    assert_contains(&results[0], "func main");
}
