//! `depute undo` and `depute redo`

use depute_testkit::{Latch, Mock, Project, Reply};
use serde_json::json;

use crate::script::*;

#[test]
fn undo_goes_back_turn_by_turn_and_keeps_the_users_own_work() {
    let project = project();
    project.write("a.txt", "committed\n").write("b.txt", "b\n").git_init();
    project.write("a.txt", "the user's\n").write("staged.txt", "s").git(["add", "staged.txt"]);
    let status = project.git(["status", "--porcelain"]);

    run_calls(&project, &[], vec![("write_file", json!({"path": "a.txt", "content": "first\n"}))]);
    let mock = delegating(json!({"prompt": "p"}), |request| {
        step(request, [bash("echo second > a.txt; rm b.txt; mkdir d; touch d/new"), say("ok")])
    });
    assert_eq!(
        project.run(&mock, ["go"]).agent("a1")["receipt"]["changed"],
        json!(["a.txt", "b.txt", "d/new"])
    );
    run_calls(&project, &[], vec![("read_file", json!({"path": "a.txt"}))]);

    project.depute(["undo"]).assert_code(0);
    assert_eq!([project.read("a.txt"), project.read("b.txt")], ["first\n", "b\n"]);
    assert!(!project.path("d").exists());
    project.depute(["undo"]).assert_code(0);
    assert_eq!(project.read("a.txt"), "the user's\n");
    assert_eq!(project.git(["status", "--porcelain"]), status);
    assert_contains(&project.depute(["undo"]).assert_code(1).stderr, "nothing to undo");
}

#[test]
fn undo_refuses_to_overwrite_a_file_changed_since() {
    let project = project();
    run_calls(&project, &[], vec![("bash", json!({"command": "echo 1 > a.txt; echo 1 > b.txt"}))]);
    project.write("a.txt", "mine now");
    assert_contains(&project.depute(["undo"]).assert_code(1).stderr, "a.txt");
    assert_eq!([project.read("a.txt"), project.read("b.txt")], ["mine now", "1\n"]);
    project.depute(["undo", "--skip-conflicts"]).assert_code(0);
    assert!(project.read("a.txt") == "mine now" && !project.path("b.txt").exists());
}

#[test]
fn the_model_is_told_of_an_undo() {
    let project = project();
    let mock = Mock::start(|request| step(request, [write("a.txt", "x"), say("ok")]));
    project.run(&mock, ["go"]).assert_code(0);
    project.depute(["undo"]).assert_code(0);
    project.run(&mock, ["--resume", "last", "next"]).assert_code(0);
    assert!(mock.requests().last().unwrap().contains("The user undid"));
}

fn shell_turn(project: &Project, command: &str) {
    run_calls(project, &[], vec![("bash", json!({ "command": command }))]);
}

#[test]
fn the_list_and_the_order_go_by_the_time_of_the_change() {
    let project = project();
    let (first, _) = run_calls(&project, &[], vec![("bash", json!({"command": "touch old"}))]);
    shell_turn(&project, "touch new");
    let session = first.json()["session"].clone();
    project
        .run(&Mock::start(|_| say("An answer.")), ["--resume", session.as_str().unwrap(), "What?"]);
    let list = project.depute(["undo", "--list", "--json"]).json();
    assert_eq!(
        [&list[0]["files"], &list[1]["files"], &list[1]["session"]],
        [&json!(["new"]), &json!(["old"]), &session]
    );
    assert_contains(&project.depute(["undo"]).stdout, "removed   new");
}

#[test]
fn what_may_be_the_users_is_left_and_named_and_undo_does_not_slide_past_it() {
    let (project, saved) = (project(), Latch::new());
    shell_turn(&project, "touch older");
    let server =
        Reply::call("bash", json!({"command": "echo > own; sleep 60", "background": true}));
    let (wait, stop) = (saved.clone(), json!({"action": "cancel", "id": "b1"}));
    let mock = Mock::start(move |request| {
        step(request, [server.clone(), Reply::call("agents", stop.clone()).when(&wait), say("ok")])
    });
    let running = project.spawn(&mock, ["go"]);
    wait_until(|| project.path("own").exists());
    project.write("notes", "mine");
    saved.open();
    running.wait().assert_code(0);
    assert_contains(&project.depute(["undo"]).assert_code(0).stdout, "--force):\n  notes");
    assert!(!project.path("own").exists() && project.path("notes").exists());

    project.depute(["redo"]).assert_code(0);
    std::fs::remove_file(project.path("own")).unwrap();
    assert_contains(&project.depute(["undo"]).assert_code(1).stderr, "notes");
    project.depute(["undo", "--force"]).assert_code(0);
    assert!(project.path("older").exists() && !project.path("notes").exists());
    project.depute(["redo"]).assert_code(0);
    assert_eq!(project.read("notes"), "mine");
}

