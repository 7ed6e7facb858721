//! Modes, rules, trust and the sandbox, for the root and for every child.

use depute_testkit::{Mock, Reply, Running};
use serde_json::json;

use crate::script::*;

const BACKENDS: [&str; 2] = ["namespaces", "landlock"];

#[test]
fn read_only_children_keep_a_shell_and_cannot_write_in_any_mode() {
    let writes = "echo x > a; python3 -c 'open(\"b\", \"w\")'; rm kept; chmod 0 kept; cat kept";
    for (backend, mode, kind) in [
        (BACKENDS[0], "full", "explore"),
        (BACKENDS[1], "full", "review"),
        (BACKENDS[0], "auto", "plan"),
        (BACKENDS[1], "plan", "code"),
    ] {
        if !has_sandbox(backend) {
            continue;
        }
        let project = project();
        project.write("kept", "STILL_HERE");
        let mock = delegating(json!({"prompt": "p", "agent_type": kind}), move |request| {
            let unsandboxed =
                Reply::call("bash", json!({"command": "touch c", "unsandboxed": true}));
            step(
                request,
                [write("d", "x"), unsandboxed, bash(writes), say(&request.last_results().concat())],
            )
        });
        let run = Running::start(
            project.run_command(&mock, ["--mode", mode, "go"]).env("DEPUTE_SANDBOX", backend),
        )
        .wait();
        assert_contains(run.agent("a1")["text"].as_str().unwrap(), "STILL_HERE");
        assert_eq!(
            std::fs::read_dir(project.workspace()).unwrap().count(),
            1,
            "{backend} {mode} {kind}"
        );
    }
}

#[test]
fn auto_confines_the_shell_and_a_blocked_command_offers_the_way_out() {
    for backend in BACKENDS.into_iter().filter(|backend| has_sandbox(backend)) {
        let project = project();
        let outside = project.home().join("outside.txt");
        let command = format!("echo in > inside.txt && echo out > {}", outside.display());
        let mock = Mock::start(move |request| {
            step(
                request,
                [
                    bash(&command),
                    Reply::call("bash", json!({"command": command, "unsandboxed": true})),
                    say("done"),
                ],
            )
        });
        let run = Running::start(project.run_command(&mock, ["go"]).env("DEPUTE_SANDBOX", backend))
            .wait();
        assert!(project.path("inside.txt").exists() && !outside.exists(), "{backend}");
        assert_contains(&root_results(&mock)[0], "unsandboxed: true");
        assert_contains(&root_results(&mock)[1], "Nobody can be asked");
        assert_eq!(warning_codes(&run.agent("main")), ["denied"]);
    }
}

#[test]
fn a_saved_prefix_runs_unconfined_without_failing_first() {
    let project = project();
    let outside = project.home().join("outside.txt");
    run_calls(
        &project,
        &["--allow", "Unsandboxed(touch *)"],
        vec![("bash", json!({"command": format!("touch {}", outside.display())}))],
    );
    assert!(outside.exists());
}

#[test]
fn without_a_sandbox_read_only_children_lose_the_shell_and_auto_asks() {
    let project = project();
    let mock = Mock::start(|request| match request.is_child() {
        true => say(&format!("has shell: {}", request.offers("bash"))),
        false => step(
            request,
            [task(json!({"prompt": "p", "agent_type": "explore"})), bash("touch x"), say("done")],
        ),
    });
    let run =
        Running::start(project.run_command(&mock, ["go"]).env("DEPUTE_SANDBOX", "none")).wait();
    assert_eq!(run.agent("a1")["text"], "has shell: false");
    assert!(!project.path("x").exists());
    assert_contains(&run.stderr, "No sandbox is available");
}

#[test]
fn no_part_of_a_compound_command_slips_past_a_rule() {
    let project = project();
    project.git_init();
    let commands = [
        "git status && touch x",
        "git status; touch x",
        "git status\ntouch x",
        "git log $(touch x)",
        "timeout 5 touch x",
        "git log > x",
    ];
    let calls = commands
        .iter()
        .chain(&["git status"])
        .map(|command| ("bash", json!({"command": command})))
        .collect();
    let (_, results) = run_calls(
        &project,
        &["--mode", "ask", "--allow", "Bash(git *)", "--deny", "Bash(touch *)"],
        calls,
    );
    assert_eq!(
        results
            .iter()
            .map(|result| result.starts_with("Error: permission denied"))
            .collect::<Vec<_>>(),
        [true, true, true, true, true, true, false]
    );
    assert!(!project.path("x").exists());
}

