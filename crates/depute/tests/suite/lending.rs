//! The ignored files that a worktree has from its parent.

use depute_testkit::Mock;
use serde_json::json;

use crate::script::*;
use crate::site::{Site, results_of};

/// `deps` is large enough to be overlaid, and `small` is copied.
fn installed() -> impl Iterator<Item = Site> {
    Site::each(&[]).inspect(|site| {
        site.project.write(".gitignore", "deps\nsmall\n").write("source", "child's\n").git_init();
        site.sh("mkdir -p deps/lib small; cd deps; seq 2100 | xargs touch
                 echo lent | tee lib/a lib/b ../small/a");
    })
}

#[test]
fn what_a_child_does_to_lent_files_stays_in_its_checkout() {
    for site in installed() {
        // Only root can give a file away. The sandbox has no id for such an owner.
        site.sh("chgrp 4711 deps/lib deps/lib/a || true");
        let top = site.project.workspace();
        let [changed, seen] = site.results_in_worktree(
            &[],
            [
                "echo own | tee -a deps/lib/a small/a > deps/lib/new && rm deps/lib/b",
                &format!("cd {} && cat deps/lib/* small/a", top.display()),
            ],
        );
        assert_eq!(changed, "(no output)");
        assert!(seen.starts_with("lent\nown\nown\nlent\nown\n"), "{seen}");
        assert_eq!(site.sh("cat deps/lib/* small/a"), "lent\nlent\nlent\n");
    }
}

#[test]
fn lent_files_are_not_the_childs_work() {
    for site in installed() {
        assert_eq!(site.results_in_worktree(&[], ["cat deps/lib/a small/a"]), ["lent\nlent\n"]);
        assert_eq!(site.project.depute(["worktrees", "--json"]).json(), json!([]));
    }
}

#[test]
fn file_tools_and_a_childs_child_see_what_commands_see() {
    for site in installed() {
        let isolated = |prompt| task(json!({"prompt": prompt, "isolation": "worktree"}));
        let mock = Mock::start(move |request| match request.task() {
            "" => step(request, [isolated("child"), say("Finished.")]),
            "child" => step(
                request,
                [
                    bash("cat deps/lib/a"),
                    read("deps/lib/a"),
                    write("deps/lib/a", "patched\n"),
                    bash("cat deps/lib/a"),
                    isolated("grandchild"),
                    say("Finished."),
                ],
            ),
            _ => step(request, [bash("cat deps/lib/*"), say("Finished.")]),
        });
        site.run(&mock, &["--max-depth", "2"]).assert_code(0);
        assert!(mock.requests()[1].contains("It has your parent's installed packages."));
        let results = results_of(&mock, "child");
        assert_contains(&results[1], "lent");
        assert_eq!(results[3], "patched\n");
        assert_eq!(results_of(&mock, "grandchild"), ["patched\nlent\n"]);
        assert_eq!(site.project.read("deps/lib/a"), "lent\n");
    }
}

#[test]
fn what_the_parent_builds_later_does_not_pass_for_the_childs() {
    const MAKE: &str = "[ deps/out -nt source ] || cp source deps/out; cat deps/out";
    for site in installed() {
        let out = site.project.path("deps/out");
        let mock = delegating(json!({"prompt": "p", "isolation": "worktree"}), move |request| {
            if request.turn() == 1 {
                std::fs::write(&out, "parent's\n").unwrap();
            }
            step(request, [bash("sleep 0.05"), bash(MAKE), say("Finished.")])
        });
        site.run(&mock, &[]).assert_code(0);
        assert_eq!(results_of(&mock, "p")[1], "child's\n");
    }
}

#[test]
fn a_worktree_has_a_temporary_folder_of_its_own() {
    const CLAIM: &str = "mkdir $TMPDIR/suite";
    for site in installed() {
        let mock = Mock::start(|request| {
            let child = task(json!({"prompt": "p", "isolation": "worktree"}));
            let steps = [bash(CLAIM)].into_iter().chain((!request.is_child()).then_some(child));
            step(request, steps.chain([say("Finished.")]))
        });
        site.run(&mock, &[]).assert_code(0);
        assert_eq!(results_of(&mock, "p"), ["(no output)"]);
    }
}
