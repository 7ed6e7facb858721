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
    let (after, undone) = (dump(&fixture.root), fixture.revert(&changes).unwrap().changes);
    assert_eq!(paths(&undone), paths(&changes));
    assert_eq!(dump(&fixture.root), before);
    assert!(fixture.revert(&changes).unwrap().changes.is_empty());
    // What was set aside needs no kept content to come back.
    fixture.tracker().prune([]);
    fixture.revert(&undone).unwrap();
    assert_eq!(dump(&fixture.root), after);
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
    fixture.revert(&changes).unwrap();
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
    assert_eq!(fixture.revert(&changes).unwrap().changed_since, ["a", "b"]);
    assert_eq!(dump(&fixture.root), before);
}

#[test]
fn a_change_that_two_agents_report_is_undone_once() {
    let fixture = Fixture::plain("echo 0 > a");
    let changes = fixture.record(&fixture.tracker(), "echo 1 > a");
    assert_eq!(
        paths(&fixture.revert(&[changes.clone(), changes].concat()).unwrap().changes),
        ["a"]
    );
    assert_eq!(fixture.sh("cat a"), "0\n");
}

#[test]
fn never_writes_through_a_link() {
    let fixture = Fixture::plain("mkdir d ../outside; echo 1 > d/f");
    let tracker = fixture.tracker();
    let changes = fixture.record(&tracker, "rm -r d");
    fixture.sh("ln -s ../outside d");
    assert_eq!(fixture.revert(&changes).unwrap().changed_since, ["d/f"]);
    let escaping = Change { path: "../outside/f".into(), ..changes[0].clone() };
    assert!(matches!(fixture.revert(&[escaping]), Err(Error::Invalid { .. })));
    assert!(dump(&fixture.beside("outside")).is_empty());
}

#[test]
fn a_failed_write_takes_back_the_others() {
    let fixture = Fixture::plain("echo 0 | tee a z");
    let changes = fixture.record(&fixture.tracker(), "echo 1 | tee a z new");
    fixture.sh(&format!("mkdir .depute-{}", crate::change::Id::of(b"z")));
    let before = dump(&fixture.root);
    assert!(matches!(fixture.revert(&changes), Err(Error::Io { .. })));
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
    assert_eq!(fixture.revert(&changes).unwrap().changes.len(), 3);
    assert_eq!(fixture.sh("cat .env ../added; ls"), "old\nold\n");
}

#[test]
fn a_huge_file_is_set_aside_whole_but_a_command_that_overwrites_it_is_final() {
    let fixture = Fixture::plain("true");
    let tracker = fixture.tracker();
    let grow = "dd if=/dev/null of=huge bs=1048576 seek=40";
    let undone = fixture.revert(&fixture.record(&tracker, grow)).unwrap().changes;
    assert_eq!(fixture.sh("ls"), "");
    fixture.revert(&undone).unwrap();
    let changes = fixture.record(&tracker, "echo small > huge");
    assert!(
        tracker.diff(&changes, 1000).unwrap().ends_with("Content not kept, 41943040 -> 6 bytes\n")
    );
    assert_eq!(fixture.revert(&changes).unwrap().not_kept, ["huge"]);
}

#[test]
fn pruning_takes_only_contents_that_are_not_needed() {
    let fixture = Fixture::plain("echo 0 > a");
    let tracker = fixture.tracker();
    let changes = fixture.record(&tracker, "echo 1 > a");
    tracker.prune(changes[0].before);
    assert_eq!(tracker.content(changes[0].before.unwrap(), 9).unwrap(), b"0\n");
    tracker.prune([]);
    assert_eq!(fixture.revert(&changes).unwrap().not_kept, ["a"]);
}

#[test]
fn a_move_is_undone_as_a_move_even_of_a_huge_or_ignored_file() {
    let fixture = Fixture::committed("printf '.env\\ndata/\\n*.log\\n' > .gitignore; echo 1 > a");
    fixture.sh(
        "truncate -s 40M one two; touch -r one two; echo key > .env; mkdir data; echo d > data/d",
    );
    fixture
        .sh("git init -q n; mkdir n/sub keep.log; echo n | tee n/a n/sub/b; truncate -s 41M three");
    let listing = "find . -path ./.git -prune -o -type f -printf '%p %i\\n' | sort";
    let before = fixture.sh(listing);
    let script = "mv one x; mv two one; mv x two; mv .env env.bak; mv data moved; mv a a.log; mv n m; mv three keep.log/";
    fixture.revert(&fixture.record(&fixture.tracker(), script)).unwrap();
    assert_eq!(fixture.sh(listing), before);
}

#[test]
fn a_file_that_cannot_be_moved_back_stays_where_it_is() {
    let fixture = Fixture::plain("truncate -s 40M video");
    let changes = fixture.record(&fixture.tracker(), "mv video moved");
    fixture.sh("echo new > video");
    let reversal = fixture.revert(&changes).unwrap();
    assert_eq!(
        (reversal.changes, reversal.changed_since),
        (vec![], vec!["video".into(), "moved".into()])
    );
}

#[test]
fn a_copy_holds_no_key_and_still_brings_the_file_back() {
    let fixture = Fixture::plain("echo KEY=made-up-12345 > .env");
    let tracker = fixture.tracker().withholding(&["made-up-12345".to_owned()]);
    let changes = fixture.record(&tracker, "rm .env");
    assert_eq!(fixture.sh("grep -rl made-up ../store || true"), "");
    assert_eq!(fixture.revert(&changes).unwrap().not_kept, [".env"]);
    tracker.apply(&tracker.reversal(&changes, "s", false).unwrap().changes, "s").unwrap();
    assert_eq!(fixture.sh("cat .env"), "KEY=made-up-12345\n");
}
