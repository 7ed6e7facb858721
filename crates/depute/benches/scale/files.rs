//! Reading a huge file, and searching a repository of many.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::process::Command;
use std::time::Duration;

use depute_testkit::{Project, Reply};
use serde_json::json;

use crate::drive::{Step, drive_alone, read};
use crate::table::{mebibytes, median, row, time, timed};
use crate::{project, scaled};

/// How many files call the symbol that the searches look for.
const CALLERS: usize = 10;
const SEARCHES: usize = 5;

pub fn huge_file() {
    let (project, lines) = (project(), scaled(1 << 24));
    let mut file = BufWriter::new(File::create(project.path("huge.log")).unwrap());
    let line = format!("{:63}\n", "an ordinary line");
    (1..lines).for_each(|_| file.write_all(line.as_bytes()).unwrap());
    writeln!(file, "{:63}", "the last line").unwrap();
    file.flush().unwrap();

    let calls = vec![read("huge.log", 1, 100), read("huge.log", lines, 100)];
    let steps = drive_alone(&project, &[], calls).steps;
    let first = time(steps[1].expect_result("an ordinary line").took);
    let last = time(steps[2].expect_result("the last line").took);
    row(
        format!("Reading in a file of {}: first page, last page", mebibytes(lines * line.len())),
        format!("{first}, {last}; {} at the peak", mebibytes(steps[2].holds.peak_memory)),
        "",
    );
}

pub fn many_files() {
    let count = scaled(100_000);
    searches(&repository(count), &format!("{count} files:"));
}

pub fn repository(count: usize) -> Project {
    let project = project();
    let filler = "def handle(request):\n    return render(request.path, request.user)\n".repeat(15);
    for number in 0..count {
        let path = format!("package{}/module{}/file{number}.py", number / 1000, number / 50);
        project.write(path, format!("value = {number}\n{filler}"));
    }
    for number in 0..CALLERS {
        let caller = "from compat import to_date\nto_date('x')\n";
        project.write(format!("package{number}/caller.py"), caller);
    }
    project.write("compat.py", "from dates import parse_date as to_date\n");
    project.write("dates.py", "def parse_date(text): ...\n");
    project.write(".gitignore", "__pycache__/\n*.py[cod]\n*.egg-info/\n/build\n");
    // Git rereads files that are as young as its index.
    std::thread::sleep(Duration::from_millis(1100));
    project.git(["init", "-q", "-b", "main"]);
    // This writes one pack, rather than loose objects that git would then pack in the background.
    project.git(["-c", "core.bigFileThreshold=1", "add", "-A"]);
    project.git(["config", "gc.auto", "0"]);
    project.git_init();
    project
}

fn searches(project: &Project, label: &str) {
    let pattern = r"\w+_date\('";
    let tools = [
        ("grep", json!({ "pattern": pattern })),
        ("glob", json!({"pattern": "**/caller.py"})),
        ("refs", json!({"symbol": "parse_date"})),
    ];
    // In rotation, since an agent that repeats one call is stopped.
    let calls = tools.iter().cycle().take(SEARCHES * tools.len());
    let calls = calls.map(|(tool, arguments)| Reply::call(tool, arguments.clone()));
    let steps = drive_alone(project, &[], calls.collect()).steps;
    let checked = |step: &Step| {
        let found = |number| step.expect_result(&format!("package{number}/caller.py")).took;
        (0..CALLERS).map(found).max().unwrap()
    };
    let [grep, glob, refs] =
        [1, 2, 3].map(|first| median(steps[first..].iter().step_by(tools.len()).map(checked)));

    let mut ripgrep = Command::new("rg");
    ripgrep.args(["--no-config", "-n", pattern]).arg(project.workspace());
    let comparison = if ripgrep.output().is_ok() {
        let theirs = timed(|| {
            let found = String::from_utf8(ripgrep.output().unwrap().stdout).unwrap();
            assert_eq!(found.lines().count(), CALLERS);
        });
        format!("{:.2} times the {} of `rg`", grep.div_duration_f64(theirs), time(theirs))
    } else {
        "`rg` is not installed".to_owned()
    };
    row(format!("{label} `grep`"), format!("{}; {comparison}", time(grep)), "at most 1.2 times");
    row(format!("{label} `glob`"), time(glob), "");
    row(format!("{label} `refs`, through an alias"), time(refs), "");
}
