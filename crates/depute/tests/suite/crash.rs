//! `kill -9` at seeded points: every resume reaches the same end, and nothing is done twice.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use depute_testkit::{Api, Mock, Project, Reply, Request, Run};
use serde_json::json;

use crate::script::*;

const THREADS: u64 = 4;

/// Kills the run once it has announced `events` events. Returns how many it did announce.
pub fn kill_after(command: &mut Command, events: usize) -> usize {
    let mut process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
    let announced = lines.by_ref().take(events).count();
    process.kill().unwrap();
    process.wait().unwrap();
    announced
}

struct Scenario {
    points: u64,
    script: fn(&Request) -> Reply,
    prepare: fn(&Project),
    verify: fn(&Project, &Mock, &Run),
}

impl Scenario {
    fn survive(&self) {
        let whole = self.kill_and_resume(Api::Chat, usize::MAX);
        std::thread::scope(|threads| {
            for thread in 0..THREADS {
                threads.spawn(move || {
                    for seed in (thread..self.points).step_by(THREADS as usize) {
                        let mut random = fastrand::Rng::with_seed(seed);
                        self.kill_and_resume(Api::ALL[random.usize(..3)], random.usize(2..whole));
                    }
                });
            }
        });
    }

    /// Returns how many events the run announced before it was killed.
    fn kill_and_resume(&self, api: Api, events: usize) -> usize {
        let (project, mock) = (project(), Mock::start(self.script));
        (self.prepare)(&project);
        let flags = ["--api", api.flag(), "--max-depth", "2", "--budget-tokens", "5000000"];
        let mut command =
            project.run_command(&mock, flags.iter().chain(&["--output", "stream-json", "go"]));
        let announced = kill_after(&mut command, events);

        let run = project.run(&mock, ["--api", api.flag(), "--resume", "last"]);
        assert_eq!(run.assert_code(0).json()["text"], "ALL_DONE", "{api:?} after {events} events");
        let (usage, billed) = (&run.json()["usage"], mock.billed());
        assert!(usage["output"].as_u64().unwrap() <= billed.output);
        (self.verify)(&project, &mock, &run);
        announced
    }
}

fn statuses(run: &Run) -> Vec<String> {
    run.json()["agents"]
        .as_array()
        .unwrap()
        .iter()
        .map(|agent| agent["status"].as_str().unwrap().to_owned())
        .collect()
}

fn three_levels(request: &Request) -> Reply {
    let leaf = |name: &str| {
        step(
            request,
            [
                bash(&format!("echo {name} >> ran.log")).thinking("hm"),
                read("ran.log"),
                say(&format!("REPORT_{name}")),
            ],
        )
    };
    match request.task() {
        "" if request.turn() == 0 => Reply::calls([
            ("task", json!({"prompt": "middle"})),
            ("task", json!({"prompt": "left"})),
            ("task", json!({"prompt": "behind", "background": true})),
        ])
        .thinking("plan"),
        "" if request.contains("REPORT_behind") => say("ALL_DONE"),
        "" => say("Waiting."),
        "middle" => step(
            request,
            [task(json!({"prompt": "{item}", "items": ["deep1", "deep2"]})), say("REPORT_middle")],
        ),
        name => leaf(name),
    }
}

#[test]
fn a_tree_of_three_levels_survives_a_kill_at_200_points() {
    let verify = |project: &Project, mock: &Mock, run: &Run| {
        assert_eq!(statuses(run), ["completed"; 6]);
        let ran = std::fs::read_to_string(project.path("ran.log")).unwrap_or_default();
        assert!(
            ran.lines().all(|name| ran.lines().filter(|other| *other == name).count() == 1),
            "a command ran twice: {ran}"
        );

        let requests = mock.requests();
        let last = requests.iter().rfind(|request| !request.is_child()).unwrap();
        let heard = last.results().concat() + &last.user_text();
        assert_eq!(
            ["REPORT_middle", "REPORT_left", "REPORT_behind"]
                .map(|report| heard.matches(report).count()),
            [1; 3]
        );

        let mut asked = HashMap::<&str, u64>::new();
        requests.iter().for_each(|request| *asked.entry(request.task()).or_default() += 1);
        let turns: u64 = run.json()["agents"]
            .as_array()
            .unwrap()
            .iter()
            .map(|agent| agent["turns"].as_u64().unwrap())
            .sum();
        assert!(
            requests.len() as u64 <= turns + 4,
            "only requests in flight may be repeated: {asked:?}"
        );
    };
    Scenario { points: 200, script: three_levels, prepare: |_| {}, verify }.survive();
}

fn team(request: &Request) -> Reply {
    let has_done = |tool: &str| {
        request.messages.iter().flat_map(|message| &message.calls).any(|call| call.name == tool)
    };
    match request.task() {
        "" if request.turn() == 0 => Reply::calls([
            ("board", json!({"action": "add", "subject": "one"})),
            ("board", json!({"action": "add", "subject": "two", "blocked_by": [1]})),
            ("board", json!({"action": "add", "subject": "three", "blocked_by": [1]})),
            ("task", json!({"prompt": "join", "name": "ann"})),
            ("task", json!({"prompt": "join", "name": "bob"})),
            ("task", json!({"prompt": "apart", "isolation": "worktree"})),
        ]),
        "" if !has_done("agents") => Reply::call("agents", json!({"action": "merge", "id": "a3"})),
        "" => say("ALL_DONE"),
        "apart" => step(request, [write("apart.txt", "isolated work"), say("Apart.")]),
        "join" => say("Ready."),
        _ if !request.last_results().is_empty() => say("Idle."),
        claimed => {
            let id: u32 = claimed.split_whitespace().nth(4).unwrap().parse().unwrap();
            Reply::calls([
                ("send", json!({"to": "parent", "message": format!("FINISHED_{id}")})),
                ("board", json!({"action": "done", "id": id})),
            ])
        }
    }
}

#[test]
fn teammates_mail_the_board_and_worktrees_survive_a_kill_at_60_points() {
    let verify = |project: &Project, mock: &Mock, run: &Run| {
        assert_eq!(statuses(run), ["completed"; 4]);
        assert_eq!(project.read("apart.txt"), "isolated work");
        let board = &run.json()["board"];
        assert_eq!(
            board.as_array().unwrap().iter().map(|task| &task["done"]).collect::<Vec<_>>(),
            [true; 3]
        );
        let heard =
            mock.requests().iter().rfind(|request| !request.is_child()).unwrap().user_text();
        assert_eq!(
            ["FINISHED_1", "FINISHED_2", "FINISHED_3"]
                .map(|message| heard.matches(message).count()),
            [1; 3]
        );
        assert_eq!(project.depute(["worktrees", "--json"]).json(), json!([]));
    };
    Scenario {
        points: 60,
        script: team,
        prepare: |project| _ = project.write("a.txt", "a").git_init(),
        verify,
    }
    .survive();
}
