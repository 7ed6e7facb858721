//! The gate between a project's files and anything that they must not do unasked.
//!
//! Each request is hashed alone, so a new or changed one waits for the user while the others go on
//! working.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::error::printable;
use crate::{ConfigError, Dirs, document, save};

/// Whose file a setting comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Owner {
    User,
    Project,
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
            let hashes = document::read(&dirs.project_state(level).join("trust"))?;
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
    pub fn permits(&mut self, owner: Owner, file: &Path, what: &str) -> bool {
        self.permits_exactly(owner, file, what, "")
    }

    /// As [`Self::permits`], with `detail` hashed but not shown.
    pub fn permits_exactly(&mut self, owner: Owner, file: &Path, what: &str, detail: &str) -> bool {
        if owner == Owner::User {
            return true;
        }
        let hash = digest(format!("{}:{what}{detail}", what.len()).as_bytes());
        let permitted = self.approve_all || self.approved.contains(&hash);
        if self.requested.insert(hash) && !permitted {
            let file = file.strip_prefix(&self.root).unwrap_or(file);
            self.withheld.push(printable(&format!("{}: {what}", file.display())));
        }
        permitted
    }

    /// Whether `file` may name `model`: one that names a provider chooses where the code is sent.
    pub fn permits_model(&mut self, owner: Owner, file: &Path, model: &str) -> bool {
        model.split_once('/').is_none_or(|(provider, _)| {
            self.permits(owner, file, &format!("use the provider {provider}"))
        })
    }

    /// Whether `file` may lead to the resolved path `target`, given that `inside` is the project.
    pub fn permits_reading(
        &mut self,
        owner: Owner,
        file: &Path,
        target: &Path,
        inside: &Path,
    ) -> bool {
        target.starts_with(inside)
            || self.permits(owner, file, &format!("read {}, outside the project", target.display()))
    }

    /// Remembers an approval, and returns what was withheld.
    pub fn finish(self) -> Result<Vec<String>, ConfigError> {
        if self.approve_all && self.requested != self.approved {
            save::write_private(&self.record, &Vec::from_iter(self.requested).join("\n"))?;
        }
        Ok(self.withheld)
    }
}

pub(crate) fn digest(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}
