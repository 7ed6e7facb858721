//! What one confined command may touch, whichever back end enforces it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use super::git;
use crate::{Confinement, ShellConfig, ShellError};

/// Settings that make an agent run programs.
const AGENT_SETTINGS: [&str; 9] = [
    ".depute",
    ".claude",
    ".agents",
    ".codex",
    ".goose",
    ".opencode",
    "opencode.json",
    "opencode.jsonc",
    ".mcp.json",
];

/// Under `HOME`.
const KEY_FILES: [&str; 22] = [
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".kube",
    ".netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".git-credentials",
    ".password-store",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".config/gcloud",
    ".config/gh",
    ".config/git/credentials",
    ".docker/config.json",
    ".local/share/keyrings",
    ".local/share/opencode/auth.json",
    "Library/Keychains",
];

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

/// Where well-known programs keep keys and passwords.
pub fn key_files(home: &Path) -> impl Iterator<Item = PathBuf> {
    KEY_FILES.iter().map(|name| home.join(name))
}

/// In order of strictness.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Write,
    Read,
    Hidden,
}

#[derive(Debug, Default)]
pub struct Plan {
    /// Existing paths without links, each after those above it. The nearest rule above a file
    /// decides; with none, the file can be read.
    pub rules: BTreeMap<PathBuf, Access>,
    /// Paths that must stay absent. No rule can say that, so they are removed after the command.
    pub forbidden: Vec<PathBuf>,
    /// The user's key files that exist. They are among the hidden paths.
    pub key_files: Vec<PathBuf>,
    pub read_only: bool,
    pub network: bool,
    pub cwd: PathBuf,
    /// The command's `TMPDIR`.
    pub temp: PathBuf,
    /// Stands in for hidden files.
    pub empty_file: PathBuf,
    pub env: Vec<(&'static str, OsString)>,
}

impl Plan {
    /// `None` for an unconfined command. `session` is the session's temporary folder.
    pub fn new(
        config: &ShellConfig,
        confinement: &Confinement,
        cwd: &Path,
        session: &Path,
    ) -> Result<Option<Self>, ShellError> {
        let (folders, read_only) = match confinement {
            Confinement::Unconfined => return Ok(None),
            Confinement::Workspace { folders } => (folders, false),
            Confinement::ReadOnly { folders } => (folders, true),
        };
        let resolve = |path: &Path| {
            path.canonicalize().map_err(|_| ShellError::MissingFolder(path.to_owned()))
        };
        let folders =
            folders.iter().map(|folder| resolve(folder)).collect::<Result<Vec<_>, _>>()?;
        let mut plan =
            Self { read_only, network: config.network, cwd: resolve(cwd)?, ..Self::default() };

        plan.add_own_folders(config, session)?;
        plan.set_git_excludes(config, session)?;
        if read_only {
            plan.redirect_builds(config, folders.first())?;
            folders.iter().for_each(|folder| plan.add(folder, Access::Read));
        } else {
            folders.iter().for_each(|folder| plan.add_writable(folder));
            plan.add_configured(config, &folders);
        }
        config.protected.iter().for_each(|path| plan.add(path, Access::Read));
        config.hidden.iter().for_each(|path| plan.add(path, Access::Hidden));
        if let Some(home) = config.path_in("HOME") {
            let present: Vec<_> =
                key_files(home).filter_map(|path| path.canonicalize().ok()).collect();
            present.iter().for_each(|path| plan.add(path, Access::Hidden));
            plan.key_files = present;
        }
        Ok(Some(plan))
    }

    pub fn paths(&self, wanted: Access) -> impl Iterator<Item = &Path> {
        self.rules
            .iter()
            .filter(move |(_, access)| **access == wanted)
            .map(|(path, _)| path.as_path())
    }

    #[cfg(any(target_os = "macos", test))]
    pub fn access(&self, path: &Path) -> Access {
        path.ancestors().find_map(|above| self.rules.get(above).copied()).unwrap_or(Access::Read)
    }

    /// Under bubblewrap, a command's `/tmp` is its temporary folder.
    pub fn seen_from_outside(&self, folder: PathBuf) -> PathBuf {
        match folder.strip_prefix("/tmp").map(|rest| self.temp.join(rest)) {
            Ok(real) if !folder.is_dir() && real.is_dir() => real,
            _ => folder,
        }
    }

    /// Returns whether the command had made any.
    pub fn remove_forbidden(&self) -> bool {
        self.forbidden.iter().filter(|path| fs::remove_file(path).is_ok()).count() > 0
    }

