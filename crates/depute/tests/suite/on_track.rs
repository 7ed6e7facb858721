//! Replies that run away, calls and histories that a server rejects, and answers with no work behind them.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering};

use depute_testkit::{Api, Mock, Project, Reply, Request, Run, Template};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::script::*;

fn with_notes() -> Project {
    let project = project();
    project.write("a.txt", "ALPHA\n").write("b.txt", "BETA\n");
    project
}

/// Gives the replies by the number of the request, since a reply that was cut may leave no turn behind.
fn in_order(replies: Vec<Reply>) -> impl Fn(&Request) -> Reply + Send + Sync {
    let next = AtomicUsize::new(0);
    move |_| replies[next.fetch_add(1, Ordering::SeqCst).min(replies.len() - 1)].clone()
}

fn reads<'a>(paths: impl IntoIterator<Item = &'a str>) -> Reply {
    Reply::calls(paths.into_iter().map(|path| ("read_file", json!({ "path": path }))))
}

fn cycle() -> Reply {
    reads(["a.txt", "b.txt"].repeat(20))
}

fn is_tight(request: &Request) -> bool {
    request.body["parallel_tool_calls"] == false
        || request.body["tool_choice"]["disable_parallel_tool_use"] == true
}

fn tokens(run: &Run, kind: &str) -> u64 {
    run.json()["usage"][kind].as_u64().unwrap()
}

#[test]
fn a_cycle_of_calls_is_cut_and_then_one_call_at_a_time_is_enforced() {
    for api in Api::ALL {
        let ignoring = reads(["b.txt", "a.txt", "c.txt"]).thinking("signed").unending();
        let unlisted = Reply::call("glob", json!({"pattern": "a.*"}));
        let replies = vec![cycle().thinking("hm").unending(), ignoring, unlisted, say("done")];
        let mock = Mock::start(in_order(replies));
        let run = with_notes().run(&mock, ["--api", api.flag(), "go"]);
        assert_eq!(run.assert_code(0).json()["text"], "done");
        let requests = mock.requests();
        let results = requests[3].results();
        assert_eq!(results.len(), 4, "{api:?}: {results:?}");
        for (result, wanted) in results.iter().zip(["ALPHA", "BETA", "", "a.txt"]) {
            assert_contains(result, wanted);
        }
        assert!(!is_tight(&requests[0]) && requests[1..].iter().all(|it| is_tight(it)));
        assert!(requests[0].offers("glob") && !requests[1].offers("glob"));
        assert!(requests[1].offers("edit_file") && requests[1].tools == requests[2].tools);
        assert!(requests[3].offers("glob"), "a tool that it uses comes back");
        assert!(tokens(&run, "output") > 300, "{api:?}");
    }
}

#[test]
fn a_loop_in_text_reasoning_or_arguments_is_cut_and_is_no_answer() {
    let again = "Let me look again. ".repeat(2_000);
    let loops = [say(&again), Reply::default().thinking(&again), write("c.txt", &again)];
    // Each kind of loop and each protocol meet once, in agents that run side by side.
    std::thread::scope(|threads| {
        for (api, looping) in Api::ALL.iter().flat_map(|api| loops.iter().map(move |it| (api, it)))
        {
            threads.spawn(move || {
                let mock = Mock::start(in_order(vec![looping.clone().unending(), say("done")]));
                let project = project();
                let run = project.run(&mock, ["--api", api.flag(), "go"]);
                assert_eq!(run.assert_code(0).json()["text"], "done");
                let second = &mock.requests()[1];
                assert!(is_tight(second) && second.raw.matches("look again").count() <= 2);
                assert!(!project.path("c.txt").exists() && tokens(&run, "output") > 4_000);
            });
        }
    });
}

#[test]
fn endless_different_calls_are_cut_sooner_in_a_small_window() {
    for (window, kept) in [("200000", 80), ("8192", 8)] {
        let page = |offset| ("read_file", json!({"path": "a.txt", "offset": offset}));
        let mock =
            Mock::start(in_order(vec![Reply::calls((1..100).map(page)).unending(), say("done")]));
        with_notes().run(&mock, ["--context-window", window, "go"]).assert_code(0);
        assert_eq!(root_results(&mock).len(), kept);
    }
}