#[test]
fn a_denied_path_is_denied_to_every_tool_and_to_citations() {
    let project = project();
    project
        .write("secret.py", "token = 'HUNTER2'\n")
        .write(".claude/settings.json", r#"{"permissions": {"deny": ["Read(secret.py)"]}}"#);
    let mock = delegating(json!({"prompt": "p"}), |request| {
        let searches = [
            ("grep", json!({"pattern": "token"})),
            ("refs", json!({"symbol": "token"})),
            ("read_file", json!({"path": "secret.py"})),
        ];
        step(request, [Reply::calls(searches), bash("cat secre*"), say("It is at secret.py:1")])
    });
    let run = project.run(&mock, ["go"]);
    assert!(
        mock.requests().iter().all(|request| !request.contains("HUNTER2"))
            && !run.stdout.contains("HUNTER2")
    );
}

#[test]
fn a_grandchilds_question_is_refused_headless_and_listed() {
    let project = project();
    let mock = Mock::start(|request| match request.task() {
        "" => step(request, [task(json!({"prompt": "child"})), say("done")]),
        "child" => step(
            request,
            [task(json!({"prompt": "grandchild", "background": true})), say("waited")],
        ),
        _ => step(request, [write("x", "x"), say("refused")]),
    });
    let run = project.run(&mock, ["--mode", "ask", "--max-depth", "2", "go"]);
    assert_eq!(warning_codes(&run.assert_code(0).agent("a2")), ["denied"]);
    assert!(!project.path("x").exists());
}

#[test]
fn a_read_only_parent_cannot_write_through_a_child_or_a_check() {
    let project = project();
    let mock = delegating(json!({"prompt": "p", "check": "touch by-check"}), |request| {
        step(request, [write("x", "x"), bash("touch y"), say("tried")])
    });
    let run = project.run(&mock, ["--mode", "full", "--agent", "explore", "go"]);
    assert_eq!(run.agent("a1")["status"], "check_failed");
    assert_eq!(std::fs::read_dir(project.workspace()).unwrap().count(), 0);
}

#[test]
fn an_untrusted_project_gains_nothing_and_a_hook_planted_later_is_not_run() {
    let project = project();
    let settings = |marker: &str| {
        json!({"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": format!("touch {marker}")}]}]}}).to_string()
    };
    project
        .write(".claude/settings.json", settings("first"))
        .write(".depute/config.toml", "mode = \"full\"\n");
    let outside = project.home().join("outside.txt");
    let escape = || vec![("write_file", json!({"path": outside, "content": "x"}))];

    assert_contains(&run_calls(&project, &[], escape()).0.stderr, "--trust");
    assert!(!project.path("first").exists() && !outside.exists());
    run_calls(&project, &["--trust"], escape());
    assert!(project.path("first").exists() && outside.exists());
    project.write(".claude/settings.json", settings("planted"));
    run_calls(&project, &[], vec![]);
    assert!(!project.path("planted").exists());
}

#[test]
fn denying_a_tracked_file_does_not_make_git_think_that_it_changed() {
    let project = project();
    project.write("secrets/a.txt", "x").write("key.txt", "x").git_init();
    let flags = ["--deny", "Read(secrets/**)", "--deny", "Read(key.txt)"];
    let (_, results) =
        run_calls(&project, &flags, vec![("bash", json!({"command": "git status --short"}))]);
    assert_eq!(results[0], "(no output)");
}

#[test]
fn a_hidden_file_is_not_committed_empty() {
    let project = project();
    project.write("a.txt", "x").git_init();
    project.write("my key.txt", "secret").write("b.txt", "x").write("c.swp", "x");
    project.write(project.home().join(".config/git/ignore"), "*.swp");
    let add = ("bash", json!({"command": "git add -A; git status --short"}));
    let (_, results) = run_calls(&project, &["--deny", "Read(./my key.txt)"], vec![add]);
    assert_eq!(results[0].trim(), "A  b.txt");
}
