//! Copies lent files into a checkout, and never replaces an existing file.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::symlink;
use std::path::Path;
use std::time::SystemTime;

use rayon::prelude::*;
use tempfile::NamedTempFile;

use crate::inventory::Entry;

/// Only files up to this size are rewritten as text. Scripts and settings are smaller.
const MAX_TEXT_BYTES: u64 = 256 << 10;

pub struct Copier<'a> {
    pub top: &'a Path,
    /// A folder on the checkout's file system. Files are made there and moved in whole, in case of a crash.
    pub staging_dir: &'a Path,
    /// The latest time that a copy may have, so the parent's later builds do not look built from the child's files.
    pub latest: SystemTime,
    /// Rewrites a text file or a link's target for the checkout, given its source path.
    pub adapt: &'a (dyn Fn(&Path, &str) -> String + Sync),
}

impl Copier<'_> {
    pub fn copy(&self, entries: &[&Entry]) -> io::Result<()> {
        fs::create_dir_all(self.staging_dir)?;
        let (folders, files): (Vec<&Entry>, Vec<_>) =
            entries.iter().partition(|it| it.status.is_dir());
        let mut parents: Vec<_> = files.iter().filter_map(|file| file.path.parent()).collect();
        parents.extend(folders.iter().map(|folder| folder.path.as_path()));
        parents.sort();
        parents.dedup();
        parents.iter().try_for_each(|folder| self.make_folder(folder))?;
        files.par_iter().try_for_each(|file| match self.copy_file(file) {
            // The parent may be changing its files, and the user may not be allowed to read them all.
            Err(error)
                if matches!(
                    error.kind(),
                    ErrorKind::NotFound | ErrorKind::PermissionDenied | ErrorKind::AlreadyExists
                ) =>
            {
                Ok(())
            }
            other => other,
        })
    }

    /// Creates a folder without following links, by which the child could lead a copy out of the checkout.
    pub fn make_folder(&self, path: &Path) -> io::Result<()> {
        let mut folder = self.top.to_owned();
        for name in path {
            folder.push(name);
            if !folder.symlink_metadata().is_ok_and(|status| status.is_dir()) {
                fs::create_dir(&folder)?;
            }
        }
        Ok(())
    }

    fn copy_file(&self, Entry { path, source, status }: &Entry) -> io::Result<()> {
        let target = self.top.join(path);
        if status.is_symlink() {
            let leads_to = fs::read_link(source)?;
            let adapted = leads_to.to_str().map(|text| (self.adapt)(source, text).into());
            return symlink(adapted.unwrap_or(leads_to), target);
        }
        if target.symlink_metadata().is_ok() {
            return Ok(());
        }
        let (mut original, mut staged) =
            (File::open(source)?, NamedTempFile::new_in(self.staging_dir)?);
        if status.len() <= MAX_TEXT_BYTES {
            let mut bytes = Vec::new();
            original.read_to_end(&mut bytes)?;
            let text = str::from_utf8(&bytes).ok().filter(|text| !text.contains('\0'));
            let adapted = text.map(|text| (self.adapt)(source, text).into_bytes());
            staged.write_all(&adapted.unwrap_or(bytes))?;
        } else {
            // On file systems that support it, this copy shares the blocks.
            io::copy(&mut original, staged.as_file_mut())?;
        }
        staged.as_file().set_permissions(status.permissions())?;
        staged.as_file().set_modified(status.modified()?.min(self.latest))?;
        staged.persist_noclobber(target).map(drop).map_err(|error| error.error)
    }
}
