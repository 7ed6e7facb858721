//! Merge conflicts, and the text that describes them.

use serde::{Deserialize, Serialize};

use crate::keys::Keys;

/// The names of the two sides in conflict markers.
pub(super) const PARENT: &str = "parent";
pub(super) const CHILD: &str = "child";

const MAX_LISTED: usize = 20;
const MAX_HUNK_CHARS: usize = 4_000;
const HUNKS_PER_FILE: usize = 3;
const LINES_PER_SIDE: usize = 10;
const CHARS_PER_LINE: usize = 160;

/// One file that does not merge.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Conflict {
    pub path: String,
    pub(super) cause: Cause,
    /// The first few conflicting hunks, shortened. This is empty if the file cannot hold markers.
    pub(super) hunks: String,
    /// The path that receives the child's version if the file cannot hold markers.
    pub(super) beside: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Cause {
    Lines,
    Whole,
    DeletedByParent,
    DeletedByChild,
    Blocked,
    /// The conflict was handed back to the child, which has not resolved it.
    Unresolved,
}

impl Conflict {
    pub(super) fn new(path: String, cause: Cause) -> Self {
        Self { path, cause, hunks: String::new(), beside: None }
    }

    /// Says why each file conflicts, with both sides' lines where `may_show` allows that for its path.
    pub fn explain(conflicts: &[Self], may_show: impl Fn(&str) -> bool) -> String {
        let mut remaining = MAX_HUNK_CHARS;
        listed(conflicts, |conflict| {
            let Self { path, hunks, .. } = conflict;
            if hunks.is_empty() || remaining == 0 || !may_show(path) {
                return conflict.heading();
            }
            let shown: String = hunks.chars().take(remaining).collect();
            remaining -= shown.chars().count();
            let end = if shown == *hunks { "" } else { "…" };
            format!("{}\n{}{end}", conflict.heading(), shown.trim_end())
        })
    }

    /// Says what there is to resolve, once the conflicts have been written into the files.
    pub fn to_resolve(conflicts: &[Self]) -> String {
        listed(conflicts, |conflict| {
            let left = match &conflict.beside {
                Some(beside) => format!("the child's version is in {beside}"),
                None if conflict.hunks.is_empty() => "it was kept".to_owned(),
                None => "it holds conflict markers".to_owned(),
            };
            format!("{}; {left}", conflict.heading())
        })
    }

    fn heading(&self) -> String {
        let cause = match self.cause {
            Cause::Lines => "both changed the same or adjacent lines",
            Cause::Whole => "both changed it, and it cannot be merged line by line",
            Cause::DeletedByParent => "the parent deleted it and the child changed it",
            Cause::DeletedByChild => "the child deleted it and the parent changed it",
            Cause::Blocked => "a file, link or folder of the parent's is in its way",
            Cause::Unresolved => "the child has not resolved its conflict yet",
        };
        format!("{}: {cause}", self.path)
    }
}

fn listed(conflicts: &[Conflict], tell: impl FnMut(&Conflict) -> String) -> String {
    let mut entries: Vec<_> = conflicts.iter().take(MAX_LISTED).map(tell).collect();
    if conflicts.len() > MAX_LISTED {
        entries.push(format!("and {} more files", conflicts.len() - MAX_LISTED));
    }
    entries.join("\n")
}

/// Returns the conflict hunks of a file, shortened so that both sides of each show.
pub(super) fn hunks(content: &[u8], keys: &Keys) -> String {
    let (first, last) = (format!("<<<<<<< {PARENT}"), format!(">>>>>>> {CHILD}"));
    // Keys are masked first, because a key that is cut short could no longer be recognised.
    let text = String::from_utf8_lossy(&keys.mask(content.to_vec())).replace('\0', "…");
    let (mut lines, mut shown) = (text.lines(), String::new());
    for _ in 0..HUNKS_PER_FILE {
        if !lines.any(|line| line == first) {
            return shown;
        }
        shown += &format!("{first}\n");
        for end in ["=======", &last] {
            let mut side = lines.by_ref().take_while(|line| *line != end).fuse();
            for line in side.by_ref().take(LINES_PER_SIDE) {
                let start: String = line.chars().take(CHARS_PER_LINE).collect();
                shown += &format!("{start}{}\n", if start == line { "" } else { "…" });
            }
            shown += &match side.count() {
                0 => format!("{end}\n"),
                more => format!("[{more} more lines]\n{end}\n"),
            };
        }
    }
    match lines.filter(|line| *line == first).count() {
        0 => shown,
        more => format!("{shown}[{more} more conflicts]\n"),
    }
}
