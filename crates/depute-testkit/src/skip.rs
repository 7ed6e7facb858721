//! Skips a test whose program or material is missing, so that no test passes without a trace.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, thread};

/// Reports that the current test, or a part of it, is skipped because `what` is missing.
///
/// # Panics
/// Panics if the variable `CI` is set, because CI must run every test that it can. `DEPUTE_CI_LACKS` lists what a
/// machine cannot have: the beginnings of `what`, with commas between them.
#[track_caller]
pub fn skip_without(what: &str) {
    let lacks = env::var("DEPUTE_CI_LACKS").unwrap_or_default();
    let is_expected = lacks.split(',').any(|start| !start.is_empty() && what.starts_with(start));
    assert!(
        is_expected || env::var_os("CI").is_none(),
        "CI may skip no test, but this one needs {what}"
    );
    report_skip(what);
}

/// Whether this is Linux, with its sandboxes and GNU's tools. Elsewhere the test is reported as skipped, even in CI.
pub fn linux_or_skip() -> bool {
    let is_linux = cfg!(target_os = "linux");
    if !is_linux {
        report_skip("Linux");
    }
    is_linux
}

fn report_skip(what: &str) {
    let line = format!("SKIPPED {}: needs {what}\n", thread::current().name().unwrap_or("a test"));
    // The test harness captures `eprintln!`, but not a direct write.
    io::stderr().write_all(line.as_bytes()).unwrap();
}

/// Returns the path of `../shared/NAME`, beside the checkout, or skips the test.
#[track_caller]
pub fn shared_or_skip(name: &str) -> Option<PathBuf> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared").join(name);
    if !path.exists() {
        skip_without(&format!("../shared/{name}"));
        return None;
    }
    Some(path)
}

/// Returns the path of a program in `PATH` or `/usr/sbin`, or skips the test.
#[track_caller]
pub fn program_or_skip(name: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = env::split_paths(&path).chain(["/usr/sbin".into()]);
    let program = folders.map(|folder| folder.join(name)).find(|file| file.is_file());
    if program.is_none() {
        skip_without(name);
    }
    program
}
