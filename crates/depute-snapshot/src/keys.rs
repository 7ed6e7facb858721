//! The provider keys that no stored copy of a file may hold.

use std::path::Path;

use aho_corasick::AhoCorasick;
use rustix::fs::{CWD, OFlags};

use crate::change::Id;
use crate::disk;

#[derive(Clone, Default, PartialEq)]
pub struct Keys {
    keys: Vec<String>,
    /// The text that replaces each key in a copy. A mask identifies its key without revealing it.
    masks: Vec<String>,
}

impl Keys {
    pub fn new(keys: &[String]) -> Self {
        let mask = |key: &String| format!("\0key {:.8}\0", Id::of(key.as_bytes()).to_string());
        Self { keys: keys.to_vec(), masks: keys.iter().map(mask).collect() }
    }

    pub fn mask(&self, content: Vec<u8>) -> Vec<u8> {
        replace(content, &self.keys, &self.masks)
    }

    pub fn unmask(&self, content: Vec<u8>) -> Vec<u8> {
        replace(content, &self.masks, &self.keys)
    }

    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    pub fn are_in(&self, content: &[u8]) -> bool {
        holds_any(content, &self.keys)
    }

    pub fn are_in_file(&self, path: &Path) -> bool {
        let file = disk::open_regular(CWD, path, OFlags::empty());
        let (Ok(finder), Ok((file, _))) = (AhoCorasick::new(&self.keys), file) else {
            return false;
        };
        finder.stream_find_iter(file).next().is_some_and(|found| found.is_ok())
    }
}

fn holds_any(content: &[u8], texts: &[String]) -> bool {
    texts.iter().any(|text| memchr::memmem::find(content, text.as_bytes()).is_some())
}

fn replace(content: Vec<u8>, old: &[String], new: &[String]) -> Vec<u8> {
    match holds_any(&content, old).then(|| AhoCorasick::new(old)) {
        Some(Ok(finder)) => finder.replace_all_bytes(&content, new),
        _ => content,
    }
}
