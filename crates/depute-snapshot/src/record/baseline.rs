//! Snapshots on disk, so that what a command changed can still be found after a crash.
//!
//! The file only grows. Each line gives one path's new state, so each snapshot is a prefix of the file.

use std::collections::BTreeMap;
use std::io::{self, BufRead, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::tree::{Node, Snapshot};
use crate::change::{Change, Version};
use crate::quote;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum State {
    Absent,
    /// The path is ignored or unreadable, and so is everything below it.
    Unfollowed,
    #[serde(untagged)]
    File(Version),
}

/// A snapshot that was read back from disk.
#[derive(Default)]
pub struct Baseline(BTreeMap<PathBuf, State>);

impl State {
    fn of(node: &Node) -> Self {
        match node {
            Node::Absent | Node::Folder(_) => Self::Absent,
            Node::Ignored(_) | Node::Unreadable => Self::Unfollowed,
            Node::File(file) => Self::File(file.version),
        }
    }

    fn version(&self) -> Option<Version> {
        if let Self::File(version) = self { Some(*version) } else { None }
    }
}

impl Snapshot {
    /// Writes the lines that lead from `earlier` to this one.
    pub fn write_since(&self, earlier: Option<&Self>, out: &mut impl Write) -> io::Result<()> {
        let mut written = Ok(());
        let earlier = earlier.map_or(&Node::Absent, |earlier| &earlier.0);
        earlier.compare(&self.0, Path::new(""), &mut |path, earlier, later| {
            let state = State::of(later);
            if state != State::of(earlier) && written.is_ok() {
                written = serde_json::to_writer(&mut *out, &(quote::to_text(path), state))
                    .map_err(io::Error::from)
                    .and_then(|()| out.write_all(b"\n"));
            }
            true
        });
        written
    }
}

impl Baseline {
    /// Reads a baseline, up to any line that a crash has cut short.
    pub fn read(lines: impl BufRead) -> Self {
        let mut baseline = Self::default();
        let parse =
            |line: io::Result<String>| serde_json::from_str::<(String, State)>(&line.ok()?).ok();
        for (path, state) in lines.lines().map_while(parse) {
            match state {
                State::Absent => baseline.0.remove(&quote::to_path(&path)),
                state => baseline.0.insert(quote::to_path(&path), state),
            };
        }
        baseline
    }

    pub fn versions(&self) -> impl Iterator<Item = Version> {
        self.0.values().filter_map(State::version)
    }

    pub(crate) fn changes_to(&self, later: &Snapshot) -> Vec<Change> {
        let mut now = Self::default();
        Node::Absent.compare(&later.0, Path::new(""), &mut |path, _, node| {
            now.0.insert(path.to_owned(), State::of(node));
            true
        });
        let new = now.0.keys().filter(|path| !self.0.contains_key(*path));
        let change = |path: &PathBuf| {
            let [before, after] =
                [self, &now].map(|side| side.0.get(path).and_then(State::version));
            (before != after && self.follows(path) && now.follows(path)).then(|| Change {
                path: quote::to_text(path),
                before,
                after,
            })
        };
        self.0.keys().chain(new).filter_map(change).collect()
    }

    fn follows(&self, path: &Path) -> bool {
        path.ancestors().all(|path| self.0.get(path) != Some(&State::Unfollowed))
    }
}
