//! Children on workers, through a real nats-server.

mod access;
mod asking;
mod faults;
mod limits;

use depute_log::{Answer, Event, Update};
use depute_policy::Mode;
use depute_testkit::{Latch, Mock, Nats, Project, Reply, Request, Running};
use depute_tree::{Options, Session, Task};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::conflicts::{merge, reporter};
use crate::script::{
    assert_contains, bash, delegating, project, read, root_results, say, step, task, warning_codes,
    write,
};
use crate::worktree_setup::with_setup;

const DEADLINE: (&str, &str) = ("DEPUTE_NATS_DEADLINE", "2");

/// A worker, on what stands for a machine of its own.
struct Worker {
    process: Running,
    machine: Project,
}

impl Worker {
    fn start(url: &str, mock: &Mock, flags: &[&str]) -> Self {
        Self::on(project(), url, mock, flags)
    }

    fn on(machine: Project, url: &str, mock: &Mock, flags: &[&str]) -> Self {
        let model = machine.model_args(mock);
        let args = ["worker", "--nats", url].into_iter().chain(model.iter().map(String::as_str));
        let mut command = machine.command(args.chain(flags.iter().copied()));
        let process = Running::start(command.envs([DEADLINE]));
        process.wait_for_stderr("is ready");
        Self { process, machine }
    }
}

fn leftovers(machine: &Project) -> usize {
    std::fs::read_dir(machine.depute_home().join("state/worktrees/workers")).unwrap().count()
}

fn repository() -> Project {
    let project = project();
    project.write("a.txt", "one\n").write(".gitignore", "ignored\n").git_init();
    project
}

fn start_run(project: &Project, mock: &Mock, url: &str, flags: &[&str]) -> Running {
    let mut command = project.run_command(mock, ["--nats", url].iter().chain(flags));
    Running::start(command.envs([DEADLINE]))
}

fn remotely(arguments: Value) -> Value {
    let mut all = json!({"prompt": "work", "remote": true});
    all.as_object_mut().unwrap().extend(arguments.as_object().unwrap().clone());
    all
}

fn agents(action: &str) -> Reply {
    Reply::call("agents", json!({"action": action, "id": "a1"}))
}

fn children(mock: &Mock) -> Vec<std::sync::Arc<Request>> {
    mock.requests().into_iter().filter(|request| request.is_child()).collect()
}

fn saved(project: &Project, session: &Value, file: &str) -> String {
    project.git(["show", &format!("refs/depute/{}-a1:{file}", session.as_str().unwrap())])
}

#[test]
fn a_remote_child_is_checked_merged_and_leaves_nothing_behind() {
    let Some(nats) = Nats::start() else { return };
    let project = repository();
    project.write("a.txt", "uncommitted\n").write("ignored", "x").write(".env", "KEY=x");
    let root = Mock::start(|request| {
        let arguments = remotely(json!({"check": "test -f b.txt"}));
        step(request, [task(arguments), agents("merge"), say("ROOT_DONE")])
    });
    let elsewhere = Mock::start(|request| {
        let report = || say("See a.txt:1.");
        step(request, [bash("ls -A"), read("a.txt"), report(), write("b.txt", "new\n"), report()])
    });
    let worker = Worker::start(&nats.url(), &elsewhere, &[]);
    let run = start_run(&project, &root, &nats.url(), &["--max-depth", "3", "USER_WORDS"]).wait();

    let child = run.assert_code(0).agent("a1");
    assert_eq!((&child["status"], &child["turns"]), (&json!("completed"), &json!(5)), "{child}");
    assert_eq!(project.read("b.txt"), "new\n");
    let receipt = &child["receipt"];
    assert_eq!((&receipt["read"], &receipt["changed"]), (&json!(["a.txt"]), &json!(["b.txt"])));
    assert_eq!(receipt["check"]["passed"], true);
    assert_eq!(receipt["citations"][0]["text"], "uncommitted");
    assert_eq!(child["usage"]["output"], elsewhere.billed().output);
    let last = children(&elsewhere).pop().unwrap();
    assert_contains(last.results()[0], ".git\n.gitignore\na.txt");
    assert!(!last.results()[0].contains(".env") && !last.results()[0].contains("ignored"));
    assert!(last.contains("USER_WORDS") && !last.offers("task") && children(&root).is_empty());

    worker.process.signal(Signal::TERM);
    worker.process.wait().assert_code(0);
    assert_eq!(leftovers(&worker.machine), 0);
}