#[test]
fn what_another_session_wrote_during_a_command_stays_that_sessions() {
    let project = project();
    let mock = Mock::start(|request| {
        step(request, [bash("touch began; until [ -f ../on ]; do sleep 0.02; done"), say("ok")])
    });
    let running = project.spawn(&mock, ["--mode", "full", "go"]);
    wait_until(|| project.path("began").exists());
    run_calls(&project, &[], vec![("write_file", json!({"path": "theirs", "content": "x"}))]);
    project.write("../on", "");
    running.wait().assert_code(0);
    assert_contains(&project.depute(["undo"]).assert_code(0).stdout, ":\n  theirs");
    assert!(project.path("theirs").exists() && !project.path("began").exists());
    project.depute(["undo"]).assert_code(0);
    assert!(!project.path("theirs").exists());
}

#[test]
fn copies_of_a_large_file_are_bounded_and_go_with_their_session() {
    let project = project();
    project.write("db", vec![b'x'; 12 << 20]);
    let kept = || {
        let files =
            std::fs::read_dir(project.depute_home().join("state/snapshots/contents")).unwrap();
        files.map(|file| file.unwrap().metadata().unwrap().len() >> 20).sum::<u64>()
    };
    let calls = (0..10).map(|n| ("bash", json!({ "command": format!("echo {n} >> db") })));
    run_calls(&project, &[], calls.collect());
    assert!(kept() <= 7 * 12, "{} MiB", kept());
    project.depute(["undo"]).assert_code(0);
    assert_eq!(project.path("db").metadata().unwrap().len(), 12 << 20);
    project.depute(["sessions", "delete", "last"]).assert_code(0);
    assert_eq!(kept(), 0);
}

#[test]
fn undo_never_slides_past_a_turn_that_it_has_no_record_of() {
    let project = project();
    project.write(".gitignore", "*.log\n").write("app.log", "only").write("src/a", "a").git_init();
    shell_turn(&project, "touch older");
    shell_turn(&project, "gzip app.log");
    assert_contains(&project.depute(["undo"]).assert_code(1).stderr, "ignored files: app.log");
    assert_contains(&project.depute(["undo", "--skip-conflicts"]).stdout, "  app.log.gz");
    assert!(project.path("app.log.gz").exists());

    run_calls(&project, &["-C", "src"], vec![("bash", json!({"command": "rm a"}))]);
    assert_contains(&project.depute(["undo"]).assert_code(1).stderr, "undo -C");
    project.depute(["undo", "-C", "src"]).assert_code(0);

    let late = "(until [ -f ../on ]; do sleep 0.02; done; echo late > src/a) &";
    let mock = Mock::start({
        let (on, file) = (project.path("../on"), project.path("src/a"));
        move |request| {
            if request.turn() == 1 {
                std::fs::write(&on, "").unwrap();
                wait_until(|| std::fs::read(&file).unwrap() == b"late\n");
            }
            step(request, [bash(late), say("ok")])
        }
    });
    project.run(&mock, ["--mode", "full", "go"]).assert_code(0);
    project.depute(["undo"]).assert_code(0);
    assert!(project.read("src/a") == "a" && project.path("older").exists());
}

#[test]
fn redo_takes_back_an_undo_that_only_passed_over_a_turn() {
    let project = project();
    shell_turn(&project, "echo 1 > first");
    shell_turn(&project, "echo 1 > second");
    project.depute(["undo"]).assert_code(0);
    project.write("first", "mine");
    let listed = || project.depute(["undo", "--list", "--json"]).json()[0]["files"].clone();
    project.depute(["undo", "--skip-conflicts"]).assert_code(0);
    assert_eq!(listed(), json!(null));

    project.depute(["redo"]).assert_code(0);
    assert!(!project.path("second").exists());
    assert_eq!(listed(), json!(["first"]));
    project.depute(["redo"]).assert_code(0);
    assert_eq!([project.read("first"), project.read("second")], ["mine", "1\n"]);
}

#[test]
fn what_an_undo_skipped_can_be_forced_after_a_redo() {
    let project = project();
    shell_turn(&project, "echo 1 > a; echo 1 > b");
    project.write("a", "mine");
    for args in [&["undo", "--skip-conflicts"][..], &["redo"], &["undo", "--force"]] {
        project.depute(args).assert_code(0);
    }
    assert!(!project.path("a").exists() && !project.path("b").exists());
    project.depute(["redo"]).assert_code(0);
    assert_eq!([project.read("a"), project.read("b")], ["mine", "1\n"]);
}
