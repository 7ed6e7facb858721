//! `depute undo`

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
    let mock =
        depute_testkit::Mock::start(|request| step(request, [write("a.txt", "x"), say("ok")]));
    project.run(&mock, ["go"]).assert_code(0);
    project.depute(["undo"]).assert_code(0);
    project.run(&mock, ["--resume", "last", "next"]).assert_code(0);
    assert!(mock.requests().last().unwrap().contains("The user undid"));
}