#[test]
fn a_review_sends_a_remote_child_back_and_task_id_continues_it() {
    let Some(nats) = Nats::start() else { return };
    let project = repository();
    let root = Mock::start(|request| match request.is_child() {
        true if request.contains("+second") => say("VERDICT: PASS"),
        true => say("VERDICT: FAIL: say second"),
        false => {
            let more = json!({"prompt": "more", "task_id": "a1"});
            step(request, [task(remotely(json!({"review": true}))), task(more), say("ROOT_DONE")])
        }
    });
    let elsewhere = Mock::start(|request| {
        let turns = ["first", "second", "third"].map(|word| bash(&format!("echo {word} >> b.txt")));
        step(request, turns.into_iter().flat_map(|turn| [turn, say("Finished.")]))
    });
    let _worker = Worker::start(&nats.url(), &elsewhere, &[]);
    let run = start_run(&project, &root, &nats.url(), &["go"]).wait();
    assert_eq!(run.assert_code(0).agent("a1")["status"], "completed", "{}", run.stdout);
    assert_eq!(run.agent("a3")["text"], "VERDICT: PASS");
    assert!(
        children(&root)[0].contains("+first") && children(&elsewhere)[2].contains("say second")
    );
    assert_eq!(saved(&project, &run.json()["session"], "b.txt"), "first\nsecond\nthird\n");
}

#[test]
fn remote_children_share_the_trees_budget() {
    let Some(nats) = Nats::start() else { return };
    let mock = delegating(remotely(json!({"items": ["x", "y", "z"]})), |request| {
        match request.calls_forbidden {
            true => say("Partial."),
            false => read(&format!("{}.txt", request.turn())),
        }
    });
    let _worker = Worker::start(&nats.url(), &mock, &["--slots", "3"]);
    let project = repository();
    let run = start_run(&project, &mock, &nats.url(), &["--budget-tokens", "40000", "go"]).wait();
    let children = ["a1", "a2", "a3"].map(|id| run.agent(id));
    assert!(children.iter().all(|child| child["status"] == "budget_limit"));
    // A child that can afford only one request spends it on work.
    let mut started = children.iter().filter(|child| child["turns"].as_u64() > Some(1)).peekable();
    assert!(started.peek().is_some() && started.all(|child| child["text"] == "Partial."));
    let billed = mock.billed();
    let spent = billed.input + billed.cache_read + billed.cache_write + billed.output;
    assert!((20_000..=40_000).contains(&spent), "{spent}");
}

#[test]
fn a_remote_child_gets_messages_and_can_be_cancelled() {
    let Some(nats) = Nats::start() else { return };
    let [begun, sent, heard, never] = [(); 4].map(|()| Latch::new());
    let mock = Mock::start(move |request| match (request.is_child(), request.turn()) {
        (false, 0) => task(remotely(json!({"background": true}))),
        (false, 1) => Reply::call("send", json!({"to": "a1", "message": "NEWS"})).when(&begun),
        (false, 2) => {
            sent.open();
            agents("cancel").when(&heard)
        }
        (false, _) => say("ROOT_DONE"),
        (true, 0) => {
            begun.open();
            write("b.txt", "partial\n").when(&sent)
        }
        (true, _) => {
            heard.open();
            say("Too late.").when(&never)
        }
    });
    let _worker = Worker::start(&nats.url(), &mock, &[]);
    let project = repository();
    let run = start_run(&project, &mock, &nats.url(), &["go"]).wait();
    assert_eq!(run.assert_code(0).agent("a1")["status"], "cancelled");
    assert_eq!(children(&mock)[1].user_text().matches("NEWS").count(), 1);
    assert_eq!(run.json()["messages"][0]["delivered"], true);
    assert_eq!(saved(&project, &run.json()["session"], "b.txt"), "partial\n");
}

