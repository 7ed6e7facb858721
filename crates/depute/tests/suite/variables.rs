//! What lasts from one of an agent's commands to the next.

use depute_testkit::Mock;
use serde_json::json;

use crate::script::*;
use crate::site::{Site, results_of};

#[test]
fn exports_and_a_virtualenv_last_until_they_are_taken_back() {
    const SHOW: &str = r#"echo "[$STAGE]"; command -v python3"#;
    for site in Site::each(&[]) {
        site.sh("python3 -m venv --without-pip env");
        let set = ". env/bin/activate; export STAGE=$'it\\'s\\ncanary'; exit 3";
        let [_, on, _, off] = site.results(&[], [set, SHOW, "deactivate; unset STAGE", SHOW]);
        let python = site.project.path("env/bin/python3");
        assert_eq!(on, format!("[it's\ncanary]\n{}\n", python.display()));
        assert!(off.starts_with("[]\n/usr/"), "{off}");
    }
}

#[test]
fn each_agent_has_its_own_and_a_check_has_the_parents() {
    for site in Site::each(&[]) {
        let mock = Mock::start(|request| match request.is_child() {
            true => step(request, [bash("echo [$WHO]; export WHO=child"), say("Finished.")]),
            false => step(
                request,
                [
                    bash("export WHO=root"),
                    task(json!({"prompt": "p", "check": "test $WHO = root"})),
                    bash("echo [$WHO]"),
                    say("Finished."),
                ],
            ),
        });
        assert_eq!(site.run(&mock, &[]).agent("a1")["status"], "completed");
        assert_eq!(results_of(&mock, "p"), ["[]\n"]);
        assert_eq!(root_results(&mock)[2], "[root]\n");
    }
}

#[test]
fn they_outlast_a_resume() {
    for site in Site::each(&[]) {
        let mock = Mock::start(|request| {
            step(
                request,
                [bash("export WHO=root"), say("Set."), bash("echo [$WHO]"), say("Shown.")],
            )
        });
        site.run(&mock, &[]).assert_code(0);
        site.run(&mock, &["--resume", "last"]).assert_code(0);
        assert_eq!(root_results(&mock)[1], "[root]\n");
    }
}

#[test]
fn a_child_starts_in_its_parents_virtualenv() {
    for site in Site::each(&[]) {
        site.sh("python3 -m venv --without-pip env");
        let mock = Mock::start(|request| match request.is_child() {
            true => step(request, [bash("command -v python"), say("Finished.")]),
            false => step(
                request,
                [bash(". env/bin/activate"), task(json!({"prompt": "p"})), say("Finished.")],
            ),
        });
        site.run(&mock, &[]).assert_code(0);
        assert_contains(&results_of(&mock, "p")[0], "workspace/env/bin/python");
    }
}
