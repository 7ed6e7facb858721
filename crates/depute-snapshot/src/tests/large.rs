//! Trees that are large enough to be watched, and checkouts that are copied.

use std::fs;

use super::fixture::{Fixture, dump, paths, sh};
use crate::{Change, Tracker, net_changes};

fn large(script: &str) -> Fixture {
    let padding =
        "mkdir pad; (cd pad; seq 5000 | xargs touch); printf 'cache/\\n*.log\\n' > .gitignore";
    Fixture::committed(&format!("{padding}; {script}"))
}

fn watching(fixture: &Fixture) -> Tracker {
    let tracker = fixture.tracker();
    tracker.snapshot().unwrap();
    assert_eq!(tracker.is_watching(), cfg!(target_os = "linux"));
    tracker
}

fn overlooked(tracker: &Tracker) -> Vec<Change> {
    tracker
        .overlooked(&[tracker.root().to_owned()])
        .unwrap()
        .into_iter()
        .map(|(change, _)| change)
        .collect()
}

#[test]
fn a_watched_tree_gives_the_changes_that_a_full_walk_gives() {
    let fixture = large("mkdir -p a/b cache; echo 1 | tee a/x a/b/y x");
    let (watched, walked) = (watching(&fixture), watching(&fixture));
    let mut random = fastrand::Rng::with_seed(22);
    let mut changed = 0;
    for round in 0..60 {
        let mut step = || {
            let [from, to] = [(); 2].map(|()| {
                let folder = random.choice(["", "a/", "a/b/", "c/", "c/b/", "cache/"]).unwrap();
                folder.to_owned() + random.choice(["x", "y", "b", "c", "z.log"]).unwrap()
            });
            let command = match random.u8(..12) {
                0..3 => format!("mkdir -p $(dirname {to}); echo {round} >> {to}"),
                3 | 4 => format!("mv {from} {to}"),
                5 => "mv a swap; mv c a; mv swap c".to_owned(),
                6 => format!("rm -rf {from}"),
                7 => format!("chmod +x {from}"),
                8 => format!("ln -s {from} {to}"),
                9 => format!("cp -R {from} {to}"),
                10 => "echo b > a/.gitignore".to_owned(),
                _ => "rm -f a/.gitignore c/.gitignore".to_owned(),
            };
            format!("{{ {command}; }} || true; ")
        };
        let script = step() + &step() + &step();
        let before = walked.snapshot().unwrap();
        let noticed = fixture.record(&watched, &script);
        overlooked(&walked);
        assert_eq!(
            noticed,
            walked.changes(&before, &walked.snapshot().unwrap()).unwrap(),
            "{script}"
        );
        changed += noticed.len();
    }
    assert!(changed > 30, "only {changed} changes were tried");
    assert_eq!(overlooked(&watched), []);
}

#[test]
fn more_events_than_the_kernel_queues_lose_nothing() {
    let fixture = large("mkdir a; echo 1 > a/last");
    let tracker = watching(&fixture);
    let before = tracker.snapshot().unwrap();
    for round in 0..20_000 {
        fs::write(fixture.root.join(format!("{}.log", round % 2)), "").unwrap();
    }
    fixture.sh("echo 2 > a/last");
    assert_eq!(paths(&tracker.changes(&before, &tracker.snapshot().unwrap()).unwrap()), ["a/last"]);
}

#[test]
fn writes_through_a_mapping_or_a_known_hard_link_are_seen_at_once() {
    let fixture = large("mkdir a cache; echo 1 | tee a/mapped a/linked; ln a/linked cache/link");
    let script = "echo 2 >> cache/link; python3 -c \"import mmap; f = open('a/mapped', 'r+b'); \
                  mmap.mmap(f.fileno(), 0)[0] = 50\"";
    assert_eq!(paths(&fixture.record(&watching(&fixture), script)), ["a/linked", "a/mapped"]);
}

