//! Building blocks for scripted models.

use depute_testkit::{Mock, Project, Reply, Request, Run, Running, linux_or_skip, skip_without};
use serde_json::{Value, json};

pub fn project() -> Project {
    Project::new(env!("CARGO_BIN_EXE_depute"))
}

/// The reply for this turn of the agent's history; the last one again once the list is used up.
pub fn step(request: &Request, replies: impl IntoIterator<Item = Reply>) -> Reply {
    replies.into_iter().take(request.turn() + 1).last().unwrap()
}

pub fn say(text: &str) -> Reply {
    Reply::text(text)
}

pub fn read(path: &str) -> Reply {
    Reply::call("read_file", json!({ "path": path }))
}

pub fn write(path: &str, content: &str) -> Reply {
    Reply::call("write_file", json!({ "path": path, "content": content }))
}

pub fn bash(command: &str) -> Reply {
    Reply::call("bash", json!({ "command": command }))
}

pub fn task(arguments: Value) -> Reply {
    Reply::call("task", arguments)
}

/// A root that delegates once and then answers, over a child that follows `child`.
pub fn delegating(
    arguments: Value,
    child: impl Fn(&Request) -> Reply + Send + Sync + 'static,
) -> Mock {
    Mock::start(move |request| {
        if request.is_child() {
            child(request)
        } else {
            step(request, [task(arguments.clone()), say("ROOT_DONE")])
        }
    })
}

/// All the tool results that the root had been given by its last request.
pub fn root_results(mock: &Mock) -> Vec<String> {
    let requests = mock.requests();
    let last = requests.iter().rfind(|request| !request.is_child()).unwrap();
    last.results().into_iter().map(str::to_owned).collect()
}

/// Runs a root that makes these calls, one a turn, and returns the run with their results.
pub fn run_calls(
    project: &Project,
    flags: &[&str],
    calls: Vec<(&'static str, Value)>,
) -> (Run, Vec<String>) {
    let mock = Mock::start(move |request| match calls.get(request.turn()) {
        Some((tool, arguments)) => Reply::call(tool, arguments.clone()),
        None => say("Finished."),
    });
    let run = project.run(&mock, flags.iter().chain(&["go"]));
    run.assert_code(0);
    (run, root_results(&mock))
}

pub fn warning_codes(agent: &Value) -> Vec<&str> {
    agent["receipt"]["warnings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|warning| warning["code"].as_str().unwrap())
        .collect()
}

#[track_caller]
pub fn assert_contains(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "expected {wanted:?} in:\n{text}");
}

/// Waits for something that a running depute does to the disk.
#[track_caller]
pub fn wait_until(condition: impl Fn() -> bool) {
    let deadline = std::time::Instant::now() + std::time::Duration::from_secs(60);
    while !condition() {
        assert!(std::time::Instant::now() < deadline, "it never happened");
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
}

/// Whether the sandbox back end works here. If not, the test is reported as skipped.
pub fn has_sandbox(backend: &str) -> bool {
    if backend != "auto" && !linux_or_skip() {
        return false;
    }
    let (project, mock) = (project(), Mock::start(|_| say("OK")));
    let mut doctor = project.command(
        ["doctor".to_owned(), "--json".to_owned()].into_iter().chain(project.model_args(&mock)),
    );
    let works =
        Running::start(doctor.env("DEPUTE_SANDBOX", backend)).wait().json()[2]["status"] == "ok";
    if !works {
        skip_without(&format!("the {backend} sandbox"));
    }
    works
}
