//! What small and open models send is read as they meant it, or is not taken for an answer.

use depute_testkit::{Api, Mock, Project, Reply, Run};
use serde_json::{Value, json};

use crate::script::*;

const WRITE: &str = r#"<tool_call>{"name": "Write", "arguments": {"path": "out.txt", "content": "made"}}</tool_call>"#;

fn scripted(replies: impl Fn() -> Vec<Reply> + Send + Sync + 'static) -> Mock {
    Mock::start(move |request| step(request, replies()))
}

fn run_saying(project: &Project, prompt: &str, text: String) -> Run {
    project.run(&scripted(move || vec![say(&text)]), [prompt])
}

#[test]
fn reasoning_in_tags_is_streamed_as_reasoning_and_not_sent_back_on_any_protocol() {
    for api in Api::ALL {
        let mock = scripted(|| {
            vec![bash("true").and_text("<think>MUSING</think>"), say("<think>MUSING</think>\n\n42")]
        });
        let run = project().run(&mock, ["--api", api.flag(), "--output", "stream-json", "go"]);
        let events = run.assert_code(0).events();
        let streamed = |kind: &str| -> String {
            let pieces = events.iter().filter(|event| event["type"] == kind);
            pieces.filter_map(|event| event["text"].as_str()).collect()
        };
        assert_eq!(
            [streamed("thinking_delta"), streamed("text_delta")],
            ["MUSINGMUSING", "42"],
            "{api:?}"
        );
        assert_eq!(events.last().unwrap()["text"], "42");
        assert!(!mock.requests()[1].raw.contains("MUSING"), "{api:?}");
        assert_eq!(mock.rejections(), [""; 0]);
    }
}

#[test]
fn reasoning_is_no_part_of_a_report_with_a_schema() {
    let schema = json!({"type": "object", "required": ["name", "arguments"]});
    let report = r#"{"name": "bash", "arguments": {"command": "ls"}}"#;
    let mock = delegating(json!({"prompt": "p", "schema": schema}), move |_| {
        say(&format!("MUSING\n</think>\n{report}"))
    });
    let child = project().run(&mock, ["go"]).agent("a1");
    assert_eq!((&child["status"], &child["turns"]), (&json!("completed"), &json!(1)));
    assert!(!root_results(&mock)[0].contains("MUSING"));
}

#[test]
fn reasoning_alone_is_no_answer_even_after_earlier_words() {
    let mock = scripted(|| vec![bash("true").and_text("Starting."), say("<think>Next, the")]);
    assert_eq!(project().run(&mock, ["go"]).json()["status"], "failed");
}

#[test]
fn tags_that_the_user_asks_for_stay_in_the_answer() {
    let text = "<reasoning>Six sevens.</reasoning>\n42";
    let answer = |prompt| run_saying(&project(), prompt, text.to_owned()).json()["text"].clone();
    assert_eq!(answer("6*7? Explain in <reasoning> tags."), text);
    assert_eq!(answer("6*7?"), "42");
}

#[test]
fn an_announcement_of_a_call_that_is_only_in_the_reasoning_is_no_answer() {
    let text = format!("<think>{WRITE}</think>Let me create the file.");
    assert_eq!(run_saying(&project(), "go", text).json()["status"], "failed");
}

#[test]
fn a_call_after_any_sentence_runs_once_the_model_is_known_to_write_its_calls() {
    let after_words = |name| format!("Bien.\n{}", WRITE.replace("out.txt", name));
    let mock = scripted(move || {
        vec![say(&after_words("1.txt")), say(WRITE), say(&after_words("2.txt")), say("Fini.")]
    });
    let project = project();
    project.run(&mock, ["go"]).assert_code(0);
    let made = ["1.txt", "out.txt", "2.txt"].map(|name| project.path(name).exists());
    assert_eq!(made, [false, true, true]);
}

#[test]
fn a_written_call_becomes_a_real_one_on_any_protocol_and_its_invented_result_goes() {
    for api in Api::ALL {
        let mock = scripted(|| {
            vec![say(&format!("I'll write it.\n{WRITE}\nINVENTED")).thinking("hm"), say("Done.")]
        });
        let project = project();
        project.run(&mock, ["--api", api.flag(), "go"]).assert_code(0);
        assert_eq!(project.read("out.txt"), "made");
        let next = &mock.requests()[1];
        assert_eq!(next.messages[1].calls[0].name, "write_file");
        assert_eq!(next.messages[1].text, "I'll write it.");
        assert!(!next.raw.contains("INVENTED"), "{api:?}");
        assert_eq!(mock.rejections(), [""; 0]);
    }
}

