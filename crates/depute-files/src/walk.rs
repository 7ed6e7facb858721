//! The one definition of which files belong to a project.

use std::path::Path;

use ignore::WalkBuilder;

/// Whether `folder` is the top of a working tree. As for git, an empty `.git` does not count. Some sandboxes leave one.
pub fn is_repository(folder: &Path) -> bool {
    folder.join(".git/HEAD").exists() || folder.join(".git").is_file()
}

/// A walk that respects ignore files (also outside git), includes dotfiles, skips `.git` and follows no link.
///
/// Calling `filter_entry` on the result replaces the rule that skips `.git`.
pub fn walk(root: impl AsRef<Path>) -> WalkBuilder {
    let mut builder = WalkBuilder::new(root);
    builder
        .hidden(false)
        .require_git(false)
        .follow_links(false)
        .filter_entry(|entry| entry.file_name() != ".git");
    builder
}
