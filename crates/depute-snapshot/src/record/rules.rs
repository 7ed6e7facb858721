//! Git's ignore rules, stacked from the outside in.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

/// One ignore file, compiled once for as long as its text stays the same.
pub struct RuleFile {
    pub text: Vec<u8>,
    matcher: Gitignore,
}

impl RuleFile {
    pub fn new(folder: &Path, text: Vec<u8>) -> Arc<Self> {
        let mut builder = GitignoreBuilder::new(folder);
        for line in String::from_utf8_lossy(&text).trim_start_matches('\u{feff}').lines() {
            // As in git, a malformed pattern matches nothing.
            let _ = builder.add_line(None, line);
        }
        Arc::new(Self { matcher: builder.build().unwrap_or_else(|_| Gitignore::empty()), text })
    }

    /// Whether the rules ignore the relative `path` or one of its parents.
    pub fn covers(&self, path: &Path, is_folder: bool) -> bool {
        self.matcher.matched_path_or_any_parents(path, is_folder).is_ignore()
    }

    pub fn mentions(&self, name: &OsStr) -> bool {
        memchr::memmem::find(&self.text, name.as_encoded_bytes()).is_some()
    }
}

#[derive(Clone, Default)]
pub struct Rules(Vec<Arc<RuleFile>>);

impl Rules {
    pub fn with(&self, inner: Option<Arc<RuleFile>>) -> Self {
        Self(self.0.iter().cloned().chain(inner).collect())
    }

    pub fn ignore(&self, path: &Path, is_folder: bool) -> bool {
        let mut verdicts = self.0.iter().rev().map(|file| file.matcher.matched(path, is_folder));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }
}
