use std::path::{Path, PathBuf};

use crate::trust::Trust;
use crate::{Config, Dirs};

/// A [`Config`] being filled in. The module of each format adds the method that reads it.
pub(crate) struct Loader<'a> {
    pub dirs: &'a Dirs,
    /// The home folder with links resolved, as `root` and `project` are.
    pub home: PathBuf,
    pub root: &'a Path,
    /// The top of the repository that holds `root`, or `root` itself.
    pub project: &'a Path,
    /// The folder whose settings are being read, which their relative paths start from.
    pub level: &'a Path,
    pub trust: Trust,
    pub config: Config,
}

impl<'a> Loader<'a> {
    /// The folders from the top of the repository down to the workspace.
    pub fn levels(&self) -> Vec<&'a Path> {
        let mut levels: Vec<_> =
            self.root.ancestors().take_while(|level| level.starts_with(self.project)).collect();
        levels.reverse();
        levels
    }

    pub fn warn(&mut self, warning: impl ToString) {
        self.config.warnings.push(warning.to_string());
    }
}
