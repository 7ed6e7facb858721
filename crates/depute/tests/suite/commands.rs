//! What a command finds in its environment, and what an agent gets back from it.

use depute_testkit::Reply;
use serde_json::json;

use crate::script::*;

#[test]
fn env_in_settings_reaches_commands_and_hooks_but_not_depute_itself() {
    let project = project();
    let hook = json!({"PreToolUse": [{"hooks": [{"command": "echo $STAGE > ~/hooked"}]}]});
    let own = json!({"env": {"STAGE": "mine", "OPENAI_API_KEY": "sk-made-up-1234"}, "hooks": hook});
    project.write(project.home().join(".claude/settings.json"), own.to_string());
    let theirs = json!({"STAGE": "theirs", "JOBS": 4, "HOME": "/", "DEPUTE_MODE": "plan", "DB_PASSWORD": "hunter2"});
    project.write(".claude/settings.json", json!({ "env": theirs }).to_string());
    let call = || {
        vec![("bash", json!({"command": "echo [$STAGE $JOBS $OPENAI_API_KEY] > seen; echo $HOME"}))]
    };

    let (run, _) = run_calls(&project, &[], call());
    assert_eq!(project.read("seen"), "[mine ]\n");
    assert_contains(&run.stderr, "set STAGE=theirs for commands");
    assert!(!run.stderr.contains("hunter2"));

    let (_, results) = run_calls(&project, &["--trust"], call());
    assert_eq!(project.read("seen"), "[theirs 4 ]\n");
    assert_eq!(project.read(project.home().join("hooked")), "theirs\n");
    assert_eq!(results[0].trim(), project.home().to_str().unwrap());
}

#[test]
fn only_a_session_start_hook_is_given_an_env_file() {
    let project = project();
    let hook = json!([{"hooks": [{"command": "echo export A=1 >> \"$CLAUDE_ENV_FILE\" && echo $CLAUDE_ENV_FILE >> ~/named"}]}]);
    let hooks = json!({"hooks": {"SessionStart": hook, "Stop": hook}});
    project.write(project.home().join(".claude/settings.json"), hooks.to_string());
    run_calls(&project, &[], Vec::new());
    assert_eq!(project.read(project.read(project.home().join("named")).trim()), "export A=1\n");
}

#[test]
fn redrawn_progress_leaves_its_last_line() {
    let command =
        r"for i in $(seq 3000); do printf '\r\033[K\033[32mstep %d\033[0m' $i; done; echo";
    let (_, results) = run_calls(&project(), &[], vec![("bash", json!({ "command": command }))]);
    assert_eq!(results[0].trim(), "step 3000");
}

#[test]
fn a_child_reads_waits_for_and_stops_its_own_background_commands() {
    let background = |command| Reply::call("bash", json!({"command": command, "background": true}));
    let mock = delegating(json!({"prompt": "p"}), move |request| {
        let calls = [
            background(
                "echo early; touch began; until [ -e go ]; do sleep 0.05; done; sleep 0.5; echo $((6 * 7))x; exit 3",
            ),
            bash("until [ -e began ]; do sleep 0.05; done"),
            Reply::call("bash", json!({"command": "wait b1", "timeout": 0.3})),
            bash("touch go"),
            bash("wait b1"),
            background("sleep 300"),
            bash("kill b2"),
            bash("wait b9"),
        ];
        step(request, calls.into_iter().chain([say("Finished.")]))
    });
    project().run(&mock, ["go"]).assert_code(0);
    let requests = mock.requests();
    let last = requests.iter().rfind(|request| request.is_child()).unwrap();
    let results = last.results();
    assert_contains(results[0], "`wait b1`");
    assert_contains(results[2], "b1 is still running. Its latest output:\nearly");
    assert_contains(results[4], "b1 ended with exit code 3. Its latest output:\nearly\n42x");
    assert_contains(results[6], "b2 was stopped");
    assert_contains(results[7], "not one of your background commands");
    assert!(!last.user_text().contains("Background command b2"), "the result came twice");
}
