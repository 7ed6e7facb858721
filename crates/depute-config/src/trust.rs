//! The gate between a project's files and anything that they must not do unasked.
//!
//! Each request is hashed alone, so a new or changed one waits for the user while the others go on
//! working.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::error::printable;
use crate::file::{digest, read, write_private};
use crate::{ConfigError, Dirs};

/// Whose file a setting comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Owner {
    User,
    Project,
}

/// The file that asks for something, and whose it is.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub owner: Owner,
    pub path: &'a Path,
}

pub(crate) struct Trust {
    root: PathBuf,
    record: PathBuf,
    approved: BTreeSet<String>,
    approve_all: bool,
    requested: BTreeSet<String>,
    withheld: Vec<String>,
}

impl Trust {
    pub fn open(
        dirs: &Dirs,
        root: &Path,
        project: &Path,
        approve_all: bool,
    ) -> Result<Self, ConfigError> {
        let record = dirs.project_state(root).join("trust");
        // What was trusted at the top of a repository is trusted in its subfolders.
        let mut approved = BTreeSet::new();
        for level in root.ancestors().take_while(|level| level.starts_with(project)) {
            let hashes = read(&dirs.project_state(level).join("trust"))?;
            approved.extend(hashes.unwrap_or_default().lines().map(str::to_owned));
        }
        Ok(Self {
            root: root.to_owned(),
            record,
            approved,
            approve_all,
            requested: BTreeSet::new(),
            withheld: Vec::new(),
        })
    }

    /// Whether `file` may do `what`, which is both shown and hashed.
    pub fn permits(&mut self, file: Source, what: &str) -> bool {
        self.permits_exactly(file, what, "")
    }

    /// Works like [`Self::permits`], and also hashes `detail`, which is not shown.
    pub fn permits_exactly(&mut self, file: Source, what: &str, detail: &str) -> bool {
        if file.owner == Owner::User {
            return true;
        }
        let hash = digest(format!("{}:{what}{detail}", what.len()).as_bytes());
        let permitted = self.approve_all || self.approved.contains(&hash);
        if self.requested.insert(hash) && !permitted {
            let file = file.path.strip_prefix(&self.root).unwrap_or(file.path);
            self.withheld.push(printable(&format!("{}: {what}", file.display())));
        }
        permitted
    }

    /// Whether `file` may name `model`: one that names a provider chooses where the code is sent.
    pub fn permits_model(&mut self, file: Source, model: &str) -> bool {
        model
            .split_once('/')
            .is_none_or(|(provider, _)| self.permits(file, &format!("use the provider {provider}")))
    }

    /// Whether `file` may lead to the resolved path `target`, given that `inside` is the project.
    pub fn permits_reading(&mut self, file: Source, target: &Path, inside: &Path) -> bool {
        target.starts_with(inside)
            || self.permits(file, &format!("read {}, outside the project", target.display()))
    }

    /// Remembers an approval, and returns what was withheld.
    pub fn finish(self) -> Result<Vec<String>, ConfigError> {
        if self.approve_all && self.requested != self.approved {
            write_private(&self.record, &Vec::from_iter(self.requested).join("\n"))?;
        }
        Ok(self.withheld)
    }
}
