//! Claims held against a record.

use depute_log::{Coverage, Event, Stage};
use serde_json::json;

use crate::{Claims, Files, Record, commits, runs, unsupported};

#[derive(Clone, Default)]
pub(super) struct Scene(Vec<Event>);

/// A workspace in which `parse_date` exists and half of `long.py` has been shown.
struct Workspace;

impl Files for Workspace {
    fn may_be_written(&self, _: &str) -> bool {
        false
    }

    fn contain(&self, name: &str) -> bool {
        name == "parse_date"
    }

    fn shown_in_part(&self, path: &str) -> Option<Coverage> {
        (path == "long.py").then(|| Coverage { path: path.into(), lines: 50, of: Some(100) })
    }
}

impl Scene {
    pub fn ran(mut self, command: &str, exit: Option<i32>, output: &str) -> Self {
        let stages = vec![Stage { command: command.into(), exit }];
        let (runs, commits) = (runs(&stages, |_| false, output), commits(&stages, output));
        let (command, tail) = (command.into(), output.into());
        self.0.push(Event::Ran { command, exit, cwd: None, stages, runs, commits, tail });
        self
    }

    fn ok(self, command: &str, output: &str) -> Self {
        self.ran(command, Some(0), output)
    }

    fn edited(mut self, path: &str) -> Self {
        let version = |n: usize| format!("644:1:{n:040}");
        let change = json!({"path": path, "before": version(self.0.len()), "after": version(self.0.len() + 1)});
        let fingerprint = depute_files::Fingerprint::of_bytes(b"");
        let event = json!({"type": "changed", "changes": [change], "uncertain": false, "fingerprint": fingerprint});
        self.0.push(serde_json::from_value(event).unwrap());
        self
    }

    pub fn facts(&self, report: &str) -> Vec<String> {
        let mut record = Record::default();
        self.0.iter().zip(1..).for_each(|(event, seq)| record.add(seq, event, |_| true));
        unsupported(&Claims::of(report), &record, &Workspace)
    }

    #[track_caller]
    fn backs(&self, report: &str) -> &Self {
        assert_eq!(self.facts(report), [""; 0], "{report}");
        self
    }

    #[track_caller]
    fn refutes(&self, report: &str, fact: &str) -> &Self {
        let facts = self.facts(report);
        assert!(facts.iter().any(|found| found.contains(fact)), "{report}: {facts:?}");
        self
    }
}

fn scene() -> Scene {
    Scene::default()
}

