//! The ignored files that depute put into a checkout. They are not the child's work until they change.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::fs::CWD;

use super::WorktreeDir;
use super::checkout::is_disposable;
use crate::disk::{self, Stamp};
use crate::error::{Result, WithPath};
use crate::git::{Index, IndexEntry};
use crate::quote;
use crate::record::ListedFile;

/// The clock that stamps files stands still for up to this long.
const TICK: Duration = Duration::from_millis(10);

/// Paths from the top of the checkout, each with the time at which it was provided.
#[derive(Default)]
pub struct Provided(BTreeMap<PathBuf, i64>);

impl Provided {
    pub fn read(dir: &WorktreeDir) -> Self {
        let times: BTreeMap<String, i64> = disk::read_json(&dir.provided()).unwrap_or_default();
        Self(times.into_iter().map(|(path, time)| (quote::to_path(&path), time)).collect())
    }

    /// Adds `paths` as they are now, and stores the record.
    pub fn add(mut self, dir: &WorktreeDir, paths: &[PathBuf]) -> Result<()> {
        // A network file system has a clock of its own.
        let probe = tempfile::NamedTempFile::new_in(&dir.folder).at(&dir.folder)?;
        let now = Stamp::at(CWD, probe.path()).at(&dir.folder)?.changed;
        self.0.extend(paths.iter().map(|path| (path.clone(), now)));
        let times = self.0.iter().map(|(path, time)| (quote::to_text(path), time));
        disk::write_json(&dir.provided(), &times.collect::<BTreeMap<_, _>>())?;
        if !paths.is_empty() {
            std::thread::sleep(TICK);
        }
        Ok(())
    }

    /// Removes from `files` those that are no longer ignored, but are still as they were provided.
    pub fn remove_from_files(&self, files: &mut Vec<ListedFile>, dir: &WorktreeDir) {
        let (top, index) = (dir.checkout(), LazyCell::new(|| Index::read(&dir.index())));
        let is_tracked = |path: &Path| {
            IndexEntry::find(&index.entries, path.as_os_str().as_encoded_bytes()).is_some()
        };
        files.retain(|file| !self.is_unchanged(&top, &file.path) || is_tracked(&file.path));
    }

    /// Removes from the `ignored` paths under `top` those that are still as they were provided.
    pub fn remove_from_ignored(&self, ignored: &mut Vec<PathBuf>, top: &Path) {
        ignored.retain(|path| is_disposable(top, path) || !self.holds_only_unchanged(top, path));
    }

    fn time_of(&self, path: &Path) -> Option<i64> {
        path.ancestors().filter_map(|part| self.0.get(part).copied()).max()
    }

    fn is_unchanged(&self, top: &Path, file: &Path) -> bool {
        self.time_of(file).is_some_and(|provided| {
            Stamp::at(CWD, &top.join(file)).is_ok_and(|stamp| stamp.changed <= provided)
        })
    }

    /// A file that was deleted leaves nothing to keep, so the times of folders do not count.
    fn holds_only_unchanged(&self, top: &Path, path: &Path) -> bool {
        let next = self.0.range(path.to_owned()..).next();
        if self.time_of(path).is_none() && !next.is_some_and(|(next, _)| next.starts_with(path)) {
            return false;
        }
        let mut pending = vec![path.to_owned()];
        while let Some(path) = pending.pop() {
            let real = top.join(&path);
            if !Stamp::at(CWD, &real).is_ok_and(|stamp| stamp.is_folder()) {
                if !self.is_unchanged(top, &path) && !is_disposable(top, &path) {
                    return false;
                }
            } else if !is_disposable(top, &path) {
                let Ok(entries) = fs::read_dir(real) else { return false };
                pending.extend(entries.flatten().map(|entry| path.join(entry.file_name())));
            }
        }
        true
    }
}
