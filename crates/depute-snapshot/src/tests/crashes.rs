use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use super::fixture::{Fixture, merge};
use crate::Worktrees;

const VICTIM_ROOT: &str = "DEPUTE_TEST_VICTIM_ROOT";

/// A child's whole life, which may have been begun before.
fn work_and_merge(root: &Path, name: &str) {
    let worktrees = Worktrees::new(root, &root.with_file_name("worktrees"));
    let child = worktrees.create(name).unwrap();
    for file in 0..5 {
        let (path, draft) =
            (child.path.join(format!("{name}-{file}")), root.with_file_name("draft"));
        fs::write(&draft, name).unwrap();
        fs::rename(&draft, path).unwrap();
    }
    merge(root, root.parent().unwrap(), name).unwrap();
}

#[test]
fn a_process_killed_at_any_moment_leaves_nothing_in_the_way() {
    if let Some(root) = std::env::var_os(VICTIM_ROOT) {
        return work_and_merge(root.as_ref(), &std::env::args().next_back().unwrap());
    }
    let fixture = Fixture::committed("echo 1 > a");
    let this_test = std::thread::current().name().unwrap().to_owned();
    for round in 0..12 {
        let name = format!("c{round}");
        let mut victim = Command::new(std::env::current_exe().unwrap());
        victim.args(["--exact", &this_test, &name]).env(VICTIM_ROOT, &fixture.root);
        let mut victim = victim.stdout(Stdio::null()).spawn().unwrap();
        std::thread::sleep(Duration::from_millis(10 + round * 12));
        victim.kill().unwrap();
        victim.wait().unwrap();
        work_and_merge(&fixture.root, &name);
        assert_eq!(fixture.sh(&format!("cat {name}-*")), name.repeat(5));
    }
    assert_eq!(fixture.worktrees().list().unwrap(), []);
    assert_eq!(super::fixture::dump(&fixture.root).len(), 1 + 12 * 5);
    assert_eq!(fixture.sh("find .git -name '*.lock'; git for-each-ref refs/depute"), "");
}
