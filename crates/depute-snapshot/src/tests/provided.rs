use std::path::PathBuf;

use super::fixture::{Fixture, paths, sh};
use crate::{BaseCache, Worktrees};

const LIST: &str = "find . -name .git -prune -o ! -type d ! -name '.*ignore' ! -name '.*include' -print | LC_ALL=C sort";
const COPIED: &str = "./.env\n./local/link\n./local/run\n";

fn with_ignored_files() -> (Fixture, Worktrees) {
    let fixture = Fixture::committed(
        r"printf '.env*\nlocal/\nnode_modules/\n*.log\n' > .gitignore
          printf '.env*\nlocal/\n!local/big\n' > .worktreeinclude",
    );
    fixture.sh(
        "mkdir -p local/own node_modules/pad; echo made-up-12345 > .env.key; mkfifo local/pipe
        echo setting | tee .env local/run local/big local/own/x node_modules/pad/.env a.log
        chmod +x local/run; ln -s run local/link",
    );
    let worktrees = fixture.worktrees().withholding(&["made-up-12345".to_owned()]);
    let worktrees = worktrees.excluding(&fixture.root.join("local/own"));
    (fixture, worktrees)
}

#[test]
fn included_files_are_copied_and_count_only_once_they_change() {
    let (fixture, worktrees) = with_ignored_files();
    let idle = worktrees.create("idle").unwrap();
    assert_eq!(sh(&idle.path, &format!("test -x local/run; test -L local/link; {LIST}")), COPIED);
    assert!(
        idle.ignored.contains(&"node_modules".into()) && idle.ignored.contains(&"local/big".into())
    );
    assert!(
        !idle
            .ignored
            .iter()
            .any(|path| ["local", "local/own", ".git"].map(PathBuf::from).contains(path))
    );
    sh(&idle.path, "cat .env; rm local/run; mkdir local/__pycache__; echo > local/__pycache__/a");
    assert_eq!(worktrees.finish("idle").unwrap(), None);

    for (script, left) in [("echo SETTING > .env", ".env"), ("echo > local/new", "local")] {
        sh(&worktrees.create("busy").unwrap().path, script);
        let summary = worktrees.finish("busy").unwrap().unwrap().summary;
        assert!(summary.ends_with(&format!("leaves out: {left}")), "{summary}");
        worktrees.discard("busy").unwrap();
    }

    sh(&worktrees.create("bare").unwrap().path, "rm .gitignore");
    assert_eq!(worktrees.save("bare").unwrap().files, [".gitignore"]);
    assert_eq!(paths(&fixture.merge("bare").unwrap()), [".gitignore"]);
}

#[test]
fn included_files_reach_a_worker_and_no_repository() {
    let (fixture, worktrees) = with_ignored_files();
    let (base, bundle) = (worktrees.base_commit().unwrap(), fixture.beside("bundle"));
    worktrees.bundle(&base, &bundle).unwrap();
    let cache = BaseCache::new(&fixture.beside("cache"));
    cache.unpack(&base, &bundle).unwrap();
    let job = cache.checkout("job", &base, None, &worktrees.pack_included().unwrap()).unwrap();
    assert_eq!(sh(job.path(), &format!("test -x local/run; {LIST}")), COPIED);
    assert_eq!(job.pack(&bundle).unwrap().summary, "No file changed.");
    assert!(!fixture.sh("git cat-file --batch-all-objects --batch").contains("setting"));
}

#[test]
fn a_provided_folder_is_judged_by_what_changes_afterwards() {
    let fixture = Fixture::committed("echo vendor > .gitignore");
    let worktrees = fixture.worktrees();
    let child = worktrees.create("c").unwrap();
    sh(&child.path, "mkdir -p vendor/deep; echo 1 > vendor/deep/a");
    child.dir.provide(&["vendor".into()]).unwrap();
    assert_eq!(worktrees.save("c").unwrap().summary, "No file changed.");
    std::fs::write(child.path.join("vendor/deep/a"), "2\n").unwrap();
    assert!(worktrees.save("c").unwrap().summary.ends_with("leaves out: vendor"));
}
