use std::fs;

use super::fixture::{Fixture, conflicts, dump, merge, paths, sh};
use crate::git::Plumbing;
use crate::record::Scanner;
use crate::{Error, Tracker, Worktrees};

const LINES: &str = "seq 1 9 > a; echo b > b";

#[test]
fn a_child_sees_the_parents_bytes_and_nothing_planted_runs() {
    let fixture = Fixture::committed(
        r"git config core.autocrlf true; printf 'x\r\n' > crlf; echo 1 | tee a gone",
    );
    fixture.sh(r#"echo 2 > a; rm gone; echo > 新; ln -s a link; git init -q nested; echo n > nested/n
        printf '#!/bin/sh\ntouch "%s/../ran"\ncat\n' "$PWD" > ../plant; chmod +x ../plant; plant=$(dirname "$PWD")/plant
        echo '* filter=p diff=p merge=p' > .gitattributes; mkdir -p .git/hooks
        for hook in reference-transaction post-checkout post-index-change; do cp ../plant .git/hooks/$hook; done
        for key in filter.p.clean filter.p.smudge diff.p.textconv merge.p.driver core.fsmonitor; do
            git config $key $plant
        done; touch .git/config.lock .git/index.lock"#);
    let (state, worktrees) = (fixture.git_state(), fixture.worktrees());
    let child = worktrees.create("c").unwrap();
    assert_eq!(dump(&child.path), dump(&fixture.root));
    sh(&child.path, r"printf 'y\r\n' >> crlf");
    assert!(worktrees.diff("c").unwrap().ends_with(" x\r\n+y\r\n"));
    fixture.tracker().snapshot().unwrap();
    assert_eq!(paths(&fixture.merge("c").unwrap()), ["crlf"]);
    assert_eq!(fixture.sh("cat crlf"), "x\r\ny\r\n");
    assert!(!fixture.beside("ran").exists());
    assert_eq!(fixture.git_state(), state);
}

#[test]
fn git_works_in_a_checkout_and_its_stash_is_its_own() {
    let fixture = Fixture::committed(LINES);
    let child = fixture.worktrees().create("c").unwrap();
    assert_eq!(child.base, fixture.sh("git rev-parse HEAD").trim());
    assert_eq!(sh(&child.path, "git status --porcelain; git log --format=%s main"), "start\n");
    sh(&child.path, "echo c > b; git stash -q");
    assert_eq!(fixture.sh("git stash list"), "");
    assert!(
        fixture.worktrees().finish("c").unwrap().unwrap().summary.contains("commits or stashes")
    );
}

#[test]
fn of_three_children_two_conflict_and_nothing_is_lost() {
    let fixture = Fixture::committed(LINES);
    let worktrees = fixture.worktrees();
    let scripts = [
        ("one", "(echo one; seq 2 9) > a"),
        ("two", "(echo two; seq 2 9) > a; echo > extra"),
        (
            "end",
            "git checkout -q --detach; echo end >> a; chmod +x a; git rm -q b; git commit -qam work",
        ),
    ];
    for (name, script) in scripts {
        sh(&worktrees.create(name).unwrap().path, script);
    }
    let original = dump(&fixture.root);
    let changes = [fixture.merge("one").unwrap(), fixture.merge("end").unwrap()].concat();
    assert_eq!(fixture.sh("test -x a; ls; head -n1 a; tail -n1 a"), "a\none\nend\n");
    let merged = dump(&fixture.root);
    assert_eq!(conflicts(fixture.merge("two")), ["a"]);
    assert_eq!(dump(&fixture.root), merged);
    let [two] = &worktrees.list().unwrap()[..] else { panic!("one is left") };
    assert_eq!(two.files, ["a", "extra"]);
    assert_eq!(fixture.sh(&format!("git show {}:a | head -n1", two.reference)), "two\n");

    fixture.revert(&changes).unwrap();
    assert_eq!(dump(&fixture.root), original);
    worktrees.discard("two").unwrap();
    assert_eq!(fixture.sh("git for-each-ref refs/depute; git fsck --no-dangling"), "");
    assert!(matches!(fixture.merge("two"), Err(Error::NoSuchWorktree(_))));
}

#[test]
fn a_merge_overwrites_no_ignored_file_and_follows_no_link() {
    let fixture = Fixture::committed("echo secret > .gitignore");
    let child = fixture.worktrees().create("c").unwrap();
    sh(&child.path, "rm .gitignore; echo child > secret; mkdir d; echo > d/f");
    fixture.sh("echo user > secret; mkdir ../outside; ln -s ../outside d");
    assert_eq!(conflicts(fixture.merge("c")), ["secret", "d/f"]);
}

#[test]
fn only_a_worktree_without_work_goes_away() {
    let fixture = Fixture::committed(r"printf '*.out\n__pycache__/\n' > .gitignore");
    let worktrees = fixture.worktrees();
    let idle = worktrees.create("idle").unwrap();
    sh(&idle.path, "mkdir __pycache__; echo > __pycache__/a; git status");
    assert_eq!(worktrees.finish("idle").unwrap(), None);
    assert!(!idle.path.exists());

    sh(&worktrees.create("busy").unwrap().path, "echo result > run.out");
    assert!(
        worktrees.finish("busy").unwrap().unwrap().summary.ends_with("a merge leaves out: run.out")
    );
    assert_eq!(fixture.merge("busy").unwrap(), []);
    assert_eq!(fixture.sh("cat ../worktrees/*/.set-aside/busy.*/run.out"), "result\n");
}

#[test]
fn resumes_from_whatever_a_crash_left() {
    let fixture = Fixture::plain("git init -q; echo 1 > a");
    let worktrees = fixture.worktrees();
    let child = worktrees.create("c").unwrap();
    sh(&child.path, "echo work > new");
    fixture.sh("echo 2 > a; touch .git/refs/depute/c.lock");
    assert_eq!(worktrees.create("c").unwrap(), child);
    assert_eq!(worktrees.save("c").unwrap().files, ["new"]);
    for lost in [child.path.clone(), fixture.beside("worktrees")] {
        fs::remove_dir_all(lost).unwrap();
        assert_eq!(worktrees.create("c").unwrap(), child);
        assert_eq!(sh(&child.path, "cat a new"), "1\nwork\n");
        assert_eq!(worktrees.finish("c").unwrap().unwrap().files, ["new"]);
    }
}

#[test]
fn a_merge_that_was_cut_short_is_completed_and_reported_whole() {
    let fixture = Fixture::committed(LINES);
    let worktrees = fixture.worktrees();
    sh(&worktrees.create("c").unwrap().path, "echo end >> a; echo new > b");
    let obstacle = format!(".depute-{}", crate::change::Id::of(b"b"));
    fixture.sh(&format!("(echo top; seq 2 9) > a; mkdir {obstacle}"));
    assert!(matches!(fixture.merge("c"), Err(Error::Io { .. })));
    // As if the process had died after the first file.
    fixture.sh(&format!("echo end >> a; rmdir {obstacle}"));
    assert_eq!(paths(&fixture.merge("c").unwrap()), ["a", "b"]);
    assert_eq!(fixture.sh("head -n1 a; tail -n2 a; cat b"), "top\n9\nend\nnew\n");
}

#[test]
fn sixteen_are_created_at_once() {
    let fixture = Fixture::committed(LINES);
    std::thread::scope(|scope| {
        for child in 0..16 {
            let fixture = &fixture;
            scope.spawn(move || {
                let path = fixture.worktrees().create(&format!("c{child}")).unwrap().path;
                fs::write(path.join(format!("new{child}")), "new").unwrap();
                fixture.merge(&format!("c{child}")).unwrap();
            });
        }
    });
    assert_eq!(dump(&fixture.root).len(), 18);
    assert_eq!(fixture.worktrees().list().unwrap(), []);
}

#[test]
fn a_grandchild_in_a_subfolder_outlives_its_parent() {
    let fixture = Fixture::committed("mkdir sub; echo 1 > sub/a; echo 1 > top");
    let folder = fixture.beside("worktrees");
    let worktrees = Worktrees::new(&fixture.root.join("sub"), &folder);
    let child = worktrees.create("child").unwrap();
    let tracker = Tracker::new(&child.path, &fixture.beside("store"));
    let before = tracker.snapshot().unwrap();
    sh(&child.path, "echo 2 > a; git commit -qam two");
    assert!(
        tracker
            .diff(&tracker.changes(&before, &tracker.snapshot().unwrap()).unwrap(), 99)
            .unwrap()
            .ends_with("-1\n+2\n")
    );
    let grandchild = Worktrees::new(&child.path, &folder).create("grandchild").unwrap();
    sh(&grandchild.path, "echo 3 >> a; echo 3 > ../top");
    assert_eq!(
        paths(&merge(&fixture.root.join("sub"), &fixture.beside(""), "child").unwrap()),
        ["a"]
    );
    let top = fixture.root.join("top");
    assert_eq!(
        paths(&merge(&fixture.root.join("sub"), &fixture.beside(""), "grandchild").unwrap()),
        ["a", top.to_str().unwrap()]
    );
    assert_eq!(fixture.sh("cat sub/a top"), "2\n3\n3\n");
}

#[test]
fn bad_requests_get_clear_errors() {
    assert!(matches!(
        Fixture::plain("true").worktrees().create("c"),
        Err(Error::NotARepository(_))
    ));
    let fixture = Fixture::committed(LINES);
    for name in ["", "..", "a/b", "a b"] {
        assert!(matches!(fixture.worktrees().create(name), Err(Error::Invalid { .. })), "{name}");
    }
    assert!(matches!(fixture.worktrees().discard("none"), Err(Error::NoSuchWorktree(_))));
}

#[test]
fn a_child_that_leaves_its_branch_takes_none_of_the_users_work_away() {
    for script in
        ["git checkout -qb fix main", "git reset -q --hard main", "git revert --no-edit HEAD"]
    {
        let fixture = Fixture::committed(LINES);
        fixture.sh("sed -i.old 1s/1/mine/ a; rm a.old; echo draft > notes");
        let child = fixture.worktrees().create("c").unwrap();
        sh(&child.path, &format!("{script}; echo end >> a; git commit -qam end"));
        assert_eq!(paths(&fixture.merge("c").unwrap()), ["a"]);
        assert_eq!(fixture.sh("head -n1 a; tail -n1 a; cat notes"), "mine\nend\ndraft\n");
    }
}

#[test]
fn no_key_reaches_a_checkout_or_a_ref() {
    let fixture = Fixture::committed("echo none > settings");
    fixture.sh("echo made-up-12345 | tee .env staged >> settings; git add staged");
    let worktrees = fixture.worktrees().withholding(&["made-up-12345".to_owned()]);
    let child = worktrees.create("c").unwrap();
    assert_eq!(sh(&child.path, "ls -A; cat settings"), ".git\nsettings\nnone\n");
    sh(&child.path, "echo made-up-12345 > copy; echo > new");
    let saved = worktrees.save("c").unwrap();
    assert!(saved.files == ["new"] && saved.summary.ends_with("leaves out: copy"), "{saved:?}");
    assert!(!fixture.sh("git log --all -p").contains("made-up"));
}

#[test]
fn files_that_change_after_the_listing_are_stored_as_they_are_then() {
    let fixture =
        Fixture::plain("git init -q; mkdir d; echo 1 | tee gone d/f folder pipe link grown");
    let listing = Scanner::new(&fixture.root, &[], None).scan().unwrap().listing();
    fixture.sh("rm -r gone d folder pipe link; mkdir folder; mkfifo pipe; ln -s grown link; echo 2 >> grown");
    let plumbing = Plumbing::new(&fixture.root.join(".git"), &fixture.beside("scratch")).unwrap();
    let tree = plumbing.write_tree(&fixture.root, listing.files).unwrap().id;
    assert_eq!(
        fixture
            .sh(&format!("git ls-tree -r --name-only {tree}; git show {tree}:grown {tree}:link")),
        "grown\nlink\n1\n2\ngrown"
    );
}
