//! Teammates, their mail and their board.

use depute_testkit::{Mock, Reply, Request};
use serde_json::{Value, json};

use crate::script::*;

fn send(arguments: Value) -> Reply {
    Reply::call("send", arguments)
}

fn teammate(name: &str) -> (&'static str, Value) {
    ("task", json!({"prompt": name, "name": name}))
}

/// The value of an attribute in the latest message that has it.
fn attribute(request: &Request, name: &str) -> String {
    request
        .user_text()
        .rsplit_once(&format!("{name}=\""))
        .unwrap()
        .1
        .split('"')
        .next()
        .unwrap()
        .to_owned()
}

fn just_called(request: &Request) -> bool {
    !request.last_results().is_empty()
}

#[test]
fn eight_teammates_clear_a_graph_of_200_tasks_each_once_and_in_order() {
    let blockers = |id: u64| -> Vec<u64> {
        [id / 2, id.saturating_sub(9)].into_iter().filter(|other| *other > 0).collect()
    };
    let mock = Mock::start(move |request| match request.task() {
        "" if request.turn() == 0 => {
            let tasks = (1..=200).map(|id| {
                ("board", json!({"action": "add", "subject": "work", "blocked_by": blockers(id)}))
            });
            Reply::calls(tasks.chain((0..8).map(|n| teammate(&format!("mate{n}")))))
        }
        task if task.starts_with("You have claimed") && !just_called(request) => {
            Reply::call("board", json!({"action": "done"}))
        }
        _ => say("Idle."),
    });
    let events = project().run(&mock, ["--output", "stream-json", "go"]).assert_code(0).events();
    let (mut claimed, mut done) = (Vec::new(), Vec::new());
    for event in &events {
        match (event["type"].as_str().unwrap(), event["task"].as_u64()) {
            ("task_claimed", Some(id)) => {
                assert!(
                    blockers(id).iter().all(|blocker| done.contains(blocker))
                        && !claimed.contains(&id),
                    "task {id}"
                );
                claimed.push(id);
            }
            ("task_done", Some(id)) => done.push(id),
            _ => {}
        }
    }
    assert_eq!(done.len(), 200);
    assert!(
        mock.requests().iter().filter(|request| !request.is_child()).count() < 10,
        "the lead sleeps while its team works"
    );
}

#[test]
fn ten_thousand_messages_from_concurrent_senders_arrive_once_and_in_order() {
    let mock = Mock::builder().keep_requests(false).start(|request| {
        match (request.task(), request.turn()) {
            _ if request.tools.is_empty() => say("summary"),
            ("", 0) if !request.contains("Summary:") => {
                Reply::calls(["sink", "s0", "s1", "s2", "s3"].map(teammate))
            }
            ("" | "sink", _) | (_, 10..) => say("Idle."),
            // More calls in one reply, or calls that differ only in digits, would be cut on a slow machine.
            (_, turn) => Reply::calls((0..250).map(|n| {
                let message = format!("{}\n{}", turn * 250 + n, "x".repeat(n % 5));
                ("send", json!({"to": "sink", "message": message}))
            })),
        }
    });
    let project = project();
    let events = project
        .run(&mock, ["--max-turns", "1000", "--output", "stream-json", "go"])
        .assert_code(0)
        .events();
    let mut next = [0; 4];
    for event in events.iter().filter(|event| {
        event["type"] == "input" && event["agent"] == "a1" && event["origin"] == "agent"
    }) {
        let text = event["content"]["text"].as_str().unwrap();
        let sender: usize = text.split("from=\"s").nth(1).unwrap()[..1].parse().unwrap();
        assert_eq!(text.lines().nth(1).unwrap(), next[sender].to_string());
        next[sender] += 1;
    }
    assert_eq!(next, [2_500; 4]);
    let audited = &events.last().unwrap()["messages"];
    assert_eq!(
        audited.as_array().unwrap().iter().filter(|message| message["delivered"] == true).count(),
        10_000
    );
}

#[test]
fn a_teammate_wakes_with_its_history_and_may_refuse_to_shut_down() {
    let mock = Mock::start(|request| {
        let heard = request.user_text();
        if !request.is_child() {
            return match heard.matches("status=\"idle\"").count() {
                _ if request.turn() == 0 => Reply::calls([teammate("ann")]),
                idle @ (1 | 2) if request.results().len() == idle => {
                    send(json!({"to": "ann", "message": "stop", "kind": "shutdown_request"}))
                }
                _ => say("Waiting."),
            };
        }
        match heard.matches("kind=\"shutdown_request\"").count() {
            asked if asked > request.results().len() => {
                let reason = format!("remembers: {}", request.contains("FIRST_WORDS"));
                send(
                    json!({"to": "parent", "message": reason, "kind": "shutdown_response", "request_id": attribute(request, "request_id"), "approve": asked == 2}),
                )
            }
            _ => say("FIRST_WORDS"),
        }
    });
    let project = project();
    project.run(&mock, ["go"]).assert_code(0);
    let shown = project.depute(["show", "last", "--json"]).json();
    let rows: Vec<_> = shown["messages"]
        .as_array()
        .unwrap()
        .iter()
        .map(|mail| {
            format!(
                "{} {} {} {} {}",
                mail["from"], mail["kind"], mail["request_id"], mail["approve"], mail["message"]
            )
        })
        .collect();
    assert_eq!(
        rows,
        [
            r#""main" "shutdown_request" "r1" null "stop""#,
            r#""ann" "shutdown_response" "r1" false "remembers: true""#,
            r#""main" "shutdown_request" "r3" null "stop""#,
            r#""ann" "shutdown_response" "r3" true "remembers: true""#,
        ]
    );
    assert!(
        mock.requests().iter().any(|request| request.contains("id=\"a1\" status=\"completed\""))
    );
}

