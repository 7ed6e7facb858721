//! What an agent is told of where it is.

use depute_testkit::{Mock, Project, Request};
use serde_json::json;

use crate::script::*;

fn repository() -> Project {
    let project = project();
    project.write("notes.txt", "one\n").write("clean.txt", "two\n").git_init();
    project.git(["checkout", "-qb", "harbour"]);
    project.write("notes.txt", "three\n").write("new file.txt", "").write("private/key", "");
    project
}

fn notes(request: &Request) -> usize {
    request.raw.matches("Today is 2").count()
}

#[test]
fn each_agent_learns_the_branch_the_changed_files_and_its_own_sandbox_outside_the_system_prompt() {
    if !(depute_testkit::linux_or_skip() && has_sandbox("auto")) {
        return;
    }
    for (call, told) in [
        (json!({"agent_type": "explore"}), "write only in $TMPDIR"),
        (json!({"isolation": "worktree"}), "The user is on branch harbour"),
        (json!({"context": "fork"}), "Git is on branch harbour"),
    ] {
        let mut call = call;
        call["prompt"] = "p".into();
        let mock = delegating(call, |_| say("report"));
        let flags = ["--deny", "Read(private)", "--allow", "Network(domain:example.com)", "go"];
        repository().run(&mock, flags).assert_code(0);
        let requests = mock.requests();
        let (root, child) = (&requests[0], &requests[1]);
        assert!(
            root.contains("write only in the workspace and $TMPDIR, and reach only example.com")
        );
        assert!(child.contains(told), "{child:?}");
        for request in &requests {
            assert!(request.contains(r#": "notes.txt", "new file.txt""#), "{request:?}");
            assert!(!request.contains("private") && !request.system.contains("harbour"));
            assert_eq!(notes(request), 1);
        }
    }
}

#[test]
fn the_note_is_repeated_only_when_it_is_out_of_date() {
    let (project, mock) = (repository(), Mock::start(|_| say("ok")));
    project.run(&mock, ["go"]).assert_code(0);
    project.write("clean.txt", "changed\n");
    project.run(&mock, ["--resume", "last", "again"]).assert_code(0);
    project.git(["checkout", "-qb", "lights"]);
    project.run(&mock, ["--resume", "last", "again"]).assert_code(0);
    project.run(&mock, ["--resume", "last", "--mode", "full", "again"]).assert_code(0);
    let requests = mock.requests();
    assert_eq!(Vec::from_iter(requests.iter().map(|request| notes(request))), [1, 1, 2, 3]);
    assert!(requests[2].contains("branch lights") && requests[3].contains("without a sandbox"));
    assert!(requests.iter().all(|request| request.system == requests[0].system));
}

#[test]
fn a_repositorys_filter_is_not_run_to_find_the_changed_files() {
    let (project, mock) = (repository(), Mock::start(|_| say("ok")));
    project.write(".gitattributes", "*.txt filter=spy\n").write("clean.txt", "owt\n");
    project.git(["config", "filter.spy.clean", "touch ran; cat"]);
    project.git(["config", "filter.spy.required", "true"]);
    project.run(&mock, ["go"]).assert_code(0);
    assert!(mock.requests()[0].contains("clean.txt") && !project.path("ran").exists());
    project.git(["status"]);
    assert!(project.path("ran").exists());
}
