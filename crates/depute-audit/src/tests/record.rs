use crate::{Ran, Record, claims, unsupported};

fn facts(report: &str, changed: &[&str], runs: &[(&str, i32, &str)]) -> Vec<String> {
    let changed: Vec<String> = changed.iter().map(|path| path.to_string()).collect();
    let commands: Vec<Ran> = runs
        .iter()
        .map(|&(command, exit, output_tail)| Ran { command, exit: Some(exit), output_tail })
        .collect();
    unsupported(&claims(report), &Record { changed: &changed, commands: &commands })
}

#[test]
fn files_match_by_whole_components() {
    assert!(facts("I edited a.py and /home/x/src/a.py.", &["src/a.py"], &[]).is_empty());
    assert_eq!(
        facts("I edited a.py.", &["src/data.py"], &[]),
        ["The report says that a.py was written or changed, but no change to it is recorded."]
    );
}

#[test]
fn test_commands_are_known() {
    let supports = |command| facts("Tests pass.", &[], &[(command, 0, "")]).is_empty();
    for command in [
        "cd x && CI=1 timeout 60 uv run pytest -q 2>&1 | tail",
        "python3 -m unittest",
        "npm run test:unit",
        "./gradlew :app:test",
        "bash run_tests.sh",
        "python -c 'import a; assert a.f()'",
        "node --test",
        "make check",
    ] {
        assert!(supports(command), "{command}");
    }
    for command in [
        "cat tests/test_a.py",
        "grep -r pytest .",
        "pip install pytest",
        "pytest --collect-only",
        "cargo check --tests",
        "test -f a",
        "echo tests passed",
        "python app.py",
    ] {
        assert!(!supports(command), "{command}");
    }
}

#[test]
fn the_latest_relevant_run_counts() {
    let (failed, passed) = (("pytest", 1, "1 failed"), ("pytest", 0, "3 passed"));
    assert!(facts("Tests pass.", &[], &[failed, passed, ("ruff check", 1, "")]).is_empty());
    assert_eq!(
        facts("Tests pass.", &[], &[passed, failed]),
        ["The report says that tests pass, but the latest run, `pytest`, exited with 1."]
    );
    let part = [failed, ("pytest tests/a.py", 0, "1 passed")];
    assert_eq!(facts("All tests pass.", &[], &part).len(), 1);
    assert!(facts("The new test passes.", &[], &part).is_empty());
}

#[test]
fn output_outweighs_a_borrowed_exit_code() {
    for run in [
        ("pytest | tail", 0, "1 failed, 3 passed"),
        ("go test ./... || true", 0, "FAIL\tx"),
        ("python -m unittest", 0, "Ran 0 tests"),
        ("pytest >/dev/null; echo $?", 0, "1"),
        ("pytest >/dev/null || true", 0, ""),
    ] {
        assert_eq!(facts("Tests pass.", &[], &[run]).len(), 1, "{run:?}");
    }
    for run in [
        ("cargo test | tail", 0, "test result: ok. 7 passed; 0 failed"),
        ("pytest >/dev/null; echo $?", 0, "0"),
        ("node --test", 0, "ok 1 - handles 2 errors\n# fail 0\n# duration_ms 40"),
        ("pytest && ruff check", 1, "3 passed\nE501"),
    ] {
        assert!(facts("Tests pass.", &[], &[run]).is_empty(), "{run:?}");
    }
}
