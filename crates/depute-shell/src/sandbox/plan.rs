//! What one confined command may touch, whichever back end enforces it.

use std::collections::BTreeMap;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::settings::Watched;
use super::{Backend, Localhost, caches, git, secrets};
use crate::{Checkout, Confinement, Context, ShellConfig, ShellError};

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

/// The files from which depute takes rules, hooks and servers. The first is depute's own.
const SETTINGS_READ: [&str; 11] = [
    ".depute/config.toml",
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".mcp.json",
    ".codex/config.toml",
    ".codex/hooks.json",
    ".codex/rules",
    ".opencode/opencode.json",
    ".opencode/opencode.jsonc",
    "opencode.json",
    "opencode.jsonc",
];

/// The kinds of access, from the loosest to the strictest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Write,
    Read,
    Hidden,
}

/// What a command finds in place of a hidden file.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Placeholder {
    Text(Vec<u8>),
    Unreadable { size: u64, modified: SystemTime, executable: bool },
    Link(PathBuf),
}

#[derive(Debug, Default)]
pub struct Plan {
    /// Existing paths without links, each after those above it. The nearest rule above a file
    /// decides; with none, the file can be read.
    pub rules: BTreeMap<PathBuf, Access>,
    pub placeholders: BTreeMap<PathBuf, Placeholder>,
    /// The hooks and settings that the back end's rules leave open.
    pub watched: Vec<Watched>,
    /// The user's key files that exist. They are among the hidden paths.
    pub key_files: Vec<PathBuf>,
    /// A checkout that is mounted at the path of its original.
    pub remapped: Option<Checkout>,
    /// The original of a checkout that cannot be mounted there. It is hidden instead.
    pub hidden_original: Option<PathBuf>,
    /// The localhost of the command's worktree, if it runs in one.
    pub localhost: Option<Localhost>,
    /// Whether the command is meant to keep running while the user works, as a dev server is.
    #[cfg_attr(target_os = "macos", expect(dead_code))]
    pub is_long_running: bool,
    pub read_only: bool,
    pub network: bool,
    #[cfg_attr(target_os = "macos", expect(dead_code))]
    pub cwd: PathBuf,
    /// The command's `TMPDIR`.
    pub temp: PathBuf,
    /// A folder to search before the `PATH`.
    pub programs: Option<PathBuf>,
    pub env: BTreeMap<String, String>,
}

impl Plan {
    /// Returns `None` for an unconfined command. `session` is the session's temporary folder.
    pub fn new(
        config: &ShellConfig,
        backend: impl FnOnce() -> Backend,
        (confinement, context): (&Confinement, &Context),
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

        let backend = backend();

        plan.add_own_folders(config, session, context.checkout.as_ref())?;
        if read_only {
            caches::redirect_builds(&mut plan, config, folders.first())?;
            folders.iter().for_each(|folder| plan.add(folder, Access::Read));
        } else {
            folders.iter().for_each(|folder| plan.add_writable(folder, config, backend));
            plan.add_configured(config, &folders, backend);
        }
        config.protected.iter().for_each(|path| plan.protect(path));
        if let Some(checkout) = &context.checkout {
            plan.add_checkout(checkout);
        }
        context.proxy.iter().for_each(|(name, value)| plan.set(name, value));
        secrets::hide(&mut plan, config, &context.hidden, session)?;
        config.read_only.iter().for_each(|path| plan.keep_unchanged(path));
        if backend != Backend::Landlock {
            // The kernel protects the files that exist, so watching them could only revert the user's own changes.
            plan.watched.retain(|watched| watched.path.is_symlink() || !watched.path.exists());
        }
        Ok(Some(plan))
    }

    #[cfg(target_os = "linux")]
    pub fn paths(&self, wanted: Access) -> impl Iterator<Item = &Path> {
        self.rules
            .iter()
            .filter(move |(_, access)| **access == wanted)
            .map(|(path, _)| path.as_path())
    }

    pub fn access(&self, path: &Path) -> Access {
        path.ancestors().find_map(|above| self.rules.get(above).copied()).unwrap_or(Access::Read)
    }

    #[cfg(target_os = "linux")]
    pub fn seen_from_inside(&self, path: &Path) -> PathBuf {
        let moved = self.remapped.as_ref().and_then(|it| rebase(path, &it.top, &it.original));
        moved.unwrap_or_else(|| path.to_owned())
    }

    /// Maps a folder as the command saw it to its real path. With namespaces, `/tmp` is the command's `TMPDIR`.
    pub fn seen_from_outside(&self, folder: PathBuf) -> PathBuf {
        let moved = self.remapped.as_ref().and_then(|it| rebase(&folder, &it.original, &it.top));
        let temporary = || rebase(&folder, Path::new("/tmp"), &self.temp);
        moved
            .or_else(|| temporary().filter(|real| !folder.is_dir() && real.is_dir()))
            .unwrap_or(folder)
    }

    /// Adds a rule. Of two rules for one path, the stricter holds.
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

    pub(super) fn set(&mut self, variable: &str, value: impl ToString) {
        self.env.insert(variable.to_owned(), value.to_string());
    }