#[test]
fn the_user_is_asked_within_the_workers_ceiling() {
    let Some(nats) = Nats::start() else { return };
    let mock = Mock::start(|request| {
        let calls = [bash("touch no"), bash("touch yes"), bash("touch yes"), write("capped", "")];
        step(request, calls.into_iter().chain([say("Finished.")]))
    });
    let _worker = Worker::start(&nats.url(), &mock, &["--mode", "ask", "--allow", "Bash(touch *)"]);
    let project = repository();
    let mut options = Options {
        env: [("DEPUTE_HOME".to_owned(), project.depute_home().display().to_string())].into(),
        workspace: project.workspace(),
        interactive: true,
        connector: Some(depute_remote::connector(None)),
        ..Options::default()
    };
    let flags = &mut options.flags;
    (flags.model, flags.base_url) = (Some("mock-model".to_owned()), Some(mock.url()));
    (flags.mode, flags.nats, flags.context_window) =
        (Some(Mode::Ask), Some(nats.url()), Some(99_000));
    let (asked, report) = tokio::runtime::Runtime::new().unwrap().block_on(async {
        let session = Session::open(&options).await.unwrap();
        let (mut updates, mut asked) = (session.log().subscribe(), Vec::new());
        session.begin_delegating("test").unwrap();
        let task = Task { prompt: "work".to_owned(), remote: true, ..Task::default() };
        session.delegate(task).await.unwrap();
        loop {
            let update = tokio::time::timeout(std::time::Duration::from_secs(30), updates.recv());
            let Some(Update::Entry(entry)) = update.await.unwrap() else { continue };
            match &entry.event {
                Event::Asked { question } => {
                    let answer = if asked.is_empty() { Answer::No } else { Answer::Always };
                    asked.push(question.summary.clone());
                    session.answer(entry.seq, answer).unwrap();
                }
                Event::Reported { report, .. } => break (asked, report.clone()),
                _ => {}
            }
        }
    });
    assert_eq!(asked, ["touch no", "touch yes"], "{report:?}");
    assert_eq!(report.receipt.changed, ["yes"]);
    assert_contains(children(&mock)[4].last_results()[0], "This worker runs in ask mode");
}

#[test]
fn both_machines_deny_rules_hold() {
    let Some(nats) = Nats::start() else { return };
    let mock = delegating(remotely(json!({})), |request| {
        let calls = [write("mine", ""), write("theirs", ""), write("free", "")];
        step(request, calls.into_iter().chain([say("Finished.")]))
    });
    let _worker = Worker::start(&nats.url(), &mock, &["--deny", "Edit(theirs)"]);
    let (project, flags) = (repository(), ["--mode", "full", "--deny", "Edit(/mine)", "go"]);
    let child = start_run(&project, &mock, &nats.url(), &flags).wait().agent("a1");
    assert_eq!(child["receipt"]["changed"], json!(["free"]));
    assert_eq!(warning_codes(&child), ["denied", "denied"]);
}

#[test]
fn a_job_waits_for_a_worker_with_its_label_which_drains() {
    let Some(nats) = Nats::start() else { return };
    let latch = Latch::new();
    let held = latch.clone();
    let mock = delegating(remotely(json!({})), move |_| say("Finished.").when(&held));
    let _plain = Worker::start(&nats.url(), &mock, &[]);
    let project = repository();
    let run = start_run(&project, &mock, &nats.url(), &["--worker-label", "gpu", "go"]);
    assert_contains(&run.wait_for_stderr("No worker is alive"), "--label gpu");
    assert!(children(&mock).is_empty());

    let worker = Worker::start(&nats.url(), &mock, &["--label", "gpu"]);
    mock.wait_for(|requests| requests.len() == 2);
    worker.process.signal(Signal::TERM);
    worker.process.wait_for_stderr("Jobs still to finish: 1");
    latch.open();
    worker.process.wait().assert_code(0);
    assert_eq!(run.wait().agent("a1")["status"], "completed");
    assert_contains(&root_results(&mock)[0], "worktree: unchanged");
}

#[test]
fn what_cannot_be_remote_is_refused() {
    let Some(nats) = Nats::start() else { return };
    let calls = [json!({"context": "fork"}), json!({"name": "ann"}), json!({})];
    let calls = || calls.iter().map(|call| ("task", remotely(call.clone()))).collect();
    let (_, results) = crate::script::run_calls(&project(), &["--nats", &nats.url()], calls());
    assert_contains(&results[0], "a fork cannot be remote");
    assert_contains(&results[1], "a teammate cannot be remote");
    assert_contains(&results[2], "is not in a git repository");
    let (_, results) = crate::script::run_calls(&repository(), &[], calls());
    assert_contains(&results[2], "without --nats");
}

