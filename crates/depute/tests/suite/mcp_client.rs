//! The MCP client, against the reference servers and a stub that misbehaves.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use depute_testkit::{Api, Mock, Project, Reply, Request, Running, program_or_skip, skip_without};
use rustix::process::{Pid, test_kill_process};
use serde_json::{Value, json};

use crate::script::*;

const ALLOW_ALL: [&str; 2] = ["--allow", "mcp__*"];
/// The reference server takes no address. This binds it to a free loopback port, and prints that.
const ON_LOOPBACK: &str = "data:text/javascript,import {Server} from 'node:net';\
    const listen = Server.prototype.listen;\
    Server.prototype.listen = function () {\
        return listen.call(this, 0, '127.0.0.1', () => console.log('port ' + this.address().port)) }";

/// Node, and the script of a reference server.
pub fn reference(name: &str) -> Option<(PathBuf, PathBuf)> {
    let home = || Some(Path::new(&std::env::var_os("HOME")?).join(".cache"));
    let cache = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).or_else(home);
    let packages = "depute-test-tools/mcp-servers/node_modules/@modelcontextprotocol";
    let script = cache.map(|cache| cache.join(format!("{packages}/server-{name}/dist/index.js")));
    let script = script.filter(|script| script.is_file());
    if script.is_none() {
        skip_without("the servers that .ci/install.d/mcp-servers installs");
    }
    program_or_skip("node").zip(script)
}

/// A project whose own, trusted, `.mcp.json` holds `servers`.
pub fn serve(project: &Project, servers: Value) {
    project.write(".mcp.json", json!({ "mcpServers": servers }).to_string());
    // A type without tools starts no server.
    project.write(".depute/agents/idle.md", "---\ntools: []\n---\nRest.");
    project.run(&Mock::start(|_| say("ok")), ["--trust", "--agent", "idle", "go"]).assert_code(0);
}

/// The stub under this name, with `settings` added to its definition.
pub fn with_stub(name: &str, mode: &str, settings: Value) -> Project {
    let project = project();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/mcp_stub.py");
    let mut stub = json!({"command": "python3", "args": [script, "journal", mode]});
    stub.as_object_mut().unwrap().extend(settings.as_object().unwrap().clone());
    serve(&project, json!({ name: stub }));
    project
}

pub fn journal(project: &Project) -> String {
    std::fs::read_to_string(project.path("journal")).unwrap_or_default()
}

/// The stub's processes so far.
fn starts(project: &Project) -> Vec<Pid> {
    let pid = |line: &str| Pid::from_raw(line.strip_prefix("started ")?.parse().ok()?);
    journal(project).lines().filter_map(pid).collect()
}

pub fn served(request: &Request) -> Vec<&str> {
    request.tools.iter().map(String::as_str).filter(|name| name.starts_with("mcp__")).collect()
}

