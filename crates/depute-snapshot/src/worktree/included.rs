//! The ignored files that `.worktreeinclude` names. They are copied, and never stored among the user's objects.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use rustix::fs::CWD;

use super::checkout::is_disposable;
use crate::change::Kind;
use crate::disk::{self, Stamp};
use crate::error::{Result, WithPath};
use crate::git::Plumbing;
use crate::keys::Keys;
use crate::record::{ListedFile, RuleFile};
use crate::target::Target;

pub const FILE_NAME: &str = ".worktreeinclude";

#[derive(Default)]
pub struct Included {
    top: PathBuf,
    files: Vec<PathBuf>,
}

impl Included {
    /// Finds the included files among the `ignored` entries of the repository at `top`.
    pub fn find(top: &Path, ignored: &[PathBuf], keys: &Keys) -> Self {
        let Some(text) = disk::read_optional(&top.join(FILE_NAME)) else { return Self::default() };
        let rules = RuleFile::new(Path::new("."), text);
        let (mut files, mut pending) = (Vec::new(), ignored.to_vec());
        while let Some(path) = pending.pop() {
            let (real, name) = (top.join(&path), path.file_name().unwrap_or_default());
            let Ok(stamp) = Stamp::at(CWD, &real) else { continue };
            if name == ".git" {
                continue;
            }
            let is_wanted = rules.covers(&path, stamp.is_folder());
            if stamp.is_folder() {
                // A rule such as `.env` is not meant for the packages that are installed.
                let is_cache = is_disposable(top, &path)
                    && !path.parent().is_some_and(|outer| is_disposable(top, outer));
                if is_wanted || !is_cache || rules.mentions(name) {
                    let names = fs::read_dir(real).into_iter().flatten().flatten();
                    pending.extend(names.map(|entry| path.join(entry.file_name())));
                }
            } else if is_wanted && !keys.are_in_file(&real) {
                files.push(path);
            }
        }
        Self { top: top.to_owned(), files }
    }

    /// Copies the files whose path in `checkout` is free, and returns them.
    pub fn copy_to(&self, checkout: &Path) -> Result<Vec<PathBuf>> {
        let mut copied = Vec::new();
        for file in &self.files {
            let (from, to) = (self.top.join(file), Target::new(checkout, file)?);
            if to.is_free()
                && !to.is_blocked(&HashSet::new())
                && copy(&from, &to.path()).at(&from)?
            {
                copied.push(file.clone());
            }
        }
        Ok(copied)
    }

    /// The files as a bundle for a worker, or no bytes if there are none. `plumbing` must have objects of its own.
    pub fn pack(self, plumbing: &Plumbing) -> Result<Vec<u8>> {
        let listed = |path: PathBuf| {
            let stamp = Stamp::at(CWD, &self.top.join(&path)).ok()?;
            Some(ListedFile { path, version: stamp.unkept(stamp.kind()?) })
        };
        let files: Vec<_> = self.files.into_iter().filter_map(listed).collect();
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let (tree, bundle) = (plumbing.write_tree(&self.top, files)?, plumbing.path("included"));
        plumbing.bundle(plumbing.commit(tree.id, None, FILE_NAME)?, None, &bundle)?;
        fs::read(&bundle).at(&bundle)
    }

    /// Reverses [`Included::pack`]. The files last as long as `plumbing`.
    pub fn unpack(plumbing: &Plumbing, bundle: &[u8]) -> Result<Self> {
        if bundle.is_empty() {
            return Ok(Self::default());
        }
        let (commit, top) =
            (plumbing.unbundle(&plumbing.file(bundle)?)?, plumbing.path("included"));
        fs::create_dir(&top).at(&top)?;
        plumbing.git(&format!("read-tree -u --reset {commit}")).work_tree(&top).run()?;
        let names = plumbing.git("ls-files -z").work_tree(&top).run()?;
        let names = names.split(|&byte| byte == 0).filter(|name| !name.is_empty());
        Ok(Self { top, files: names.map(|name| OsStr::from_bytes(name).into()).collect() })
    }
}

/// Copies a file or link. Returns false if there is none at `from`.
fn copy(from: &Path, to: &Path) -> io::Result<bool> {
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    match disk::copy_content(from, to)? {
        Some((Kind::File { permissions }, _)) => {
            fs::set_permissions(to, Permissions::from_mode(permissions.into()))?;
        }
        Some((Kind::Link, _)) => {
            let destination = fs::read(to)?;
            fs::remove_file(to)?;
            symlink(OsStr::from_bytes(&destination), to)?;
        }
        None => return Ok(false),
    }
    Ok(true)
}
