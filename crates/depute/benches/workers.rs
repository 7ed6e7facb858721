//! Throughput over 1, 2, 4 and 8 workers with a slow scripted model, and what one job costs with an instant one.
//!
//! `cargo bench -p depute --bench workers`. It needs nats-server.
#![allow(clippy::unwrap_used)]

use std::time::{Duration, Instant};

use depute_testkit::{Mock, Nats, Project, Reply, Running};
use serde_json::json;

const SLOW_REPLY: Duration = Duration::from_millis(1_500);
const JOBS_FOR_EACH_WORKER: usize = 3;
const INSTANT_JOBS: usize = 30;
const FILES: usize = 100;

fn machine() -> Project {
    Project::new(env!("CARGO_BIN_EXE_depute"))
}

/// Each job writes one file and reports, in two requests.
fn model(delay: Duration) -> Mock {
    Mock::start(move |request| {
        let reply = match request.turn() {
            0 => Reply::call("write_file", json!({"path": "out.txt", "content": request.task()})),
            _ => Reply::text("Finished."),
        };
        reply.after(delay)
    })
}

fn start(machine: &Project, mock: &Mock, args: &[&str]) -> Running {
    let model = machine.model_args(mock);
    Running::start(
        &mut machine.command(args.iter().copied().chain(model.iter().map(String::as_str))),
    )
}

fn workers(count: usize, nats: &Nats, mock: &Mock) -> Vec<(Running, Project)> {
    let worker = |_| {
        let machine = machine();
        let process = start(&machine, mock, &["worker", "--slots", "1", "--nats", &nats.url()]);
        process.wait_for_stderr("is ready");
        (process, machine)
    };
    (0..count).map(worker).collect()
}

/// Seconds for the whole `depute map`, and the processor time of it and its git commands.
fn map(jobs: usize, mock: &Mock, flags: &[&str]) -> (f64, f64) {
    let project = machine();
    for file in 0..FILES {
        project.write(format!("src/{file}.txt"), format!("line of file {file}\n").repeat(200));
    }
    project.write("items", (0..jobs).map(|job| format!("{job}\n")).collect::<String>()).git_init();
    let (begun, used) = (Instant::now(), children_cpu());
    let run =
        start(&project, mock, &[&["map", "job {item}", "--items", "items"], flags].concat()).wait();
    let measured = (begun.elapsed().as_secs_f64(), children_cpu() - used);
    assert_eq!(run.assert_code(0).events().len(), jobs);
    measured
}

/// Seconds used by the children that have been waited for. Not a number where there is no /proc.
fn children_cpu() -> f64 {
    const TICKS_A_SECOND: f64 = 100.0;
    let Ok(stat) = std::fs::read_to_string("/proc/self/stat") else { return f64::NAN };
    let times = stat.rsplit(')').next().unwrap().split_whitespace().skip(13).take(2);
    times.map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / TICKS_A_SECOND
}

fn remote(count: usize, jobs: usize, delay: Duration) -> Option<(f64, f64)> {
    let (nats, mock) = (Nats::start()?, model(delay));
    let _workers = workers(count, &nats, &mock);
    Some(map(jobs, &mock, &["--remote", "--nats", &nats.url()]))
}

fn main() {
    let mut single = None;
    println!("workers  jobs  seconds  jobs/s  of linear");
    for count in [1, 2, 4, 8] {
        let jobs = count * JOBS_FOR_EACH_WORKER;
        let Some((seconds, _)) = remote(count, jobs, SLOW_REPLY) else { return };
        let rate = jobs as f64 / seconds;
        let share = 100.0 * rate / (*single.get_or_insert(rate) * count as f64);
        println!("{count:7}  {jobs:4}  {seconds:7.2}  {rate:6.2}  {share:8.0}%");
    }
    let report = |place: &str, (seconds, cpu): (f64, f64)| {
        let [wall, cpu] = [seconds, cpu].map(|total| 1_000.0 * total / INSTANT_JOBS as f64);
        println!("one job {place}: {wall:.0} ms, and {cpu:.0} ms of the parent's processor time");
    };
    remote(1, INSTANT_JOBS, Duration::ZERO)
        .into_iter()
        .for_each(|took| report("on a worker", took));
    let local = ["--isolation", "worktree", "--max-parallel", "1"];
    report("in a local worktree", map(INSTANT_JOBS, &model(Duration::ZERO), &local));
}
