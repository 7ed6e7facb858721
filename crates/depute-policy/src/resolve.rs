//! Resolves the paths in a script to files on disk.

use std::path::{Path, PathBuf};

use depute_files::{Located, Workspace};

use crate::script::{Part, Script, Word};

const MAX_FOLDERS: usize = 32;

/// A script with the folders that it may run in. A `cd` can fail or be undone, so all of them count.
pub(crate) struct Command<'a> {
    pub text: &'a str,
    pub script: Script,
    pub folders: Vec<PathBuf>,
    pub knows_folders: bool,
    workspace: &'a Workspace,
    home: &'a Path,
}

impl<'a> Command<'a> {
    pub fn new(text: &'a str, cwd: &Path, workspace: &'a Workspace, home: &'a Path) -> Self {
        let script = Script::parse(text);
        let mut latest = workspace.locate_from(cwd, ".").real;
        let mut folders = vec![latest.clone()];
        for word in script.folders.iter().take(MAX_FOLDERS) {
            let from_start = locate(workspace, home, &folders[0], word).real;
            latest = locate(workspace, home, &latest, word).real;
            for next in [from_start, latest.clone()] {
                if !folders.contains(&next) {
                    folders.push(next);
                }
            }
        }
        let knows_folders =
            script.folders.len() <= MAX_FOLDERS && script.folders.iter().all(is_plain);
        Self { text: text.trim(), script, folders, knows_folders, workspace, home }
    }

    pub fn needed_parts(&self) -> impl Iterator<Item = &Part> {
        self.script.parts.iter().filter(|part| part.needs_allow)
    }

    /// Whether [`Self::locate_all`] is sure to include the file that the word will name.
    pub fn can_resolve(&self, file: &Word) -> bool {
        is_plain(file)
            && (self.knows_folders || file.text.starts_with('/') || in_home(file).is_some())
    }

    /// Resolves each word against each folder that the script may run in.
    pub fn locate_all(&self, words: &[Word]) -> Vec<Located> {
        let places = |word| {
            self.folders.iter().map(move |from| locate(self.workspace, self.home, from, word))
        };
        words.iter().flat_map(places).collect()
    }
}

fn locate(workspace: &Workspace, home: &Path, folder: &Path, word: &Word) -> Located {
    match in_home(word) {
        Some(rest) => workspace.locate_from(home, rest),
        None => workspace.locate_from(folder, &word.text),
    }
}

fn is_plain(word: &Word) -> bool {
    !word.has_glob && (in_home(word).is_some() || (word.is_known() && !word.text.starts_with('~')))
}

/// The rest of a path that plainly starts at the home folder.
fn in_home(word: &Word) -> Option<&str> {
    let rest = match word.is_known() {
        true => word.text.strip_prefix('~').filter(|_| word.written.starts_with('~')),
        false => word.text.strip_prefix("$HOME").or_else(|| word.text.strip_prefix("${HOME}")),
    }?;
    let plain = (rest.is_empty() || rest.starts_with('/')) && !rest.contains(['$', '`', '{']);
    plain.then(|| rest.trim_start_matches('/'))
}

pub(crate) fn is_temporary(word: &Word) -> bool {
    let rest = word.text.strip_prefix("$TMPDIR/");
    rest.is_some_and(|rest| !rest.contains("..") && !rest.contains(['$', '`']))
}