#[test]
fn wide_and_repetitive_work_is_not_suspected() {
    let job = |n| ("task", json!({"prompt": format!("job {n}")}));
    let table: String = (0..1_000).map(|n| format!("| {n} | yes | - |\n")).collect();
    let zeros = "0, 0, 0, 0\n".repeat(1_000);
    for reply in
        [Reply::calls((0..64).map(job)), reads(["a.txt"; 10]), say(&table), write("z", &zeros)]
    {
        // A suspected reply that breaks off is salvaged. Any other is asked for again.
        let mock = Mock::start(in_order(vec![reply.cut(), say("done")]));
        project().run(&mock, ["go"]).assert_code(0);
        let requests = mock.requests();
        assert_eq!((requests.len(), &requests[0].raw), (2, &requests[1].raw));
    }
}

#[test]
fn trouble_that_goes_on_ends_the_run_without_an_answer() {
    let looping = say(&"again ".repeat(2_000)).truncated();
    let mock = Mock::start(move |_| looping.clone());
    let result = project().run(&mock, ["go"]).json();
    assert_eq!((&result["status"], &result["text"]), (&json!("stalled"), &json!("")));
    assert_eq!(mock.requests().len(), 4);

    let mock = Mock::start(|request| match request.turn() {
        0 => cycle(),
        turn => read(["a.txt", "b.txt"][turn % 2]),
    });
    assert_eq!(with_notes().run(&mock, ["go"]).json()["status"], "stalled");
}

#[test]
fn tight_asking_survives_a_resume_gives_back_what_is_asked_for_and_ends_with_the_model() {
    let (project, mock) = (with_notes(), Mock::start(in_order(vec![cycle(), say("done")])));
    let last_after = |args: &[&str]| {
        project.run(&mock, args).assert_code(0);
        mock.requests().pop().unwrap()
    };
    assert!(!last_after(&["go"]).offers("task"));
    let resumed = last_after(&["--resume", "last", "more"]);
    assert!(is_tight(&resumed) && !resumed.offers("task"));
    let asked = last_after(&["--resume", "last", "again, with a subtask"]);
    assert!(is_tight(&asked) && asked.offers("task") && !asked.offers("todo"));
    let other = last_after(&["--resume", "last", "--model", "other", "more"]);
    assert!(!is_tight(&other) && other.offers("todo"));
}

#[test]
fn only_the_agent_in_trouble_is_asked_tightly_and_a_teammate_keeps_its_mail() {
    let mock = delegating(json!({"prompt": "p", "name": "mate"}), |request| {
        step(request, [cycle(), say("done")])
    });
    with_notes().run(&mock, ["go"]).assert_code(0);
    let tight: Vec<_> = mock.requests().into_iter().filter(|it| is_tight(it)).collect();
    assert!(!tight.is_empty());
    assert!(tight.iter().all(|it| it.is_child() && it.offers("send") && it.offers("board")));
}

#[test]
fn a_server_that_refuses_the_option_for_one_call_is_asked_without_it() {
    let mock = Mock::start(|request| match is_tight(request) {
        true => Reply::status(422, json!({"message": "Extra inputs are not permitted"})),
        false => step(request, [cycle(), reads(["a.txt", "b.txt"]), say("done")]),
    });
    with_notes().run(&mock, ["go"]).assert_code(0);
    assert_eq!(root_results(&mock).len(), 3);
}

#[test]
fn a_rejected_call_is_explained_to_the_model_until_that_is_no_use() {
    let groq =
        json!({"message": "WHY", "code": "tool_use_failed", "failed_generation": "context length"});
    let saying = |words: &str| json!({ "message": format!("{words} WHY") });
    let errors: [(u16, Value); 5] = [
        (400, groq.clone()),
        (200, groq),
        (
            500,
            saying("The model produced output that does not match the expected peg-native format"),
        ),
        (500, saying("error parsing tool call: raw='{'")),
        (200, saying("unexpected tokens remaining in message header")),
    ];
    for (status, error) in errors {
        let body = json!({ "error": error });
        let framed = if status == 200 { format!("data: {body}\n\n") } else { body.to_string() };
        let rejection = Reply::status(status, framed);
        let mock = Mock::start(in_order(vec![rejection.clone(), say("done")]));
        project().run(&mock, ["go"]).assert_code(0);
        assert!(is_tight(&mock.requests()[1]) && mock.requests()[1].contains("WHY"), "{body}");

        let mock = Mock::start(move |_| rejection.clone());
        let run = project().run(&mock, ["go"]);
        assert_contains(run.assert_code(1).json()["error"].as_str().unwrap(), "WHY");
        assert!(mock.requests().len() == 4 && tokens(&run, "input") > 0);
    }
}