#[test]
fn a_background_command_on_a_worker_is_reported_once() {
    let Some(nats) = Nats::start() else { return };
    let mock = delegating(remotely(json!({})), |request| {
        let command = json!({"command": "sleep 0.3; echo built > b.txt", "background": true});
        step(request, [Reply::call("bash", command), say("Waiting."), say("Finished.")])
    });
    let _worker = Worker::start(&nats.url(), &mock, &[]);
    let project = repository();
    let run = start_run(&project, &mock, &nats.url(), &["go"]).wait();
    assert_eq!(run.assert_code(0).agent("a1")["status"], "completed", "{}", run.stdout);
    let heard = children(&mock).pop().unwrap().user_text();
    assert_eq!(heard.matches("ended with exit code 0").count(), 1, "{heard}");
    assert_eq!(saved(&project, &run.json()["session"], "b.txt"), "built\n");
}

#[test]
fn a_remote_child_resolves_its_conflict_on_the_new_base() {
    let Some(nats) = Nats::start() else { return };
    let project = repository();
    project.write("NEWS", "News\n- old\n");
    let root = Mock::start(|request| {
        step(
            request,
            [
                task(remotely(json!({"prompt": "pears"}))),
                bash("printf 'News\\n- apples\\n- old\\n' > NEWS"),
                merge("a1", "rebase"),
                task(json!({"prompt": "resolve", "task_id": "a1"})),
                agents("merge"),
                say("ROOT_DONE"),
            ],
        )
    });
    let elsewhere = Mock::start(reporter);
    let _worker = Worker::start(&nats.url(), &elsewhere, &[]);
    start_run(&project, &root, &nats.url(), &["go"]).wait().assert_code(0);
    assert_eq!(
        project.read("NEWS"),
        "News\n- apples\n- pears\n- old\n",
        "{:?}",
        root_results(&root)
    );
}

#[test]
fn included_files_and_setup_reach_a_worker_whose_rules_allow_it() {
    for flags in [&[][..], &["--deny", "Bash(cat *)"]] {
        let Some(nats) = Nats::start() else { return };
        let project = with_setup("cat *.local > built");
        let root = Mock::start(|request| {
            step(request, [task(remotely(json!({}))), agents("merge"), say("ROOT_DONE")])
        });
        let elsewhere = Mock::start(|request| step(request, [bash("cp built seen"), say("ok")]));
        let _worker = Worker::start(&nats.url(), &elsewhere, flags);
        start_run(&project, &root, &nats.url(), &["go"]).wait().assert_code(0);
        let told = root_results(&root);
        if flags.is_empty() {
            assert_eq!(told[1], "Merged a1: seen", "{told:?}");
            assert_eq!(project.read("seen"), "orders\n");
            assert!(!children(&elsewhere)[0].contains("installed packages"));
        } else {
            assert_contains(&told[0], "could not run");
            assert!(children(&elsewhere).is_empty());
        }
    }
}

#[test]
fn tries_run_on_workers_and_the_winner_is_merged_here() {
    use crate::attempts::Conduct::{Cheats, Writes};
    let Some(nats) = Nats::start() else { return };
    let project = crate::attempts::repository();
    let arguments = json!({"attempts": 3, "check": "sh tests/check.sh", "model": "m0,m1,m2"});
    let root = delegating(remotely(arguments), |_| say("no try runs here"));
    let elsewhere = Mock::start(|request| {
        [Cheats, Writes("wrong\n"), Writes("right\n")][request.model[1..].parse::<usize>().unwrap()]
            .reply(request)
    });
    let _worker = Worker::start(&nats.url(), &elsewhere, &[]);
    start_run(&project, &root, &nats.url(), &["go"]).wait().assert_code(0);
    assert_contains(
        &root_results(&root)[0],
        "a2 passed only with tests changed, a3 failed the check",
    );
    assert_eq!(project.git(["status", "--short"]).trim(), "M answer.txt");
    assert_eq!(project.read("answer.txt"), "right\n");
}
