//! Lists a project's main files, cheaply enough to do so at every start.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::{Workspace, read_text};

/// No further folder is opened once this many entries have been read, and none is read further than this.
const MAX_ENTRIES: usize = 500;
const NAMES_IN_FOLDER: usize = 20;
const MAX_IGNORE_BYTES: u64 = 64 << 10;
const MORE: &str = "…";

impl Workspace {
    /// Lists one whole path on each line, so that a weak model can copy it. While there is room,
    /// folders are replaced by their contents, the shallow ones first. An ellipsis marks an
    /// omission.
    pub fn overview(&self, max_chars: usize) -> String {
        let Some(mut room) = max_chars.checked_sub(MORE.chars().count()) else {
            return String::new();
        };
        let (mut lines, mut entries_read, mut is_cut) = (vec![String::new()], 0, false);
        let mut queue = VecDeque::from([(self.root().to_owned(), String::new(), Vec::new())]);
        while entries_read < MAX_ENTRIES
            && let Some((folder, its_line, mut rules)) = queue.pop_front()
        {
            let mut entries = list(&folder);
            entries_read += entries.len() + 1;
            is_cut |= entries.len() == MAX_ENTRIES;
            rules.extend(ignore_rules(&folder, &entries).map(Rc::new));
            entries.retain(|entry| entry.name != ".git" && !is_ignored(&rules, entry));

            let mut inside = Vec::new();
            for entry in entries.iter().take(NAMES_IN_FOLDER) {
                let line = self.line(entry);
                let Some(left) = room.checked_sub(line.chars().count()) else { break };
                room = left;
                if !entry.is_file && !entry.is_hidden {
                    queue.push_back((entry.path.clone(), line.clone(), rules.clone()));
                }
                inside.push(line);
            }
            is_cut |= inside.len() < entries.len();
            if !inside.is_empty()
                && let Some(place) = lines.iter().position(|line| *line == its_line)
            {
                room += its_line.chars().count();
                lines.splice(place..=place, inside);
            }
        }
        let text = lines.concat() + if is_cut || !queue.is_empty() { MORE } else { "" };
        text.trim_end_matches('\n').to_owned()
    }

    fn line(&self, entry: &Entry) -> String {
        let path = self.display(&entry.path) + if entry.is_file { "" } else { "/" };
        if path.contains(char::is_control) { format!("{path:?}\n") } else { path + "\n" }
    }
}

/// A folder's entry. The order of the fields sorts the most informative entries first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    is_hidden: bool,
    is_file: bool,
    name: String,
    path: PathBuf,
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

/// The deepest ignore file that has a matching pattern decides.
fn is_ignored(rules: &[Rc<Gitignore>], entry: &Entry) -> bool {
    let mut verdicts = rules.iter().rev().map(|rules| rules.matched(&entry.path, !entry.is_file));
    verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
}
