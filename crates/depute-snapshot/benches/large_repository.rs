//! Times snapshots and a worktree beside `git status`, on a generated repository of `FILES` files (100,000).

use std::error::Error;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use depute_snapshot::{Tracker, Worktrees};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

fn git(root: &Path, words: &str) -> Result {
    let settings =
        "-c user.name=bench -c user.email=bench@localhost -c gc.auto=0 -c core.bigFileThreshold=1";
    let output = Command::new("git")
        .current_dir(root)
        .args(settings.split(' '))
        .args(words.split(' '))
        .output()?;
    if output.status.success() {
        Ok(())
    } else {
        Err(String::from_utf8_lossy(&output.stderr).into())
    }
}

fn time(label: &str, runs: usize, mut work: impl FnMut() -> Result) -> Result {
    let mut times = Vec::new();
    for _ in 0..runs {
        let start = Instant::now();
        work()?;
        times.push(start.elapsed());
    }
    times.sort();
    println!("{label:<44}{:>10.2} ms (median of {runs})", times[runs / 2].as_secs_f64() * 1e3);
    Ok(())
}

fn main() -> Result {
    let files: usize = std::env::var("FILES").map_or(Ok(100_000), |count| count.parse())?;
    let folder = tempfile::tempdir()?;
    let (root, store) = (folder.path().join("repository"), folder.path().join("store"));
    for file in 0..files {
        let module = root.join(format!("package{}/module{}", file / 1000, file / 20));
        fs::create_dir_all(&module)?;
        fs::write(module.join(format!("file{file}.py")), format!("value = {file}\n").repeat(20))?;
    }
    fs::write(root.join(".gitignore"), "*.pyc\nbuild/\n")?;
    // Git rereads files that are as young as its index.
    std::thread::sleep(Duration::from_millis(1100));
    ["init", "add .", "commit -m start"].iter().try_for_each(|words| git(&root, words))?;

    println!("{files} files");
    let first_snapshot = || Ok(Tracker::new(&root, &store).snapshot().map(drop)?);
    time("git status", 5, || git(&root, "status --porcelain"))?;
    time("first snapshot", 5, first_snapshot)?;
    let tracker = Tracker::new(&root, &store);
    let mut last = tracker.snapshot()?;
    time("snapshot, nothing changed", 11, || Ok(tracker.snapshot().map(drop)?))?;
    let (edited, mut edits) = (root.join("package0/module0/file0.py"), 0..);
    time("edit, snapshot and changes", 11, || {
        fs::write(&edited, format!("{:?}", edits.next()))?;
        let next = tracker.snapshot()?;
        assert_eq!(tracker.changes(&last, &next)?.len(), 1);
        last = next;
        Ok(())
    })?;
    time("write and keep one file", 101, || {
        fs::write(&edited, format!("{:?}", edits.next()))?;
        Ok(tracker.keep(&edited).map(drop)?)
    })?;

    let worktrees = Worktrees::new(&root, &folder.path().join("worktrees"));
    time("worktree: create", 1, || Ok(worktrees.create("child").map(drop)?))?;
    fs::write(worktrees.create("child")?.path.join("new.py"), "new")?;
    time("worktree: save", 1, || Ok(worktrees.save("child").map(drop)?))?;
    time("worktree: merge and remove", 1, || Ok(worktrees.merge("child").map(drop)?))?;

    fs::write(root.join(".gitattributes"), "* text=auto\n")?;
    time("first snapshot, with .gitattributes", 5, first_snapshot)
}
