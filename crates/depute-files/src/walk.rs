//! The one definition of which files belong to a project.

use std::path::Path;

use ignore::WalkBuilder;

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