#[test]
fn a_teammate_is_read_only_until_the_lead_approves_its_plan() {
    let project = project();
    let mock = Mock::start(|request| match (request.is_child(), request.results().len()) {
        (false, 0) => task(
            json!({"prompt": "p", "name": "ann", "require_plan": true, "check": "test -f late"}),
        ),
        (false, 1) if request.contains("MY_PLAN") => {
            let response = |id: &str| {
                (
                    "send",
                    json!({"to": "ann", "message": "ok", "kind": "plan_approval_response", "request_id": id, "approve": true}),
                )
            };
            Reply::calls([response("wrong"), response(&attribute(request, "request_id"))])
        }
        (true, 0) => Reply::calls([
            (
                "send",
                json!({"to": "ann", "message": "", "kind": "plan_approval_response", "approve": true}),
            ),
            ("write_file", json!({"path": "early-tool", "content": "x"})),
            ("bash", json!({"command": "touch early-shell"})),
            (
                "send",
                json!({"to": "parent", "message": "MY_PLAN", "kind": "plan_approval_request"}),
            ),
        ]),
        (true, 4) if request.contains("approve=\"true\"") => bash("touch late"),
        _ => say("Waiting."),
    });
    project.run(&mock, ["--mode", "full", "go"]).assert_code(0);
    assert_eq!(
        ["early-tool", "early-shell", "late"].map(|name| project.path(name).exists()),
        [false, false, true]
    );
    assert!(root_results(&mock)[1].starts_with("Error: request_id must be one of"));
    assert!(!mock.requests().iter().any(|request| request.contains("You are not done")));
}

#[test]
fn a_dead_teammates_task_returns_to_the_board_and_a_cycle_is_refused() {
    let mock = Mock::start(|request| match request.task() {
        "" if request.turn() == 0 => Reply::calls([
            ("board", json!({"action": "add", "subject": "itself", "blocked_by": [1]})),
            ("board", json!({"action": "add", "subject": "work"})),
            teammate("doomed"),
        ]),
        "" if request.contains("status=\"failed\"") && request.results().len() == 3 => {
            Reply::calls([teammate("heir")])
        }
        task if task.starts_with("You have claimed") && request.contains("doomed") => {
            Reply::status(400, "broken")
        }
        task if task.starts_with("You have claimed") && !just_called(request) => {
            Reply::call("board", json!({"action": "done", "id": 1}))
        }
        _ => say("Idle."),
    });
    let result = project().run(&mock, ["go"]).assert_code(0).json();
    assert_contains(&root_results(&mock)[0], "never a cycle");
    assert_eq!(
        result["board"],
        json!([{"id": 1, "subject": "work", "blocked_by": [], "owner": "a2", "done": true}])
    );
}

#[test]
fn a_broadcast_reaches_everyone_else_and_a_teammate_can_have_a_worktree() {
    let project = project();
    project.write("a.txt", "a").git_init();
    let mock = Mock::start(|request| match (request.task(), request.results().len()) {
        ("", 0) => Reply::calls([
            teammate("ann"),
            ("task", json!({"prompt": "bob", "name": "bob", "isolation": "worktree"})),
        ]),
        ("ann", 0) => send(json!({"to": "*", "message": "NEWS"})),
        ("bob", 0) if request.contains("kind=\"broadcast\"") => write("heard.txt", "x"),
        _ => say("Idle."),
    });
    let result = project.run(&mock, ["go"]).assert_code(0).json();
    assert_eq!(
        result["messages"].as_array().unwrap().iter().map(|mail| &mail["to"]).collect::<Vec<_>>(),
        ["main", "bob"]
    );
    assert!(!project.path("heard.txt").exists());
    project.depute(["worktrees", "merge", "a2"]).assert_code(0);
    assert!(project.path("heard.txt").exists());
}

#[test]
fn two_agents_that_answer_each_other_for_ever_are_stopped() {
    let mock = Mock::start(|request| match request.task() {
        "" if request.turn() == 0 => Reply::calls(["ping", "pong"].map(teammate)),
        "" => say("Waiting."),
        _ if just_called(request) => say("Sent."),
        me => {
            send(json!({"to": if me == "ping" { "pong" } else { "ping" }, "message": "and you?"}))
        }
    });
    let result = project().run(&mock, ["go"]).assert_code(0).json();
    assert!((1..=130).contains(&result["messages"].as_array().unwrap().len()));
}

#[test]
fn the_lead_and_the_user_hear_of_a_task_that_was_left_open() {
    let mock = Mock::start(|request| match request.task() {
        "" if request.turn() == 0 => {
            Reply::calls([("board", json!({"action": "add", "subject": "work"})), teammate("ann")])
        }
        _ => say("Over."),
    });
    let run = project().run(&mock, ["go"]);
    assert_contains(&run.assert_code(1).stderr, "the board has tasks that are not done: 1 (work)");
    assert!(mock.requests().iter().any(|request| request.contains("It holds task 1 of the board")));
}
