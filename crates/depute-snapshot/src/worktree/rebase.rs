//! Applies a merge to a new base commit instead of the parent's files.

use std::collections::BTreeMap;

use crate::Tracker;
use crate::change::Change;
use crate::contents::MAX_KEPT_BYTES;
use crate::error::{Error, Result};
use crate::git::Plumbing;
use crate::quote;
use crate::record::ListedFile;

/// Returns the files of `base` after `changes`, which were planned for the working tree that `base` records.
pub fn apply(
    plumbing: &Plumbing,
    tracker: &Tracker,
    base: Vec<ListedFile>,
    changes: &[Change],
) -> Result<Vec<ListedFile>> {
    let mut files: BTreeMap<_, _> =
        base.into_iter().map(|file| (file.path, file.version)).collect();
    let stored = plumbing.sizes(changes.iter().filter_map(|change| Some(change.after?.id)))?;
    for Change { path, before, after } in changes {
        let file = quote::to_path(path);
        // Otherwise the child would be given lines that were kept out of the base.
        if files.remove(&file).map(|version| version.id) != before.map(|version| version.id) {
            return Err(Error::NotInBase(path.clone()));
        }
        let Some(after) = *after else { continue };
        if !stored.contains_key(&after.id) {
            let content = tracker.content(after, MAX_KEPT_BYTES);
            plumbing.write_blob(&content.ok_or_else(|| Error::NotKept(vec![path.clone()]))?)?;
        }
        files.insert(file, after);
    }
    Ok(files.into_iter().map(|(path, version)| ListedFile { path, version }).collect())
}
