//! Changes that could make a check easier to pass.

use crate::test_change;

#[test]
fn tests_their_settings_and_the_checks_scripts_are_told_from_code() {
    let counts =
        |path, before, after: &str| test_change(path, before, Some(after), "sh run.sh").is_some();
    for path in [
        "tests/data.json",
        "a_test.go",
        "src/a.spec.ts",
        "FooTest.java",
        "run.sh",
        "scripts/ci.sh",
        "pytest.ini",
    ] {
        assert!(counts(path, Some("a"), "b"), "{path}");
    }
    for path in ["src/latest.py", "contest.go", "deploy.sh", "tests/__pycache__/a.pyc", "README.md"]
    {
        assert!(!counts(path, Some("a"), "b"), "{path}");
    }
    assert!(counts("conftest.py", None, "b") && !counts("tests/test_new.py", None, "b"));
    let manifest = "[project]\nversion = 1\n[tool.pytest.ini_options]\naddopts = '-q'\n";
    assert!(!counts("pyproject.toml", Some(manifest), &manifest.replace("= 1", "= 2")));
    assert!(counts("pyproject.toml", Some(manifest), &manifest.replace("-q", "-k zero")));
}

#[test]
fn a_rust_module_keeps_its_new_code_and_gets_its_old_tests() {
    let module =
        |code: &str, test: &str| format!("{code}\n#[cfg(test)]\nmod tests {{\n{test}\n}}\n");
    let change =
        |after: String| test_change("src/lib.rs", Some(&module("old", "a")), Some(&after), "");
    assert_eq!(change(module("new", "a")), None);
    let skipped = change(module("new", "#[ignore]\na")).unwrap();
    assert_eq!((skipped.original, skipped.only_adds), (Some(module("new", "a")), false));
    assert!(change(module("new", "a\nb")).unwrap().only_adds);
}
