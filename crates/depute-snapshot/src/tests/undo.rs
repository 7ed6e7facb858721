use std::time::Duration;

use super::fixture::{Fixture, dump, paths};
use crate::{Change, Error};

const FILES: &str =
    "mkdir -p d/e; for f in a b c d/e/f '\"q\"'; do echo $f > $f; done; ln -s a link; chmod 600 b";
const HAVOC: &str = "echo x >> a; rm b; mkdir b; echo > b/in; chmod +x c; rm -r d; echo > d; ln -sf c link; \
                     mkdir -p n/m; echo > n/m/o; rm '\"q\"'; echo agent >> mine";

fn assert_round_trip(fixture: &Fixture, script: &str) {
    let before = dump(&fixture.root);
    let changes = fixture.record(&fixture.tracker(), script);
    assert_ne!(dump(&fixture.root), before);
    let changes: Vec<Change> =
        serde_json::from_str(&serde_json::to_string(&changes).unwrap()).unwrap();
    assert_eq!(fixture.tracker().revert(&changes).unwrap(), paths(&changes));
    assert_eq!(dump(&fixture.root), before);
    assert!(fixture.tracker().revert(&changes).unwrap().is_empty());
}

#[test]
fn restores_everything_and_leaves_git_alone() {
    let fixture = Fixture::committed(FILES);
    fixture.sh("echo stashed > a; git stash -q; echo staged > a; git add a; echo user >> a; echo user > mine");
    let state = fixture.git_state();
    assert_round_trip(&fixture, HAVOC);
    assert_eq!(fixture.git_state(), state);
}

#[test]
fn works_outside_git_and_before_the_first_commit() {
    assert_round_trip(&Fixture::plain(FILES), HAVOC);
    assert_round_trip(&Fixture::plain(&format!("git init -q; {FILES}")), HAVOC);
}

#[test]
#[cfg(target_os = "linux")]
fn names_may_be_any_bytes() {
    let fixture = Fixture::committed(r#"echo 1 > "$(printf 'g\326\320\nk')""#);
    assert_round_trip(&fixture, r#"rm g*; echo > "$(printf '\377')""#);
}

#[test]
fn converted_files_come_back_byte_for_byte() {
    let crlf = r"printf 'a\r\nb\r\n' > text";
    let rot13 = "git config filter.r.clean 'tr a-z n-za-m'; echo 'text filter=r' > .gitattributes";
    for setup in ["git config core.autocrlf true", "echo '* text=auto' > .gitattributes", rot13] {
        assert_round_trip(&Fixture::committed(&format!("{setup}; {crlf}")), "echo new > text");
    }
}

#[test]
fn replaced_content_outlives_the_repository() {
    let fixture = Fixture::committed("echo old > a");
    let changes = fixture.record(&fixture.tracker(), "echo new > a");
    fixture.sh("rm -rf .git");
    fixture.tracker().revert(&changes).unwrap();
    assert_eq!(fixture.sh("cat a"), "old\n");
}

#[test]
fn refuses_whole_if_a_file_changed_since_or_in_between() {
    let fixture = Fixture::committed(FILES);
    let tracker = fixture.tracker();
    let mut changes = fixture.record(&tracker, "echo 1 | tee a b c");
    fixture.sh("echo user >> a");
    changes.extend(fixture.record(&tracker, "echo 2 >> a"));
    fixture.sh("echo user >> b");
    let before = dump(&fixture.root);
    assert!(
        matches!(tracker.revert(&changes), Err(Error::ChangedSince(files)) if files == ["a", "b"])
    );
    assert_eq!(dump(&fixture.root), before);
}

#[test]
fn a_change_that_two_agents_report_is_undone_once() {
    let fixture = Fixture::plain("echo 0 > a");
    let changes = fixture.record(&fixture.tracker(), "echo 1 > a");
    assert_eq!(fixture.tracker().revert(&[changes.clone(), changes].concat()).unwrap(), ["a"]);
    assert_eq!(fixture.sh("cat a"), "0\n");
}

#[test]
fn never_writes_through_a_link() {
    let fixture = Fixture::plain("mkdir d ../outside; echo 1 > d/f");
    let tracker = fixture.tracker();
    let changes = fixture.record(&tracker, "rm -r d");
    fixture.sh("ln -s ../outside d");
    assert!(
        matches!(tracker.revert(&changes), Err(Error::ChangedSince(files)) if files == ["d/f"])
    );
    let escaping = Change { path: "../outside/f".into(), ..changes[0].clone() };
    assert!(matches!(tracker.revert(&[escaping]), Err(Error::Invalid { .. })));
    assert!(dump(&fixture.beside("outside")).is_empty());
}

#[test]
fn a_failed_write_takes_back_the_others() {
    let fixture = Fixture::plain("echo 0 | tee a z");
    let changes = fixture.record(&fixture.tracker(), "echo 1 | tee a z new");
    fixture.sh(&format!("mkdir .depute-{}", crate::change::Id::of(b"z")));
    let before = dump(&fixture.root);
    assert!(matches!(fixture.tracker().revert(&changes), Err(Error::Io { .. })));
    assert_eq!(dump(&fixture.root), before);
}

#[test]
fn kept_files_may_be_ignored_or_outside_the_root() {
    let fixture = Fixture::committed("echo .env > .gitignore; echo old | tee .env ../added");
    let tracker = fixture.tracker();
    let changes = [fixture.root.join(".env"), fixture.beside("added"), fixture.root.join("new")]
        .map(|path| {
            let before = tracker.keep(&path).unwrap();
            std::fs::write(&path, "new").unwrap();
            Change { path: tracker.path_of(&path), before, after: tracker.keep(&path).unwrap() }
        });
    assert_eq!(tracker.revert(&changes).unwrap().len(), 3);
    assert_eq!(fixture.sh("cat .env ../added; ls"), "old\nold\n");
}

#[test]
fn a_huge_file_is_reported_and_can_be_removed_but_not_restored() {
    let fixture = Fixture::plain("true");
    let tracker = fixture.tracker();
    let grow = "dd if=/dev/null of=huge bs=1048576 seek=40";
    assert_eq!(tracker.revert(&fixture.record(&tracker, grow)).unwrap(), ["huge"]);
    fixture.sh(grow);
    let changes = fixture.record(&tracker, "echo small > huge");
    assert!(
        tracker.diff(&changes, 1000).unwrap().ends_with("Content not kept, 41943040 -> 6 bytes\n")
    );
    assert!(matches!(tracker.revert(&changes), Err(Error::NotKept(files)) if files == ["huge"]));
}

#[test]
fn pruning_takes_only_old_contents() {
    let fixture = Fixture::plain("echo 0 > a");
    let tracker = fixture.tracker();
    let changes = fixture.record(&tracker, "echo 1 > a");
    assert_eq!(tracker.prune(Duration::from_secs(60)), 0);
    assert_eq!(tracker.prune(Duration::ZERO), 2);
    assert!(matches!(tracker.revert(&changes), Err(Error::NotKept(_))));
}
