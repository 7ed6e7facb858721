//! No file is damaged, no key gets out, and exit code 0 means done.

use std::process::{Command, Stdio};

use depute_testkit::{Mock, Project, Reply, Running};
use serde_json::json;

use crate::script::*;

const KEY: &str = Project::KEY;

fn files_with(project: &Project, text: &str) -> String {
    let found =
        Command::new("grep").args(["-rlF", text]).arg(project.depute_home()).output().unwrap();
    String::from_utf8(found.stdout).unwrap()
}

#[test]
fn a_mark_of_ours_never_reaches_a_file() {
    let (project, env) = (project(), format!("OPENAI_API_KEY={KEY}\nDB=1\n"));
    project.write(".env", &env).write("min.js", "x".repeat(3_000));
    let calls = vec![
        ("write_file", json!({"path": ".env", "content": "OPENAI_API_KEY=[redacted key]\nDB=2\n"})),
        ("bash", json!({"command": "echo 'OPENAI_API_KEY=[redacted key]' > .env"})),
        ("write_file", json!({"path": "min.js", "content": "xxx [line cut]\n"})),
        ("edit_file", json!({"path": ".env", "old_string": "DB=1", "new_string": "DB=2"})),
    ];
    let (_, results) = run_calls(&project, &[], calls);
    results[..3].iter().for_each(|result| assert_contains(result, "nothing was written"));
    assert_eq!(
        (project.read(".env"), project.read("min.js").len()),
        (env.replace("=1", "=2"), 3_000)
    );
    assert_eq!(files_with(&project, KEY), "");
    project.depute(["undo"]).assert_code(0);
    assert_eq!(project.read(".env"), env);
}

#[test]
fn an_unknown_argument_is_honoured_or_refused() {
    let project = project();
    project.write("notes", "first\n").write("sub/x", "");
    let calls = vec![
        ("write_file", json!({"path": "notes", "content": "second\n", "append": true})),
        ("bash", json!({"command": "touch here", "workdir": "sub", "description": "Make a file"})),
        ("bash", json!({"command": "touch top"})),
        ("write_file", json!({"path": "new", "content": "", "append": false})),
    ];
    let (_, results) = run_calls(&project, &[], calls);
    assert_contains(&results[0], "unknown field `append`");
    assert_eq!(project.read("notes"), "first\n");
    assert!(["sub/here", "top", "new"].iter().all(|path| project.path(path).exists()));
}

#[test]
fn no_piece_of_a_key_reaches_a_model_a_saved_output_or_the_stream() {
    let project = project();
    project.write("min.js", format!("{}{KEY}{}", "x".repeat(2_002 - KEY.len()), "y".repeat(999)));
    let mock = Mock::start(|request| {
        let grep = Reply::call("grep", json!({"pattern": "y{900}"}));
        let flood = bash("for i in $(seq 30); do cat min.js; done");
        let answer = if request.turn() == 3 { format!("It is {KEY}.") } else { String::new() };
        step(request, [read("min.js"), grep, flood, say(&answer)])
    });
    let run = project.run(&mock, ["--output", "stream-json", "go"]);
    let piece = &KEY[5..KEY.len() - 5];
    assert!(!run.assert_code(0).stdout.contains(piece) && !mock.requests()[3].contains(piece));
    let deltas: String = (run.events().iter().filter(|event| event["type"] == "text_delta"))
        .map(|event| event["text"].as_str().unwrap().to_owned())
        .collect();
    assert_eq!(
        (deltas.as_str(), files_with(&project, piece).as_str()),
        ("It is [redacted key].", "")
    );
}

#[test]
fn a_key_of_digits_damages_neither_the_log_nor_a_command() {
    let project = project();
    let paged = Reply::call("read_file", json!({"path": "n", "limit": 123_456_789}));
    let mock = Mock::start(move |request| {
        step(request, [bash("echo 123456789 > n"), paged.clone(), say("ok")])
    });
    Running::start(project.run_command(&mock, ["go"]).env("DEPUTE_API_KEY", "12345678"))
        .wait()
        .assert_code(0);
    project.depute(["show", "last"]).assert_code(0);
    assert_eq!(project.read("n"), "123456789\n");
}

#[test]
fn key_files_stay_closed_when_the_workspace_is_the_home_folder() {
    let project = project();
    project
        .write(project.home().join(".ssh/id"), "SECRET")
        .write(project.home().join(".netrc"), "SECRET");
    for backend in ["namespaces", "landlock"].into_iter().filter(|backend| has_sandbox(backend)) {
        project.write(project.depute_home().join("config.toml"), format!("sandbox = '{backend}'"));
        let calls = vec![
            ("grep", json!({"pattern": "SECRE."})),
            ("read_file", json!({"path": ".ssh/id"})),
            ("bash", json!({"command": "cat .ssh/* .netrc; echo open > note"})),
            ("bash", json!({"command": "cat note"})),
        ];
        let (_, results) = run_calls(&project, &["-C", project.home().to_str().unwrap()], calls);
        assert!(!results.concat().contains("SECRET") && results[3] == "open\n", "{results:?}");
    }
    assert_eq!(files_with(&project, "SECRET"), "");
}

