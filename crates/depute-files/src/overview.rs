//! A glance at a project's files, cheap enough for every start.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::{Workspace, read_text};

const MAX_FOLDERS: usize = 40;
/// No further folder is opened once this many entries have been read, and none is read further than this.
const MAX_ENTRIES: usize = 500;
const NAMES_IN_ROOT: usize = 60;
const NAMES_IN_FOLDER: usize = 20;
const MAX_IGNORE_BYTES: u64 = 64 << 10;
const MORE: &str = " …";

impl Workspace {
    /// One line for each folder, shallow ones first, such as `src/: cli/ main.rs`. An ellipsis marks what is left out.
    pub fn overview(&self, max_chars: usize) -> String {
        let mut lines = Vec::new();
        let (mut chars_left, mut entries_read) = (max_chars, 0);
        let mut queue = VecDeque::from([(self.root().to_owned(), Vec::new())]);
        while lines.len() < MAX_FOLDERS
            && entries_read < MAX_ENTRIES
            && let Some((folder, mut rules)) = queue.pop_front()
        {
            let mut entries = list(&folder);
            entries_read += entries.len() + 1;
            let mut is_cut = entries.len() == MAX_ENTRIES;
            rules.extend(ignore_rules(&folder, &entries).map(Rc::new));
            entries.retain(|entry| entry.name != ".git" && !is_ignored(&rules, entry));

            let most = if lines.is_empty() { NAMES_IN_ROOT } else { NAMES_IN_FOLDER };
            let mut line = format!("{}/:", self.display(&folder));
            let (mut chars, mut named) = (line.chars().count() + MORE.chars().count() + 1, 0);
            for entry in entries.iter().take(most) {
                let word = entry.word();
                chars += word.chars().count() + 1;
                if chars > chars_left {
                    break;
                }
                line.extend([" ", &word]);
                named += 1;
                if !entry.is_file && !entry.is_hidden {
                    queue.push_back((entry.path.clone(), rules.clone()));
                }
            }
            let is_full = chars > chars_left;
            is_cut |= named < entries.len();
            if named > 0 {
                line += if is_cut { MORE } else { "" };
                chars_left -= line.chars().count() + 1;
                lines.push(line);
            }
            if is_full {
                break;
            }
        }
        lines.join("\n")
    }
}

/// Sorts with what says most about a project first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    is_hidden: bool,
    is_file: bool,
    name: String,
    path: PathBuf,
}

impl Entry {
    fn word(&self) -> String {
        let word = format!("{}{}", self.name, if self.is_file { "" } else { "/" });
        if word.contains(|c: char| c.is_whitespace() || c.is_control()) {
            format!("{word:?}")
        } else {
            word
        }
    }
}

fn list(folder: &Path) -> Vec<Entry> {
    let found = fs::read_dir(folder).into_iter().flatten().take(MAX_ENTRIES).flatten();
    let mut entries: Vec<Entry> = found
        .map(|entry| {
            let name = entry.file_name().to_string_lossy().into_owned();
            let is_file = !entry.file_type().is_ok_and(|kind| kind.is_dir());
            Entry { is_hidden: name.starts_with('.'), is_file, name, path: entry.path() }
        })
        .collect();
    entries.sort_unstable();
    entries
}

fn ignore_rules(folder: &Path, entries: &[Entry]) -> Option<Gitignore> {
    let mut builder = None;
    for name in [".gitignore", ".ignore"] {
        if entries.len() == MAX_ENTRIES || entries.iter().any(|entry| entry.name == name) {
            for line in read_text(&folder.join(name), MAX_IGNORE_BYTES).unwrap_or_default().lines()
            {
                // As in git, a line that is no valid pattern matches nothing.
                let _ = builder
                    .get_or_insert_with(|| GitignoreBuilder::new(folder))
                    .add_line(None, line);
            }
        }
    }
    builder?.build().ok()
}

/// The deepest file with an opinion decides.
fn is_ignored(rules: &[Rc<Gitignore>], entry: &Entry) -> bool {
    let mut verdicts = rules.iter().rev().map(|rules| rules.matched(&entry.path, !entry.is_file));
    verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
}