    /// Sets a git option through the variable by which `git -c` reaches the programs that git starts.
    pub(super) fn set_for_git(&mut self, config: &ShellConfig, key: &str, value: &str) {
        const VARIABLE: &str = "GIT_CONFIG_PARAMETERS";
        let earlier =
            self.env.get(VARIABLE).or(config.env.get(VARIABLE)).map_or("", String::as_str);
        let settings = format!("{earlier} '{key}={}'", value.replace('\'', r"'\''"));
        self.set(VARIABLE, settings.trim_start());
    }

    fn add_writable(&mut self, folder: &Path, config: &ShellConfig, backend: Backend) {
        self.add(folder, Access::Write);
        AGENT_SETTINGS.iter().for_each(|name| self.add(&folder.join(name), Access::Read));
        // Where the kernel protects existing settings, other agents may create theirs, so only depute's is watched.
        let watched = if backend == Backend::Landlock { SETTINGS_READ.len() } else { 1 };
        for name in &SETTINGS_READ[..watched] {
            self.watched.extend(name.split_once('/').map(|(top, _)| Watched::entry(folder, top)));
            self.watched.push(Watched::whole(folder, name));
        }
        git::add_rules(self, folder, config.path_in("HOME"));
    }

    fn protect(&mut self, folder: &Path) {
        let Ok(folder) = folder.canonicalize() else { return };
        if self.access(&folder) == Access::Write {
            self.watched.extend(["config.toml", ".env"].map(|name| Watched::whole(&folder, name)));
        }
        self.add(&folder, Access::Read);
    }

    /// A folder is not watched, because it may be too large to keep a copy of.
    fn keep_unchanged(&mut self, path: &Path) {
        let folder = path.parent().and_then(|folder| folder.canonicalize().ok());
        let Some((folder, name)) = folder.zip(path.file_name()) else { return };
        let real = path.canonicalize().unwrap_or_else(|_| folder.join(name));
        if self.access(&real) == Access::Write {
            self.watched.extend((!real.is_dir()).then(|| Watched::whole(&folder, name)));
            self.add(&real, Access::Read);
        }
    }

    fn add_checkout(&mut self, checkout: &Checkout) {
        self.localhost = Some(checkout.localhost.clone());
        self.set("DEPUTE_WORKTREE_BUILDS", self.temp.join("builds").display());
        // The workspace may be a folder below the top of the checkout.
        self.rules.entry(checkout.top.clone()).or_insert(Access::Read);
        if checkout.shows_at_original {
            self.remapped = Some(checkout.clone());
        } else {
            self.hidden_original = Some(checkout.original.clone());
            self.add(&checkout.original, Access::Hidden);
            self.add(&checkout.objects, Access::Read);
        }
        checkout.between.iter().for_each(|folder| self.add(folder, Access::Hidden));
    }

    fn add_configured(&mut self, config: &ShellConfig, folders: &[PathBuf], backend: Backend) {
        for path in &config.writable {
            let Ok(real) = path.canonicalize() else { continue };
            // Inside the workspace, a command could have replaced the path with a link to anywhere.
            let mut parents =
                path.ancestors().skip(1).filter_map(|above| above.canonicalize().ok());
            let replaceable =
                parents.any(|above| folders.iter().any(|folder| above.starts_with(folder)));
            let mut protected = config.protected.iter().filter_map(|path| path.canonicalize().ok());
            if !replaceable && !protected.any(|above| real.starts_with(above)) {
                self.add_writable(&real, config, backend);
            }
        }
    }

    /// Adds the temporary and cache folders. Read-only commands get their own, so they cannot alter others' builds.
    fn add_own_folders(
        &mut self,
        config: &ShellConfig,
        session: &Path,
        checkout: Option<&Checkout>,
    ) -> Result<(), ShellError> {
        let (temp, caches) =
            if self.read_only { ("scratch", "read-only") } else { ("tmp", "workspace") };
        self.add(session, Access::Read);
        // Test suites use fixed names in `TMPDIR`, and worktrees run their suites at the same time.
        let name = checkout.map_or(temp.to_owned(), |it| name_for(temp, &it.top));
        let temp = own_folder(session, &name)?;
        self.set("TMPDIR", temp.display());
        self.temp = temp;
        // Builds work without a lasting cache too.
        let caches =
            own_folder(&config.cache_dir, caches).or_else(|_| own_folder(session, caches))?;
        caches::redirect_caches(self, config, &caches);
        caches::wrap_programs(self, config, session)?;
        self.rules.extend([(self.temp.clone(), Access::Write), (caches, Access::Write)]);
        Ok(())
    }
}

/// Returns a name for a scratch file or folder. The same `subject` gives the same name.
pub fn name_for(kind: &str, subject: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    subject.hash(&mut hasher);
    format!("{kind}-{:x}", hasher.finish())
}

fn rebase(path: &Path, from: &Path, to: &Path) -> Option<PathBuf> {
    Some(to.components().chain(path.strip_prefix(from).ok()?.components()).collect())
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
