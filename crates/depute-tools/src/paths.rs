//! Helpful errors about a path, for the file tools.

use depute_agent::{Scope, ToolError};
use depute_files::FileError;

/// Describes an error with relative paths, and suggests similar paths for a missing file.
pub(crate) fn explain(scope: &Scope, error: &FileError) -> ToolError {
    let workspace = scope.workspace();
    let message = error.to_string().replacen(&format!("{}/", workspace.root().display()), "", 1);
    let FileError::NotFound(missing) = error else { return ToolError::Failed(message) };
    let visible = scope.visible();
    let mut nearest = workspace.nearest(missing);
    nearest.retain(|path| visible(&workspace.root().join(path)));
    ToolError::Failed(match nearest.as_slice() {
        [] => format!("{message} Find files with glob."),
        _ => format!("{message} Did you mean {}?", nearest.join(" or ")),
    })
}
