//! Commands, worktrees and merges in a large repository, each beside what git takes.

use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use depute_testkit::{Project, Reply};
use serde_json::json;

use crate::drive::{bash, drive, drive_alone};
use crate::files::repository;
use crate::scaled;
use crate::start::time_to_start;
use crate::table::{mebibytes, median, row, time, timed};

const COMMANDS: usize = 12;
const ROUNDS: usize = 3;
const WORKTREES: usize = 16;
const PACKAGE_FILE_BYTES: usize = 50 << 10;

pub fn beside_git() {
    for count in [scaled(30_000), scaled(300_000)] {
        let (project, label) = (repository(count), format!("{count} files:"));
        settle();
        row(format!("{label} start"), time_to_start(&project), "");
        commands(&project, &label);
        worktrees(&project, &label);
    }
}

/// Waits for the disk, so that one measurement does not pay for the writes of another.
fn settle() {
    assert!(Command::new("sync").status().unwrap().success());
}

fn share(ours: Duration, gits: Duration, command: &str) -> String {
    let ratio = ours.div_duration_f64(gits);
    format!("{}, which is {ratio:.2} of the {} of `{command}`", time(ours), time(gits))
}

fn commands(project: &Project, label: &str) {
    let status = timed(|| assert_eq!(project.git(["status", "--porcelain"]), ""));
    // Each second command changes a tracked file, and the others add one.
    let path =
        |number: usize| format!("package0/module0/{}{number}.py", ["file", "new"][number % 2]);
    let paths: Vec<_> = (0..COMMANDS).map(path).collect();
    let calls = paths.iter().map(|path| bash(&format!("echo changed >> {path}")));
    let record = drive_alone(project, &[], calls.collect());
    assert_eq!(record.output["agents"][0]["receipt"]["changed"], json!(paths));
    project.depute(["undo"]).assert_code(0);
    assert_eq!(project.git(["status", "--porcelain"]), "");

    let (first, peak) = (&record.steps[1], record.steps[COMMANDS].holds.peak_memory);
    let first = format!("{}; {} at the peak", time(first.took), mebibytes(peak));
    row(format!("{label} the first shell command"), first, "");
    let later = median(record.steps[2..].iter().map(|step| step.took));
    row(
        format!("{label} a later shell command"),
        share(later, status, "git status"),
        "at most 0.25",
    );
}

fn worktrees(project: &Project, label: &str) {
    let rounds: Vec<_> = (0..ROUNDS).map(|round| worktree_round(project, round)).collect();
    let [gits, ready, report, merge] =
        [0, 1, 2, 3].map(|at| median(rounds.iter().map(|it| it[at])));
    let measure = format!("{label} from `task` to a worktree child's first result");
    row(measure, share(ready, gits, "git worktree add"), "at most 0.5");
    row(format!("{label} from that result to its report"), time(report), "");
    row(format!("{label} the merge of one file"), time(merge), "the same at both sizes");
}

/// Times git's worktree, then the child's first result, its report and the merge.
fn worktree_round(project: &Project, round: usize) -> [Duration; 4] {
    let (gits, added) = (project.home().join(format!("git{round}")), format!("added{round}.py"));
    settle();
    let begun = Instant::now();
    project.git(["worktree", "add", "-q", "--detach", gits.to_str().unwrap()]);
    let gits = begun.elapsed();
    settle();

    let calls = vec![
        Reply::call("task", json!({"prompt": "Add a file.", "isolation": "worktree"})),
        Reply::call("agents", json!({"action": "merge", "id": "a1"})),
    ];
    let (command, (sender, results)) =
        (format!("echo merged > {added}"), std::sync::mpsc::channel());
    let record = drive(project, &[], calls, move |request| match request.turn() {
        0 => bash(&command),
        _ => sender.send(request.at).map(|()| Reply::text("I added a file.")).unwrap(),
    });
    let report = record.steps[1].expect_result("agents merge");
    assert_eq!(project.read(&added), "merged\n");
    let after_result = report.at - results.recv().unwrap();
    wait_for_deletion(project);
    [gits, report.took - after_result, after_result, record.steps[2].took]
}

/// A merged checkout is deleted in the background, which would slow the next round down.
fn wait_for_deletion(project: &Project) {
    let store = project.depute_home().join("state/worktrees").read_dir().unwrap().next().unwrap();
    let scratch = store.unwrap().path().join(".scratch");
    while scratch.read_dir().unwrap().next().is_some() {
        sleep(Duration::from_millis(100));
    }
    // For five seconds, ext4 searches past freed inodes whenever it creates a file.
    settle();
    sleep(Duration::from_secs(6));
}

pub fn disk_of_worktrees() {
    let count = scaled(30_000);
    let project = repository(count);
    project.write(".git/info/exclude", "node_modules/\n");
    let used = || {
        settle();
        let disk = rustix::fs::statvfs(project.workspace()).unwrap();
        ((disk.f_blocks - disk.f_bfree) * disk.f_frsize) as usize
    };
    let files = scaled(20_000);
    for number in 0..files {
        let path = format!("node_modules/package{}/file{number}.js", number / 20);
        project.write(path, "x".repeat(PACKAGE_FILE_BYTES));
    }
    let (at_first, plain) = (used(), project.home().join("plain"));
    project.git(["worktree", "add", "-q", "--detach", plain.to_str().unwrap()]);
    let before = used();

    let items: Vec<_> = (0..WORKTREES).map(|number| number.to_string()).collect();
    let task = json!({"prompt": "{item}", "items": items, "isolation": "worktree"});
    let record =
        drive(&project, &[], vec![Reply::call("task", task)], |request| match request.turn() {
            0 => bash("wc -c < node_modules/package0/file0.js > size"),
            _ => Reply::text("I measured it."),
        });
    record.steps[1].expect_result(&format!("{WORKTREES} completed"));
    let diff = project.depute(["worktrees", "diff", "a1"]).stdout;
    assert!(diff.contains(&format!("+{PACKAGE_FILE_BYTES}")), "{diff}");
    let (ours, tracked) = (used().saturating_sub(before), before - at_first);
    let packages = mebibytes(files * PACKAGE_FILE_BYTES);
    row(
        format!("Disk for {WORKTREES} worktrees of {count} files and {packages} of packages"),
        format!("{}, which is {:.1} checkouts", mebibytes(ours), ours as f64 / tracked as f64),
        "under 2",
    );
}
