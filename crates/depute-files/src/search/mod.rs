//! Searching a tree in parallel, with results that are sorted and bounded.

mod filter;
mod glob;
mod grep;
mod results;

use std::fs;
use std::path::Path;

use ignore::{DirEntry, WalkState};

pub use self::glob::glob;
pub use self::grep::{Found, grep};
use crate::open::require_regular;
use crate::{FileError, walk};

/// What to look for, and where.
pub struct Search<'a> {
    /// A regular expression for [`grep`], a glob for [`glob`].
    pub pattern: &'a str,
    /// A folder or a file, with its links resolved.
    pub path: &'a Path,
    /// If this glob is given, only the files that match it are searched.
    pub glob: Option<&'a str>,
    pub max_chars: usize,
    /// The test that each file with a result must pass. A file that fails is neither shown nor
    /// counted.
    pub visible: &'a (dyn Fn(&Path) -> bool + Sync),
}

/// Gives everything under `path` but folders to visitors, one for each thread. What cannot be listed is passed over.
fn visit_files<V>(path: &Path, mut new_visitor: impl FnMut() -> V) -> Result<(), FileError>
where
    V: FnMut(&DirEntry) + Send,
{
    let file_type = fs::metadata(path).map_err(FileError::at(path))?.file_type();
    if !file_type.is_dir() {
        require_regular(path, file_type)?;
    }
    walk(path).build_parallel().run(|| {
        let mut visit = new_visitor();
        Box::new(move |entry| {
            if let Ok(entry) = entry
                && entry.file_type().is_some_and(|file_type| !file_type.is_dir())
            {
                visit(&entry);
            }
            WalkState::Continue
        })
    });
    Ok(())
}
