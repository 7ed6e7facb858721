//! Recognising a run of tests, and how it went.

use crate::vocabulary::{Words, ascii_words};

const RUNNERS: Words = Words(
    "pytest py.test unittest doctest nose2 nosetests tox nox jest vitest mocha ava rspec phpunit pest ctest bats prove busted gotestsum",
);
/// Programs that run tests when an argument says so.
const DRIVERS: Words = Words(
    "cargo go npm pnpm yarn bun deno make gmake just task mvn mvnw gradle gradlew dotnet swift mix rake rails sbt stack \
     cabal zig dart flutter bazel meson ninja composer hatch pdm lein ng nx turbo playwright cypress xcodebuild \
     django-admin manage.py setup.py artisan",
);
const INTERPRETERS: Words =
    Words("python node nodejs ruby perl php bash sh zsh lua tsx ts-node java Rscript julia");
/// Words that come before the program that really runs.
const WRAPPERS: Words = Words(
    "env time timeout nice sudo exec command xargs npx bunx uv uvx poetry pipenv bundle run coverage xvfb-run docker \
     compose do then if !",
);
const NO_RUN: Words = Words(
    "--version --help -h --collect-only --co --no-run --list --listTests --dry-run -DskipTests install add",
);
const FORMATTERS: Words =
    Words("fmt format rustfmt gofmt goimports black isort ruff prettier eslint biome");
const SCRIPT_NAMES: Words = Words("test spec check verify smoke repro validate");

/// A command as the harness recorded it.
#[derive(Clone, Copy, Debug)]
pub struct Ran<'a> {
    pub command: &'a str,
    /// `None` when it was killed or has not finished.
    pub exit: Option<i32>,
    pub output_tail: &'a str,
}

impl Ran<'_> {
    /// Whether it only lays code out, so that what passed before it still does.
    pub fn formats(&self) -> bool {
        FORMATTERS.has_any(ascii_words(self.command))
    }

    pub fn runs_tests(&self) -> bool {
        // A script of any name is a test if it prints a test runner's verdict.
        let runs_script = || {
            programs(self.command)
                .any(|words| is_interpreter(name(words[0])) || words[0].contains('/'))
        };
        let prints_verdict =
            || self.output_tail.lines().any(|line| shows_success(line) || shows_failure(line));
        is_test_command(self.command) || runs_script() && prints_verdict()
    }

    /// Why this run is no pass, if it is not.
    pub(crate) fn fault(&self) -> Option<String> {
        let lines = || self.output_tail.lines().map(str::trim);
        let failure = lines().rfind(|line| shows_failure(line));
        let passed = lines().any(shows_success);
        // With `pytest | tail` or `pytest && lint`, the exit code is another program's.
        let exit_is_its_own =
            programs(self.command).last().is_none_or(|words| is_test_program(&words));
        match (self.exit, failure) {
            (None, _) => Some("did not finish".to_owned()),
            (Some(0), Some(line))
                if !(exit_is_its_own
                    && lines()
                        .rfind(|line| !line.is_empty())
                        .is_some_and(|last| shows_success(last) && !shows_failure(last))) =>
            {
                Some(format!("printed \"{}\"", &line[..line.floor_char_boundary(120)]))
            }
            (Some(0), None) if !passed && !exit_is_its_own && self.hides_failure() => {
                Some("does not show that they passed".to_owned())
            }
            (Some(0), _) if !passed && lines().any(shows_nothing_ran) => {
                Some("ran no tests".to_owned())
            }
            (Some(0), _) => None,
            (Some(_), None) if passed && !exit_is_its_own => None,
            (Some(code), _) => Some(format!("exited with {code}")),
        }
    }

    /// As `pytest >/dev/null || true` does, or `pytest; echo $?` when that prints anything but 0.
    fn hides_failure(&self) -> bool {
        let code =
            ascii_words(self.output_tail).next_back().and_then(|word| word.parse::<u8>().ok());
        self.command.contains("|| true") && self.output_tail.trim().is_empty()
            || self.command.contains("$?") && code.is_some_and(|code| code > 0)
    }

    /// Whether it picks out some of the tests that `other` ran.
    pub(crate) fn is_narrower_than(&self, other: &Self) -> bool {
        let selection = |command| {
            let words = programs(command).find(|words| is_test_program(words)).unwrap_or_default();
            let is_selector = |word: &&str| {
                !word.starts_with('-') && !word.contains(['>', '<']) && !word.ends_with("...")
            };
            words
                .into_iter()
                .filter(is_selector)
                .skip_while(|word| is_interpreter(name(word)))
                .collect::<Vec<_>>()
        };
        let (ours, theirs) = (selection(self.command), selection(other.command));
        !theirs.is_empty() && ours.len() > theirs.len() && ours.starts_with(&theirs)
    }
}

