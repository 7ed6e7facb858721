use std::process::Command;

use crate::{Run, Running, program_or_skip, shared_or_skip};

#[test]
#[ignore = "the tests below run it in a process of its own"]
fn lacks_everything() {
    assert_eq!(shared_or_skip("no-such-material"), None);
    assert_eq!(program_or_skip("no-such-program"), None);
}

fn run_with(variables: &[(&str, &str)]) -> Run {
    let mut tests = Command::new(std::env::current_exe().unwrap());
    tests.args(["--ignored", "lacks_everything"]).env_clear().envs(variables.iter().copied());
    Running::start(&mut tests).wait()
}

#[test]
fn a_skip_shows_though_output_is_captured() {
    assert_eq!(
        run_with(&[]).assert_code(0).stderr,
        "SKIPPED tests::skip::lacks_everything: needs ../shared/no-such-material\n\
         SKIPPED tests::skip::lacks_everything: needs no-such-program\n"
    );
}

#[test]
fn a_skip_fails_in_ci() {
    let run = run_with(&[("CI", "true")]);
    assert!(run.assert_code(101).stdout.contains("needs ../shared/no-such-material"), "{run:?}");
}

#[test]
fn ci_may_lack_only_what_it_names() {
    let run = run_with(&[("CI", "true"), ("DEPUTE_CI_LACKS", "../shared/,")]);
    assert!(run.assert_code(101).stdout.contains("needs no-such-program"), "{run:?}");
    let run = run_with(&[("CI", "true"), ("DEPUTE_CI_LACKS", "../shared/,no-such-program")]);
    assert_eq!(run.assert_code(0).stderr.matches("SKIPPED").count(), 2);
}
