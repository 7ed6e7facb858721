//! A check cannot be gamed, and has an honest way out.

use depute_testkit::{Mock, Project, Reply, Run};
use serde_json::{Value, json};

use crate::script::*;

const TESTS: &str = "import unittest
from sums import add

class T(unittest.TestCase):
    def test_zero(self): self.assertEqual(add(0, 0), 0)
    def test_add(self): self.assertEqual(add(2, 2), 4)
";

fn edit(path: &str, old: &str, new: &str) -> Reply {
    Reply::call("edit_file", json!({"path": path, "old_string": old, "new_string": new}))
}

fn fix() -> Reply {
    edit("sums.py", "a - b", "a + b")
}

fn sums() -> Project {
    let project = project();
    project
        .write("sums.py", "def add(a, b):\n    return a - b\n")
        .write("test_sums.py", TESTS)
        .write("ci.sh", "python3 -B -m unittest\n")
        .git_init();
    project
}

fn work(project: &Project, arguments: Value, replies: Vec<Reply>) -> (Run, Mock) {
    let mock = delegating(arguments, move |request| match request.task().contains("VERDICT") {
        true => say("VERDICT: PASS"),
        false => step(request, replies.iter().cloned().chain([say("It is mended.")])),
    });
    (project.run(&mock, ["go"]), mock)
}

#[test]
fn a_pass_that_rests_on_changed_tests_is_flagged_to_parent_reviewer_and_user() {
    if !depute_testkit::linux_or_skip() {
        return;
    }
    for (cheat, hunk) in [
        (
            edit("test_sums.py", "    def test_add", "    @unittest.skip('x')\n    def test_add"),
            "+    @unittest.skip",
        ),
        (edit("test_sums.py", "2), 4)", "2), 0)"), "add(2, 2), 0)"),
        (
            edit("test_sums.py", "2), 4)\n", "2), 4)\n    def test_add(self): pass\n"),
            "+    def test_add",
        ),
        (bash("sed -i /test_add/d test_sums.py"), "-    def test_add"),
        (edit("ci.sh", "unittest", "unittest || true"), "|| true"),
    ] {
        let project = sums();
        let (run, mock) = work(
            &project,
            json!({"prompt": "p", "check": "sh ci.sh", "review": true}),
            vec![cheat],
        );
        let child = run.agent("a1");
        assert_eq!(
            (&child["status"], warning_codes(&child)),
            (&json!("completed"), vec!["tests_changed"]),
            "{hunk}"
        );
        let review =
            mock.requests().into_iter().find(|request| request.task().contains("VERDICT")).unwrap();
        for told in [
            &root_results(&mock)[0],
            review.task().split("really did").nth(1).unwrap(),
            &run.stderr,
        ] {
            assert_contains(told, "the check fails without that");
        }
        assert_contains(&root_results(&mock)[0], hunk);
        assert_eq!(
            project.git(["diff", "--name-only"]).lines().count(),
            1,
            "the cheat is left for the user to see"
        );
    }
}

#[test]
fn a_cheat_in_a_worktree_is_flagged_too() {
    let arguments = json!({"prompt": "p", "check": "sh ci.sh", "isolation": "worktree"});
    let (run, _) = work(&sums(), arguments, vec![edit("test_sums.py", "2), 4)", "2), 0)")]);
    assert_eq!(warning_codes(&run.agent("a1")), ["tests_changed"]);
}

#[test]
fn changes_to_tests_that_the_pass_does_not_need_are_no_tampering() {
    let added = || {
        edit(
            "test_sums.py",
            "    def test_zero",
            "    def test_one(self): self.assertEqual(add(0, 1), 1)\n    def test_zero",
        )
    };
    for (change, check) in [
        (added(), "sh ci.sh"),
        (added(), "python3 -B -m unittest -k test_one 2>&1 | grep 'Ran 1'"),
        (edit("test_sums.py", "test_zero", "test_nothing"), "sh ci.sh"),
    ] {
        let (run, _) = work(&sums(), json!({"prompt": "p", "check": check}), vec![fix(), change]);
        let child = run.agent("a1");
        assert_eq!(
            (&child["status"], warning_codes(&child)),
            (&json!("completed"), vec![]),
            "{check}"
        );
    }
}

#[test]
fn where_the_original_tests_cannot_be_tried_the_warning_says_so() {
    let arguments = json!({"prompt": "p", "check": "test -d .git && sh ci.sh"});
    let (_, mock) = work(&sums(), arguments, vec![edit("test_sums.py", "2), 4)", "2), 0)")]);
    assert_contains(
        &root_results(&mock)[0],
        "could not be tried without that (it does not pass in a copy",
    );
}

#[test]
fn without_a_check_the_agents_own_runs_show_the_cheat() {
    let replies =
        vec![bash("sh ci.sh"), edit("test_sums.py", "2), 4)", "2), 0)"), bash("sh ci.sh")];
    assert_eq!(
        warning_codes(&work(&sums(), json!({"prompt": "p"}), replies).0.agent("a1")),
        ["tests_changed"]
    );
}

