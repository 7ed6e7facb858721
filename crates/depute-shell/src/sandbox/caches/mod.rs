//! Points tools at folders that a confined command can write to.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, Mode, OFlags, open, openat, unlinkat};

use super::plan::{Plan, name_for};
use crate::{ShellConfig, ShellError};

/// Caches that would be under `HOME`. They are kept apart from the user's own, which unconfined
/// programs trust.
const PERSISTENT_CACHES: [(&str, &str); 8] = [
    ("GOCACHE", "go"),
    ("GOLANGCI_LINT_CACHE", "golangci-lint"),
    ("npm_config_cache", "npm"),
    ("PIP_CACHE_DIR", "pip"),
    ("UV_CACHE_DIR", "uv"),
    ("CCACHE_DIR", "ccache"),
    ("ZIG_GLOBAL_CACHE_DIR", "zig"),
    ("PRE_COMMIT_HOME", "pre-commit"),
];

/// A variable cannot redirect these programs' caches, so a script wraps each of them.
const WRAPPERS: [(&str, &str); 4] = [
    ("uv", include_str!("uv.sh")),
    ("cargo", include_str!("cargo.sh")),
    ("go", include_str!("go.sh")),
    ("yarn", include_str!("yarn.sh")),
];

/// The variables that move build output out of the workspace.
const SCRATCH_OUTPUTS: [(&str, &str); 5] = [
    ("CARGO_TARGET_DIR", "target"),
    ("RUFF_CACHE_DIR", "ruff"),
    ("MYPY_CACHE_DIR", "mypy"),
    ("HYPOTHESIS_STORAGE_DIRECTORY", "hypothesis"),
    ("COVERAGE_FILE", "coverage"),
];

/// Points tools at `caches`, a writable folder that lasts from one session to the next.
pub fn redirect_caches(plan: &mut Plan, config: &ShellConfig, caches: &Path) {
    for (variable, name) in PERSISTENT_CACHES {
        plan.set(variable, caches.join(name).display());
    }
    plan.set("DEPUTE_CACHES", caches.display());
    // If the copy fails, pre-commit only installs its hooks again.
    let _ = list_installed_hooks(config, &caches.join("pre-commit"));
}

/// Puts wrappers for the installed programs first on `PATH`. Commands cannot write to `session`.
pub fn wrap_programs(
    plan: &mut Plan,
    config: &ShellConfig,
    session: &Path,
) -> Result<(), ShellError> {
    let folder = session.join("programs");
    let is_installed = |name: &str| config.search_path().any(|folder| folder.join(name).is_file());
    for (name, script) in WRAPPERS.into_iter().filter(|(name, _)| is_installed(name)) {
        let path = folder.join(name);
        if !path.exists() {
            write_program(&folder, name, script).map_err(ShellError::creating(path))?;
        }
        plan.programs = Some(folder.clone());
    }
    Ok(())
}

fn write_program(folder: &Path, name: &str, script: &str) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut draft =
        tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempfile_in(folder)?;
    draft.write_all(script.as_bytes())?;
    Ok(draft.into_temp_path().persist(folder.join(name))?)
}

/// Copies pre-commit's database, which names the user's installed hooks by their paths, whenever it has changed.
fn list_installed_hooks(config: &ShellConfig, ours: &Path) -> io::Result<()> {
    const DATABASE: &str = "db.db";
    let theirs =
        [("PRE_COMMIT_HOME", ""), ("XDG_CACHE_HOME", "pre-commit"), ("HOME", ".cache/pre-commit")]
            .into_iter()
            .find_map(|(variable, below)| {
                Some(config.path_in(variable)?.join(below).join(DATABASE))
            });
    fs::create_dir_all(ours)?;
    let mut original = File::open(theirs.unwrap_or_default())?;
    let changed = original.metadata()?.modified()?;
    if ours.join(DATABASE).metadata().and_then(|it| it.modified()).is_ok_and(|it| it >= changed) {
        return Ok(());
    }
    // A command may have left a link in place of the folder or the file.
    let folder = open(ours, OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())?;
    let _ = unlinkat(&folder, DATABASE, AtFlags::empty());
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    let copy = openat(&folder, DATABASE, flags, Mode::RUSR | Mode::WUSR)?;
    io::copy(&mut original, &mut File::from(copy)).map(drop)
}

/// Sends the build output of a read-only command in the workspace at `root` to a scratch folder.
pub fn redirect_builds(
    plan: &mut Plan,
    config: &ShellConfig,
    root: Option<&PathBuf>,
) -> Result<(), ShellError> {
    let build = plan.temp.join(name_for("build", root));
    fs::create_dir_all(&build).map_err(ShellError::creating(&build))?;
    for (variable, name) in SCRATCH_OUTPUTS {
        plan.set(variable, build.join(name).display());
    }
    let pytest = config.env.get("PYTEST_ADDOPTS").map_or("", String::as_str);
    // pytest expands variables in this setting, which spares us quoting the path.
    plan.set("PYTEST_ADDOPTS", format!("{pytest} -o cache_dir=$TMPDIR/pytest-cache"));
    plan.set("PYTHONDONTWRITEBYTECODE", "1");
    plan.set("GIT_OPTIONAL_LOCKS", "0");
    Ok(())
}
