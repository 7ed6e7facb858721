//! Works out what it takes to reverse a list of changes, given the files as they are now.

use std::collections::HashSet;

use crate::change::{Change, Net, net_effect};
use crate::error::Result;
use crate::target::Target;
use crate::{Tracker, apply, quote};

#[derive(Debug, Default)]
pub struct Reversal {
    /// The changes that lead from the present files to the earlier ones.
    pub changes: Vec<Change>,
    /// The files that have been changed since, or whose path is now blocked.
    pub changed_since: Vec<String>,
    /// The files whose earlier content was not kept.
    pub not_kept: Vec<String>,
}

impl Tracker {
    /// Plans to reverse `changes`, oldest first. With `overwrite`, a file that has changed since is reversed too.
    pub fn reversal(&self, changes: &[Change], session: &str, overwrite: bool) -> Result<Reversal> {
        let mut reversal = Reversal::default();
        // The earlier content of the files that stay as they are.
        let mut stranded = HashSet::new();
        for Net { change: Change { path, before, after }, interrupted } in net_effect(changes) {
            let target = Target::new(self.root(), &quote::to_path(&path))?;
            if target.holds(before)? && !target.holds_same_file(after)? {
                continue;
            }
            let present = match (target.holds(after)?, overwrite) {
                (true, _) if overwrite || !interrupted => after,
                (false, true) => target.present()?,
                _ => {
                    reversal.changed_since.push(path);
                    stranded.extend(before);
                    continue;
                }
            };
            reversal.changes.push(Change { path, before: present, after: before });
        }
        // Leaving one file out may block another, or take away its source.
        loop {
            // A file that cannot be moved back stays where it was moved to.
            let is_stranded = |change: &mut Change| {
                change.before.is_some_and(|moved| moved.size > 0 && stranded.contains(&moved))
            };
            let moved = reversal.changes.extract_if(.., is_stranded);
            reversal.changed_since.extend(moved.map(|change| change.path));
            let steps = apply::steps(self.root(), &reversal.changes)?;
            let blocked = apply::blocked(&steps);
            let missing = self.applier(session).missing(&steps, self.git_dir().as_deref())?;
            let left: HashSet<_> = blocked.iter().chain(&missing).collect();
            if left.is_empty() {
                return Ok(reversal);
            }
            let left = reversal.changes.extract_if(.., |change| left.contains(&change.path));
            stranded.extend(left.filter_map(|change| change.after));
            reversal.changed_since.extend(blocked);
            reversal.not_kept.extend(missing);
        }
    }
}
