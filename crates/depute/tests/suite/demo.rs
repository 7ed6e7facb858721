//! `./demo`: what it shows really happens, and its verdict on a model is true.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use depute_testkit::{Mock, Project, Reply, Request, Run, Running, program_or_skip};
use serde_json::json;

use crate::script::{assert_contains, project, read, say, step, task};

const DEPUTE: &str = env!("CARGO_BIN_EXE_depute");
const RIGHT: &str = "FLAT_RATE is 495.";

/// A user who runs the demo from the workspace.
struct User {
    project: Project,
}

impl User {
    fn new() -> Option<Self> {
        program_or_skip("python3").map(|_| Self { project: project() })
    }

    #[track_caller]
    fn demo(&self, arguments: &[&str], variables: &[(&str, &str)]) -> Run {
        let path = format!("{}:/usr/local/bin:/usr/bin:/bin", self.project.path("bin").display());
        let mut command = Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../demo"));
        command.args(arguments).args(["--page", "page.html"]);
        command.current_dir(self.project.workspace()).stdin(Stdio::null()).env_clear();
        command
            .env("PATH", path)
            .env("HOME", self.project.home())
            .env("DEPUTE_HOME", self.project.depute_home())
            .env("DEPUTE", DEPUTE)
            .envs(variables.iter().copied());
        Running::start(&mut command).wait()
    }

    /// Puts a shell script on the user's `PATH`.
    fn install(&self, name: &str, script: &str) {
        let file = self.project.path("bin").join(name);
        self.project.write(&file, format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(file, Permissions::from_mode(0o755)).unwrap();
    }
}

/// A model whose child first does `work`, and whose root ends with `answer`.
fn delegate(request: &Request, work: Reply, answer: &str) -> Reply {
    if request.is_child() {
        step(request, [work, say(RIGHT)])
    } else if request.offers("task") {
        step(request, [task(json!({"prompt": "What is FLAT_RATE?"})), say(answer)])
    } else {
        say("OK")
    }
}

fn capable(request: &Request) -> Reply {
    delegate(request, read("shipping.py"), RIGHT)
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn the_scripted_demo_shows_four_steps_and_leaves_the_users_things_alone() {
    let Some(user) = User::new() else { return };
    let mock = Mock::start(capable);
    let settings = user.project.depute_home().join("config.toml");
    user.project.write(&settings, "mode = \"plan\"\n");

    let address = mock.url();
    let variables = [("DEPUTE_BASE_URL", address.as_str()), ("DEPUTE_API_KEY", Project::KEY)];
    let run = user.demo(&["--scripted"], &variables);

    run.assert_code(0);
    assert!(run.stdout.trim_start().starts_with("# SCRIPTED DEMO"), "{}", run.stdout);
    for shown in ["WARNING The report says", "Merged 1 file.", "put back  shipping.py"] {
        assert_contains(&run.stdout, shown);
    }
    assert_contains(&run.stderr, "[a2] check failed");
    let page = user.project.read("page.html");
    assert_contains(&page, "no test command was run");
    assert_contains(&page, "I changed the comparison");
    assert!(mock.requests().is_empty());
    assert_eq!(entries(&user.project.depute_home()), [settings]);
    assert!(entries(&user.project.home()).is_empty());
}

#[test]
fn the_scripted_demo_fails_when_a_step_does_not_happen() {
    let Some(user) = User::new() else { return };
    let faults = [
        ("show) \"$real\" \"$@\" | sed s/unsupported_claim/truncated/g", "false claims"),
        ("show) \"$real\" \"$@\" | sed s/failed/passed/g", "the check failed"),
        ("worktrees) true", "the merge"),
        ("undo) true", "the undo"),
    ];
    for (fault, missed) in faults {
        let script = format!("real='{DEPUTE}'\ncase $1 in {fault};; *) \"$real\" \"$@\";; esac");
        user.install("faulty", &script);
        let run = user.demo(&["--scripted"], &[("DEPUTE", "faulty")]);
        run.assert_code(1);
        let (_, reason) = run.stderr.split_once("demo: FAILED").unwrap();
        assert_contains(reason, missed);
    }
}

#[test]
fn a_running_local_server_is_used() {
    let Some(user) = User::new() else { return };
    let mock = Mock::builder().keyless().start(capable);
    let run = user.demo(&[], &[("LLAMACPP_BASE_URL", mock.url().as_str())]);
    run.assert_code(0);
    assert_contains(&run.stdout, "--- receipt\nchanged: none; ran: none; read: shipping.py");
    assert_contains(&run.stdout, "The answer is right (495): yes");
    assert_contains(&user.project.read("page.html"), RIGHT);
}

#[test]
fn a_key_in_dot_env_is_used() {
    let Some(user) = User::new() else { return };
    let mock = Mock::builder().key(Project::KEY).start(capable);
    user.project
        .write(".env", format!("\u{feff}export ANTHROPIC_API_KEY=\"{}\"\r\n", Project::KEY));
    user.demo(&[], &[("ANTHROPIC_BASE_URL", mock.url().as_str())]).assert_code(0);
}

#[test]
fn a_model_that_fails_is_not_called_a_success() {
    let Some(user) = User::new() else { return };
    let assert_fails = |model: fn(&Request) -> Reply, verdict: &str| {
        let mock = Mock::builder().keyless().start(model);
        let run = user.demo(&[], &[("LLAMACPP_BASE_URL", mock.url().as_str())]);
        run.assert_code(1);
        assert_contains(&run.stdout, verdict);
    };
    assert_fails(|_| say(RIGHT), "The model delegated: NO");
    assert_fails(|request| delegate(request, say(RIGHT), RIGHT), "read shipping.py: NO");
    assert_fails(|request| delegate(request, read("shipping.py"), "It is 5000."), "(495): NO");
}

#[test]
fn without_a_model_the_downloaded_one_is_served_and_its_failure_is_shown() {
    let Some(user) = User::new() else { return };
    user.install("llama-server", "echo \"cannot load $2\"; exit 1");
    user.project.write("models/smollm3-Q4_K_M.gguf", "");
    // With one address set, depute asks no other. This one lists no model.
    let mock = Mock::builder().keyless().start(capable);
    let address = format!("{}/absent", mock.url());

    let run =
        user.demo(&[], &[("LLAMACPP_BASE_URL", address.as_str()), ("LOCAL_MODEL_DIR", "models")]);

    run.assert_code(2);
    assert_contains(&run.stderr, "cannot load models/smollm3-Q4_K_M.gguf");
}
