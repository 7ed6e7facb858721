use std::fs;

use super::fixture::{Fixture, paths};
use crate::{Change, Tracker};

#[test]
fn finds_every_kind_of_change_and_no_other() {
    let fixture = Fixture::committed("for f in edit gone mode touched same; do echo $f > $f; done");
    let script = "echo x >> edit; rm gone; chmod +x mode; touch touched; echo same > same; mkdir -p a/b; echo > a/b/新; \
                  ln -s edit link; mkfifo pipe";
    assert_eq!(
        paths(&fixture.record(&fixture.tracker(), script)),
        ["a/b/新", "edit", "gone", "link", "mode"]
    );
}

#[test]
fn clean_files_are_not_copied_whatever_the_index_version() {
    for version in [2, 3, 4] {
        let fixture = Fixture::committed(
            "mkdir -p src/deep; for f in a src/ab src/deep/abc; do echo $f > $f; done",
        );
        fixture.sh(&format!("git update-index --index-version {version}"));
        if version > 2 {
            fixture.sh("git update-index --skip-worktree a");
        }
        fixture.tracker().snapshot().unwrap();
        assert!(!fixture.beside("store").exists(), "version {version}");
    }
}

#[test]
fn sees_same_sized_writes_within_one_clock_tick() {
    let fixture = Fixture::plain("echo 000 > file");
    let tracker = fixture.tracker();
    let mut last = tracker.snapshot().unwrap();
    for round in 100..200 {
        fs::write(fixture.root.join("file"), format!("{round}\n")).unwrap();
        fs::write(fixture.root.join(format!("new{round}")), "").unwrap();
        let next = tracker.snapshot().unwrap();
        assert_eq!(
            paths(&tracker.changes(&last, &next).unwrap()),
            ["file", &format!("new{round}")]
        );
        last = next;
    }
}

#[test]
fn sees_changes_under_folders_whose_listing_is_cached() {
    let fixture =
        Fixture::committed("mkdir -p a/b; echo 1 > a/b/c; echo 1 > a/b/x.log; sleep 0.06");
    let tracker = fixture.tracker();
    assert_eq!(fixture.record(&tracker, "true"), []);
    assert_eq!(
        paths(&fixture.record(&tracker, "echo 2 > a/b/c; touch -t 202001010000 a/b/c")),
        ["a/b/c"]
    );
}

#[test]
fn ignored_files_are_left_out_unless_tracked() {
    let fixture = Fixture::committed(
        "mkdir build; echo 1 > build/kept; git add build; echo 'build/' > .gitignore",
    );
    fixture.sh("echo '*.tmp' >> .git/info/exclude; mkdir sub; printf '*.log\\r\\n!keep.log\\r\\n' > sub/.gitignore");
    let script = "echo 2 | tee build/kept build/other a.tmp sub/a.log sub/keep.log";
    assert_eq!(paths(&fixture.record(&fixture.tracker(), script)), ["build/kept", "sub/keep.log"]);
}

#[test]
fn a_file_that_stops_being_ignored_is_not_new() {
    let fixture = Fixture::committed(
        "printf '.env\\ndata/\\n' > .gitignore; echo key > .env; mkdir data; echo > data/a",
    );
    let tracker = fixture.tracker();
    assert_eq!(paths(&fixture.record(&tracker, "echo > .gitignore")), [".gitignore"]);
    assert_eq!(paths(&fixture.record(&tracker, "echo other > .env")), [".env"]);
}

#[test]
fn a_subfolder_obeys_outer_rules_and_covers_nested_repositories_but_not_home() {
    let fixture = Fixture::committed("echo '*.o' > .gitignore; mkdir sub; echo 1 > sub/a");
    fixture.sh("git init -q sub/nested; mkdir sub/home");
    let home = fixture.root.join("sub/home");
    let tracker = Tracker::new(&fixture.root.join("sub"), &home.join("store")).excluding(&home);
    let changes =
        fixture.record(&tracker, "echo 2 | tee outer sub/a sub/a.o sub/nested/b sub/home/log");
    assert_eq!(paths(&changes), ["a", "nested/b"]);
}

#[test]
fn a_workspace_that_its_repository_ignores_is_still_followed() {
    let fixture = Fixture::committed("printf '*\\n!.gitignore\\n' > .gitignore; mkdir project");
    let tracker = Tracker::new(&fixture.root.join("project"), &fixture.beside("store"));
    assert_eq!(paths(&fixture.record(&tracker, "echo > project/a")), ["a"]);
}

#[test]
fn the_stored_form_is_stable() {
    let fixture = Fixture::plain("true");
    let changes = fixture.record(&fixture.tracker(), "echo hello > a; chmod 640 a");
    let json = r#"[{"path":"a","after":"640:6:ce013625030ba8dba906f756967f9e9ca394464a"}]"#;
    assert_eq!(serde_json::to_string(&changes).unwrap(), json);
    assert_eq!(serde_json::from_str::<Vec<Change>>(json).unwrap(), changes);
    assert!(serde_json::from_str::<Change>(r#"{"path":"a","after":"644:6:../x"}"#).is_err());
}

#[test]
fn the_diff_shows_the_net_effect_within_its_limit() {
    let fixture = Fixture::committed("printf 'one\\ntwo\\n' > a");
    let tracker = fixture.tracker();
    let mut changes = fixture.record(&tracker, "printf 'one\\n2\\n' > a; echo > passing");
    changes
        .extend(fixture.record(&tracker, "printf 'one\\n二\\n' > a; rm passing; printf '\\0' > b"));
    let expected = "--- a/a\n+++ b/a\n@@ -1,2 +1,2 @@\n one\n-two\n+二\n--- /dev/null\n+++ b/b\nBinary content, 0 -> 1 bytes\n";
    assert_eq!(tracker.diff(&changes, 1000).unwrap(), expected);
    assert_eq!(tracker.diff(&changes, 37).unwrap(), "--- a/a\n[diff cut; 2 changed in all]\n");
    assert_eq!(tracker.diff(&changes, 3).unwrap(), "---");
}