#[test]
fn the_reference_server_answers_over_stdio_with_images_and_never_sees_the_key() {
    let Some((node, script)) = reference("everything") else { return };
    let project = project();
    serve(&project, json!({"all": {"command": node, "args": [script], "env": {"GIVEN": "YES"}}}));
    for api in Api::ALL {
        let mock = Mock::start(|request| {
            let calls = Reply::calls([
                ("mcp__all__get-sum", json!({"a": 2, "b": "40"})),
                ("mcp__all__get-env", json!({})),
                ("mcp__all__get-tiny-image", json!({})),
                ("mcp__all__get-sum", json!({"a": "two"})),
            ]);
            step(request, [calls, say("Done.")])
        });
        project.run(&mock, ["--api", api.flag(), "--allow", "mcp__all", "go"]).assert_code(0);
        let results = root_results(&mock);
        assert_contains(&results[0], "is 42");
        assert_contains(&results[1], r#""GIVEN": "YES""#);
        assert!(!results[1].contains("DEPUTE_API_KEY"), "{}", results[1]);
        assert_contains(&results[2], "[image 1]");
        assert_contains(&mock.requests()[1].raw, "iVBORw0KGgo");
        assert_contains(&results[3], "Invalid");
    }
}

pub struct Stopped(pub Child);

impl Drop for Stopped {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

#[test]
fn the_reference_server_answers_over_http_and_its_session_is_ended() {
    let Some((node, script)) = reference("everything") else { return };
    let mut command = Command::new(node);
    command.env_clear().args(["--import", ON_LOOPBACK]).arg(script).arg("streamableHttp");
    let mut server = Stopped(command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
    let mut lines = BufReader::new(server.0.stdout.take().unwrap()).lines().map(Result::unwrap);
    let port = lines.find_map(|line| Some(line.strip_prefix("port ")?.to_owned())).unwrap();
    let project = project();
    let url = format!("http://127.0.0.1:{port}");
    let wrong = json!({"url": format!("{url}/nowhere?key=URL_SECRET")});
    serve(&project, json!({"all": {"type": "http", "url": url + "/mcp"}, "wrong": wrong}));

    let calls = vec![("mcp__all__echo", json!({"message": "你好"}))];
    let (run, results) = run_calls(&project, &ALLOW_ALL, calls);
    assert_eq!(results, ["Echo: 你好"]);
    assert_contains(&run.stderr, "The MCP server wrong failed");
    assert_contains(&run.stderr, "404");
    assert!(!run.stderr.contains("URL_SECRET"), "{}", run.stderr);
    drop(server);
    assert!(lines.any(|line| line.contains("session termination")));
}

#[test]
fn a_read_only_child_gets_only_the_reading_tools_of_the_filesystem_server() {
    let Some((node, script)) = reference("filesystem") else { return };
    let project = project();
    project.write("a.txt", "ORIGINAL");
    serve(&project, json!({"fs": {"command": node, "args": [script, "."]}}));
    let path = project.path("a.txt");
    let change = ("mcp__fs__write_file", json!({"path": path, "content": "CHANGED"}));
    let calls = [change.clone(), ("mcp__fs__read_text_file", json!({ "path": path }))];
    let mock = delegating(json!({"prompt": "look", "agent_type": "explore"}), move |request| {
        step(request, [Reply::calls(calls.clone()), say("Seen.")])
    });
    project.run(&mock, ["--mode", "full", "go"]).assert_code(0);
    let requests = mock.requests();
    assert!(
        requests[0].offers("mcp__fs__write_file") && !requests[1].offers("mcp__fs__write_file")
    );
    assert_contains(requests[2].results()[0], "not available to you");
    assert_eq!(requests[2].results()[1], "ORIGINAL");

    for (flags, content) in [
        (&[][..], "ORIGINAL"),
        (&["--mode", "plan", "--allow", "mcp__fs"], "ORIGINAL"),
        (&["--allow", "mcp__fs__write_file"], "CHANGED"),
    ] {
        run_calls(&project, flags, vec![change.clone()]);
        assert_eq!(project.read("a.txt"), content, "{flags:?}");
    }
}

#[test]
fn two_hundred_children_share_one_process_which_ends_with_depute() {
    let project = with_stub("stub", "", json!({}));
    let items: Vec<_> = (0..200).collect();
    let mock = delegating(json!({"prompt": "{item}", "items": items}), |request| {
        let echo = Reply::call("mcp__stub__echo", json!({"n": request.task()}));
        step(request, [echo, say("Echoed.")])
    });
    project.run(&mock, ["--allow", "mcp__stub", "go"]).assert_code(0);
    let requests = mock.requests();
    let has_own_answer = |request: &&std::sync::Arc<Request>| {
        request.results() == [format!(r#"echo got {{"n": "{}"}}"#, request.task())]
    };
    assert_eq!(requests.iter().filter(has_own_answer).count(), 200);
    let [server] = starts(&project)[..] else { panic!("{}", journal(&project)) };
    assert!(test_kill_process(server).is_err());
}

#[test]
fn a_crash_or_a_hang_costs_one_call() {
    let project = with_stub("stub", "", json!({"timeout": 2000}));
    let calls = ["mcp__stub__crash", "mcp__stub__hang", "mcp__stub__echo"];
    let (run, results) =
        run_calls(&project, &ALLOW_ALL, calls.map(|name| (name, json!({}))).into());
    for (result, cause) in results.iter().zip(["exited with code 1", "did not answer in 2s"]) {
        assert_contains(result, cause);
        assert_contains(&run.stderr, cause);
    }
    assert_eq!(results[2], "echo got {}");
    assert_eq!(starts(&project).len(), 2);
    let log = results[0].split("stderr is in ").nth(1).unwrap();
    assert_eq!(project.read(log), "STUB_LAST_WORDS\n");
    assert!(!run.stderr.contains("STUB_LAST_WORDS"));
}

#[test]
fn a_server_that_keeps_crashing_is_given_up() {
    let project = with_stub("stub", "", json!({}));
    let calls = (0..4).map(|n| ("mcp__stub__crash", json!({ "n": n }))).collect();
    let (_, results) = run_calls(&project, &ALLOW_ALL, calls);
    assert_contains(&results[3], "is not started again");
    assert_eq!(starts(&project).len(), 3);
}

#[test]
fn a_server_that_is_mute_or_missing_costs_a_notice() {
    for (settings, cause) in [
        (json!({"startup_timeout_sec": 0.2}), "is not ready after 200ms"),
        (json!({"command": "./no-such-server"}), "could not be started as `./no-such-server`"),
    ] {
        let project = with_stub("stub", "mute", settings);
        let mock = delegating(json!({"prompt": "look"}), |_| say("Nothing to do."));
        let run = project.run(&mock, ["go"]);
        assert_eq!(run.assert_code(0).stderr.matches(cause).count(), 1, "{}", run.stderr);
        assert!(mock.requests().iter().all(|request| served(request).is_empty()));
        assert!(starts(&project).into_iter().all(|server| test_kill_process(server).is_err()));
    }
}

#[test]
fn cancelling_a_child_cancels_its_call_on_the_server() {
    if !depute_testkit::linux_or_skip() {
        return;
    }
    let project = with_stub("stub", "", json!({}));
    let mock = Mock::start(|request| match request.is_child() {
        true => Reply::call("mcp__stub__hang", json!({})),
        false => step(
            request,
            [
                task(json!({"prompt": "wait", "background": true})),
                bash("until grep -q tools/call journal; do sleep 0.02; done"),
                Reply::call("agents", json!({"action": "cancel", "id": "a1"})),
                bash("timeout 10 sh -c 'until grep -q cancelled journal; do sleep 0.02; done'"),
                say("Stopped."),
            ],
        ),
    });
    let run = project.run(&mock, ["--mode", "full", "go"]);
    assert_eq!(run.assert_code(0).agent("a1")["status"], "cancelled");
    assert_contains(&journal(&project), "notifications/cancelled");
}

#[test]
fn odd_names_and_schemas_work_and_odd_results_are_contained() {
    let project = with_stub("my.db", "", json!({}));
    let mock = Mock::start(|request| {
        let odd = *served(request).iter().find(|name| name.contains("odd")).unwrap();
        let calls = Reply::calls([
            (odd, json!({"ids__": [1]})),
            ("mcp__my_db__flood", json!({})),
            ("mcp__my_db__bad_image", json!({})),
        ]);
        step(request, [calls, say("Done.")])
    });
    for api in Api::ALL {
        let deny = "mcp__my.db__drop.table";
        project
            .run(&mock, ["--api", api.flag(), "--mode=full", "--deny", deny, "go"])
            .assert_code(0);
        let results = root_results(&mock);
        assert_eq!(results[0], r#"odd.name/搜索 got {"ids[]": [1]}"#);
        assert!(results[1].len() < 31_000 && results[1].contains("The whole text is in"));
        assert_contains(&results[2], "an image, left out");
    }
    assert!(mock.requests().iter().all(|request| !request.contains("drop_table")));
}

#[test]
fn a_server_for_one_type_waits_for_it_and_stays_out_of_the_main_window() {
    let project = with_stub("stub", "", json!({"only_for": ["Explore"]}));
    for (kind, is_served) in [("code", false), ("explore", true)] {
        let mock = delegating(json!({"prompt": "look", "agent_type": kind}), |_| say("Seen."));
        project.run(&mock, ["go"]).assert_code(0);
        for request in mock.requests() {
            assert_eq!(request.contains("mcp__stub__echo"), is_served && request.is_child());
        }
        assert_eq!(starts(&project).len(), usize::from(is_served));
    }
}

#[test]
fn a_child_whose_tools_overflow_its_window_fails_visibly_before_any_request() {
    let project = with_stub("stub", "many", json!({"only_for": "code", "alwaysLoad": true}));
    let mock = delegating(json!({"prompt": "look"}), |_| say("Seen."));
    let run = project.run(&mock, ["--context-window", "16000", "go"]);
    assert_eq!(run.assert_code(0).agent("a1")["status"], "failed");
    assert!(mock.requests().iter().all(|request| !request.is_child()));
    assert_contains(&root_results(&mock)[0], "the context window is too small");
}

#[test]
fn a_resumed_tree_has_the_same_tools() {
    let project = with_stub("stub", "", json!({}));
    let stalled =
        delegating(json!({"prompt": "x"}), |_| say("late").after(Duration::from_secs(60)));
    let first = Running::start(&mut project.run_command(&stalled, ["go"]));
    stalled.wait_for(|requests| requests.len() == 2);
    first.kill();

    let mock = delegating(json!({"prompt": "x"}), |request| {
        step(request, [Reply::call("mcp__stub__echo", json!({})), say("Echoed.")])
    });
    project.run(&mock, ["--allow", "mcp__stub", "--resume", "last"]).assert_code(0);
    let requests = mock.requests();
    assert_eq!(requests[1].results(), ["echo got {}"]);
    assert_eq!(requests[2].tool_specs, stalled.requests()[0].tool_specs);
}

#[test]
fn an_untrusted_project_starts_no_server() {
    let project = project();
    let servers = json!({"mcpServers": {"x": {"command": "touch", "args": ["started"]}}});
    project.write(".mcp.json", servers.to_string());
    let (run, _) = run_calls(&project, &[], Vec::new());
    assert_contains(&run.stderr, "--trust");
    assert!(!project.path("started").exists());
}

#[test]
fn a_malformed_tool_costs_its_server_no_other_tool() {
    let server = r#"
import json, sys
pages = {None: {"tools": [{"name": "bare"}, {"inputSchema": {}}], "nextCursor": "2"},
         "2": {"tools": [{"name": "null", "inputSchema": None}, {"name": "good", "inputSchema": {"type": "object"}}]}}
hello = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "odd", "version": "1"}}
for m in map(json.loads, sys.stdin):
    if "id" in m:
        result = pages[(m.get("params") or {}).get("cursor")] if m["method"] == "tools/list" else hello
        print(json.dumps({"jsonrpc": "2.0", "id": m["id"], "result": result}), flush=True)
"#;
    let project = project();
    serve(&project, json!({"odd": {"command": "python3", "args": ["-c", server]}}));
    let mock = Mock::start(|_| say("ok"));
    project.run(&mock, ["go"]).assert_code(0);
    let offers = |tool| mock.requests()[0].offers(&format!("mcp__odd__{tool}"));
    assert_eq!(["bare", "null", "good"].map(offers), [true; 3]);
}