#[test]
fn each_template_is_learnt_from_its_errors_and_loses_nothing() {
    for template in [Template::Mistral, Template::MistralCommon, Template::Gemma, Template::Llama] {
        let todo = json!({"items": [{"content": "tidy", "status": "in_progress"}]});
        let mock = Mock::builder().template(template).start(in_order(vec![
            Reply::call("todo", todo).and_text("First a plan."),
            reads(["a.txt", "b.txt"]),
            Reply::raw_call("bash", "{\"command\": \"ech"),
            bash("echo GAMMA"),
            bash("true"),
            say("done"),
        ]));
        let run = with_notes().run(&mock, ["go"]);
        assert_eq!(run.assert_code(0).json()["text"], "done", "{template:?}");
        let last = mock.requests().pop().unwrap();
        for kept in ["You are depute", "ALPHA", "BETA", "b.txt", "GAMMA", "Reminder: your todo"] {
            assert!(last.contains(kept), "{template:?}: {kept}");
        }
    }
}

#[test]
fn a_small_window_is_learnt_once_for_the_whole_tree() {
    // This server counts the reply's room too, and more tokens than depute expects.
    let is_over = |it: &Request| it.tokens() * 3 / 2 + it.max_output_tokens.unwrap() > 4_096;
    let mock = Mock::start(move |request| match request.is_child() {
        _ if is_over(request) => Reply::status(
            400,
            json!({"error": {"message": "This model's maximum context length is 4096 tokens."}}),
        ),
        true => say("found"),
        false => step(request, [task(json!({"prompt": "p"})), say("done")]),
    });
    let run = project().run(&mock, ["go"]);
    assert_eq!(run.assert_code(0).agent("a1")["text"], "found");
    let requests = mock.requests();
    assert!(requests[0].offers("board") && !requests[1].offers("board"));
    assert!(requests[1..].iter().all(|it| it.max_output_tokens < Some(4_096)));
}

#[test]
fn a_root_that_did_nothing_is_nudged_once_and_only_if_there_was_work() {
    let requests_for = |project: &Project, replies, args: &[&str]| {
        let mock = Mock::start(in_order(replies));
        project.run(&mock, args);
        mock.requests().len()
    };
    let talk = || vec![say("That is easy.")];
    for (prompt, requests) in
        [("Fix the typo in a.txt", 2), ("Which file in this repo says BETA?", 2), ("hello", 1)]
    {
        assert_eq!(requests_for(&with_notes(), talk(), &[prompt]), requests, "{prompt}");
    }
    assert_eq!(requests_for(&with_notes(), vec![say("BLOCKED: no.")], &["Fix a.txt"]), 1);
    assert_eq!(requests_for(&with_notes(), talk(), &["--mode", "plan", "Fix a.txt"]), 1);

    let project = with_notes();
    assert_eq!(requests_for(&project, vec![read("a.txt"), say("ok")], &["Read a.txt"]), 2);
    assert_eq!(requests_for(&project, talk(), &["--resume", "last", "Which word is in a.txt?"]), 1);
    assert_eq!(requests_for(&project, talk(), &["--resume", "last", "Now delete a.txt"]), 2);
}

#[test]
fn a_stream_that_broke_stalled_or_was_interrupted_is_counted() {
    let half_said = || say(&(0..1_000).map(|n| format!("w{n} ")).collect::<String>());
    for api in Api::ALL {
        for broken in [half_said().cut(), half_said().error_midstream(), half_said().unending()] {
            let mock = Mock::start(in_order(vec![broken, say("done")]));
            let run = project().run(&mock, ["--api", api.flag(), "--stall-timeout", "1", "go"]);
            assert!(tokens(run.assert_code(0), "output") > 700, "{api:?}");
        }
    }
    let (project, mock) = (project(), Mock::start(move |_| half_said().unending()));
    let mut command = project.run_command(&mock, ["--output", "stream-json", "go"]);
    let mut process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains("w400")));
    kill_process(Pid::from_child(&process), Signal::INT).unwrap();
    lines.for_each(drop);
    process.wait().unwrap();
    let shown = project.depute(["show", "last", "--json"]);
    assert!(tokens(&shown, "output") > 500 && tokens(&shown, "input") > 500);
}
