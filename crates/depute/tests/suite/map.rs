//! `depute map`

use depute_testkit::{Latch, Mock, Project, Reply, Run, Running};
use serde_json::{Value, json};

use crate::script::*;

fn start(project: &Project, mock: &Mock, args: &[&str]) -> Running {
    let mut command =
        project.command(["map".to_owned()].into_iter().chain(project.model_args(mock)));
    Running::start(command.args(args))
}

fn echoing() -> Mock {
    Mock::start(|request| say(&format!("did {}", request.task())))
}

/// One field of every line, in the order of the items.
fn column(run: &Run, field: &str) -> Value {
    let mut lines = run.events();
    lines.sort_by_key(|line| line["index"].as_u64());
    lines.iter().map(|line| line[field].clone()).collect()
}

fn tasks(mock: &Mock) -> Vec<String> {
    let mut tasks: Vec<_> =
        mock.requests().iter().map(|request| request.task().to_owned()).collect();
    tasks.sort();
    tasks
}

#[test]
fn rows_fill_the_template_and_their_text_stays_text() {
    let (project, mock) = (project(), echoing());
    project.write("in.csv", "\u{feff}file;goal\r\na.py;{file}\r\nb.py;{report:a1} {report:a9}\r\n");
    let run =
        start(&project, &mock, &["{goal} in {file}", "--items", "in.csv", "--agent", "explore"])
            .wait();
    run.assert_code(0);
    assert_eq!(
        column(&run, "text"),
        json!(["did {file} in a.py", "did {report:a1} {report:a9} in b.py"])
    );
    assert_eq!(column(&run, "agent"), json!(["a1", "a2"]));
    assert_eq!(column(&run, "item")[0], json!({"file": "a.py", "goal": "{file}"}));
    assert_eq!(column(&run, "receipt")[0]["warnings"][0]["code"], "no_tool_calls");
    assert!(mock.requests().iter().all(|request| !request.offers("write_file")));
}

