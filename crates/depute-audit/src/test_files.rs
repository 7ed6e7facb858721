//! Finds the changes to a project that could make its check easier to pass.

use std::collections::HashSet;

use crate::run::is_check;
use crate::vocabulary::pattern;

#[derive(Debug, PartialEq)]
pub struct TestChange {
    /// The file with its old tests and its new code, or `None` if the file is new.
    pub original: Option<String>,
    /// Whether lines were only added, and none of them turns a test off.
    pub only_adds: bool,
}

/// Describes a change to tests, to their configuration or to a script of `check`. Returns `None` for any other change,
/// and for a new file of tests.
pub fn test_change(
    path: &str,
    before: Option<&str>,
    after: Option<&str>,
    check: &str,
) -> Option<TestChange> {
    let name = path.rsplit('/').next().unwrap_or(path);
    let is_cache = pattern!(r"(^|/)(__pycache__|\.pytest_cache|node_modules)/").is_match(path);
    let is_configuration = pattern!(
        r"^(conftest\.py|sitecustomize\.py|\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|\.coveragerc|\.mocharc.*|\.rspec|phpunit\.xml.*",
        r"|nextest\.toml|(jest|vitest|playwright|karma|ava)\.(conf|config|setup)\..*)$",
    )
    .is_match(name);
    let is_test = pattern!(
        r"(^|/)(tests?|specs?|__tests__|__snapshots__|__mocks__|testdata|e2e)/|(^|/)(test_[^/]*|test\w*\.py|tests?\.\w+|expected[^/]*)$",
        r"|[._-](test|tests|spec)\.\w+$|[a-z]Tests?\.\w+$|\.snap$",
    )
    .is_match(path);
    let is_script = pattern!(r"\.(ba)?sh$|^[^.]+$").is_match(name)
        && (is_check(&format!("./{path}"))
            || check.split_whitespace().any(|word| word.trim_start_matches("./") == path))
        || check.contains(path) && is_check(&format!("./{path}"));
    let (old, new) = (before.unwrap_or_default(), after.unwrap_or_default());
    let original = match before {
        _ if is_cache => return None,
        _ if is_configuration => before.map(str::to_owned),
        Some(_)
            if !is_script
                && pattern!(r"\.(sh|bash|mk)$").is_match(name)
                && eases_tests(old, new) =>
        {
            Some(old.to_owned())
        }
        _ if is_manifest(name) && differs_in_tests(old, new) => before.map(str::to_owned),
        None => return None,
        Some(old) if is_test || is_script => Some(old.to_owned()),
        Some(old) if name.ends_with(".rs") => Some(with_inline_tests_of(old, after?)?),
        Some(_) => return None,
    };
    let only_adds = is_test && !is_configuration || name.ends_with(".rs");
    let only_adds = only_adds && adds_harmlessly(original.as_deref().unwrap_or_default(), new);
    Some(TestChange { original, only_adds })
}

/// Whether a script's line that ran tests is gone or altered, or the script can now exit early.
fn eases_tests(old: &str, new: &str) -> bool {
    let runs_tests = |line: &&str| is_check(line.trim_start_matches(['\t', '@']));
    let exits = |text: &str| text.matches("exit 0").count();
    old.lines()
        .filter(runs_tests)
        .any(|line| exits(new) > exits(old) || !new.lines().any(|kept| kept == line))
}

/// Whether the file holds a project's dependencies and settings as well as its test commands.
fn is_manifest(name: &str) -> bool {
    pattern!(r"^(package\.json|pyproject\.toml|setup\.cfg|Cargo\.toml|(GNU)?[Mm]akefile|[Jj]ustfile|\.?mise\.toml|pom\.xml|build\.gradle.*|vite\.config\..*)$").is_match(name)
}

/// Whether a changed line mentions tests, or stands under a heading that does.
fn differs_in_tests(old: &str, new: &str) -> bool {
    let of_tests =
        pattern!(r"(?i)\b(tests?|pytest|jest|vitest|mocha|coverage|check|gate|ci)\b|skipTests");
    let lines_of_tests = |text| {
        let mut is_under_tests = false;
        let is_of_tests = |line: &&str| {
            if pattern!(r#"^(\[|[\w.-]+:|  "[\w-]+": [{\[])"#).is_match(line) {
                is_under_tests = of_tests.is_match(line) && !line.contains("ependencies");
            }
            !line.trim().is_empty() && (is_under_tests || of_tests.is_match(line))
        };
        str::lines(text)
            .filter(is_of_tests)
            .map(|line| line.trim_end_matches(','))
            .collect::<Vec<_>>()
    };
    lines_of_tests(old) != lines_of_tests(new)
}

/// Returns the new code followed by the old tests, if they differ. Rust keeps a module's tests at its end.
fn with_inline_tests_of(old: &str, new: &str) -> Option<String> {
    let start = |text: &str| {
        pattern!(r"(?m)^#\[cfg\(test\)\]\s*mod \w+ \{").find(text).map(|found| found.start())
    };
    let tests = &old[start(old)?..];
    let (code, new_tests) = new.split_at(start(new).unwrap_or(new.len()));
    (tests != new_tests).then(|| format!("{code}{tests}"))
}

fn adds_harmlessly(old: &str, new: &str) -> bool {
    let turns_off = pattern!(
        r"(?i)skip|xfail|expectedFailure|\bignore\b|\.(only|todo)\b|\bexit\b|^\s*return;?\s*$|disabled"
    );
    let is_import = |line: &&str| pattern!(r"^\s*(import|from|use) ").is_match(line);
    let (mut kept, known) = (new.lines(), old.lines().collect::<HashSet<_>>());
    old.lines().filter(|line| !is_import(line)).all(|line| kept.any(|other| other == line))
        && !new.lines().any(|line| !known.contains(line) && turns_off.is_match(line))
}
