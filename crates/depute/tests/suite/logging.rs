//! The log file, the man pages and, with the `otel` feature, the spans.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use depute_testkit::{Mock, Project, Reply, Run, Running};

use crate::script::{assert_contains, project, read, say, step};

fn log_path(project: &Project) -> PathBuf {
    project.depute_home().join("state/depute.log")
}

fn run_with(project: &Project, mock: &Mock, env: &[(&str, &str)]) -> Run {
    Running::start(project.run_command(mock, ["PRIVATE_PROMPT"]).envs(env.iter().copied())).wait()
}

#[test]
fn a_run_without_trouble_makes_no_log() {
    let project = project();
    run_with(&project, &Mock::start(|_| say("Done.")), &[]).assert_code(0);
    assert!(!log_path(&project).exists());
}

#[test]
fn a_failure_is_logged_privately_and_without_the_key() {
    let project = project();
    let mock = Mock::start(|_| Reply::status(401, format!("{} is revoked", Project::KEY)));
    run_with(&project, &mock, &[]).assert_code(1);
    let log = project.read(log_path(&project));
    assert_contains(&log, "WARN agent failed");
    assert_contains(&log, "is revoked");
    assert!(!log.contains(Project::KEY), "{log}");
    assert_eq!(fs::metadata(log_path(&project)).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn the_most_detailed_log_has_one_line_for_a_call_and_no_secret() {
    let project = project();
    let mock = Mock::start(|request| {
        step(request, [read(&format!("{}\n\x1b[2Jforged", Project::KEY)), say("Done.")])
    });
    run_with(&project, &mock, &[("DEPUTE_LOG", "trace")]).assert_code(0);
    let log = project.read(log_path(&project));
    assert_contains(&log, r#"tool="read_file" on="[redacted key]"#);
    assert_eq!(log.matches("DEBUG reply").count(), 2, "{log}");
    assert!(log.lines().all(|line| line.contains(" session=")), "{log}");
    assert!(![Project::KEY, "PRIVATE_PROMPT", "\x1b"].iter().any(|text| log.contains(text)));
}

#[test]
fn a_full_log_replaces_the_one_before_it() {
    let project = project();
    let (path, full) = (log_path(&project), "x".repeat(4 << 20));
    project.write(&path, &full).write(path.with_extension("log.1"), "older");
    run_with(&project, &Mock::start(|_| say("Done.")), &[("DEPUTE_LOG", "info")]).assert_code(0);
    assert!(project.read(path.with_extension("log.1")) == full);
    assert!(project.read(&path).lines().next().unwrap().contains("INFO configured"));
}

#[test]
fn an_unknown_level_is_refused() {
    let run = run_with(&project(), &Mock::start(|_| say("Done.")), &[("DEPUTE_LOG", "loud")]);
    assert_contains(&run.assert_code(2).stderr, "use off, error, warn, info or debug");
}

#[test]
fn each_public_command_has_a_man_page() {
    let project = project();
    project.depute(["man", "pages"]).assert_code(0);
    assert_contains(&project.read("pages/depute.1"), r"depute\-run(1)");
    assert_contains(&project.read("pages/depute-run.1"), r"\-\-budget\-tokens");
    assert!(!project.path("pages/depute-man.1").exists());
}

#[cfg(feature = "otel")]
mod spans {
    use std::io::{BufRead, BufReader, Read, Write};
    use std::net::TcpListener;
    use std::sync::mpsc;

    use serde_json::{Value, json};

    use super::*;
    use crate::script::delegating;

    /// A collector's URL, and the head and body of each request that it gets.
    fn collector() -> (String, mpsc::Receiver<(String, Value)>) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (sender, requests) = mpsc::channel();
        std::thread::spawn(move || {
            for connection in listener.incoming() {
                let (mut connection, mut head) =
                    (BufReader::new(connection.unwrap()), String::new());
                while connection.read_line(&mut head).unwrap() > "\r\n".len() {}
                let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
                let mut body = vec![0; length.unwrap().parse().unwrap()];
                connection.read_exact(&mut body).unwrap();
                sender.send((head, serde_json::from_slice(&body).unwrap())).unwrap();
                let reply = b"HTTP/1.1 200 OK\r\ncontent-length: 0\r\nconnection: close\r\n\r\n";
                connection.get_mut().write_all(reply).unwrap();
            }
        });
        (url, requests)
    }

    fn attribute<'a>(span: &'a Value, key: &str) -> Option<&'a Value> {
        let attributes = span["attributes"].as_array().unwrap();
        attributes.iter().find(|attribute| attribute["key"] == key).map(|found| &found["value"])
    }

    fn lineage(spans: &[Value], span: &Value) -> String {
        let name = span["name"].as_str().unwrap();
        match spans.iter().find(|parent| parent["spanId"] == span["parentSpanId"]) {
            Some(parent) => format!("{} > {name}", lineage(spans, parent)),
            None => name.to_owned(),
        }
    }

    #[test]
    fn the_tree_arrives_as_one_trace() {
        let (project, (url, requests)) = (project(), collector());
        let mock = delegating(json!({"prompt": "Look.", "agent_type": "explore"}), |request| {
            step(request, [read("absent.txt"), say("There is no such file.")])
        });
        let env = [
            ("OTEL_EXPORTER_OTLP_ENDPOINT", url.as_str()),
            ("OTEL_EXPORTER_OTLP_HEADERS", "authorization=Basic%20made-up"),
        ];
        run_with(&project, &mock, &env).assert_code(0);

        let mut spans = Vec::new();
        for (head, body) in requests.try_iter() {
            assert!(head.starts_with("POST /v1/traces "), "{head}");
            assert_contains(&head, "authorization: Basic made-up");
            assert!(!body.to_string().contains("PRIVATE_PROMPT"));
            assert!(!body.to_string().contains("no such file"));
            spans.extend_from_slice(
                body["resourceSpans"][0]["scopeSpans"][0]["spans"].as_array().unwrap(),
            );
        }
        let mut lineages: Vec<_> = spans.iter().map(|span| lineage(&spans, span)).collect();
        lineages.sort();
        let child = "invoke_agent main > execute_tool task > invoke_agent explore";
        assert_eq!(
            lineages,
            [
                "invoke_agent main",
                "invoke_agent main > chat mock-model",
                "invoke_agent main > chat mock-model",
                "invoke_agent main > execute_tool task",
                child,
                &format!("{child} > chat mock-model"),
                &format!("{child} > chat mock-model"),
                &format!("{child} > execute_tool read_file"),
            ]
        );
        assert!(spans.iter().all(|span| span["traceId"] == spans[0]["traceId"]));
        let failed = spans.iter().filter(|span| span["status"]["code"] == 2);
        assert_eq!(
            failed.map(|span| &span["name"]).collect::<Vec<_>>(),
            ["execute_tool read_file"]
        );
        let inputs = spans.iter().filter_map(|span| attribute(span, "gen_ai.usage.input_tokens"));
        let input: u64 =
            inputs.map(|value| value["intValue"].as_str().unwrap().parse::<u64>().unwrap()).sum();
        assert_eq!(input, mock.billed().total() - mock.billed().output);
    }

    #[test]
    fn a_silent_collector_does_not_fail_the_run() {
        let (project, silent) = (project(), TcpListener::bind("127.0.0.1:0").unwrap());
        let url = format!("http://{}", silent.local_addr().unwrap());
        let env = [("OTEL_EXPORTER_OTLP_ENDPOINT", url.as_str())];
        run_with(&project, &Mock::start(|_| say("Done.")), &env).assert_code(0);
        assert_contains(&project.read(log_path(&project)), "spans were dropped");
    }
}
