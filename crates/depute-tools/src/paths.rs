//! What the file tools have in common: who may see a path, and helpful errors about one.

use std::path::Path;

use depute_agent::{Scope, ToolError};
use depute_files::FileError;

/// Whether a search may show a file.
pub(crate) fn visibility(scope: &Scope) -> impl Fn(&Path) -> bool + Sync + use<> {
    scope.services.policy.visible(&scope.rights(), scope.workspace())
}

/// Words an error with paths as the model wrote them, and suggests what a missing one may have meant.
pub(crate) fn explain(scope: &Scope, error: &FileError) -> ToolError {
    let workspace = scope.workspace();
    let message = error.to_string().replacen(&format!("{}/", workspace.root().display()), "", 1);
    let FileError::NotFound(missing) = error else { return ToolError::Failed(message) };
    let visible = visibility(scope);
    let mut nearest = workspace.nearest(missing);
    nearest.retain(|path| visible(&workspace.root().join(path)));
    ToolError::Failed(match nearest.as_slice() {
        [] => format!("{message} Find files with glob."),
        _ => format!("{message} Did you mean {}?", nearest.join(" or ")),
    })
}
