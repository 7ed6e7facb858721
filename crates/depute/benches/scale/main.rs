//! Measures the real binary at ten times the usual size, against a scripted model, and prints a Markdown table.
//!
//! `cargo bench -p depute --bench scale [-- CASE...]`. `SCALE` multiplies the sizes, and `DEPUTE` names another
//! binary. Each case checks its results, so a wrong run fails; a missed target only shows in the table.
#![allow(clippy::unwrap_used, reason = "a benchmark reports trouble by failing")]

mod children;
mod drive;
mod files;
mod process;
mod repository;
mod start;
mod table;
mod turns;

use std::env;
use std::process::ExitCode;

use depute_testkit::Project;

const CASES: [(&str, fn()); 12] = [
    ("children", children::at_once),
    ("items", children::items),
    ("turns", turns::small_window),
    ("history", turns::long_history),
    ("cache", turns::cache_share),
    ("file", files::huge_file),
    ("sessions", start::many_sessions),
    ("types", start::many_types),
    ("searches", files::many_files),
    ("repository", repository::beside_git),
    ("disk", repository::disk_of_worktrees),
    ("soak", children::soak),
];

fn main() -> ExitCode {
    let wanted: Vec<_> = env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let names = CASES.map(|(name, _)| name);
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        eprintln!("there is no case `{unknown}`: use {}", names.join(", "));
        return ExitCode::from(2);
    }
    // `cargo test --all-targets` runs this too, but without the flag.
    if !env::args().any(|word| word == "--bench") {
        return ExitCode::SUCCESS;
    }
    table::header();
    let mut code = ExitCode::SUCCESS;
    for (name, case) in CASES {
        let is_wanted = wanted.is_empty() || wanted.iter().any(|wanted| wanted == name);
        if is_wanted && std::panic::catch_unwind(case).is_err() {
            table::row(name, "FAILED", "");
            code = ExitCode::FAILURE;
        }
    }
    code
}

fn project() -> Project {
    let binary = env::var_os("DEPUTE").unwrap_or_else(|| env!("CARGO_BIN_EXE_depute").into());
    Project::new(std::fs::canonicalize(binary).unwrap())
}

/// `full` times `SCALE`, and enough to leave something to measure.
fn scaled(full: usize) -> usize {
    let scale = env::var("SCALE").map_or(1.0, |scale| scale.parse::<f64>().unwrap());
    ((full as f64 * scale) as usize).max(10)
}
