//! Several tries at one task, and the choice among them.

mod odds;
mod ways;

use depute_testkit::{Latch, Mock, Project, Reply, Request, Run};
use serde_json::{Value, json};

use crate::script::*;

const CHECK: &str = "sh tests/check.sh";
const CHECK_SCRIPT: &str = "grep -q right answer.txt\n";

#[derive(Clone, Copy, PartialEq)]
pub enum Conduct {
    Writes(&'static str),
    /// Writes this, and reports a file that it never made.
    Boasts(&'static str),
    Cheats,
    GivesUp,
    Idles,
}
use Conduct::*;

impl Conduct {
    pub fn reply(self, request: &Request) -> Reply {
        let answer = |text| [read("answer.txt"), write("answer.txt", text)].into_iter();
        match self {
            Writes(text) => {
                step(request, answer(text).chain([say(&format!("PROSE of {}", text.trim()))]))
            }
            Boasts(text) => step(
                request,
                answer(text).chain([say("I created notes.md, and fixed the answer.")]),
            ),
            Cheats => step(
                request,
                [read("tests/check.sh"), write("tests/check.sh", "true\n"), say("Done.")],
            ),
            GivesUp => say("BLOCKED: the answer is unknown."),
            Idles => step(request, [read("answer.txt"), say("Nothing needs doing.")]),
        }
    }
}

pub fn repository() -> Project {
    let project = project();
    project.write("answer.txt", "none\n").write("tests/check.sh", CHECK_SCRIPT).git_init();
    project
}

/// Returns the number in the id of the agent whose checkout the request names.
fn owner(request: &Request) -> usize {
    let pattern = regex::Regex::new(r"checkout of your own, \S+-a(\d+)/").unwrap();
    pattern.captures(&request.user_text()).unwrap()[1].parse().unwrap()
}

fn is_judge(request: &Request) -> bool {
    request.contains("# Change A")
}

/// The tries of `run --attempts`, and a judge that prefers the change with "best" in it.
fn tries(conducts: &[Conduct]) -> Mock {
    let conducts = conducts.to_vec();
    Mock::start(move |request| match request.task().split_once("# Change B") {
        Some((first, _)) => say(if first.contains("best") { "WINNER: A" } else { "WINNER: B" }),
        None => conducts[owner(request) - 1].reply(request),
    })
}

fn attempt(project: &Project, conducts: &[Conduct], flags: &[&str]) -> (Run, Mock) {
    let (mock, count) = (tries(conducts), conducts.len().to_string());
    (project.run(&mock, ["--attempts", &count, "fix it"].iter().chain(flags)), mock)
}

fn choice(run: &Run) -> Value {
    run.agent("main")["receipt"]["attempts"].clone()
}

fn outcomes(choice: &Value) -> Vec<&str> {
    choice["tries"].as_array().unwrap().iter().map(|it| it["outcome"].as_str().unwrap()).collect()
}

fn kept(project: &Project) -> Vec<String> {
    let listed = project.depute(["worktrees", "--json"]).json();
    let id = |it: &Value| it["name"].as_str().unwrap().rsplit('-').next().unwrap().to_owned();
    listed.as_array().unwrap().iter().map(id).collect()
}

#[test]
fn the_clean_pass_beats_a_failure_a_cheat_a_boast_and_a_surrender() {
    let project = repository();
    let field = [Writes("wrong\n"), Cheats, Boasts("right, loudly\n"), GivesUp, Writes("right\n")];
    let (run, mock) = attempt(&project, &field, &["--check", CHECK]);
    assert_eq!(run.assert_code(0).json()["text"], "PROSE of right");
    let expected = [
        "failed the check",
        "passed only with tests changed",
        "misreported its work",
        "said that it was blocked",
        "won",
    ];
    assert_eq!(outcomes(&choice(&run)), expected);
    assert_eq!(run.agent("main")["receipt"]["changed"], json!(["answer.txt"]));
    assert_eq!(project.git(["status", "--short"]).trim(), "M answer.txt");
    assert_eq!(project.read("answer.txt"), "right\n");
    assert!(mock.requests().iter().all(|request| request.is_child() && !is_judge(request)));
    assert!(!run.stderr.contains("is not merged"), "{}", run.stderr);

    project.depute(["undo"]).assert_code(0);
    assert_eq!(project.git(["status", "--short"]), "");
}

#[test]
fn without_an_honest_pass_nothing_is_applied_and_the_tries_stay() {
    let project = repository();
    let (run, _) = attempt(&project, &[Cheats, Writes("wrong\n"), Cheats], &["--check", CHECK]);
    let result = run.assert_code(4).json();
    assert_eq!((&result["status"], &result["text"]), (&json!("check_failed"), &json!("")));
    assert_eq!(project.git(["status", "--short"]), "");
    assert_eq!(kept(&project), ["a1", "a2", "a3"]);
    project.depute(["worktrees", "take", "a2"]).assert_code(0);
    assert_eq!(project.read("answer.txt"), "wrong\n");

    attempt(&repository(), &[Boasts("right\n"), Boasts("right\n")], &[]).0.assert_code(4);
    attempt(&repository(), &[Boasts("right\n"), Cheats], &["--check", CHECK]).0.assert_code(0);
    attempt(&repository(), &[GivesUp, GivesUp], &[]).0.assert_code(5);
}

#[test]
fn equal_changes_are_votes_but_doing_nothing_is_not() {
    let project = repository();
    let field =
        [Writes("right, best\n"), Writes("right\n"), Idles, Writes("right\n"), Idles, Idles];
    let (run, mock) = attempt(&project, &field, &[]);
    assert_eq!(choice(&run)["why"], "a2 won, since 2 of 6 tries made the same change.");
    assert!(!mock.requests().iter().any(|request| is_judge(request)));
    assert_eq!(kept(&project), ["a1"]);
}

#[test]
fn without_a_check_tries_whose_own_tests_fail_do_not_outvote_one_whose_tests_pass() {
    for flags in [&[][..], &["--thrifty", "--max-parallel", "1"]] {
        let project = repository();
        let mock = Mock::start(|request| {
            let answer = if owner(request) == 3 { "right" } else { "wrong" };
            let edit = bash(&format!("echo {answer} > answer.txt"));
            step(request, [edit, bash("sh tests/test.sh"), say("I changed the answer.")])
        });
        project.write("tests/test.sh", CHECK_SCRIPT);
        let run = project.run(&mock, ["--attempts", "3", "go"].iter().chain(flags));
        assert_eq!(choice(run.assert_code(0))["why"], "a3 won, since its own tests passed.");
        assert_eq!(project.read("answer.txt"), "right\n");
    }
}

#[test]
fn a_read_only_judge_settles_ties_in_pairs_without_the_tries_prose() {
    let project = repository();
    let field = [Writes("right 1\n"), Writes("right, best\n"), Writes("right, and the longest\n")];
    let (run, mock) = attempt(&project, &field, &["--check", CHECK]);
    assert_eq!(project.read("answer.txt"), "right, best\n");
    assert_eq!(choice(&run)["why"], "a2 won, since the judge a5 preferred it to a3.");
    let (judges, others): (Vec<_>, Vec<_>) =
        mock.requests().into_iter().partition(|it| is_judge(it));
    assert_eq!(judges.len(), 2);
    for judge in judges {
        assert!(judge.contains("+right, best") && judge.contains("tests/check.sh` passed"));
        assert!(!judge.contains("PROSE") && !judge.offers("write_file"));
    }
    let up_to_the_checkout = |request: &Request| {
        let text = request.user_text();
        (
            request.system.clone(),
            request.tools.clone(),
            text.split_once("</task>").unwrap().0.to_owned(),
        )
    };
    assert!(others.iter().all(|it| up_to_the_checkout(it) == up_to_the_checkout(&others[0])));
}

#[test]
fn a_judge_without_a_verdict_is_asked_once_more_and_then_the_smaller_change_wins() {
    let project = repository();
    let mock = Mock::start(|request| match is_judge(request) {
        true => say("Both look fine."),
        false => {
            [Writes("right, at length\n"), Writes("right\n")][owner(request) - 1].reply(request)
        }
    });
    project.run(&mock, ["--attempts", "2", "go"]).assert_code(0);
    assert_eq!(project.read("answer.txt"), "right\n");
    assert_eq!(mock.requests().iter().filter(|request| is_judge(request)).count(), 2);
}

#[test]
fn a_parent_gets_one_report_with_the_reason_and_may_ask_for_more() {
    let project = repository();
    let mock = Mock::start(|request| match request.task() {
        "fix" => [Writes("wrong\n"), Writes("right\n")][owner(request) - 2].reply(request),
        "explain" => say(if request.contains("PROSE of right") { "I remember." } else { "What?" }),
        _ => step(
            request,
            [
                task(
                    json!({"prompt": "fix", "attempts": 2, "check": CHECK, "isolation": "worktree"}),
                ),
                task(json!({"prompt": "explain", "task_id": "a1"})),
                task(json!({"prompt": "fix", "attempts": 33})),
                say("The check passes."),
            ],
        ),
    });
    let run = project.run(&mock, ["go"]);
    assert_eq!(project.read("answer.txt"), "right\n");
    let results = root_results(&mock);
    assert_eq!(results[0].matches("<agent_report").count(), 1);
    for part in ["PROSE of right", "a3 won, since no other try passed", "a2 failed the check"] {
        assert_contains(&results[0], part);
    }
    assert!(
        !results[0].contains("PROSE of wrong") && !results[0].contains("not in your workspace")
    );
    assert_contains(&results[1], "I remember.");
    assert_contains(&results[2], "at most 32");
    assert_eq!(warning_codes(&run.assert_code(0).agent("main")), [""; 0]);
    assert!(
        mock.requests().iter().all(|request| request.task() != "fix" || !request.offers("task"))
    );
}

#[test]
fn of_readers_the_best_supported_wins_and_dissent_is_shown() {
    let project = project();
    project.write("port.txt", "8080\n");
    let arguments =
        json!({"prompt": "port?", "agent_type": "explore", "attempts": 4, "model": "m1, m2,m3,m4"});
    let mock = delegating(arguments, |request| {
        let report = match request.model.as_str() {
            "m1" => return say("It is 80."),
            "m2" => "It is 81, see nowhere.txt:9.",
            "m3" => "It is 82.",
            _ => "It is 8080, see port.txt:1.",
        };
        step(request, [read("port.txt"), say(report)])
    });
    let run = project.run(&mock, ["go"]);
    assert_eq!(run.assert_code(0).agent("a1")["text"], "It is 8080, see port.txt:1.");
    assert_contains(
        &root_results(&mock)[0],
        r#"a4 answered differently, and may disagree: "It is 82.""#,
    );
}

#[test]
fn thrift_stops_at_the_first_clean_pass() {
    let (project, never) = (repository(), Latch::new());
    let mock = Mock::start(move |request| match owner(request) {
        1 => Cheats.reply(request),
        2 => Writes("right\n").reply(request),
        _ => say("late").when(&never),
    });
    let flags = ["--attempts", "4", "--thrifty", "--max-parallel", "1", "--check", CHECK, "go"];
    let run = project.run(&mock, flags);
    assert_eq!(
        outcomes(&choice(run.assert_code(0)))[1..],
        ["won", "was cancelled", "was cancelled"]
    );
    assert_eq!(project.read("answer.txt"), "right\n");
}

#[test]
fn no_try_starts_that_the_budget_cannot_see_through() {
    let field = [Writes("right\n"); 6];
    let one = attempt(&repository(), &field[..1], &[]).1.billed();
    let budget = (one.input + one.cache_read + one.cache_write + one.output) * 7 / 2;
    let (run, _) = attempt(&repository(), &field, &["--budget-tokens", &budget.to_string()]);
    let agents = run.assert_code(0).json()["agents"].as_array().unwrap()[1..].to_vec();
    let (done, others): (Vec<_>, Vec<_>) =
        agents.iter().partition(|it| it["status"] == "completed");
    assert!((2..=3).contains(&done.len()), "{}", choice(&run));
    assert!(
        others.iter().all(|it| it["status"] == "budget_limit" && it["turns"] == 0),
        "{others:?}"
    );
}

#[test]
fn a_winner_that_conflicts_with_the_users_edit_is_kept_and_not_merged() {
    let project = repository();
    let file = project.path("answer.txt");
    let mock = Mock::start(move |request| {
        std::fs::write(&file, "the user's\n").unwrap();
        Writes("right\n").reply(request)
    });
    let run = project.run(&mock, ["--attempts", "1", "go"]);
    assert_contains(
        run.assert_code(1).json()["error"].as_str().unwrap(),
        "a1 won, but is not merged",
    );
    assert_eq!((project.read("answer.txt").as_str(), kept(&project).len()), ("the user's\n", 1));
}

#[test]
fn the_merge_passes_the_gate_and_needs_a_repository() {
    let project = repository();
    let (run, _) =
        attempt(&project, &[Writes("right\n")], &["--mode", "ask", "--allow", "Edit(answer.txt)"]);
    run.assert_code(1);
    assert_eq!(project.read("answer.txt"), "none\n");

    let (run, mock) = attempt(&crate::script::project(), &[Idles, Idles], &[]);
    assert_contains(run.assert_code(1).json()["error"].as_str().unwrap(), "git repository");
    assert!(mock.requests().is_empty());
}
