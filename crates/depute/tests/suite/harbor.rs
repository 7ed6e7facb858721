//! The adapter in `bench/harbor`, run by Harbor's own command with a folder in place of each container.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use depute_testkit::{Mock, Project, Reply, Run, Running, linux_or_skip, skip_without};
use serde_json::{Value, json};

use crate::script::*;

/// Harbor's Python with a cleared environment, in which it neither reports its use nor downloads prices.
pub fn python(project: &Project) -> Option<Command> {
    let cache = env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .or(env::home_dir().map(|home| home.join(".cache")));
    let folder = cache.map(|cache| cache.join("depute-test-tools/harbor"));
    let Some(folder) = folder.filter(|folder| folder.join("ready").exists()) else {
        skip_without("the Harbor that .ci/install.d/harbor installs");
        return None;
    };
    let mut command = Command::new(folder.join("bin/python"));
    command.env_clear().current_dir(project.workspace()).env("HOME", project.home());
    command.env("PATH", "/usr/local/bin:/usr/bin:/bin").env("HARBOR_TELEMETRY", "0");
    command.env("LITELLM_LOCAL_MODEL_COST_MAP", "True");
    command.env("PYTHONPYCACHEPREFIX", folder.join("bytecode"));
    Some(command)
}

/// Adds a task whose reward is 1 if the shell command `verifier` succeeds.
fn add_task(project: &Project, name: &str, instruction: &str, seconds: u32, verifier: &str) {
    let file = |path: &str, text: &str| project.write(format!("tasks/{name}/{path}"), text);
    file("instruction.md", instruction);
    file("task.toml", &format!("[agent]\ntimeout_sec = {seconds}\n"));
    file("environment/Dockerfile", "FROM scratch\n");
    let script =
        format!("if {verifier}; then echo 1; else echo 0; fi >../logs/verifier/reward.txt");
    file("tests/test.sh", &format!("#!/bin/bash\n{script}\n"));
}

fn harbor_run(project: &Project, key_variable: &str, args: &[&str]) -> Option<Run> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR"));
    let modules = ["../../bench/harbor", "tests/clients"].map(|folder| source.join(folder));
    let mut command = python(project)?;
    command.env("PYTHONPATH", env::join_paths(modules).unwrap());
    command.env("STAND_IN_ROOTS", project.path("roots")).env(key_variable, Project::KEY);
    command.args(["-c", "from harbor.cli.main import app; app()"]);
    command.args(["run", "--yes", "--quiet", "--path", "tasks", "--job-name", "job"]);
    command.args(["--agent", "depute_agent:Depute", "--env", "harbor_stand_in:StandIn"]).args(args);
    Some(Running::start(&mut command).wait_up_to(Duration::from_secs(300)))
}

/// Harbor's result for a task, and the trajectory that it collected.
fn trial(project: &Project, name: &str) -> (Value, Value) {
    let mut folders = fs::read_dir(project.path("jobs/job")).unwrap().map(Result::unwrap);
    let folder = folders.find(|folder| folder.file_name().to_str().unwrap().starts_with(name));
    let folder = folder.unwrap().path();
    let json = |path| serde_json::from_slice(&fs::read(folder.join(path)).unwrap_or_default());
    (json("result.json").unwrap(), json("agent/trajectory.json").unwrap_or_default())
}

fn reward_and_error(result: &Value) -> Value {
    let reward = &result["verifier_result"]["rewards"]["reward"];
    json!([reward, result["exception_info"]["exception_type"]])
}

/// Packs a script as `scripts/release` packs the binary, which is too large to copy for each task.
fn archive(project: &Project, script: &str) -> &'static str {
    project.write("depute-1/bin/depute", format!("#!/bin/sh\n{script}\n"));
    let mut tar = Command::new("tar");
    tar.args(["-czf", "depute-1.tar.gz", "depute-1"]).current_dir(project.workspace());
    assert!(tar.status().unwrap().success());
    "binary=depute-1.tar.gz"
}

