//! Finding files by name.

use parking_lot::Mutex;

use super::filter::Filter;
use super::results::Results;
use super::{Search, visit_files};
use crate::{FileError, Workspace};

/// The files whose paths match `search.pattern`, sorted, one on each line.
pub fn glob(workspace: &Workspace, search: &Search) -> Result<String, FileError> {
    let globs = [search.pattern].into_iter().chain(search.glob).filter(|glob| !glob.is_empty());
    let filters = globs
        .map(|glob| Filter::new(glob, search.path, workspace.root()))
        .collect::<Result<Vec<_>, _>>()?;
    let results = Mutex::new(Results::new(search.max_chars));
    visit_files(search.path, || {
        |entry: &ignore::DirEntry| {
            let path = entry.path();
            if filters.iter().all(|filter| filter.admits(path)) && (search.visible)(path) {
                let file = workspace.display(path);
                results.lock().add(&file, 0, || file.clone());
            }
        }
    })?;
    Ok(results.into_inner().finish("files").0)
}