    /// Of two rules for one path, the stricter holds.
    pub(super) fn add(&mut self, path: &Path, access: Access) {
        if path.exists()
            && let Ok(path) = path.canonicalize()
        {
            self.rules
                .entry(path)
                .and_modify(|known| *known = access.max(*known))
                .or_insert(access);
        }
    }

    fn add_writable(&mut self, folder: &Path) {
        self.add(folder, Access::Write);
        AGENT_SETTINGS.iter().for_each(|name| self.add(&folder.join(name), Access::Read));
        git::add_rules(self, folder);
    }

    fn add_configured(&mut self, config: &ShellConfig, folders: &[PathBuf]) {
        for path in &config.writable {
            let Ok(real) = path.canonicalize() else { continue };
            // Inside the workspace, a command could have made it a link to anywhere.
            let mut parents =
                path.ancestors().skip(1).filter_map(|above| above.canonicalize().ok());
            let replaceable =
                parents.any(|above| folders.iter().any(|folder| above.starts_with(folder)));
            let mut protected = config.protected.iter().filter_map(|path| path.canonicalize().ok());
            if !replaceable && !protected.any(|above| real.starts_with(above)) {
                self.add_writable(&real);
            }
        }
    }

    /// Read-only commands get folders of their own, lest they change what other commands build from.
    fn add_own_folders(&mut self, config: &ShellConfig, session: &Path) -> Result<(), ShellError> {
        let (temp, caches) =
            if self.read_only { ("scratch", "read-only") } else { ("tmp", "workspace") };
        self.add(session, Access::Read);
        self.temp = own_folder(session, temp)?;
        self.empty_file = session.join("empty");
        if !self.empty_file.exists() {
            fs::write(&self.empty_file, "").map_err(ShellError::creating(&self.empty_file))?;
        }
        // Builds work without a lasting cache too.
        let caches =
            own_folder(&config.cache_dir, caches).or_else(|_| own_folder(session, caches))?;
        self.env.push(("TMPDIR", self.temp.clone().into()));
        self.env
            .extend(LASTING_CACHES.map(|(variable, name)| (variable, caches.join(name).into())));
        self.rules.extend([(self.temp.clone(), Access::Write), (caches, Access::Write)]);
        Ok(())
    }

    fn set_git_excludes(&mut self, config: &ShellConfig, session: &Path) -> Result<(), ShellError> {
        let Some(rules) = &config.git_excludes else { return Ok(()) };
        let file = session.join("git-excludes");
        if !file.exists() {
            fs::write(&file, rules).map_err(ShellError::creating(&file))?;
        }
        // This is how `git -c` reaches the programs that git starts.
        let quoted = file.to_string_lossy().replace('\'', r"'\''");
        let inherited = config.env.get("GIT_CONFIG_PARAMETERS").map_or("", String::as_str);
        let settings = format!("{inherited} 'core.excludesFile={quoted}'");
        self.env.push(("GIT_CONFIG_PARAMETERS", settings.trim_start().into()));
        Ok(())
    }

    fn redirect_builds(
        &mut self,
        config: &ShellConfig,
        root: Option<&PathBuf>,
    ) -> Result<(), ShellError> {
        let mut hasher = DefaultHasher::new();
        root.hash(&mut hasher);
        let build = self.temp.join(format!("build-{:x}", hasher.finish()));
        fs::create_dir_all(&build).map_err(ShellError::creating(&build))?;
        let pytest = config.env.get("PYTEST_ADDOPTS").map_or("", String::as_str);
        self.env
            .extend(SCRATCH_OUTPUTS.map(|(variable, name)| (variable, build.join(name).into())));
        self.env.extend([
            // pytest expands variables in this setting, which spares us quoting the path.
            ("PYTEST_ADDOPTS", format!("{pytest} -o cache_dir=$TMPDIR/pytest-cache").into()),
            ("PYTHONDONTWRITEBYTECODE", "1".into()),
            ("GIT_OPTIONAL_LOCKS", "0".into()),
        ]);
        Ok(())
    }
}

/// Creates a folder, and makes sure that no command has put a link in its place.
fn own_folder(parent: &Path, name: &str) -> Result<PathBuf, ShellError> {
    let path = parent.join(name);
    if !parent.is_absolute() || path.is_symlink() {
        return Err(ShellError::Sandbox(format!(
            "{} is not a folder of depute's own",
            path.display()
        )));
    }
    fs::create_dir_all(&path)
        .and_then(|()| path.canonicalize())
        .map_err(ShellError::creating(&path))
}
