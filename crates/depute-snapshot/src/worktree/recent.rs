//! Remembers what the latest saves found, so that merging a checkout that nobody has touched since takes no walk.

use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use crate::change::Id;
use crate::keys::Keys;
use crate::record::Watcher;

const MAX_CHECKOUTS: usize = 16;

/// A save and a merge each open the store anew, so this belongs to the process.
static RECENT: Mutex<Vec<(PathBuf, Found, Watcher)>> = Mutex::new(Vec::new());

/// The result of a walk of a checkout.
#[derive(Clone)]
pub struct Found {
    pub tree: Id,
    pub ignored: Vec<PathBuf>,
    /// The files that were kept out of the tree, and the base and the keys by which they were judged.
    pub with_keys: Vec<PathBuf>,
    pub judged_by: (Id, Keys),
}

pub fn remember(checkout: &Path, found: Found, watcher: Watcher) {
    let mut recent = RECENT.lock();
    if recent.len() == MAX_CHECKOUTS {
        recent.remove(0);
    }
    recent.push((checkout.to_owned(), found, watcher));
}

/// Returns what was found in `checkout`, if nothing in it has changed since.
pub fn recall(checkout: &Path, judged_by: &(Id, Keys)) -> Option<Found> {
    let mut recent = RECENT.lock();
    let position = recent.iter().position(|(path, ..)| path == checkout)?;
    let (_, found, watcher) = &mut recent[position];
    if watcher.take_stale().is_empty() && found.judged_by == *judged_by {
        return Some(found.clone());
    }
    recent.remove(position);
    None
}

pub fn forget(checkout: &Path) {
    RECENT.lock().retain(|(path, ..)| path != checkout);
}
