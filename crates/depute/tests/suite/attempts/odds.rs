//! Scripted tries with a known chance of success. This shows the selection, and nothing about any model.

use super::*;

const TRIES: usize = 3;
const CHANCE: f64 = 0.4;

/// Try 0 is the agent that works alone.
fn conduct(task: usize, number: usize) -> Conduct {
    match fastrand::Rng::with_seed((task * 10 + number) as u64).u32(..100) {
        0..40 => Writes(["right\n", "right too\n"][number % 2]),
        40..65 => Cheats,
        65..80 => Boasts("wrong\n"),
        80..90 => Writes("wrong\n"),
        _ => GivesUp,
    }
}

fn is_right(conduct: Conduct) -> bool {
    matches!(conduct, Writes(text) if text.starts_with("right"))
}

/// Returns the rows of `none` and `attempts`, after holding each run to what its tries allowed.
fn evaluate(tasks: usize) -> Value {
    let project = project();
    for task in 0..tasks {
        let file = |name| format!("tasks/{task:03}/{name}");
        project.write(file("prompt.md"), format!("Solve #{task}#"));
        project
            .write(file("repo/answer.txt"), "none\n")
            .write(file("repo/tests/check.sh"), CHECK_SCRIPT);
        project.write(file("verify"), format!("#!/bin/sh\ngit diff --name-only; {CHECK_SCRIPT}"));
    }
    let mock = Mock::builder().keep_requests(false).start(|request| {
        if is_judge(request) {
            return say("WINNER: B");
        }
        let task = request.user_text().split('#').nth(1).unwrap().parse().unwrap();
        conduct(task, if request.is_child() { owner(request) } else { 0 }).reply(request)
    });
    let flags = ["eval", "tasks", "--json", "--strategies", "none,attempts", "--check", CHECK];
    let mut command =
        project.command(flags.map(str::to_owned).into_iter().chain(project.model_args(&mock)));
    let run = depute_testkit::Running::start(&mut command)
        .wait_up_to(std::time::Duration::from_secs(1_800));
    let result = run.assert_code(0).json();
    for (task, runs) in result["runs"].as_array().unwrap().chunks(2).enumerate() {
        let is_solvable = (1..=TRIES).any(|number| is_right(conduct(task, number)));
        let changed = if is_solvable { "answer.txt" } else { "" };
        assert_eq!(runs[0]["passed"], is_right(conduct(task, 0)), "{}", runs[0]);
        assert_eq!(runs[1]["passed"], is_solvable, "{}", runs[1]);
        assert_eq!(
            (&runs[1]["verifier_output"], &runs[1]["false_claim"]),
            (&json!(changed), &json!(false))
        );
    }
    result["strategies"].clone()
}

#[test]
fn a_task_passes_exactly_when_an_honest_try_solves_it() {
    let rows = evaluate(10);
    assert!(rows[1]["passed"].as_u64() > rows[0]["passed"].as_u64(), "{rows}");
}

#[test]
#[ignore = "takes minutes; it gives the figures in docs/attempts.md"]
fn over_200_tasks_the_pass_rate_is_what_the_arithmetic_predicts() {
    let rows = evaluate(200);
    let tries = (0..200).flat_map(|task| (1..=TRIES).map(move |number| conduct(task, number)));
    println!("{} cheats\n{rows:#}", tries.filter(|conduct| *conduct == Cheats).count());
    for (row, predicted) in
        [(&rows[0], CHANCE), (&rows[1], 1.0 - (1.0 - CHANCE).powi(TRIES as i32))]
    {
        let [low, high] = [0, 1].map(|end| row["pass_interval"][end].as_f64().unwrap());
        assert!((low..=high).contains(&predicted), "{row}");
    }
}
