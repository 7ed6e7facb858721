//! What holds for every agent, whatever it is doing: the limit, cancellation, and exactly one ending.

use std::path::PathBuf;
use std::sync::Arc;

use depute_agent::{Scope, Services, Stop};
use depute_log::Status;
use depute_testkit::{Latch, Mock, Reply, Signal};
use depute_tree::{Options, RemoteEnding, RemoteRunner, Session};
use serde_json::{Value, json};

use crate::hooks::with_hooks;
use crate::script::*;

#[test]
fn a_slot_covers_the_commands_and_the_check_that_follow_a_wait() {
    const ALONE: &str = "mkdir busy || touch overlap; sleep .2; rmdir busy";
    let leaf = || ("task", json!({"prompt": "LEAF"}));
    let mock = Mock::start(move |request| match request.task() {
        _ if !request.is_child() => {
            let middles =
                json!({"prompt": "{item}", "items": ["A", "A", "B", "B"], "check": ALONE});
            step(request, [task(middles), say("Done.")])
        }
        "LEAF" => step(request, [bash(ALONE), say("Done.")]),
        "A" => step(
            request,
            [Reply::calls([leaf(), leaf(), ("bash", json!({"command": ALONE}))]), say("Done.")],
        ),
        _ => step(request, [task(json!({"prompt": "LEAF", "background": true})), say("Done.")]),
    });
    let project = project();
    let run = project.run(&mock, ["--max-parallel", "1", "--max-depth", "2", "go"]);
    let agents = run.assert_code(0).json()["agents"].as_array().unwrap().clone();
    assert_eq!(agents.iter().filter(|agent| agent["status"] == "completed").count(), 11);
    assert!(!project.path("overlap").exists());
}

#[test]
fn the_users_words_to_the_root_do_not_renew_a_childs_turns() {
    let latch = Latch::new();
    let held = latch.clone();
    let mock =
        delegating(json!({"prompt": "p", "max_turns": 3}), move |request| match request.turn() {
            2 => bash("echo 2").when(&held),
            turn => bash(&format!("echo {turn}")),
        });
    let project = project();
    let running = project.spawn(&mock, ["go"]);
    mock.wait_for(|requests| {
        requests.iter().any(|request| request.is_child() && request.turn() == 2)
    });
    running.signal(Signal::INT);
    running.wait();
    latch.open();
    let child = project.run(&mock, ["--resume", "last", "CARRY_ON"]).agent("a1");
    assert_eq!((&child["status"], &child["turns"]), (&json!("turn_limit"), &json!(4)));
    assert!(
        mock.requests().iter().any(|request| request.is_child() && request.contains("CARRY_ON"))
    );
}

#[test]
fn a_child_can_be_cancelled_in_each_thing_that_it_waits_for() {
    const HANG: &str = "sleep 600";
    let hook = "if grep -q HOOKED; then touch ~/waits; sleep 600; fi";
    let project = with_hooks(&[("PreToolUse", hook)]);
    project.write("a.txt", "a").git_init();
    project.write(
        project.depute_home().join("config.toml"),
        format!("[worktree]\nsetup = '{HANG}'\n"),
    );
    let children = [
        json!({"prompt": "MODEL"}),
        json!({"prompt": "RETRY"}),
        json!({"prompt": "COMMAND"}),
        json!({"prompt": "HOOK"}),
        json!({"prompt": "CHECK", "check": format!("touch checking; {HANG}")}),
        json!({"prompt": "SETUP", "isolation": "worktree"}),
        json!({"prompt": "REVIEW", "review": true}),
        json!({"prompt": "CHAIN {report:a1}"}),
        json!({"prompt": "MODEL", "items": ["1", "2", "3"]}),
    ];
    let calls = Reply::calls(children.map(|mut arguments| {
        arguments["background"] = true.into();
        ("task", arguments)
    }));
    let (never, all_wait) = (Latch::new(), Latch::new());
    let cancel = Reply::call("agents", json!({"action": "cancel"})).when(&all_wait);
    let mock =
        Mock::start(move |request| match request.task().lines().last().unwrap_or_default() {
            _ if !request.is_child() => {
                step(request, [calls.clone(), cancel.clone(), say("Done.")])
            }
            "RETRY" => Reply::status(503, "busy").header("retry-after", 1),
            "COMMAND" => bash(&format!("touch running; {HANG}")),
            "HOOK" => bash("echo HOOKED"),
            "CHECK" | "REVIEW" => say("Done."),
            _ => say("Never.").when(&never),
        });
    // The last of the items waits for a slot, and so does the reviewer.
    let running = project.spawn(&mock, ["--max-parallel", "8", "go"]);
    let marks = [project.path("running"), project.path("checking"), project.home().join("waits")];
    wait_until(|| marks.iter().all(|mark| mark.exists()));
    mock.wait_for(|requests| {
        requests.iter().filter(|request| request.task().starts_with("MODEL")).count() == 3
    });
    all_wait.open();
    let result = running.wait().assert_code(0).json();
    let statuses: Vec<&Value> =
        result["agents"].as_array().unwrap()[1..].iter().map(|a| &a["status"]).collect();
    assert_eq!(statuses, [&json!("cancelled"); 12]);
}

struct Broken;

#[async_trait::async_trait]
impl RemoteRunner for Broken {
    async fn run(&self, _: &Arc<Services>, _: &Scope, _: &str) -> Result<RemoteEnding, Stop> {
        depute_agent::blocking(|| unreachable!("BROKEN")).await
    }

    fn secrets(&self) -> Vec<String> {
        Vec::new()
    }

    fn secret_files(&self) -> Vec<PathBuf> {
        Vec::new()
    }
}

#[test]
fn a_panic_ends_its_agent_as_failed_and_the_parent_goes_on() {
    let (project, mock) =
        (project(), delegating(json!({"prompt": "p", "remote": true}), |_| say("Unused.")));
    let mut options = Options {
        env: [
            ("DEPUTE_HOME".to_owned(), project.depute_home().display().to_string()),
            ("DEPUTE_API_KEY".to_owned(), depute_testkit::Project::KEY.to_owned()),
        ]
        .into(),
        workspace: project.workspace(),
        connector: Some(Arc::new(|_, _| Ok(Arc::new(Broken)))),
        ..Options::default()
    };
    let flags = &mut options.flags;
    (flags.model, flags.base_url) = (Some("mock-model".to_owned()), Some(mock.url()));
    (flags.nats, flags.context_window) = (Some("unused".to_owned()), Some(99_000));
    let result = tokio::runtime::Runtime::new().unwrap().block_on(async {
        let session = Session::open(&options).await.unwrap();
        session.say("go".into()).await.unwrap();
        tokio::time::timeout(std::time::Duration::from_secs(60), session.settled()).await.unwrap();
        session.close().await
    });
    assert_eq!((result.status, result.agents[1].status), (Status::Completed, Status::Failed));
    assert_contains(&root_results(&mock)[0], "BROKEN");
}
