//! Who may join: credentials, TLS and versions.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::Command;
use std::time::Duration;

use super::*;

const MAKE_CERTIFICATES: &str = "
    key='-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1'
    openssl req -x509 $key -subj /CN=authority -keyout ca.key -out ca.pem
    openssl req -x509 $key -subj /CN=server -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key \
        -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";

#[test]
fn the_documented_server_works_and_no_password_is_kept() {
    let (keys, project) = (project(), repository());
    let mut make = Command::new("sh");
    make.args(["-ec", MAKE_CERTIFICATES]).current_dir(keys.workspace());
    if Running::start(&mut make).wait().code != 0 {
        return depute_testkit::skip_without("openssl 3");
    }
    let page = include_str!("../../../../../docs/fan-out.md");
    let config = page.split("```conf").nth(1).unwrap().split("```").next().unwrap();
    let config = config.replace("/etc/nats", keys.workspace().to_str().unwrap());
    let Some(nats) = Nats::configured(&config) else { return };
    let mock =
        delegating(remotely(json!({})), |request| step(request, [bash("env"), say("Seen.")]));
    let as_user = |mut command: Command, user: &str| {
        command.env("DEPUTE_NATS", format!("tls://{user}@{}", nats.address())).envs([DEADLINE]);
        Running::start(command.env("DEPUTE_NATS_CA", keys.path("ca.pem")))
    };
    let worker = || keys.command([vec!["worker".to_owned()], keys.model_args(&mock)].concat());

    let intruder = as_user(worker(), "worker:WRONG_PASSWORD").wait();
    assert_contains(&intruder.assert_code(1).stderr, "Check the credentials");
    let mut distrustful = worker();
    let distrustful =
        Running::start(distrustful.args(["--nats", &format!("tls://{}", nats.address())]));
    assert_contains(&distrustful.wait().assert_code(1).stderr, "DEPUTE_NATS_CA");

    let worker = as_user(worker(), "worker:WORKER_PASSWORD");
    let run = as_user(project.run_command(&mock, ["go"]), "parent:PARENT_PASSWORD").wait();
    assert_eq!(run.assert_code(0).agent("a1")["status"], "completed", "{}", run.stdout);
    assert_contains(children(&mock)[1].results()[0], "PATH=");
    let store = ["store.db", "store.db-wal"].map(|file| {
        std::fs::read(project.depute_home().join("state").join(file)).unwrap_or_default()
    });
    let store = String::from_utf8_lossy(&store.concat()).into_owned();
    assert_contains(&store, "PATH=");
    for text in [intruder.stderr, worker.wait_for_stderr("ended"), run.stdout, run.stderr, store] {
        assert!(!text.contains("_PASSWORD"));
    }

    let mut impostor = project.run_command(&mock, ["go"]);
    impostor.arg("--worker-label=other");
    let child = as_user(impostor, "worker:WORKER_PASSWORD").wait().agent("a1");
    assert_contains(child["error"].as_str().unwrap(), "does not take jobs");
}

#[test]
fn a_worker_of_another_version_is_refused() {
    let Some(nats) = Nats::start() else { return };
    let mut old = TcpStream::connect(nats.address()).unwrap();
    old.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
    old.write_all(b"CONNECT {}\r\nSUB depute.jobs.> 1\r\n").unwrap();
    let (mock, project) = (delegating(remotely(json!({})), |_| say("Unreached.")), repository());
    let run = start_run(&project, &mock, &nats.url(), &["go"]);
    let mut lines = BufReader::new(old.try_clone().unwrap()).lines().map(Result::unwrap);
    let ticket = lines.find(|line| line.contains("MSG depute.jobs.any.")).unwrap();
    let job = ticket.split([' ', '.']).nth(4).unwrap();
    let claim = json!({"version": "0.0.1", "worker": "old", "attempt": 1}).to_string();
    write!(old, "PUB depute.parent.{job} _INBOX.old {}\r\n{claim}\r\n", claim.len()).unwrap();
    let child = run.wait().agent("a1");
    assert_contains(child["error"].as_str().unwrap(), "worker old runs depute 0.0.1");
}