#[test]
fn a_new_hard_link_in_the_tree_shows_the_change_under_both_names() {
    let fixture = large("mkdir a b; echo 1 | tee a/x a/y");
    let tracker = watching(&fixture);
    assert_eq!(paths(&fixture.record(&tracker, "ln a/x b/x; echo 2 >> b/x")), ["a/x", "b/x"]);
    fixture.record(&tracker, "ln a/y b/ignored.log");
    assert_eq!(paths(&fixture.record(&tracker, "echo 2 >> b/ignored.log")), ["a/y"]);
}

#[test]
fn a_write_through_a_new_hard_link_is_found_by_the_full_walk() {
    let fixture = large("mkdir a cache; echo 1 > a/x");
    let tracker = watching(&fixture);
    let noticed = fixture.record(&tracker, "ln a/x cache/x; echo 2 >> cache/x; rm cache/x");
    let changes = net_changes(&[noticed, overlooked(&tracker)].concat());
    assert_eq!(paths(&changes), ["a/x"]);
    fixture.revert(&changes).unwrap();
    assert_eq!(fixture.sh("cat a/x"), "1\n");
}

#[test]
fn a_workspace_that_was_replaced_is_walked_again() {
    let fixture = large("echo 1 > x");
    let script = "cd ..; cp -Rp 'work space' copy; echo 2 > copy/x; mv 'work space' old; mv copy 'work space'";
    let tracker = watching(&fixture);
    assert_eq!(paths(&fixture.record(&tracker, script)), ["x"]);
    assert_eq!(paths(&fixture.record(&tracker, "echo 3 > pad/7")), ["pad/7"]);
}

#[test]
fn a_merge_takes_what_was_changed_in_the_checkout_after_it_was_saved() {
    let fixture = large("mkdir a; echo 1 > a/x");
    let worktrees = fixture.worktrees();
    for (name, later, wanted) in
        [("one", "true", &["one"][..]), ("two", "echo 2 > a/x", &["a/x", "two"])]
    {
        let checkout = worktrees.create(name).unwrap().path;
        sh(&checkout, &format!("echo > {name}"));
        assert_eq!(worktrees.finish(name).unwrap().unwrap().files, [name]);
        sh(&checkout, later);
        assert_eq!(paths(&fixture.merge(name).unwrap()), wanted);
        assert!(!checkout.exists());
    }
}

#[test]
fn a_copied_checkout_has_the_tree_and_the_index_that_git_would_write() {
    let fixture = Fixture::committed(
        "mkdir -p a/b a.b a0 'é\n'; for f in a/b/c a/b.c a/bc a.b/x a0/x a-x 'é\n/x' run; do echo $f > \"$f\"; done; \
         chmod +x run; ln -s a/b link; touch empty",
    );
    fixture.sh("echo more >> a/bc; rm a0/x; rmdir a0; mkdir -p new/deep; echo > new/deep/x; ln -s nowhere new/link");
    let worktree = fixture.worktrees().create("copied").unwrap();
    assert_eq!(dump(&worktree.path), dump(&fixture.root));
    // Unlike `git status`, `diff-files` believes the index's stamps and does not refresh them.
    let check = "git diff-files --name-only; git fsck --strict --no-dangling; git status --porcelain; git write-tree";
    assert_eq!(sh(&worktree.path, check), fixture.sh("git add -A; git write-tree"));
    sh(&worktree.path, "echo 2 > a/b/c; git commit -qam change");
    assert_eq!(sh(&worktree.path, "git show --format= --name-only"), "a/b/c\n");
}

#[test]
fn names_that_git_refuses_stay_out_of_a_checkout() {
    let fixture = Fixture::committed("echo > kept");
    fixture.sh("mkdir a; echo | tee 'a/.git. ' a/GIT~1 a/.gitx; ln -s kept .gitmodules");
    let worktree = fixture.worktrees().create("strict").unwrap();
    let listed = sh(&worktree.path, "git fsck --strict --no-dangling; git ls-files");
    assert_eq!(listed, "a/.gitx\nkept\n");
}
