//! Runs are known by their names and by their output.

use depute_log::Stage;

use super::assert_cases;
use crate::{runs, start_failure};

fn described(command: &str, exit: Option<i32>, output: &str) -> String {
    let found = runs(&[Stage { command: command.into(), exit }], |_| false, output);
    found.iter().map(|run| format!("{} {}", run.kind, run.result())).collect::<Vec<_>>().join(", ")
}

#[test]
fn names_tell_the_kind() {
    let cases = [
        ("timeout 60 uv run pytest -q", "test passed"),
        ("python3 -m unittest", "test passed"),
        ("mise run test:ci", "test passed"),
        ("pnpm --filter build-tools test", "test passed"),
        ("./gradlew :app:test", "test passed"),
        ("./gradlew testDebugUnitTest", "test passed"),
        ("./gradlew assembleDebug", "build passed"),
        ("bash run_tests.sh", "test passed"),
        ("node --test", "test passed"),
        ("cargo check --tests", "build passed"),
        ("cargo test --no-run", "build passed"),
        ("npx tsc --noEmit", "types passed"),
        ("golangci-lint run", "lint passed"),
        ("make gate", "check passed"),
        ("cat tests/test_a.py", ""),
        ("grep -r pytest .", ""),
        ("pip install pytest", ""),
        ("npm ci", ""),
        ("pytest --collect-only", ""),
        ("test -f a", ""),
        ("mkdir build", ""),
        ("ruff format .", ""),
        ("python app.py test", ""),
    ];
    assert_cases(&cases, |command| described(command, Some(0), ""));
}

#[test]
fn output_tells_the_outcome_where_the_code_is_hidden() {
    let cases = [
        (
            "==== 1 failed, 3 passed, 2 skipped in 0.12s ====",
            "test failed (3 passed, 1 failed, 2 skipped)",
        ),
        (
            "Ran 5 tests in 0.001s\n\nFAILED (failures=1, errors=1)",
            "test failed (3 passed, 2 failed)",
        ),
        ("Ran 5 tests in 0.001s\n\nOK (skipped=1)", "test passed (4 passed, 1 skipped)"),
        (
            "Test Suites: 2 passed, 2 total\nTests:       9 passed, 9 total",
            "test passed (9 passed)",
        ),
        ("\x1b[2m Tests \x1b[22m 1 failed | 4 passed (5)", "test failed (4 passed, 1 failed)"),
        ("  12 passing (30ms)\n  1 failing", "test failed (12 passed, 1 failed)"),
        ("ok 1 - handles 2 failed logins\n# pass 3\n# fail 0", "test passed (3 passed)"),
        ("ok  \texample.com/a\t(cached)", "test passed"),
        ("--- FAIL: TestA (0.00s)\nFAIL\nok  \texample.com/b\t0.1s", "test failed"),
        ("test result: ok. 7 passed; 0 failed; 1 ignored", "test passed (7 passed, 1 skipped)"),
        ("Tests run: 6, Failures: 1, Errors: 0, Skipped: 0", "test failed (5 passed, 1 failed)"),
        ("Passed!  - Failed: 0, Passed: 5, Skipped: 0", "test passed (5 passed)"),
        ("33 examples, 0 failures", "test passed (33 passed)"),
        ("Executed 19 tests, with 0 failures", "test passed (19 passed)"),
        ("no tests ran in 0.01s", "test ran nothing"),
        ("collecting", "test has no known outcome"),
    ];
    assert_cases(&cases, |output| described("just test", None, output));
}

#[test]
fn output_tells_what_a_script_or_a_hook_ran() {
    assert_eq!(described("make all", Some(0), "3 passed in 1s"), "test passed (3 passed)");
    assert_eq!(described("git commit -m x", Some(1), "1 failed in 1s"), "test failed (1 failed)");
    assert_eq!(
        described("npm run check", Some(0), "> eslint . && tsc"),
        "lint passed, build passed"
    );
    assert_eq!(described("sh ci.sh", Some(0), "1 failed in 1s"), "test failed (1 failed)");
    assert_eq!(described("cat log.txt", Some(0), "3 passed in 1s"), "");
}

#[test]
fn only_a_complaint_about_the_command_itself_is_a_failure_to_start() {
    for (command, output, wanted) in [
        ("It works", "bash: line 1: It: command not found", Some(None)),
        ("a (b", "bash: eval: line 1: syntax error near unexpected token `b'", Some(None)),
        ("python -m pytest", "/usr/bin/python: No module named pytest", Some(None)),
        ("./run.sh", "bash: line 1: ./run.sh: No such file or directory", Some(Some("./run.sh"))),
        ("make sure", "make: *** No rule to make target 'sure'.  Stop.", Some(Some("sure"))),
        ("sh ci.sh", "ci.sh: 2: pytst: not found", None),
        ("pytest", "E   ModuleNotFoundError: No module named 'sums'", None),
        ("cat wanted.txt", "cat: wanted.txt: No such file or directory", None),
    ] {
        assert_eq!(start_failure(command, output).map(|found| found.missing), wanted, "{command}");
    }
}
