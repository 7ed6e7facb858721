//! Stands in for the watcher on systems that have none.

use std::path::Path;

use crate::record::stale::Stale;

pub struct Watcher;

impl Watcher {
    pub fn start(_: &Path) -> Option<Self> {
        None
    }

    pub fn watch_files(&self, _: &Path) {}

    pub fn watch_names(&self, _: &Path) {}

    pub fn mark(&self, _: &Path) {}

    pub fn is_complete(&self) -> bool {
        false
    }

    pub fn take_stale(&mut self) -> Stale {
        Stale::Whole
    }
}
