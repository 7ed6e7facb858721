//! The verdicts that test runners, compilers and linters print.

use super::command::{Command, Role};
use crate::vocabulary::pattern;

/// A longer line is no summary.
const MAX_LINE_BYTES: usize = 300;

#[derive(Default)]
pub(crate) struct Output {
    /// The number of tests that passed, for each summary.
    pub passed: Vec<u32>,
    pub failed: u32,
    pub skipped: u32,
    /// For each verdict on tests, in order, whether it is a pass.
    pub verdicts: Vec<bool>,
    pub found_no_tests: bool,
    /// Whether a compiler, a linter or a task runner reported an error.
    pub has_errors: bool,
    /// Whether a compiler or a linter reported that all is well.
    pub is_clean: bool,
    /// Whether a build tool reported that every task succeeded, whatever the tasks were.
    pub has_succeeded: bool,
    /// The roles of the commands that a task runner said it was starting.
    pub echoed: Vec<Role>,
    /// Python's unittest gives the total on one line, and the verdict on another.
    announced: Option<u32>,
}

impl Output {
    pub fn read(text: &str) -> Self {
        let mut output = Self::default();
        let plain = pattern!(r"\x1b\[[0-9;]*[A-Za-z]").replace_all(text, "");
        // Task runners put a label before each line.
        let label = pattern!(r"^(\[[\w:. -]+\]|[@\w/.-]+[ :][\w:-]*test[\w:-]*:) ");
        for line in plain.lines().filter(|line| line.len() <= MAX_LINE_BYTES) {
            let line = label.find(line).map_or(line, |label| &line[label.end()..]);
            output.read_line(line.trim_matches([' ', '\t', '=', '\r']));
        }
        output
    }

    pub fn has_failed_tests(&self) -> bool {
        self.verdicts.contains(&false)
    }

    fn read_line(&mut self, line: &str) {
        if let Some(echo) = line.strip_prefix("$ ").or(line.strip_prefix("> ")) {
            // npm names the package and its version first.
            let commands =
                echo.split("&&").filter(|command| !pattern!(r"^\S+@\d").is_match(command));
            return self.echoed.extend(commands.map(|command| Command::parse(command).role));
        }
        if let Some(total) = pattern!(r"^Ran (\d+) tests? in ").captures(line) {
            self.announced = total[1].parse().ok();
        }
        self.found_no_tests |= pattern!(
            r"^(no tests ran|Ran 0 tests|running 0 tests|No tests? (files )?found|ERROR: not found:|\d+ deselected in)",
            r"|\[no tests to run\]|^testing: warning: no tests",
        )
        .is_match(line);
        self.is_clean |= pattern!(
            r"^(0 issues|All checks passed|Success: no issues|Checked \d+ files? in|Found 0 errors|Finished `)",
        )
        .is_match(line);
        self.has_succeeded |= line.contains("BUILD SUCCESS");
        self.has_errors |= pattern!(
            r"^(Found |✖ \d+ problems? \()?[1-9]\d* (errors?|issues?)([.:,]|$| in )|error TS\d+|^error(\[\w+\]|: could not compile)",
            r"|^\S+:\d+(:\d+)?:? (- )?error\b|^BUILD FAIL|^npm (ERR!|error)|^ERROR task failed|^make.*\*\*\*|ELIFECYCLE",
        )
        .is_match(line);
        if !self.read_counts(line) {
            let failure = pattern!(
                r"^(--- )?FAIL(ED)?\b|^not ok \d|^\(fail\)|^error: test failed|^ERROR collecting|^\*\* TEST FAILED|^FAILURES!|^\d+ tests completed, \d+ failed"
            );
            let success = pattern!(
                r"^(OK|PASS)($| +[(\w./])|^ok[ \t]+\S+[ \t]+(\d|\(cached)[^\[]*$|^All (\d+ )?tests passed|^\*\* TEST SUCCEEDED|Test run with \d+ tests?.* passed"
            );
            if failure.is_match(line) {
                self.verdicts.push(false);
            } else if success.is_match(line)
                && (!line.starts_with("OK") || self.announced.is_some_and(|total| total > 0))
            {
                self.verdicts.push(true);
            }
            if line.starts_with("OK") || line.starts_with("FAILED (") {
                self.read_unittest(line);
            }
        }
    }

    /// Reads "3 passed, 1 failed", "Tests run: 4, Failures: 1" and the like. Returns whether the line is a summary.
    fn read_counts(&mut self, line: &str) -> bool {
        let summary = pattern!(
            r"^(Tests?:?|Test (Files|Suites):?|test result: \w+\.|Summary \[.*\] \d+ tests? run:|\d+% tests passed,|Executed)? *",
            r"\d+ ((tests? )?(passed|passing|pass|failed|failing|fail|skipped|pending)($|[,;|]| +(in|out of|\(|\|))",
            r"|errors? in [\d.]+s|(examples?|tests?|specs?|runs), (with )?\d+ (failures?|assertions))",
            r"|^([#ℹ] (pass|fail|skipped) \d+$|Tests run: \d|(Passed|Failed)! +- |OK \(\d+ tests?)",
        );
        if !summary.is_match(line) {
            return false;
        }
        let number_first =
            !line.starts_with(['#', 'ℹ']) && !line.contains("run: ") && !line.contains("! ")
                || line.starts_with("Summary");
        let pair = match number_first {
            true => pattern!(r"\b(?<count>\d+) (tests? )?(?<word>[a-z]+)"),
            false => pattern!(r"(?<word>[A-Za-z]+):? +(?<count>\d+)"),
        };
        let (mut total, mut passed, mut failed, mut skipped) = (0u32, None, 0u32, 0u32);
        for found in pair.captures_iter(line) {
            let count = found["count"].parse().unwrap_or(u32::MAX);
            match found["word"].to_lowercase().get(..3) {
                Some("pas") => passed = Some(count),
                Some("fai" | "err") => failed = failed.saturating_add(count),
                Some("ski" | "ign" | "pen") => skipped = skipped.saturating_add(count),
                Some("tes" | "exa" | "spe" | "run") => total = count,
                _ => {}
            }
        }
        let passed = passed.unwrap_or(total.saturating_sub(failed).saturating_sub(skipped));
        self.verdicts.extend((passed > 0 || failed > 0).then_some(failed == 0));
        // A count of files or suites gives a verdict, but is no count of tests.
        if !line.starts_with("Test F") && !line.starts_with("Test S") {
            self.count(passed, failed, skipped);
        }
        true
    }

    fn read_unittest(&mut self, verdict: &str) {
        let Some(total) = self.announced.take() else { return };
        let sum = |pattern: &regex::Regex| {
            let counts = pattern.captures_iter(verdict).filter_map(|found| found[2].parse().ok());
            counts.fold(0, u32::saturating_add)
        };
        let failed = sum(pattern!(r"(\(failures|errors)=(\d+)"));
        let skipped = sum(pattern!(r"(skipped|expected failures)=(\d+)"));
        self.count(total.saturating_sub(failed).saturating_sub(skipped), failed, skipped);
    }

    fn count(&mut self, passed: u32, failed: u32, skipped: u32) {
        self.passed.extend((passed > 0).then_some(passed));
        self.failed = self.failed.saturating_add(failed);
        self.skipped = self.skipped.saturating_add(skipped);
    }
}
