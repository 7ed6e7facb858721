//! Finds commands that would delete a git repository. Undo does not track `.git`, so the history would be lost.

use std::fs;
use std::path::{Path, PathBuf};

use crate::resolve::Command;
use crate::script::Word;
use crate::wildcard;

/// Past this many entries the search gives up, so that deleting a large cache stays quick.
const MAX_ENTRIES: usize = 100_000;

/// Finds a `.git` in the workspace that is at or below a path which the script removes.
pub(crate) fn deleted_by(
    command: &Command<'_>,
    is_in_workspace: impl Fn(&Path) -> bool,
) -> Option<PathBuf> {
    let mut pending: Vec<_> =
        command.script.removed.iter().flat_map(|word| expand(command, word)).collect();
    // A variable's value or a folder that was just moved is unknown, so any nested repository may be meant.
    let has_moves = command.script.parts.iter().any(|part| part.text.starts_with("mv "));
    let is_temporary = ["mktemp", "TMPDIR"].iter().any(|sign| command.text.contains(sign));
    let is_unclear = !is_temporary
        && command.script.removed.iter().any(|word| !word.is_known() && !word.text.contains('/'))
        || has_moves && pending.iter().any(|path| !path.exists());
    pending.retain(|path| is_in_workspace(path));
    // `git clean` spares the repository that it works in.
    let cleaned = command.folders.iter().filter(|folder| {
        (is_unclear || command.script.cleans_repositories) && is_in_workspace(folder)
    });
    pending
        .extend(cleaned.flat_map(|folder| entries(folder)).filter(|path| !path.ends_with(".git")));
    let mut seen = 0;
    while let Some(path) = pending.pop().filter(|_| seen < MAX_ENTRIES) {
        seen += 1;
        if !path.ends_with("node_modules")
            && path.symlink_metadata().is_ok_and(|file| file.is_dir())
        {
            let git = if path.ends_with(".git") { path.clone() } else { path.join(".git") };
            if git.is_dir() {
                return Some(git);
            }
            pending.extend(entries(&path));
        }
    }
    None
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Returns the paths that the word may name. Every kind of wildcard is taken to match any text.
fn expand(command: &Command<'_>, word: &Word) -> Vec<PathBuf> {
    let text = word.text.replace("${PWD}", ".").replace("$PWD", ".").replace("$(pwd)", ".");
    let Some(wild) = text.find(['*', '?', '[', '{']) else {
        let files = command.locate_all(&[Word { text, ..word.clone() }]);
        return files.into_iter().map(|file| file.spelled).collect();
    };
    let (fixed, rest) = text.split_at(text[..wild].rfind('/').map_or(0, |at| at + 1));
    let fixed = Word { text: format!("{fixed}."), ..word.clone() };
    let mut found: Vec<_> =
        command.locate_all(&[fixed]).into_iter().map(|file| file.real).collect();
    for step in rest.split('/').filter(|step| !step.is_empty()) {
        let pattern =
            step.find(['?', '[', '{']).map_or(step.to_owned(), |at| format!("{}*", &step[..at]));
        let matches = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            wildcard::matches(&pattern, &name)
                && (!name.starts_with('.') || step.starts_with(['.', '{']))
        };
        found = found.iter().flat_map(|folder| entries(folder)).filter(matches).collect();
    }
    found
}
