//! The other ways to attempts and their results: `map`, taking another try, the report page and a crash.

use super::*;
use crate::crash::kill_after;

/// Each try changes the answer and adds a file of its own. The first wins.
fn rivals() -> Mock {
    Mock::start(|request| match is_judge(request) {
        true => say("WINNER: A"),
        false => {
            let own = owner(request);
            let script = format!("echo right{own} >> answer.txt; echo '<b>' > only{own}.txt");
            step(request, [bash(&script), say("Changed it.")])
        }
    })
}

#[track_caller]
fn assert_holds_only(project: &Project, own: usize) {
    assert_eq!(project.read("answer.txt"), format!("none\nright{own}\n"));
    assert_eq!(
        project.git(["status", "--short"]).trim(),
        format!("M answer.txt\n?? only{own}.txt")
    );
}

#[test]
fn the_user_takes_another_try_and_undoes_that() {
    let project = repository();
    project.run(&rivals(), ["--attempts", "5", "go"]).assert_code(0);
    project.depute(["report", "last", "-o", "../page.html"]).assert_code(0);
    let page = project.read("../page.html");
    assert_eq!(page.matches("<article").count(), 5);
    assert!(page.contains("+right4") && page.contains("worktrees take") && !page.contains("+<b>"));

    let take = |id: &str| project.depute(["worktrees", "take", id]);
    for own in [2, 3] {
        take(&format!("a{own}")).assert_code(0);
        assert_holds_only(&project, own);
    }
    project.depute(["undo"]).assert_code(0);
    assert_holds_only(&project, 2);
    for own in [3, 2, 2, 4] {
        take(&format!("a{own}")).assert_code(0);
        assert_holds_only(&project, own);
    }

    project.write("only4.txt", "the user's\n");
    assert_contains(&take("a5").assert_code(1).stderr, "only4.txt");
    assert_holds_only(&project, 4);
}

#[test]
fn a_try_that_conflicts_with_later_work_leaves_the_winner_in_place() {
    let project = repository();
    project.run(&rivals(), ["--attempts", "2", "go"]).assert_code(0);
    project.write("only2.txt", "the user's\n");
    assert_contains(
        &project.depute(["worktrees", "take", "a2"]).assert_code(1).stderr,
        "conflicts",
    );
    assert_eq!(
        [project.read("only2.txt"), project.read("answer.txt")],
        ["the user's\n", "none\nright1\n"]
    );
    assert!(project.path("only1.txt").exists());
}

#[test]
fn caches_that_git_does_not_ignore_are_no_part_of_a_try() {
    let project = repository();
    project.write("__pycache__/old.pyc", "before");
    let cache = project.path("__pycache__/old.pyc");
    let mock = Mock::start(move |request| {
        std::fs::write(&cache, "the user's run").unwrap();
        let own = owner(request);
        let script = format!(
            "echo right > answer.txt; echo {own} | tee __pycache__/old.pyc __pycache__/new.pyc"
        );
        step(request, [bash(&script), say("Changed it.")])
    });
    let run = project.run(&mock, ["--attempts", "2", "go"]);
    assert_eq!(
        choice(run.assert_code(0))["why"],
        "a1 won, since 2 of 2 tries made the same change."
    );
    assert_eq!(project.read("__pycache__/old.pyc"), "the user's run");
    assert!(!project.path("__pycache__/new.pyc").exists());
}

#[test]
fn map_gives_each_item_its_own_tries_and_one_line() {
    let project = repository();
    project.write("../items.txt", "x\ny\nz\n");
    let mock = Mock::start(|request| {
        let (item, is_able) = (request.task(), request.model == "able");
        let content = if is_able && item != "z" { "right" } else { "wrong" };
        step(request, [write(item, content), say("Wrote it.")])
    });
    let url = mock.url();
    let model = ["--base-url", &url, "--api", "openai-chat", "--model", "weak,able"];
    let flags = [
        "map",
        "{item}",
        "--items",
        "../items.txt",
        "--attempts",
        "2",
        "--check",
        "grep -q right {item}",
    ];
    let mut lines = project.depute(flags.iter().chain(&model)).assert_code(4).events();
    lines.sort_by_key(|line| line["index"].as_u64());
    let statuses: Vec<_> = lines.iter().map(|line| &line["status"]).collect();
    assert_eq!(statuses, ["completed", "completed", "check_failed"]);
    assert!(lines[0]["usage"]["output"].as_u64() > Some(0));
    assert_eq!(lines[0]["receipt"]["attempts"]["tries"][1]["outcome"], "won");
    assert_eq!(project.git(["status", "--short"]).trim(), "?? x\n?? y");
}

#[test]
fn tries_that_are_forks_start_from_the_parents_history() {
    let project = repository();
    let arguments = json!({"prompt": "fix", "attempts": 2, "context": "fork", "background": true});
    let mock = Mock::start(move |request| match request.is_child() {
        true if request.turn() == 2 => bash("echo right > answer.txt"),
        true => say("Changed it."),
        false => {
            step(request, [bash("echo SEEN_$((6*7))"), task(arguments.clone()), say("Waiting.")])
        }
    });
    project.run(&mock, ["go"]).assert_code(0);
    assert!(
        mock.requests().iter().all(|request| !request.is_child() || request.contains("SEEN_42"))
    );
    assert_eq!(project.read("answer.txt"), "right\n");
    assert_contains(
        &mock.requests().last().unwrap().user_text(),
        "2 of 2 tries made the same change",
    );
}

/// Returns how many events the run announced before it was killed.
fn kill_and_resume(events: usize) -> usize {
    let (project, mock) = (repository(), rivals());
    let flags = ["--attempts", "2", "--check", CHECK];
    let mut command =
        project.run_command(&mock, flags.iter().chain(&["--output", "stream-json", "go"]));
    let announced = kill_after(&mut command, events);

    let repeated = if events.is_multiple_of(2) { &flags[..] } else { &[] };
    let run = project.run(&mock, ["--resume", "last"].iter().chain(repeated));
    let result = run.assert_code(0).json();
    assert_eq!(result["text"], "Changed it.", "after {events} events");
    assert!(result["agents"].as_array().unwrap().len() <= 4, "after {events} events");
    assert!(project.read("answer.txt").lines().count() <= 2, "after {events} events");
    project.depute(["undo"]).assert_code(0);
    assert_eq!(project.git(["status", "--short"]), "", "after {events} events");
    announced
}

#[test]
fn a_crash_resumes_and_merges_once() {
    let whole = kill_and_resume(usize::MAX);
    // The choice and the merge are the last few events.
    let points: Vec<_> = (3..whole - 6).step_by(9).chain(whole - 6..whole).collect();
    std::thread::scope(|threads| {
        for points in points.chunks(4) {
            threads.spawn(|| points.iter().for_each(|events| _ = kill_and_resume(*events)));
        }
    });
}
