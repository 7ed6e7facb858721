//! Guessing which path was meant.

use std::collections::BTreeSet;
use std::path::Path;

use strsim::normalized_damerau_levenshtein as likeness;

use crate::{Workspace, walk};

const SUGGESTIONS: usize = 3;
/// How many entries are compared beside the missing path, and again in the whole project.
const MAX_ENTRIES: usize = 10_000;
const MAX_PATH_BYTES: usize = 1024;
const MIN_LIKENESS: f64 = 0.7;

impl Workspace {
    /// Up to three paths in the workspace that resemble a missing one, the likeliest first.
    pub fn nearest(&self, missing: &Path) -> Vec<String> {
        let wanted = self.display(missing);
        if wanted.len() > MAX_PATH_BYTES {
            return Vec::new();
        }
        let (wanted_name, wanted_stem) = name_and_stem(missing);
        let beside = missing
            .ancestors()
            .take_while(|folder| self.contains(folder))
            .find(|folder| folder.is_dir());
        let siblings = beside
            .into_iter()
            .flat_map(|folder| walk(folder).max_depth(Some(1)).build().take(MAX_ENTRIES));
        let mut ranked = BTreeSet::new();
        for entry in siblings.chain(walk(self.root()).build().take(MAX_ENTRIES)).flatten() {
            let (name, stem) = name_and_stem(entry.path());
            let other_extension = if stem == wanted_stem { MIN_LIKENESS } else { 0.0 };
            let by_name = likeness(&name, &wanted_name).max(other_extension);
            if by_name >= MIN_LIKENESS && entry.depth() > 0 && entry.path() != missing {
                let path = self.display(entry.path());
                let score = 2.0 * by_name + likeness(&path, &wanted);
                ranked.insert((-(score * 1000.0) as i32, path));
            }
        }
        ranked.into_iter().take(SUGGESTIONS).map(|(_, path)| path).collect()
    }
}

fn name_and_stem(path: &Path) -> (String, String) {
    let lower =
        |part: Option<&std::ffi::OsStr>| part.unwrap_or_default().to_string_lossy().to_lowercase();
    (lower(path.file_name()), lower(path.file_stem()))
}
