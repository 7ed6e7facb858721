//! Times searching 100,000 files beside ripgrep, and paging through a 1 GiB file.

use std::error::Error;
use std::fs::{self, File};
use std::io::Write;
use std::process::Command;
use std::time::{Duration, Instant};

use depute_files::{Search, Workspace, glob, grep, read_page};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

fn main() -> Outcome {
    let folder = tempfile::tempdir()?;
    let workspace = Workspace::new(folder.path(), &[])?;
    let root = workspace.root();
    let body = "def handle(request):\n    return render(request.path, request.user)\n".repeat(30);
    for package in 0..1000 {
        let package = root.join(format!("area{}/package{package}", package % 20));
        fs::create_dir_all(&package)?;
        for module in 0..100 {
            let rare = if module == 0 { "parse_date(text)\n" } else { "" };
            fs::write(package.join(format!("module{module}.py")), [&body, rare].concat())?;
        }
    }
    fs::write(
        root.join(".gitignore"),
        "__pycache__/\n*.py[cod]\n*.egg-info/\n/build\n.coverage.*\ndocs/_build/\n",
    )?;

    let search =
        |pattern| Search { pattern, path: root, glob: None, max_chars: 20_000, visible: &|_| true };
    for pattern in ["parse_date", r"\w+_date\(", "request"] {
        let ours = median(&format!("grep {pattern}"), || Ok(grep(&workspace, &search(pattern))?))?;
        let mut ripgrep = Command::new("rg");
        ripgrep.args(["--no-config", "--hidden", "--no-require-git", "-n", pattern]).arg(root);
        let theirs = median(&format!("rg {pattern}"), || Ok(ripgrep.output()?))?;
        println!("ratio {:.2}", ours.div_duration_f64(theirs));
    }
    median("glob", || Ok(glob(&workspace, &search("**/module7.py"))?))?;
    median("overview", || Ok(workspace.overview(1500)))?;
    median("nearest", || Ok(workspace.nearest(&root.join("area1/modul7.py"))))?;

    let giant = root.join("giant.log");
    let (mut file, mebibyte) =
        (File::create(&giant)?, format!("{}\n", "x".repeat(63)).repeat(1 << 14));
    (0..1024).try_for_each(|_| file.write_all(mebibyte.as_bytes()))?;
    median("first page of 1 GiB", || Ok(read_page(&giant, 1, None, 20_000)?))?;
    median("last page of 1 GiB", || Ok(read_page(&giant, 1 << 24, None, 20_000)?))?;
    Ok(())
}

fn median<T>(name: &str, mut run: impl FnMut() -> Outcome<T>) -> Outcome<Duration> {
    let mut times = Vec::new();
    for _ in 0..5 {
        let start = Instant::now();
        std::hint::black_box(run()?);
        times.push(start.elapsed());
    }
    times.sort_unstable();
    println!("{name}: {:.2?}", times[2]);
    Ok(times[2])
}
