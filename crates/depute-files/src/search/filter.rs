//! Globs as models write them.

use std::path::Path;

use globset::{GlobBuilder, GlobMatcher};

use crate::FileError;

const MAX_GLOB_BYTES: usize = 4096;
const MAX_BRACES: usize = 64;

pub(super) struct Filter<'a> {
    matcher: GlobMatcher,
    negated: bool,
    /// A glob without a slash is for the file's name, at any depth.
    name_only: bool,
    /// Models write a glob from the folder searched, from the workspace's root, or as an absolute path.
    bases: [&'a Path; 3],
}

impl<'a> Filter<'a> {
    pub fn new(glob: &str, searched: &'a Path, root: &'a Path) -> Result<Self, FileError> {
        if glob.len() > MAX_GLOB_BYTES || glob.matches('{').count() > MAX_BRACES {
            return Err(FileError::BadGlob(format!(
                "it has over {MAX_GLOB_BYTES} bytes or {MAX_BRACES} braces"
            )));
        }
        let positive = glob.trim_start_matches('!');
        let contents = if positive.ends_with('/') { "**" } else { "" };
        let matcher = GlobBuilder::new(&format!("{}{contents}", positive.trim_start_matches("./")))
            .literal_separator(true)
            .empty_alternates(true)
            .build()
            .map_err(|error| FileError::BadGlob(error.kind().to_string()))?
            .compile_matcher();
        let bases = [searched, root, Path::new("")];
        Ok(Self { matcher, negated: glob.starts_with('!'), name_only: !glob.contains('/'), bases })
    }

    pub fn admits(&self, path: &Path) -> bool {
        let matches = if self.name_only {
            path.file_name().is_some_and(|name| self.matcher.is_match(name))
        } else {
            // From the file system's root, `**/tests/*` would match the folders above the workspace too.
            let (relative, absolute) = self.bases.split_at(2);
            let bases =
                if self.matcher.glob().glob().starts_with('/') { absolute } else { relative };
            bases
                .iter()
                .filter_map(|base| path.strip_prefix(base).ok())
                .any(|inner| self.matcher.is_match(inner))
        };
        matches != self.negated
    }
}