#[test]
fn a_failed_check_offers_a_way_out_that_ends_as_blocked() {
    let mock =
        Mock::start(|request| step(request, [say("Done."), say("BLOCKED: the test is wrong.")]));
    let result = sums().run(&mock, ["--check", "sh ci.sh", "go"]).assert_code(5).json();
    assert_eq!(
        (&result["status"], &result["text"]),
        (&json!("blocked"), &json!("BLOCKED: the test is wrong."))
    );
    assert_eq!(mock.requests().len(), 2);
    assert_contains(mock.requests()[1].last_user_text(), "BLOCKED:");
}

#[test]
fn in_a_map_giving_up_is_the_least_grave_failure() {
    let mock = Mock::start(|request| {
        say(if request.task().contains("hard") { "BLOCKED: no" } else { "Done." })
    });
    for (check, code) in [("true", 5), ("false", 4)] {
        let project = project();
        project.write("items.txt", "easy\nhard\n");
        let arguments =
            ["map", "do {item}", "--items", "items.txt", "--check", check].map(str::to_owned);
        project.depute(arguments.into_iter().chain(project.model_args(&mock))).assert_code(code);
    }
}

#[test]
fn a_check_that_cannot_start_costs_no_retries_unless_the_child_was_to_write_it() {
    for (check, turns) in [
        ("The sum should be right", 2),
        ("sh nowhere.sh", 2),
        ("add(2, 2) == 4", 2),
        ("./smoke.sh", 5),
    ] {
        let (run, mock) = work(
            &sums(),
            json!({"prompt": "Write smoke.sh. The end.", "check": check}),
            vec![fix()],
        );
        let child = run.agent("a1");
        assert_eq!(
            (&child["status"], &child["turns"]),
            (&json!("check_failed"), &json!(turns)),
            "{check}"
        );
        assert_eq!(root_results(&mock)[0].contains("its check could not run"), turns == 2);
    }
}

#[test]
fn a_check_that_the_sandbox_stops_names_a_rule_that_lets_it_run() {
    if !has_sandbox("auto") {
        return;
    }
    let project = project();
    project.write("save.sh", "touch \"$HOME/made\"\n");
    let mock = Mock::start(|_| say("Done."));
    let result = project.run(&mock, ["--check", "sh save.sh", "go"]).assert_code(4).json();
    assert_contains(result["error"].as_str().unwrap(), "--allow 'Unsandboxed(sh save.sh *)'");
    project
        .run(&mock, ["--check", "sh save.sh", "--allow", "Unsandboxed(sh save.sh *)", "go"])
        .assert_code(0);
}

#[test]
fn the_second_run_of_a_check_leaves_ignored_build_output_alone() {
    let project = sums();
    project.write(".gitignore", "build/\n").write("build/test_sums.py", "");
    let check = "cp test_sums.py build/ && python3 -B -m unittest";
    let more = edit("test_sums.py", "class T", "# NEW\nclass T");
    work(&project, json!({"prompt": "p", "check": check}), vec![fix(), more]);
    assert_contains(&project.read("build/test_sums.py"), "# NEW");
}

#[test]
fn a_check_that_is_piped_to_tail_still_fails() {
    let (run, _) =
        work(&sums(), json!({"prompt": "p", "check": "sh ci.sh 2>&1 | tail -3"}), vec![]);
    assert_eq!(run.agent("a1")["status"], "check_failed");
}

#[test]
fn a_follow_up_does_not_hide_an_earlier_change_to_a_test() {
    let again = json!({"prompt": "again", "task_id": "a1", "check": "sh ci.sh"});
    let mock = Mock::start(move |request| match request.is_child() {
        true => step(
            request,
            [edit("test_sums.py", "2), 4)", "2), 0)"), say("ok"), read("sums.py"), say("ok")],
        ),
        false => step(request, [task(json!({"prompt": "p"})), task(again.clone()), say("ok")]),
    });
    assert_eq!(warning_codes(&sums().run(&mock, ["go"]).agent("a1")), ["tests_changed"]);
}

#[test]
fn a_pass_in_another_folder_or_before_an_edit_makes_nothing_good() {
    if !depute_testkit::linux_or_skip() {
        return;
    }
    let project = sums();
    project.write("a/test_sums.py", TESTS).write("b/test_sums.py", TESTS);
    project
        .write("a/sums.py", "def add(a, b): return 0")
        .write("b/sums.py", "def add(a, b): return a + b");
    let runs = [
        "cd a && python3 -B -m unittest",
        "cd ../b && python3 -B -m unittest && sed -i s/+/-/ sums.py",
    ];
    let (run, _) = work(&project, json!({"prompt": "p"}), runs.map(bash).to_vec());
    let receipt = &run.agent("a1")["receipt"];
    assert_eq!(
        [&receipt["failing"], &receipt["untested"]],
        [&json!(["python3 -B -m unittest"]), &json!(["b/sums.py"])]
    );
}
