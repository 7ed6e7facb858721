use super::fixture::{Fixture, conflicts, dump, paths, sh};
use crate::{Conflict, Destination, Error, Merged, OnConflict, Result};

/// A child `c` that conflicts with its parent in every way, and has one change that does not.
fn at_odds() -> Fixture {
    let fixture = Fixture::committed(
        r"echo 0 | tee text kept dropped calm; printf '0\0' > bin; ln -s 0 link",
    );
    let both = |side: &str| {
        format!(r"echo {side} | tee text new; printf '{side}\0' > bin; ln -sfn {side} link")
    };
    let child = fixture.worktrees().create("c").unwrap().path;
    sh(&child, &both("c"));
    sh(&child, "rm kept; mkdir d; echo c | tee dropped d/f calm");
    fixture.sh(&both("p"));
    fixture.sh("rm dropped; echo p | tee kept d bin.child");
    fixture
}

const SHOW: &str = "cat text new bin bin.child bin.child2 kept dropped.child d d.child/f calm; readlink link link.child";
const MARKED: &str = "<<<<<<< parent\np\n=======\nc\n>>>>>>> child\n";

fn both_sides() -> String {
    format!("{MARKED}{MARKED}p\0p\nc\0p\nc\np\nc\nc\np\nc\n")
}

fn mark(fixture: &Fixture) -> Result<Merged> {
    fixture.worktrees().merge("c", OnConflict::Mark, (&fixture.tracker(), "session"), |_| Ok(()))
}

#[test]
fn a_merge_with_markers_keeps_both_sides_of_everything_and_can_be_undone() {
    let fixture = at_odds();
    let before = dump(&fixture.root);
    assert_eq!(
        conflicts(fixture.merge("c")),
        ["bin", "dropped", "kept", "link", "new", "text", "d/f"]
    );
    assert_eq!(dump(&fixture.root), before);
    let merged = mark(&fixture).unwrap();
    assert_eq!(fixture.sh(SHOW), both_sides());
    assert!(Conflict::to_resolve(&merged.conflicts).contains("child's version is in bin.child2"));
    fixture.revert(&merged.changes).unwrap();
    assert_eq!(dump(&fixture.root), before);
}

#[test]
fn a_merge_with_markers_that_was_cut_short_writes_nothing_twice() {
    let fixture = at_odds();
    let tracker = fixture.tracker();
    let died = fixture.worktrees().merge("c", OnConflict::Mark, (&tracker, "session"), |changes| {
        tracker.apply(changes, "session").unwrap();
        Err(std::io::Error::other("killed"))
    });
    assert!(died.is_err());
    let written = dump(&fixture.root);
    assert_eq!(conflicts(fixture.merge("c")).len(), 7);
    let merged = mark(&fixture).unwrap();
    assert_eq!((merged.conflicts.len(), merged.changes.len()), (7, 7));
    assert_eq!(dump(&fixture.root), written);
}

#[test]
fn a_rebased_worktree_merges_only_once_its_conflicts_are_resolved() {
    let fixture = at_odds();
    let (worktrees, before) = (fixture.worktrees(), dump(&fixture.root));
    sh(&worktrees.create("c").unwrap().path, "git commit -qam mine");
    let rebased = worktrees.rebase("c", Destination::Local, &fixture.tracker()).unwrap();
    assert!(rebased.backup_dir.unwrap().join(".git").exists());
    let child = worktrees.create("c").unwrap().path;
    assert_eq!(sh(&child, SHOW), both_sides());
    assert_eq!(conflicts(fixture.merge("c")), ["bin", "dropped", "link", "new", "text", "d/f"]);
    assert_eq!(dump(&fixture.root), before);
    sh(
        &child,
        "echo both | tee text new; mv bin.child2 bin; rm -r dropped.child link.child d.child; git commit -qam resolved",
    );
    assert_eq!(paths(&fixture.merge("c").unwrap()), ["bin", "calm", "new", "text"]);
}

#[test]
fn a_rebase_gives_the_child_no_key() {
    let fixture = Fixture::committed("echo none > settings");
    let worktrees = fixture.worktrees().withholding(&["made-up-12345".to_owned()]);
    sh(&worktrees.create("c").unwrap().path, "echo child > settings");
    fixture.sh("echo made-up-12345 > settings");
    let rebased = worktrees.rebase("c", Destination::Local, &fixture.tracker());
    assert!(matches!(rebased, Err(Error::NotInBase(path)) if path == "settings"));
    assert!(!fixture.sh("git cat-file --batch-all-objects --batch").contains("made-up"));
}

#[test]
fn long_conflicts_are_shortened_and_told_from_both_sides() {
    let fill = |side| format!("for n in $(seq 30); do seq -f '{side} %0300g' 500 > $n; done");
    let fixture = Fixture::committed(&fill("base"));
    sh(&fixture.worktrees().create("c").unwrap().path, &fill("theirs"));
    fixture.sh(&fill("ours"));
    let Err(Error::Conflict(conflicts)) = fixture.merge("c") else { panic!("it must conflict") };
    let told = Conflict::explain(&conflicts, |_| true);
    assert!(told.len() < 6_000 && told.ends_with("and 10 more files"), "{told}");
    assert!(told.contains("[490 more lines]\n=======\ntheirs 0"), "{told}");
}
