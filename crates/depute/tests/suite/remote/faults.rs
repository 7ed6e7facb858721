//! Workers, servers and parents that die or stall.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use super::*;

/// A child that appends to a file in each of two turns. The first `stalls` requests for its second turn get no reply.
fn stalling(stalls: usize) -> Mock {
    let (seen, never) = (AtomicUsize::new(0), Latch::new());
    delegating(remotely(json!({})), move |request| match request.turn() {
        0 => bash("mkdir sub; cd sub; echo first >> b.txt"),
        1 if seen.fetch_add(1, Ordering::Relaxed) < stalls => say("Never.").when(&never),
        1 => bash("echo second >> b.txt"),
        _ => say("Finished."),
    })
}

#[test]
fn another_worker_goes_on_from_the_last_turn_and_its_files() {
    let Some(nats) = Nats::start() else { return };
    let (mock, project) = (stalling(1), repository());
    let first = Worker::start(&nats.url(), &mock, &[]);
    let run = start_run(&project, &mock, &nats.url(), &["go"]);
    mock.wait_for(|requests| requests.len() == 3);
    first.process.kill();
    let second = Worker::on(first.machine, &nats.url(), &mock, &[]);
    assert_eq!(leftovers(&second.machine), 1);

    let run = run.wait();
    assert_contains(&run.stderr, "was lost");
    assert_eq!(run.assert_code(0).agent("a1")["turns"], 3);
    assert_eq!(saved(&project, &run.json()["session"], "sub/b.txt"), "first\nsecond\n");
}

#[test]
fn a_job_that_keeps_losing_workers_fails_with_its_work_so_far() {
    let Some(nats) = Nats::start() else { return };
    let (mock, project) = (stalling(usize::MAX), repository());
    let run = start_run(&project, &mock, &nats.url(), &["go"]);
    for attempt in 1..=3 {
        let _killed_when_dropped = Worker::start(&nats.url(), &mock, &[]);
        mock.wait_for(|requests| requests.len() == 2 + attempt);
    }
    let run = run.wait();
    assert_eq!(run.agent("a1")["status"], "failed");
    assert_contains(run.agent("a1")["error"].as_str().unwrap(), "3 workers were lost");
    assert_eq!(saved(&project, &run.json()["session"], "sub/b.txt"), "first\n");
}

#[test]
fn a_killed_parent_goes_on_against_an_empty_server() {
    let Some(mut nats) = Nats::start() else { return };
    let (mock, project) = (stalling(1), repository());
    let _worker = Worker::start(&nats.url(), &mock, &["--slots", "1"]);
    let run = start_run(&project, &mock, &nats.url(), &["go"]);
    mock.wait_for(|requests| requests.len() == 3);
    run.kill();
    nats.restart_empty();

    let forgetful = project.run(&mock, ["--resume", "last"]);
    assert_contains(&forgetful.assert_code(2).stderr, "Resume with --nats");
    let run = start_run(&project, &mock, &nats.url(), &["--resume", "last"]).wait();
    assert_eq!(run.assert_code(0).agent("a1")["turns"], 3);
    assert_eq!(saved(&project, &run.json()["session"], "sub/b.txt"), "first\nsecond\n");
}

#[test]
fn two_hundred_jobs_count_once_each_through_kills_a_pause_and_a_restart() {
    const JOBS: usize = 200;
    let Some(mut nats) = Nats::start() else { return };
    let mock = Mock::start(|request| {
        let append = bash(&format!("echo {} >> done.txt", request.task()));
        step(request, [append, say(request.task())]).after(Duration::from_millis(100))
    });
    let (project, url) = (repository(), nats.url());
    project.write("items", (1..=JOBS).map(|item| format!("{item}\n")).collect::<String>());
    let start = || Worker::start(&url, &mock, &["--slots", "3"]);
    let mut workers = [start(), start(), start()];
    let map =
        ["map", "job{item}", "--items", "items", "--remote", "--nats", &url].map(str::to_owned);
    let mut command = project.command([&map[..], &project.model_args(&mock)].concat());
    let map = Running::start(command.envs([DEADLINE]));
    let after = |count: usize| mock.wait_for(|requests| requests.len() >= count);

    after(30);
    workers[0].process.signal(Signal::STOP);
    map.wait_for_stderr(&format!("-{} was lost", workers[0].process.pid()));
    workers[0].process.signal(Signal::CONT);
    for (victim, count) in [(1, 130), (2, 180)] {
        after(count);
        workers[victim].process.kill();
        workers[victim] = start();
    }
    after(250);
    nats.restart();

    let map = map.wait();
    let results = map.assert_code(0).events();
    let mut texts: Vec<_> = results.iter().map(|item| item["text"].as_str().unwrap()).collect();
    let mut jobs: Vec<_> = (1..=JOBS).map(|item| format!("job{item}")).collect();
    texts.sort_unstable();
    jobs.sort_unstable();
    assert_eq!(texts, jobs);
    let shown = project.depute(["show", "last", "--json"]).json();
    for child in &shown["agents"].as_array().unwrap()[1..] {
        assert_eq!((&child["turns"], &child["tool_calls"]), (&json!(2), &json!(1)), "{child}");
    }
    let refs = project.git(["for-each-ref", "--format=%(refname):done.txt", "refs/depute"]);
    let files = project.git(["show"].into_iter().chain(refs.lines()));
    let mut lines: Vec<_> = files.lines().collect();
    lines.sort_unstable();
    assert_eq!(lines, jobs);
    workers[0].process.wait_for_stderr("given up");
}
