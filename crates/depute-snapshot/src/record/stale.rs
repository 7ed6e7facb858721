//! The parts of a tree that a walk has to look at again.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::Path;

#[derive(PartialEq)]
pub enum Stale {
    /// The entry and everything below it.
    Whole,
    /// Only these entries of a folder.
    Entries(HashMap<OsString, Stale>),
}

impl Default for Stale {
    fn default() -> Self {
        Self::Entries(HashMap::new())
    }
}

impl Stale {
    /// Marks the relative `path` and everything below it.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    pub fn mark(&mut self, path: &Path) {
        let mut stale = self;
        for name in path {
            let Self::Entries(entries) = stale else { return };
            stale = entries.entry(name.to_owned()).or_default();
        }
        *stale = Self::Whole;
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Returns what is stale in the entry `name`, if anything is.
    pub fn entry(&self, name: &OsStr) -> Option<&Self> {
        match self {
            Self::Whole => Some(self),
            Self::Entries(entries) => entries.get(name),
        }
    }
}