#[test]
fn a_repositorys_rules_and_hooks_hold_in_a_subfolder() {
    let project = project();
    let hooks = json!({"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"command": "sh guard.sh"}]}]}});
    project.write(".depute/config.toml", "deny = ['Read(src/k.pem)']").write("src/k.pem", "SECRET");
    project
        .write(".claude/settings.json", hooks.to_string())
        .write("guard.sh", "echo GUARD >&2; exit 2")
        .git_init();
    project.depute(["agents", "--trust"]).assert_code(0);
    let calls = vec![("read_file", json!({"path": "k.pem"})), ("bash", json!({"command": "true"}))];
    let (_, results) = run_calls(&project, &["-C", "src"], calls);
    assert_contains(&results[0], "Read(/src/k.pem)");
    assert_contains(&results[1], "GUARD");
}

#[test]
fn deleting_a_repository_or_sweeping_a_folder_is_not_done_unasked() {
    let project = project();
    project.write("src/a", "old").git_init().write("src/a", "mine").write("build/x", "");
    project.git(["init", "-q", "vendor/lib"]);
    let commands = [
        "rm -rf vendor",
        "rm -r *",
        "for d in vendor; do rm -rf $d; done",
        "find . -name .git -prune -exec rm -rf {} +",
        "cd vendor && rm -fR l?b",
        "rm -rf .[a-z]*",
        "find . -mindepth 1 -delete",
        "git clean -ffd",
        "git restore src",
        "git checkout HEAD -- 'src/*'",
    ];
    let calls =
        commands.iter().chain(&["rm -rf build"]).map(|command| bash(command)).chain([say("ok")]);
    let calls: Vec<_> = calls.collect();
    let run = project.run(
        &delegating(json!({"prompt": "p"}), move |request| step(request, calls.clone())),
        ["go"],
    );
    assert_eq!(warning_codes(&run.agent("a1")), ["denied"; 10]);
    assert!(project.path("vendor/lib/.git/HEAD").exists() && !project.path("build").exists());
    assert_eq!(project.read("src/a"), "mine");
}

#[test]
fn last_is_never_another_projects_session() {
    let (project, mock) = (project(), Mock::start(|_| say("ok")));
    project.run(&mock, ["go"]).assert_code(0);
    let run =
        project.run(&mock, ["-C", project.home().to_str().unwrap(), "--resume", "last", "go"]);
    assert_contains(&run.assert_code(2).stderr, "no session has worked in");
}

#[test]
fn a_failed_check_outlasts_a_closed_pipe_and_is_run_on_a_resume() {
    let (project, mock) = (project(), Mock::start(|_| say("ok")));
    let mut command = project.run_command(&mock, ["--check", "false", "go"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    drop(child.stdout.take());
    assert_eq!(child.wait().unwrap().code(), Some(4));
    project.run(&mock, ["go"]).assert_code(0);
    project.run(&mock, ["--resume", "last", "--check", "false"]).assert_code(4);
}

#[test]
fn an_answer_that_was_cut_off_is_continued_or_fails() {
    let mock = Mock::start(|request| {
        step(request, [say("One, ").truncated(), say("tw").truncated(), say("o.")])
    });
    assert_eq!(project().run(&mock, ["go"]).assert_code(0).json()["text"], "One, two.");
    let run = project().run(&Mock::start(|_| say("More ").truncated()), ["go"]);
    assert_eq!(warning_codes(&run.assert_code(1).agent("main"))[0], "truncated");
}

#[test]
fn a_run_under_nohup_outlives_its_terminal() {
    let project = project();
    let mock = Mock::start(|request| {
        step(request, [bash("touch began; until [ -f on ]; do sleep 0.02; done"), say("ok")])
    });
    let plain = project.run_command(&mock, ["go"]);
    let mut command = Command::new("nohup");
    command
        .arg(plain.get_program())
        .args(plain.get_args())
        .current_dir(project.workspace())
        .stdin(Stdio::null());
    command.env_clear().envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let running = Running::start(&mut command);
    wait_until(|| project.path("began").exists());
    running.signal(depute_testkit::Signal::HUP);
    project.write("on", "");
    running.wait().assert_code(0);
}

#[test]
fn a_damaged_store_is_named_with_the_way_on() {
    let project = project();
    project.write(project.depute_home().join("state/store.db"), "x".repeat(5_000));
    assert_contains(
        &project.depute(["sessions"]).assert_code(1).stderr,
        "state/store.db, is damaged",
    );
}
