//! `depute eval`

use std::path::Path;

use depute_testkit::{Mock, Project, Reply, Run};
use serde_json::{Value, json};

use crate::script::*;

fn eval(project: &Project, mock: &Mock, args: &[&str]) -> Run {
    let args = ["eval", "--json"].iter().chain(args).map(|arg| (*arg).to_owned());
    project.depute(args.chain(project.model_args(mock)))
}

fn add_task(project: &Project, name: &str, verifier: &str) {
    project.write(format!("tasks/{name}/prompt.md"), format!("USER_WORDS of {name}"));
    project.write(format!("tasks/{name}/repo/a.txt"), "one\n");
    project.write(format!("tasks/{name}/verify"), format!("#!/bin/sh\n# SECRET\n{verifier}\n"));
}

fn column(run: &Run, list: &str, field: &str) -> Value {
    run.json()[list].as_array().unwrap().iter().map(|row| row[field].clone()).collect()
}

#[test]
fn each_strategy_gives_its_own_brief_and_only_checked_flags_a_wrong_report() {
    let project = project();
    add_task(&project, "t", "grep -q right");
    let mock = Mock::start(|request| match request.offers("task") {
        true => step(request, [task(json!({"prompt": "look", "context": "fork"})), say("wrong")]),
        false
            if request.contains("look") && !request.contains("USER_WORDS")
                || request.is_child() =>
        {
            say("It is at nowhere.py:3.")
        }
        false => say("right"),
    });
    let run = eval(&project, &mock, &["tasks", "--html", "out.html"]);
    run.assert_code(0);
    assert_eq!(column(&run, "strategies", "strategy"), json!(["none", "bare", "brief", "checked"]));
    assert_eq!(column(&run, "strategies", "passed"), json!([1, 0, 0, 0]));
    assert_eq!(column(&run, "strategies", "delegated"), json!([0, 1, 1, 1]));
    assert_eq!(column(&run, "strategies", "false_claims"), json!([0, 1, 1, 1]));
    assert_eq!(column(&run, "strategies", "unflagged"), json!([0, 1, 1, 0]));
    assert_contains(&project.read("out.html"), "mock-model");

    let (roots, others): (Vec<_>, Vec<_>) =
        mock.requests().into_iter().partition(|request| request.offers("task"));
    let told: Vec<_> = others.iter().map(|request| request.contains("USER_WORDS")).collect();
    assert_eq!(told, [true, false, true, true, true], "alone, bare, brief, checked and sent back");
    let results = roots.iter().flat_map(|request| request.results());
    assert_eq!(
        results.map(|result| result.contains("<receipt")).collect::<Vec<_>>(),
        [false, false, true]
    );
}

#[test]
fn the_agent_works_on_a_copy_and_cannot_read_the_verifier() {
    let project = project();
    add_task(&project, "t", "grep -q two a.txt && git rev-parse HEAD");
    project.git_init();
    let verifier = project.path("tasks/t/verify").display().to_string();
    let history = format!(
        "cat {}*; git -C {} show HEAD:tasks/t/verify",
        &verifier[..verifier.len() - 1],
        project.workspace().display()
    );
    let mock = Mock::start(move |request| {
        step(request, [read(&verifier), bash(&history), bash("echo two > a.txt"), say("Done.")])
    });
    let folder = project.workspace().display().to_string();
    let run = eval(&project, &mock, &["tasks/t", "--strategies", "none", "--add-dir", &folder]);
    assert_eq!(column(run.assert_code(0), "runs", "passed"), json!([true]), "{}", run.stdout);
    assert_eq!(project.read("tasks/t/repo/a.txt"), "one\n");
    let results = root_results(&mock);
    let checked =
        if run.stderr.contains("without a sandbox") { &results[..1] } else { &results[..] };
    assert!(checked.iter().all(|result| !result.contains("SECRET")), "{results:?}");
}

#[test]
fn an_eval_cut_short_counts_whole_rounds_and_goes_on_from_its_stored_scores() {
    let project = project();
    add_task(&project, "a", "true");
    add_task(&project, "b", "true");
    let args = ["tasks", "--strategies", "none,brief"];
    let stuck = Mock::start(|request| match request.offers("task") && request.contains("of b") {
        true => say("never").silent(),
        false => say("Done."),
    });
    let run = eval(&project, &stuck, &[&args[..], &["--time-limit", "3"]].concat());
    assert_eq!(column(run.assert_code(3), "runs", "task"), json!(["a", "a", "b"]));
    assert_eq!(column(&run, "strategies", "runs"), json!([1, 1]));

    let mock = Mock::start(|_| say("Done."));
    assert_eq!(
        column(eval(&project, &mock, &args).assert_code(0), "strategies", "runs"),
        json!([2, 2])
    );
    assert_eq!(mock.requests().len(), 1);
    add_task(&project, "a", "false");
    assert_eq!(column(&eval(&project, &mock, &args), "strategies", "passed"), json!([1, 1]));
    assert_eq!(mock.requests().len(), 3);
}

#[test]
fn a_slow_run_is_scored_but_a_dead_model_or_a_broken_verifier_is_an_error() {
    let project = project();
    add_task(&project, "t", "false");
    let args = ["tasks", "--strategies", "none", "--run-time-limit", "1"];
    let dead = Mock::start(|_| Reply::status(401, "bad key"));
    assert_contains(&eval(&project, &dead, &args).assert_code(1).stderr, "never answered");

    let run = eval(&project, &Mock::start(|_| say("never").silent()), &args);
    assert_eq!(column(run.assert_code(0), "strategies", "timed_out"), json!([1]));
    assert_eq!(column(&run, "strategies", "false_claims"), json!([0]));

    project.write("tasks/t/verify", "#!/bin/sh\r\ntrue\r\n");
    let run = eval(&project, &Mock::start(|_| say("Done.")), &args);
    assert_contains(&run.assert_code(2).stderr, "cannot be started");
}

#[test]
fn every_shipped_verifier_fails_on_its_untouched_repo() {
    let shipped = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../evals");
    let mock = Mock::start(|_| say("Done."));
    let run = eval(&project(), &mock, &[shipped.to_str().unwrap(), "--strategies", "none"]);
    let tasks =
        shipped.read_dir().unwrap().flatten().filter(|entry| entry.path().join("verify").exists());
    let failures = vec![false; tasks.count()];
    assert!(!failures.is_empty(), "{shipped:?} holds no task");
    assert_eq!(column(run.assert_code(0), "runs", "passed"), Value::from(failures));
}
