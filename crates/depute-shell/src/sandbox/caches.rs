//! Points tools at folders that a confined command can write to.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use super::plan::Plan;
use crate::{ShellConfig, ShellError};

/// Caches that would be under `HOME`. They are kept apart from the user's own, which unconfined
/// programs trust.
const LASTING_CACHES: [(&str, &str); 7] = [
    ("GOCACHE", "go"),
    ("GOLANGCI_LINT_CACHE", "golangci-lint"),
    ("npm_config_cache", "npm"),
    ("PIP_CACHE_DIR", "pip"),
    ("UV_CACHE_DIR", "uv"),
    ("CCACHE_DIR", "ccache"),
    ("ZIG_GLOBAL_CACHE_DIR", "zig"),
];

/// What builds would write to the workspace.
const SCRATCH_OUTPUTS: [(&str, &str); 5] = [
    ("CARGO_TARGET_DIR", "target"),
    ("RUFF_CACHE_DIR", "ruff"),
    ("MYPY_CACHE_DIR", "mypy"),
    ("HYPOTHESIS_STORAGE_DIRECTORY", "hypothesis"),
    ("COVERAGE_FILE", "coverage"),
];

/// `caches` is a writable folder that lasts from one session to the next.
pub fn redirect_caches(plan: &mut Plan, caches: &Path) {
    for (variable, name) in LASTING_CACHES {
        plan.set(variable, caches.join(name).display());
    }
}

/// For a read-only command in the workspace at `root`.
pub fn redirect_builds(
    plan: &mut Plan,
    config: &ShellConfig,
    root: Option<&PathBuf>,
) -> Result<(), ShellError> {
    let mut hasher = DefaultHasher::new();
    root.hash(&mut hasher);
    let build = plan.temp.join(format!("build-{:x}", hasher.finish()));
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
