//! Sums up the changes to each file.

use std::collections::BTreeMap;

pub(crate) use depute_types::{BlobId as Id, FileKind as Kind};
pub use depute_types::{Change, Version};

/// The sum of all changes to one file.
pub(crate) struct Net {
    pub change: Change,
    /// Somebody else changed the file between two of the changes.
    pub interrupted: bool,
}

/// One change for each file that did not end as it began.
pub fn net_changes(changes: &[Change]) -> Vec<Change> {
    net_effect(changes).into_iter().map(|net| net.change).collect()
}

/// Sums a chronological list by path, leaving out files that ended as they began.
pub(crate) fn net_effect(changes: &[Change]) -> Vec<Net> {
    let mut by_path = BTreeMap::<&str, (Net, Vec<Option<Version>>)>::new();
    for change in changes {
        let (net, seen) = by_path.entry(&change.path).or_insert_with(|| {
            (Net { change: change.clone(), interrupted: false }, vec![change.before])
        });
        // Overlapping commands of two agents report the same change twice, so any version that is
        // already accounted for is a fair starting point.
        net.interrupted |= !seen.contains(&change.before);
        net.change.after = change.after;
        seen.push(change.after);
    }
    by_path
        .into_values()
        .map(|(net, _)| net)
        .filter(|net| net.change.before != net.change.after)
        .collect()
}

/// Whether running the tests once more rewrites the file, so that it is nobody's work.
pub fn is_test_cache(path: &str) -> bool {
    path.split('/').any(|name| matches!(name, "__pycache__" | ".pytest_cache"))
}