#[test]
fn wrong_usage_is_refused_before_any_request() {
    let (project, mock) = (project(), echoing());
    project.write("in.jsonl", "{\"a\":1,\"b\":1}\n{\"a\":2}\n");
    for (args, fault) in [
        (&["{b}"][..], "item 2: there is no column `b`. Its columns: a"),
        (&["{a}", "--check", "test {c}"], "--check, for item 1"),
        (&["{a}", "--agent", "nobody"], "no agent type"),
        (&["{a}", "--schema", r#"{"type": 3}"#], "not a valid JSON Schema"),
        (&["{a}", "--remote"], "--nats"),
        (&[" "], "empty"),
    ] {
        let run = start(&project, &mock, &[args, &["--items", "in.jsonl"]].concat()).wait();
        assert_contains(&run.assert_code(2).stderr, fault);
    }
    assert!(mock.requests().is_empty());
}

#[test]
fn a_schema_gives_values_and_a_check_gets_each_item_as_one_word() {
    let project = project();
    project.write("in", "it's here\nx; touch run\n").write("it's here", "");
    let mock = Mock::start(|_| say("```json\n{\"n\": 1}\n```"));
    let schema = r#"{"type": "object", "required": ["n"]}"#;
    let args = ["{item}", "--items", "in", "--schema", schema, "--check", "test -f {item}"];
    let run = start(&project, &mock, &args).wait();
    run.assert_code(4);
    assert_eq!(column(&run, "status"), json!(["completed", "check_failed"]));
    assert_eq!(column(&run, "result"), json!([{"n": 1}, null]));
    assert!(!project.path("run").exists());
}

#[test]
fn a_second_run_does_only_what_failed_and_a_third_starts_anew() {
    let project = project();
    project.write("in", "a\nbad\na\n");
    let args = ["{item}", "--items", "in"];
    let failing = Mock::start(|request| match request.task() {
        "bad" => Reply::status(400, "no"),
        _ => say("first"),
    });
    start(&project, &failing, &args).wait().assert_code(1);

    project.write("in", "new\na\nbad\na\na\n");
    let mock = echoing();
    let run = start(&project, &mock, &args).wait();
    assert_eq!(
        column(run.assert_code(0), "text"),
        json!(["did new", "first", "did bad", "first", "did a"])
    );
    assert_eq!(tasks(&mock), ["a", "bad", "new"]);

    start(&project, &failing, &args).wait().assert_code(1);
    let mock = echoing();
    start(&project, &mock, &[&args[..], &["--fresh"]].concat()).wait().assert_code(0);
    assert_eq!(tasks(&mock).len(), 5);
}

#[test]
fn after_a_kill_or_an_interrupt_only_unfinished_items_are_done() {
    for signal in [rustix::process::Signal::KILL, rustix::process::Signal::INT] {
        let project = project();
        project.write("in", (0..100).map(|n| format!("{n}\n")).collect::<String>());
        let args = ["{item}", "--items", "in", "--max-parallel", "1"];
        let (never, answered) = (Latch::new(), std::sync::atomic::AtomicUsize::new(0));
        let stuck = Mock::start(move |_| {
            match answered.fetch_add(1, std::sync::atomic::Ordering::SeqCst) {
                0..10 => say("first"),
                _ => say("late").when(&never),
            }
        });
        let running = start(&project, &stuck, &args);
        stuck.wait_for(|requests| requests.len() == 11);
        running.signal(signal);
        let first = running.wait();
        assert!([130, 137].contains(&first.code), "{first:?}");

        let mock = echoing();
        let run = start(&project, &mock, &args).wait();
        assert_eq!(column(run.assert_code(0), "index"), (0..100).collect::<Value>());
        let kept = run.events().iter().filter(|line| line["text"] == "first").count();
        assert!(kept >= first.events().len().max(1), "{kept}");
        assert_eq!(mock.requests().len(), 100 - kept);
    }
}

#[test]
fn numbers_stay_as_written_and_no_row_is_lost_as_a_header() {
    let (project, mock) = (project(), echoing());
    project.write("in.jsonl", r#"{"id": 12345678901234567890123, "v": [3.10], "s": "1.0"}"#);
    let run = start(&project, &mock, &["{id} {v} {s}", "--items", "in.jsonl"]).wait();
    assert_contains(&run.stdout, r#""item":{"id":12345678901234567890123,"v":[3.10],"s":"1.0"}"#);
    assert_eq!(tasks(&mock), ["12345678901234567890123 [3.10] 1.0"]);

    project.write("bare.csv", "a.py\nb.py\n").write("headed.csv", "file\na.py\nb.py\n");
    for file in ["bare.csv", "headed.csv"] {
        let run = start(&project, &mock, &["{item}", "--items", file]).wait();
        assert_eq!(column(&run, "text"), json!(["did a.py", "did b.py"]));
    }
}

#[test]
fn a_refused_key_stops_the_list_and_the_next_run_does_it_all() {
    let project = project();
    project.write("in.txt", (0..300).map(|n| format!("{n}\n")).collect::<String>());
    let refusing =
        Mock::start(|_| Reply::status(401, json!({"error": {"message": "invalid key"}})));
    let args = ["{item}", "--items", "in.txt"];
    assert_contains(
        &start(&project, &refusing, &args).wait().assert_code(1).stderr,
        "key was refused",
    );
    assert!(refusing.requests().len() < 100);
    assert_eq!(start(&project, &echoing(), &args).wait().assert_code(0).events().len(), 300);
}

#[test]
fn items_that_were_undone_are_done_again() {
    let project = project();
    project.write("in.txt", "a\nb\n");
    let writing = |refused: &'static str| {
        Mock::start(move |request| match request.task() {
            item if item == refused => Reply::status(400, "no"),
            item => step(request, [write(&format!("{item}.out"), "x"), say("ok")]),
        })
    };
    start(&project, &writing("b"), &["{item}", "--items", "in.txt"]).wait().assert_code(1);
    project.depute(["undo"]).assert_code(0);
    start(&project, &writing(""), &["{item}", "--items", "in.txt"]).wait().assert_code(0);
    assert!(project.path("a.out").exists() && project.path("b.out").exists());
}

#[test]
fn a_worktree_is_named_in_fields_of_its_own() {
    let project = project();
    project.write("in.txt", "a\n").git_init();
    let mock = Mock::start(|request| step(request, [write("out", "x"), say("ok")]));
    let run =
        start(&project, &mock, &["{item}", "--items", "in.txt", "--isolation", "worktree"]).wait();
    let [name, reference, path] = ["name", "ref", "path"]
        .map(|field| run.json()[format!("worktree_{field}")].as_str().unwrap().to_owned());
    assert_eq!(
        [project.read(format!("{path}/out")), project.git(["show", &format!("{reference}:out")])],
        ["x", "x"]
    );
    project.depute(["worktrees", "merge", &name]).assert_code(0);
}