pub(crate) fn is_test_command(command: &str) -> bool {
    programs(command).any(|words| is_test_program(&words))
        || command.contains("assert")
            && programs(command).any(|words| is_interpreter(name(words[0])))
}

/// The words of each simple command, from its program on. Quoting is ignored, so `sh -c "pytest"` is seen through.
fn programs(command: &str) -> impl Iterator<Item = Vec<&str>> {
    command.split([';', '|', '&', '\n', '(', ')']).filter_map(|simple| {
        let is_prelude = |word: &&str| {
            WRAPPERS.has(word)
                || word.contains('=')
                || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
        };
        let words: Vec<&str> = simple
            .split_whitespace()
            .map(|word| word.trim_matches(['"', '\'']))
            .skip_while(is_prelude)
            .collect();
        (!words.is_empty()).then_some(words)
    })
}

fn is_test_program(words: &[&str]) -> bool {
    let mut from_program = words.iter().skip_while(|word| {
        is_interpreter(name(word)) || word.starts_with('-') || WRAPPERS.has(word)
    });
    let Some(&program) = from_program.next() else { return words.contains(&"--test") };
    if NO_RUN.has_any(words.iter().copied()) {
        return false;
    }
    let is_script =
        program.contains('/') || is_interpreter(name(words[0])) && program.contains('.');
    if DRIVERS.has(name(program)) {
        let is_test_target = |word: &str| {
            let is_check = matches!(word, "check" | "verify" | "t") && name(program) != "cargo";
            is_check
                || word == "nextest"
                || RUNNERS.has(word)
                || !word.starts_with('-')
                    && ascii_words(word).any(|part| matches!(part, "test" | "tests" | "spec"))
        };
        let builds_only =
            words.get(1).is_some_and(|verb| Words("build vet check clippy fmt").has(verb))
                && matches!(name(program), "cargo" | "go");
        !builds_only && from_program.any(|word| is_test_target(word))
    } else {
        RUNNERS.has(name(program))
            || is_script
                && (SCRIPT_NAMES.occur_in(&name(program).to_lowercase())
                    || program.contains("tests/")
                    || program.contains("ci/"))
    }
}

fn name(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or(program)
}

fn is_interpreter(name: &str) -> bool {
    INTERPRETERS.has(name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'))
}

fn shows_failure(line: &str) -> bool {
    let shouted = [
        "FAIL",
        "--- FAIL",
        "not ok",
        "AssertionError",
        "Traceback (most",
        "error: could not compile",
        "error: test failed",
        "ERROR collecting",
        "npm ERR!",
    ];
    // What follows these is a test's own name.
    if Words("ok_ ✓ ✔ √ #_subtest ---_pass").strip_from(line.trim_start()).is_some() {
        return false;
    }
    shouted.iter().any(|start| line.trim_start().starts_with(start))
        || Words("result:_FAILED BUILD_FAIL command_not_found No_module_named").occur_in(line)
        || counts(line, Words("failed failing failure failures error errors fail"))
}

fn shows_success(line: &str) -> bool {
    let line = line.trim().to_lowercase();
    line == "ok"
        || line == "pass"
        || line.starts_with("ok ")
        || line.contains("tests passed")
        || counts(&line, Words("passed passing pass"))
}

fn shows_nothing_ran(line: &str) -> bool {
    Words("no_tests_ran Ran_0_tests running_0_tests ok._0_passed collected_0_items No_tests_found no_test_files no_tests_to_run").occur_in(line)
}

/// Whether the line gives a number above zero for one of the outcomes, as "2 failed" or "Failures: 2".
fn counts(line: &str, outcomes: Words) -> bool {
    line.to_lowercase().split([',', ';', '|']).any(|part| {
        let words: Vec<&str> = ascii_words(part).filter(|word| !matches!(*word, "test" | "tests")).collect();
        let is_positive = |word: &str| word.parse::<u64>().is_ok_and(|count| count > 0);
        words.windows(2).any(|pair| is_positive(pair[0]) && outcomes.has(pair[1]))
            || matches!(words[..], [.., outcome, count] if outcomes.has(outcome) && is_positive(count) && !(words.len() > 2 && words[words.len() - 3] == "0"))
    })
}
