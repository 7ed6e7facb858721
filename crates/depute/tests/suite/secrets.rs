//! Denied files and keys, as commands meet them.

use std::fs;

use depute_testkit::{Mock, Project};
use serde_json::json;

use crate::conflicts::merge;
use crate::script::*;
use crate::site::Site;

const DENY: [&str; 4] = ["--deny", "Read(secrets/**)", "--deny", "Read(**/*.pem)"];
const SEARCH: &str = "grep -rh word= . --exclude-dir=.git";

fn with_secrets() -> impl Iterator<Item = Site> {
    Site::each(&[]).inspect(|site| {
        site.project
            .write(".gitignore", "ignored\n")
            .write("notes", "word=plain\n")
            .write("secrets/prod.yml", "word=private\n")
            .write("app/tls.pem", "word=private\n")
            .git_init()
            .write("untracked.pem", "word=private\n")
            .write("ignored/dev.pem", "word=private\n");
    })
}

#[test]
fn a_denial_holds_for_tracked_files_and_wildcards_and_in_worktrees() {
    for site in with_secrets() {
        let [found] = site.results(&DENY, [SEARCH]);
        let parents = format!("cd {}; {SEARCH}", site.project.workspace().display());
        for text in site.results_in_worktree(&DENY, [SEARCH, &parents]).iter().chain([&found]) {
            assert!(text.contains("word=plain") && !text.contains("private"), "{text}");
        }
    }
}

#[test]
fn a_commit_of_everything_leaves_denied_files_as_they_were() {
    for site in with_secrets() {
        let [result] =
            site.results(&DENY, ["echo more >> notes; git add -A && git commit -qam more"]);
        assert_eq!(result, "(no output)");
        assert_eq!(site.sh("git show --format= --name-only"), "notes\n");
        assert_eq!(site.sh("git status --short; cat app/*"), "?? untracked.pem\nword=private\n");
    }
}

#[test]
fn a_dotenv_keeps_all_but_its_key() {
    // The key is replaced in any output, so the command turns it round.
    const SHOW: &str = ". ./.env; echo $DB_NAME; echo $OPENAI_API_KEY | rev";
    for site in Site::each(&[]) {
        let dotenv = format!("DB_NAME=orders\r\nexport OPENAI_API_KEY='{}x'\n", Project::KEY);
        site.project.write(".gitignore", ".env\n").git_init().write(".env", &dotenv);
        for [shown] in [site.results(&[], [SHOW]), site.results_in_worktree(&[], [SHOW])] {
            assert_eq!(shown.split_whitespace().collect::<Vec<_>>(), ["orders", "neddih"]);
        }
        assert_eq!(site.project.read(".env"), dotenv);
    }
}

#[test]
fn a_denied_file_that_the_user_saves_stays_hidden_from_a_running_command() {
    for site in with_secrets() {
        let top = site.project.workspace();
        let mock = Mock::start(move |request| {
            if request.turn() == 1 {
                fs::write(top.join("draft"), "word=private\n").unwrap();
                fs::rename(top.join("draft"), top.join("untracked.pem")).unwrap();
            }
            let server = format!(
                "(until [ -e go ]; do sleep 0.05; done; {SEARCH} > $TMPDIR/seen; touch over) &"
            );
            let wait = "touch go; until [ -e over ]; do sleep 0.05; done; cat $TMPDIR/seen";
            step(request, [bash(&server), bash("true"), bash(wait), say("Finished.")])
        });
        site.run(&mock, &DENY).assert_code(0);
        assert_eq!(root_results(&mock)[2], "word=plain\n");
    }
}

#[test]
fn a_rebase_brings_no_denied_file_into_the_childs_history() {
    for site in with_secrets() {
        let mock = Mock::start(|request| match request.is_child() {
            true => step(
                request,
                [
                    bash("echo child > notes"),
                    say("ok"),
                    bash("git ls-tree -r --name-only HEAD"),
                    say("ok"),
                ],
            ),
            false => step(
                request,
                [
                    task(json!({"prompt": "p", "isolation": "worktree"})),
                    bash("echo parent > notes"),
                    merge("a1", "rebase"),
                    task(json!({"prompt": "resolve", "task_id": "a1"})),
                    say("Finished."),
                ],
            ),
        });
        site.run(&mock, &DENY).assert_code(0);
        assert_contains(&root_results(&mock)[2], "now starts from your present files");
        let child = mock.requests().into_iter().rfind(|request| request.is_child()).unwrap();
        assert_eq!(child.results()[1], ".gitignore\napp/tls.pem\nnotes\nsecrets/prod.yml\n");
    }
}