#[test]
fn harbor_scores_each_ending_and_gets_the_totals_but_never_logs_the_key() {
    if !linux_or_skip() {
        return;
    }
    let project = project();
    let (instruction, server) = ("/app needs $(a) 'server' -", "sleep 60");
    let is_up =
        "test -f ../outside && read p <server.pid && grep -q sleep /proc/$p/cmdline && kill $p";
    add_task(&project, "solved", instruction, 120, is_up);
    add_task(&project, "blocked", "GIVE_UP", 120, "false");
    add_task(&project, "limited", "GO_ROUND", 120, "true");
    add_task(&project, "looping", "REPEAT", 120, "true");
    add_task(&project, "silent", "NO_ANSWER", 120, "false");
    add_task(&project, "refused", "BAD_KEY", 120, "false");
    add_task(&project, "slow", "HANG", 15, "test -s sleep.pid && ! kill -0 $(cat sleep.pid)");
    let mock = Mock::builder().key(Project::KEY).start(move |request| {
        if request.is_child() {
            let start = request.user_text() + &request.system;
            let start = start.split('`').find(|code| code.starts_with("setsid")).unwrap();
            let start = start.replace("COMMAND", server);
            let command = format!("touch ../outside; env; {start} echo $! >server.pid; sleep 1");
            step(request, [bash(&command), say("It is up.")])
        } else if request.contains("GIVE_UP") {
            say("BLOCKED: it cannot be done.")
        } else if request.contains("GO_ROUND") && !request.calls_forbidden {
            bash(&format!("echo {}", request.turn()))
        } else if request.contains("REPEAT") && !request.calls_forbidden {
            bash("true")
        } else if request.contains("NO_ANSWER") {
            say("never").silent()
        } else if request.contains("BAD_KEY") {
            Reply::status(401, json!({"error": {"message": "no entry"}}))
        } else if request.contains("HANG") {
            bash("echo $$ >sleep.pid; exec sleep 100")
        } else {
            step(request, [task(json!({"prompt": "start it"})), say("Done.")])
        }
    });
    let binary = archive(&project, &format!("exec '{}' \"$@\"", env!("CARGO_BIN_EXE_depute")));
    let model = ["--model", "anthropic/claude-sonnet-5-6", "--base-url", &mock.url()];
    let options = ["--ak", binary, "--ak", "flags=--max-turns 8 --stall-timeout 3"];
    let Some(run) = harbor_run(&project, "ANTHROPIC_API_KEY", &[model, options].concat()) else {
        return;
    };
    run.assert_code(0);

    for (name, status, expected) in [
        ("solved", "completed", json!([1.0, null])),
        ("blocked", "blocked", json!([0.0, null])),
        ("limited", "turn_limit", json!([1.0, null])),
        ("looping", "stalled", json!([1.0, null])),
        ("silent", "stalled", json!([0.0, "ApiResponseStalledError"])),
        ("refused", "failed", json!([null, "AgentAuthenticationError"])),
        ("slow", "interrupted", json!([1.0, "AgentTimeoutError"])),
    ] {
        let (result, _) = trial(&project, name);
        assert_eq!(reward_and_error(&result), expected, "{result:#}");
        assert_eq!(result["agent_result"]["metadata"]["status"], status, "{result:#}");
    }
    let (result, trajectory) = trial(&project, "solved");
    assert_eq!(result["agent_info"]["version"], env!("CARGO_PKG_VERSION"));
    assert_contains(&trajectory["steps"].to_string(), instruction);
    let printed = project.read("roots/solved/logs/agent/result.json");
    let usage = &serde_json::from_str::<Value>(&printed).unwrap()["usage"];
    let totals = &result["agent_result"];
    // Harbor works this out for itself, from the steps of both agents.
    let (_, by_model) = totals["model_usage"].as_object().unwrap().iter().next().unwrap();
    assert_eq!(totals["n_input_tokens"], by_model["n_input_tokens"]);
    assert_eq!([&totals["n_output_tokens"], &by_model["n_output_tokens"]], [&usage["output"]; 2]);
    assert!(usage["cost_usd"].is_f64() && totals["cost_usd"] == usage["cost_usd"], "{totals}");

    // Harbor scrubs its own folder afterwards, but not the stand-in's files and its list of commands.
    let mut grep = Command::new("grep");
    grep.args(["-rlF", Project::KEY]).arg(project.workspace());
    assert_eq!(Running::start(&mut grep).wait().assert_code(1).stdout, "");
    assert!(!(run.stdout + &run.stderr).contains(Project::KEY));
}

#[test]
fn a_hosted_provider_gets_its_own_name_and_key_and_a_start_that_fails_is_an_error() {
    let project = project();
    add_task(&project, "only", "go", 120, "false");
    // This stands for depute, so nothing connects to the provider.
    let script = "case $1 in run) echo \"$DEPUTE_MODEL $MOONSHOT_API_KEY $*\" >seen; echo NO_START of the rate limiter >&2; exit 2;; esac";
    project.write("depute", format!("#!/bin/sh\n{script}\n"));
    let options = ["--ak", "binary=depute", "--ak", "disable_web_search=true", "--effort", "low"];
    let args = [&["--model", "moonshot/kimi-k3"][..], &options].concat();
    let Some(run) = harbor_run(&project, "MOONSHOT_API_KEY", &args) else { return };
    run.assert_code(0);
    let flags = "--output json --effort low --deny WebFetch --deny WebSearch --mode full";
    let expected = format!("kimi/kimi-k3 {} run {flags} -\n", Project::KEY);
    assert_eq!(project.read("roots/only/app/seen"), expected);
    let (result, _) = trial(&project, "only");
    assert_eq!(reward_and_error(&result), json!([0.0, "NonZeroAgentExitCodeError"]));
    assert_contains(result["exception_info"]["exception_message"].as_str().unwrap(), "NO_START");
}