#[test]
fn rules_and_tool_lists_judge_the_tool_that_really_runs() {
    let project = project();
    let mock = scripted(|| vec![say(WRITE), say("It was refused.")]);
    project.run(&mock, ["--deny", "Edit(out.txt)", "go"]);
    assert_contains(&root_results(&mock)[0], "Error");
    let mock = delegating(json!({"prompt": "p", "agent_type": "explore"}), |request| {
        let call = Reply::call("Write", json!({"path": "out.txt", "content": "made"}));
        step(request, [call, say(WRITE)])
    });
    assert_eq!(project.run(&mock, ["go"]).agent("a1")["status"], "failed");
    assert!(!project.path("out.txt").exists());
}

#[test]
fn a_call_that_is_quoted_shown_or_cut_off_never_runs() {
    let project = project();
    project.write("notes.md", WRITE);
    for (echo, status) in [("", "failed"), ("The file contains:\n", "completed")] {
        let mock = scripted(move || vec![read("notes.md"), say(&format!("{echo}{WRITE}"))]);
        assert_eq!(project.run(&mock, ["go"]).json()["status"], status);
    }
    assert_eq!(run_saying(&project, WRITE, WRITE.to_owned()).json()["status"], "failed");
    let example = format!("For example:\n```\n{WRITE}\n```");
    assert_eq!(
        run_saying(&project, "How?", example.clone()).assert_code(0).json()["text"],
        example
    );
    let mock = scripted(|| vec![say(WRITE).truncated()]);
    assert_eq!(project.run(&mock, ["go"]).json()["status"], "failed");
    assert!(!project.path("out.txt").exists());
}

#[test]
fn a_call_shown_in_place_of_the_work_is_no_success() {
    let example = || say(&format!("For example:\n```\n{WRITE}\n```\nThe file now exists."));
    let project = project();
    let run = project.run(&scripted(move || vec![example()]), ["Create out.txt"]);
    assert_contains(run.assert_code(1).json()["error"].as_str().unwrap(), "tool calls as text");
    assert!(!project.path("out.txt").exists());

    let mock = scripted(move || vec![example(), write("out.txt", "other"), example()]);
    project.run(&mock, ["Create out.txt"]).assert_code(0);
    assert_eq!(project.read("out.txt"), "other");
}

#[test]
fn silence_after_a_broken_call_does_not_make_it_the_answer() {
    let mock =
        scripted(|| vec![say("<tool_call>{\"name\": \"bash\", \nAll done."), say("See above.")]);
    assert_eq!(project().run(&mock, ["go"]).json()["status"], "failed");
}

#[test]
fn near_misses_in_names_and_arguments_are_read_as_meant() {
    let project = project();
    project.write("a.txt", "one\n");
    let path = || json!({"path": "a.txt"});
    let calls: Vec<(&str, Value)> = vec![
        ("Read", json!({"file_path": "a.txt"})),
        ("functions.read_file", json!({"Path": "a.txt", "offset": "", "limit": "None"})),
        ("read_file<|channel|>commentary", json!({"arguments": path()})),
        ("READ_FILE", json!({"name": "read_file", "parameters": path().to_string()})),
        ("readFile", json!([path()])),
        ("Grep", json!({"pattern": "one", "path": "", "glob": "null", "files_only": "False"})),
        ("shell", json!({"command": "cat a.txt", "background": "False", "timeout": "9"})),
    ];
    for result in run_calls(&project, &[], calls).1 {
        assert!(result.contains("one") && !result.contains("Error"), "{result}");
    }
}

#[test]
fn an_object_is_the_content_of_a_json_file_only_and_errors_name_the_argument() {
    let project = project();
    let calls = vec![
        ("write_file", json!({"file_path": "a.json", "content": {"z": 1, "a": [true]}})),
        ("write_file", json!({"path": "a.py", "content": {"z": 1}})),
        ("read_file", json!({"path": "a.json", "limit": "many"})),
        ("write_file", json!({"path": "empty", "content": ""})),
    ];
    let (_, results) = run_calls(&project, &[], calls);
    assert_eq!(project.read("a.json"), "{\n  \"z\": 1,\n  \"a\": [\n    true\n  ]\n}\n");
    assert_contains(&results[1], "wrong arguments: `content`: ");
    assert_contains(&results[2], "wrong arguments: `limit`: ");
    assert_eq!(project.read("empty"), "");
}

#[test]
fn an_invented_task_id_starts_a_child_unless_it_may_mean_a_real_one() {
    let mock = Mock::start(|request| {
        let with_id = |id: &str| ("task", json!({"prompt": "p", "task_id": id}));
        let first = Reply::calls(["task_1", "task_1"].map(with_id));
        let later = Reply::calls(["A1", "agent-2", "a9", "3f2a-77c1-9b0e-4d11"].map(with_id));
        if request.is_child() { say("Done.") } else { step(request, [first, later, say("Done.")]) }
    });
    project().run(&mock, ["go"]).assert_code(0);
    let results = root_results(&mock);
    let with = |text: &str| results.iter().map(|it| it.contains(text)).collect::<Vec<_>>();
    assert_eq!(with("a new one was started"), [true, true, false, false, false, true]);
    assert_eq!(with("is not one of your sub-agents"), [false, false, true, true, true, false]);
}
