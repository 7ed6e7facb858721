//! Confined commands behind the proxy. Names under `.localhost` stand for hosts, since none is looked up.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::time::Duration;

use depute_log::{Answer, Event, Update};
use depute_testkit::{Mock, Project};
use depute_tree::{Options, Session, Task};
use serde_json::json;

use crate::script::*;

const LOOPBACK: &str = "Network(domain:127.0.0.1)";

/// Starts a server of the user's, and returns a command that asks it for a page under the given name.
fn serve() -> impl Fn(&str) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            let _ = stream.write_all(b"HTTP/1.0 200 OK\r\n\r\nSERVED\n");
        }
    });
    move |name| format!("curl -fs --noproxy '' http://{name}.localhost:{port}/")
}

/// Runs the commands in a child. Returns the hosts that the user was asked about, and the results.
fn converse(
    project: &Project,
    commands: Vec<String>,
    answer: impl Fn(&str) -> Answer,
) -> (Vec<String>, Vec<String>) {
    let mock = Mock::start(move |request| {
        step(request, commands.iter().map(|command| bash(command)).chain([say("Finished.")]))
    });
    let env = [
        ("DEPUTE_HOME", project.depute_home().into()),
        ("DEPUTE_API_KEY", Project::KEY.into()),
        ("PATH", std::env::var_os("PATH").unwrap()),
    ];
    let mut options = Options {
        env: env.map(|(name, value)| (name.to_owned(), value.into_string().unwrap())).into(),
        workspace: project.workspace(),
        interactive: true,
        allow: vec![LOOPBACK.to_owned()],
        ..Options::default()
    };
    let flags = &mut options.flags;
    (flags.model, flags.base_url) = (Some("mock-model".to_owned()), Some(mock.url()));
    flags.context_window = Some(99_000);
    let asked = tokio::runtime::Runtime::new().unwrap().block_on(async {
        let session = Session::open(&options).await.unwrap();
        let (mut updates, mut asked) = (session.log().subscribe(), Vec::new());
        session.begin_delegating("test").unwrap();
        session.delegate(Task { prompt: "work".to_owned(), ..Task::default() }).await.unwrap();
        loop {
            let update = tokio::time::timeout(Duration::from_secs(60), updates.recv());
            let Some(Update::Entry(entry)) = update.await.unwrap() else { continue };
            match &entry.event {
                Event::Asked { question } => {
                    let name = question.summary.split('.').next().unwrap();
                    asked.push(name.to_owned());
                    session.answer(entry.seq, answer(name)).unwrap();
                }
                Event::Reported { .. } => break asked,
                _ => {}
            }
        }
    });
    (asked, mock.requests().last().unwrap().results().into_iter().map(str::to_owned).collect())
}

#[test]
fn a_headless_run_reaches_what_is_allowed_and_names_the_rule_for_the_rest() {
    if !depute_testkit::linux_or_skip() {
        return;
    }
    let (project, get) = (project(), serve());
    project
        .write(project.depute_home().join("config.toml"), "[sandbox]\ndomains = ['a*.localhost']");
    let calls = ["a1", "a2", "new"]
        .map(|name| ("bash", json!({"command": format!("{0}; {0}", get(name))})));
    let flags = ["--allow", LOOPBACK, "--deny", "Network(domain:a2.localhost)"];
    let (run, results) = run_calls(&project, &flags, calls.into());
    assert_contains(&results[0], "SERVED");
    assert_contains(&results[1], "denied by the user's rule `Network(domain:a2.localhost)`");
    assert_contains(&results[2], "--allow 'Network(domain:new.localhost)'");
    assert_eq!(warning_codes(&run.agent("main")), ["denied", "denied"]);
}

#[test]
fn a_host_asks_once_and_only_always_outlasts_the_session() {
    if !depute_testkit::linux_or_skip() {
        return;
    }
    let (project, get) = (project(), serve());
    let thrice = |name| format!("{0} & {0}; wait; {0}", get(name));
    let commands = ["yes", "yes", "no", "always"].map(thrice).to_vec();
    let answer = |name: &str| match name {
        "yes" => Answer::Once,
        "always" => Answer::Always,
        _ => Answer::No,
    };
    let (asked, results) = converse(&project, commands.clone(), answer);
    assert_eq!(asked, ["yes", "no", "always"]);
    assert_eq!(
        results.iter().map(|text| text.matches("SERVED").count()).collect::<Vec<_>>(),
        [3, 3, 0, 3]
    );
    assert_contains(&results[2], "the user does not want this");
    assert_eq!(converse(&project, commands, answer).0, ["yes", "no"]);
}

#[test]
fn an_answer_that_comes_after_the_client_gave_up_reaches_the_model() {
    if !depute_testkit::linux_or_skip() {
        return;
    }
    let (project, get) = (project(), serve());
    let commands = vec![format!("{} -m 1; touch gone", get("slow")), get("slow")];
    let (asked, results) = converse(&project, commands, |_| {
        wait_until(|| project.path("gone").exists());
        Answer::Once
    });
    assert_eq!(asked, ["slow"]);
    assert_contains(&results[0], "before the user allowed slow.localhost");
    assert_contains(&results[1], "SERVED");
}