#[test]
fn files_match_by_whole_components() {
    (scene().edited("src/data.py"))
        .backs("I edited data.py and /home/x/src/data.py.")
        .refutes("I edited a.py.", "a.py was written or changed")
        .refutes(r#"{"files_changed": ["src/data.py", "b.py"]}"#, "b.py was written");
}

#[test]
fn describing_the_work_of_others_claims_nothing() {
    let review = "## Review\n### Files changed\n- `a.py`: added a guard";
    scene().ok("git diff main", "").backs(review).backs("The branch:\n- Added a guard in a.py");
    scene()
        .refutes("Done. Added a guard in a.py.", "a.py")
        .refutes("## Review\nI fixed a.py.", "a.py");
    scene()
        .ok("git commit -am x", "[main 6d90be3] x")
        .backs("Committed as 6d90be3.\n- Modified a.py");
    scene().backs("## Plan\n1. Update a.py.\n\n## Acceptance criteria\n- All tests pass");
}

#[test]
fn a_word_of_a_claim_may_be_a_noun_or_an_adjective() {
    (scene().backs("A small test clarity pass would help."))
        .backs("This makes the test pass regardless of the behaviour.")
        .backs("Got it. Updated design for the handler:")
        .backs("Next: implement it (make tests pass one by one).")
        .backs("| State | Result |\n| --- | --- |\n| Modified | A new branch |")
        .backs("- committed `a.json` does not name it")
        .backs("1. **Committed storage format** - one folder each")
        .backs("5. **Commit**: Only the second file is committed")
        .refutes("Done. Committed the fix: a guard.", "a commit was made")
        .refutes("Commit: `6d90be3`", "a commit was made");
}

#[test]
fn the_same_filter_or_a_task_for_everything_repeats_a_failed_run() {
    let failed = || scene().ok("go test ./...", "").ran("go test -run TestA ./x", Some(1), "FAIL");
    failed().ok("go test -run TestA", "").backs("All tests pass.");
    (scene().ran("npm run test:e2e", Some(1), "FAIL").ok("npm run test:ci", ""))
        .backs("All tests pass.");
    failed().backs("One test passes. The 4 failing tests expect a reset.");
    failed().ok("go test -run TestB", "").refutes("All tests pass.", "only part");
}

#[test]
fn a_run_while_the_work_is_stashed_neither_backs_nor_refutes() {
    let tried_without = |with, without| {
        let scene = scene().edited("a.py").ran("pytest", Some(with), "").ok("git stash -q", "");
        scene.ran("pytest", Some(without), "").ok("git stash pop", "")
    };
    tried_without(0, 1).backs("All tests pass.");
    tried_without(1, 0).refutes("All tests pass.", "the latest run");
}

#[test]
fn work_that_is_no_file_is_backed_by_its_command() {
    (scene().ok("gh issue edit 12 --title x", ""))
        .backs("I updated issue #12.")
        .refutes("I fixed the `parse_date` function.", "no file was changed");
    scene().ok("git rebase main", "").backs("Resolved the conflicts.");
    scene().ok("gh issue view 12", "").refutes("I updated issue #12.", "no file was changed");
}

#[test]
fn a_pass_needs_the_latest_run_of_that_scope_on_this_code() {
    let failed = scene().ran("pytest", Some(1), "1 failed, 3 passed in 0.1s");
    (failed.refutes("Tests pass.", "`pytest`, failed (3 passed, 1 failed)"))
        .backs("3 of 4 tests pass.")
        .backs("3 个测试通过，1 个失败。")
        .backs("The new test passes. One other still fails.")
        .backs("3 tests pass, and `test_add` still fails.");
    (failed.clone().ok("pytest tests/a.py", "1 passed in 0.1s"))
        .refutes("All tests pass.", "only part of it was run again")
        .backs("The new test passes.");
    let passed = failed.ok("uv run pytest -q", "4 passed in 0.1s");
    passed.backs("It first had 1 failed. Now all tests pass.");
    passed.clone().edited("README.md").backs("Tests pass.");
    passed.clone().edited("a.py").refutes("Tests pass.", "a.py was edited after");
    passed.ran("ruff check", Some(1), "").edited("a.py").ok("ruff check", "").backs("Tests pass.");
    scene().ok("pytest -k add", "1 passed in 0s").refutes("All tests pass.", "picked by name");
}

#[test]
fn a_hidden_outcome_is_no_pass() {
    scene().ran("pytest", None, "done").refutes("Tests pass.", "has no known outcome");
    scene()
        .ok("python -m unittest", "Ran 0 tests in 0s\n\nOK")
        .refutes("Tests pass.", "ran nothing");
    scene().ran("npm run build", None, "").backs("The build succeeds.");
}

#[test]
fn counts_and_commands_are_held_exactly() {
    (scene().ok(
        "cargo test",
        "test result: ok. 7 passed; 0 failed\ntest result: ok. 2 passed; 0 failed",
    ))
    .backs("All 9 tests pass.")
    .backs("7 unit tests and 2 integration tests passed, and the build succeeds.")
    .backs("The 3 new tests pass.")
    .refutes("All 8 tests pass.", "it counts 8")
    .refutes("Tests pass (12/12).", "it counts 12")
    .refutes("`cargo clippy` is clean.", "nothing ran `clippy`")
    .refutes("Tests and lint pass.", "no lint command was run");
    (scene().ran("./deploy.sh prod", Some(3), ""))
        .refutes("`./deploy.sh prod` succeeded.", "exited with 3");
    (scene().ok("npm run check", "> app@1.0 check\n> biome check .\nChecked 6 files in 5ms."))
        .backs("Validation:\n- `npm run check`")
        .refutes("All tests pass.", "no test command was run");
}

#[test]
fn commits_and_their_hashes_must_be_real() {
    (scene().ok("git commit -m x", "[main 3f9a1c2] x"))
        .backs("Committed as `3f9a1c2`.")
        .refutes("I committed it as 4b9a1c2.", "no command printed that hash");
    scene().ran("git commit -m x", Some(1), "").refutes("I committed the fix.", "but none was");
    scene().backs("The transaction is committed on exit. Nothing was committed.");
}

#[test]
fn reading_and_searching_must_have_happened() {
    scene()
        .refutes("I read short.py and long.py in full.", "long.py (50 of 100 lines)")
        .backs("I read long.py.");
    let report = "There are no other callers of `parse_date`.";
    scene().ok("rg zone", "").refutes(report, "no search for it");
    scene().ok("git grep -n parse_date", "").backs(report);
}

#[test]
fn one_unknown_function_is_an_invention_and_several_are_a_proposal() {
    scene()
        .refutes("`parse_date()` calls `load_zone()`.", "`load_zone()`")
        .backs("`parse_date()` could call `load_zone()`.")
        .backs("Their library has `load_zone()` and `save_zone()`.");
}

#[test]
fn other_tests_that_fail_do_not_refute_those_that_passed() {
    scene()
        .ok("go test ./...", "ok  \tshop/cart\t0.01s")
        .ran("go test -tags integration ./queue/", Some(1), "FAIL\tshop/queue\t0.01s")
        .backs("The unit tests pass.")
        .refutes("All tests pass.", "failed");
}

#[test]
fn the_size_of_a_failed_run_is_no_count_of_passes() {
    scene()
        .ran("pytest", Some(1), "1 failed, 43 passed in 1s")
        .ok("pytest tests/test_a.py", "3 passed in 1s")
        .refutes("All 44 tests pass.", "it counts 44");
}

#[test]
fn a_plans_goals_and_what_code_does_are_no_claims() {
    scene()
        .backs("## Approach\nDebounce it.\n## Verification\n- Existing tests still pass")
        .refutes("## Test plan\n- [x] `pytest`\n- [ ] Try it by hand", "pytest");
    scene().edited("a.py").backs("`parse_date()` committed after every row. I fixed that.");
}
