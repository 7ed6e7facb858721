//! The settings of a session's shell.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use depute_files::Redactor;
use serde::Deserialize;

use crate::ShellError;

/// The settings of a [`Shell`](crate::Shell). All paths are absolute.
#[derive(Debug, Clone, Default)]
pub struct ShellConfig {
    /// The whole environment of commands.
    pub env: BTreeMap<String, String>,
    pub backend: Preference,
    /// Holds the build caches of confined commands from one session to the next.
    pub cache_dir: PathBuf,
    /// Writable beside the workspace, except for read-only commands.
    pub writable: Vec<PathBuf>,
    /// Lets confined commands use the network.
    pub network: bool,
    /// Not writable, even inside a writable folder.
    pub protected: Vec<PathBuf>,
    /// Not readable, like the usual key files under `HOME`.
    pub hidden: Vec<PathBuf>,
    /// The variables that hold providers' keys. Confined commands see `.env` files without them.
    pub key_variables: Vec<String>,
    /// Scripts that set variables. An agent's shell reads them once, and again when they have changed.
    pub env_files: Vec<PathBuf>,
    /// Receives each protected file that was changed and had to be put back.
    pub set_aside: Option<PathBuf>,
    /// A file to write when depute ends, if its folder exists. After a crash its time tells when the commands died.
    pub end_mark: Option<PathBuf>,
    /// Applied to a command's output before any of it is cut or saved.
    pub redactor: Redactor,
}

impl ShellConfig {
    /// The value of a variable that names an absolute path.
    pub(crate) fn path_in(&self, variable: &str) -> Option<&Path> {
        self.env.get(variable).map(Path::new).filter(|path| path.is_absolute())
    }

    pub(crate) fn search_path(&self) -> impl Iterator<Item = &Path> {
        let entries = self.env.get("PATH").into_iter().flat_map(|path| path.split(':'));
        entries.map(Path::new).filter(|entry| entry.is_absolute())
    }

    /// The system's folders come first, as `PATH` may lead into a workspace that commands write to.
    pub(crate) fn find_program(&self, name: &str) -> Option<PathBuf> {
        let folders = ["/usr/bin", "/bin"].map(Path::new).into_iter().chain(self.search_path());
        folders.map(|folder| folder.join(name)).find(|program| program.is_file())
    }
}

/// Which sandbox the user wants. One that is named but unusable gives no sandbox, not another one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Preference {
    #[default]
    Auto,
    Namespaces,
    Landlock,
    None,
}

impl FromStr for Preference {
    type Err = ShellError;

    fn from_str(name: &str) -> Result<Self, ShellError> {
        match name.trim().to_ascii_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "namespaces" | "bubblewrap" | "bwrap" => Ok(Self::Namespaces),
            "landlock" => Ok(Self::Landlock),
            "none" => Ok(Self::None),
            _ => Err(ShellError::UnknownBackend(name.to_owned())),
        }
    }
}

impl TryFrom<String> for Preference {
    type Error = ShellError;

    fn try_from(name: String) -> Result<Self, ShellError> {
        name.parse()
    }
}
