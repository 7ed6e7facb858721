//! Works out the merge of a child's work into a working tree, file by file. Only the files that the child changed are read.
//!
//! A plan settles every conflict without loss: with markers, or else by leaving the parent's side as it is and putting
//! the child's beside it. Whether a plan with conflicts is carried out is for the caller to say.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::conflict::{self, CHILD, Cause, Conflict, PARENT};
use super::store::{LockedWorktree, Work};
use crate::change::{Change, Id, Kind, Version};
use crate::contents::MAX_KEPT_BYTES;
use crate::error::{Error, Result};
use crate::git::Plumbing;
use crate::target::Target;
use crate::{Tracker, apply, disk, quote};

const PLAIN: Kind = Kind::File { permissions: 0o644 };
/// How many names are tried for the child's version of a file.
const MAX_NAMES: usize = 20;

/// A file as git sees it: its mode and content.
type Side = Option<(&'static str, Id)>;

struct Edit {
    path: PathBuf,
    base: Side,
    theirs: Side,
}

/// The merge's plan, written before the first file so that a retry can tell its own work from the parent's.
#[derive(Serialize, Deserialize)]
struct Journal {
    tip: String,
    changes: Vec<Change>,
    #[serde(default)]
    conflicts: Vec<Conflict>,
}

enum Outcome {
    Merged(Option<Version>),
    /// The file with markers, and its hunks.
    Marked(Version, String),
    Unmergeable(Cause),
}

/// What a merge will do. Paths are relative to the top of the repository.
#[derive(Default)]
pub struct Plan {
    /// All changes of the merge.
    pub changes: Vec<Change>,
    /// The changes that no earlier attempt has made.
    pub remaining: Vec<Change>,
    pub conflicts: Vec<Conflict>,
}

struct Merger<'a> {
    plumbing: &'a Plumbing,
    tracker: &'a Tracker,
    top: &'a Path,
    edits: &'a [Edit],
    /// The sizes of the blobs that the edits name.
    sizes: HashMap<Id, u64>,
    /// The changes of an earlier attempt, by path.
    begun: HashMap<String, Change>,
    plan: Plan,
}

pub fn plan(worktree: &LockedWorktree, work: &Work, top: &Path, tracker: &Tracker) -> Result<Plan> {
    let edits = &parse(&worktree.diff(work, "-z --raw --no-abbrev")?)?;
    let blobs = edits.iter().flat_map(|edit| [edit.base, edit.theirs]).flatten();
    let (plumbing, sizes) = (&worktree.plumbing, worktree.plumbing.sizes(blobs.map(|(_, id)| id))?);
    let journal: Option<Journal> = disk::read_json(&worktree.dir.journal());
    let (begun, marked) = journal
        .filter(|journal| journal.tip == work.tip.to_string())
        .map(|journal| (journal.changes, journal.conflicts))
        .unwrap_or_default();
    let begun = begun.into_iter().map(|change| (change.path.clone(), change)).collect();
    let mut merger = Merger { plumbing, tracker, top, edits, sizes, begun, plan: Plan::default() };

    for edit in edits {
        let (target, path) = (Target::new(top, &edit.path)?, quote::to_text(&edit.path));
        let ours = target.present()?;
        if merger.resume_change(&path, ours) {
            merger.plan.conflicts.extend(marked.iter().find(|known| known.path == path).cloned());
            continue;
        }
        // Git may not have this content, and both merging lines and showing the change need it.
        if ours.is_some_and(|ours| !merger.sizes.contains_key(&ours.id)) {
            tracker.keep(&target.path())?;
        }
        match merger.merge_file(edit, ours)? {
            Outcome::Merged(merged) => merger.change(path, ours, merged),
            Outcome::Marked(version, hunks) => {
                merger.change(path.clone(), ours, Some(version));
                merger.plan.conflicts.push(Conflict { hunks, ..Conflict::new(path, Cause::Lines) });
            }
            Outcome::Unmergeable(cause) => merger.keep_both(edit, cause)?,
        }
    }
    merger.avoid_obstacles()?;
    merger.add_unresolved(disk::read_json(&worktree.dir.handed_back()).unwrap_or_default())?;
    Ok(merger.plan)
}

impl Plan {
    /// Writes the journal, just before the plan is carried out.
    pub fn begin(&self, worktree: &LockedWorktree, work: &Work) -> Result<()> {
        let (changes, conflicts) = (self.changes.clone(), self.conflicts.clone());
        let journal = Journal { tip: work.tip.to_string(), changes, conflicts };
        disk::write_json(&worktree.dir.journal(), &journal)
    }
}

/// Returns the side that changed, or `None` if both changed and differ.
fn pick<T: PartialEq>(base: T, ours: T, theirs: T) -> Option<T> {
    if ours == base || ours == theirs { Some(theirs) } else { (theirs == base).then_some(ours) }
}

/// Returns the kind for a git mode, keeping as many of the `present` permissions as possible.
fn kind_of(mode: &str, present: Option<Version>) -> Kind {
    let permissions = match present.map(|version| version.kind) {
        Some(Kind::File { permissions }) => permissions,
        _ => 0o644,
    };
    match mode {
        "120000" => Kind::Link,
        _ if (Kind::File { permissions }).git_mode() == mode => Kind::File { permissions },
        "100755" => Kind::File { permissions: permissions | (permissions & 0o444) >> 2 },
        _ => Kind::File { permissions: permissions & !0o111 },
    }
}

impl Merger<'_> {
    fn change(&mut self, path: String, before: Option<Version>, after: Option<Version>) {
        if before != after {
            let change = Change { path, before, after };
            self.plan.changes.push(change.clone());
            self.plan.remaining.push(change);
        }
    }

    /// Counts the file as done if an earlier attempt has written it.
    fn resume_change(&mut self, path: &str, present: Option<Version>) -> bool {
        let done = self.begun.remove(path).filter(|change| change.after == present);
        done.map(|done| self.plan.changes.push(done)).is_some()
    }

    fn merge_file(&self, edit: &Edit, present: Option<Version>) -> Result<Outcome> {
        let ours = present.map(|version| (version.kind.git_mode(), version.id));
        let sized = |id: Id| match present.filter(|present| present.id == id) {
            Some(present) => Ok(present),
            None => self.stored(id),
        };
        let with_mode = |mode, content| Version { kind: kind_of(mode, present), ..content };
        let (ours, theirs) = match (pick(edit.base, ours, edit.theirs), ours, edit.theirs) {
            (Some(None), ..) => return Ok(Outcome::Merged(None)),
            (Some(Some((mode, id))), ..) => {
                return Ok(Outcome::Merged(Some(with_mode(mode, sized(id)?))));
            }
            (None, None, _) => return Ok(Outcome::Unmergeable(Cause::DeletedByParent)),
            (None, _, None) => return Ok(Outcome::Unmergeable(Cause::DeletedByChild)),
            (None, Some(ours), Some(theirs)) => (ours, theirs),
        };
        let (base_mode, base) = edit.base.unzip();
        let mode = pick(base_mode, Some(ours.0), Some(theirs.0)).flatten();
        let has_link = [base_mode, Some(ours.0), Some(theirs.0)].contains(&Some("120000"));
        let Some(mode) = mode.filter(|_| !has_link) else {
            return Ok(Outcome::Unmergeable(Cause::Whole));
        };
        if let Some(id) = pick(base, Some(ours.1), Some(theirs.1)).flatten() {
            return Ok(Outcome::Merged(Some(with_mode(mode, sized(id)?))));
        }
        let sides = [Some(sized(ours.1)?), base.map(sized).transpose()?, Some(sized(theirs.1)?)];
        let Some((content, is_clean)) = self.merge_lines(sides)? else {
            return Ok(Outcome::Unmergeable(Cause::Whole));
        };
        let merged = with_mode(mode, Version::of(PLAIN, &content));
        let outcome = match (is_clean, base) {
            (true, Some(_)) => Outcome::Merged(Some(merged)),
            // Both sides created the file, and one left it empty.
            (true, None) => Outcome::Unmergeable(Cause::Whole),
            (false, _) => {
                Outcome::Marked(merged, conflict::hunks(&content, &self.tracker.contents.keys))
            }
        };
        self.tracker.contents.put(merged.id, content)?;
        Ok(outcome)
    }

    fn stored(&self, id: Id) -> Result<Version> {
        let size = self.sizes.get(&id);
        let size = *size.ok_or_else(|| Error::invalid(id.to_string(), "in the repository"))?;
        Ok(Version { kind: PLAIN, size, id, kept: true })
    }

    /// The merged text, and whether it is free of conflicts. Returns `None` for a binary or very large file.
    fn merge_lines(
        &self,
        ours_base_theirs: [Option<Version>; 3],
    ) -> Result<Option<(Vec<u8>, bool)>> {
        let words = format!("merge-file --stdout --quiet -L {PARENT} -L base -L {CHILD}");
        let mut git = self.plumbing.git(&words);
        for side in ours_base_theirs {
            let read = |version| self.tracker.content(version, MAX_KEPT_BYTES);
            let Some(content) = side.map_or(Some(Vec::new()), read) else { return Ok(None) };
            git = git.arg(self.plumbing.file(&content)?);
        }
        let output = git.output(&[])?;
        // The status counts the conflicts, and is higher for an error.
        let conflicts = output.status.code().filter(|code| *code < 128);
        let conflicts = conflicts.filter(|_| output.stdout.len() as u64 <= MAX_KEPT_BYTES);
        Ok(conflicts.map(|conflicts| (output.stdout, conflicts == 0)))
    }

    /// Leaves the parent's side as it is, and puts the child's version, if it has one, under a name nearby.
    fn keep_both(&mut self, edit: &Edit, cause: Cause) -> Result<()> {
        let mut conflict = Conflict::new(quote::to_text(&edit.path), cause);
        if let Some((mode, id)) = edit.theirs {
            let theirs = Version { kind: kind_of(mode, None), ..self.stored(id)? };
            conflict.beside = self.put_beside(&edit.path, theirs)?;
            if conflict.beside.is_none() {
                return Err(Error::NoNameBeside(conflict.path));
            }
        }
        self.plan.conflicts.push(conflict);
        Ok(())
    }

    /// Tries `a/b.child`, `a.child/b`, `a/b.child2` and so on.
    fn put_beside(&mut self, path: &Path, version: Version) -> Result<Option<String>> {
        let numbers = std::iter::once(String::new()).chain((2..MAX_NAMES).map(|n| n.to_string()));
        for number in numbers {
            for part in path.ancestors().filter(|part| part.file_name().is_some()) {
                let mut name = part.to_owned();
                name.as_mut_os_string().push(format!(".{CHILD}{number}"));
                name.extend(path.strip_prefix(part).into_iter().flatten());
                let (target, text) = (Target::new(self.top, &name)?, quote::to_text(&name));
                let overlaps =
                    |edit: &Edit| edit.path.starts_with(&name) || name.starts_with(&edit.path);
                if self.edits.iter().any(overlaps) || target.is_blocked(&HashSet::new()) {
                    continue;
                }
                if target.is_free() {
                    self.change(text.clone(), None, Some(version));
                    return Ok(Some(text));
                }
                if self.begun.contains_key(&text) && self.resume_change(&text, target.present()?) {
                    return Ok(Some(text));
                }
            }
        }
        Ok(None)
    }

    /// Gives each file whose path is blocked another name nearby.
    fn avoid_obstacles(&mut self) -> Result<()> {
        let steps = apply::steps(self.top, &self.plan.remaining)?;
        let blocked: HashSet<_> = apply::blocked(&steps).into_iter().collect();
        for changes in [&mut self.plan.changes, &mut self.plan.remaining] {
            changes.retain(|change| !blocked.contains(&change.path));
        }
        let mut edits =
            self.edits.iter().filter(|edit| blocked.contains(&quote::to_text(&edit.path)));
        edits.try_for_each(|edit| self.keep_both(edit, Cause::Blocked))
    }

    /// Reports the markers that the child was given and left in place. Git would merge them like any change.
    fn add_unresolved(&mut self, handed_back: Vec<Conflict>) -> Result<()> {
        for Conflict { path, beside, .. } in handed_back {
            let file = quote::to_path(beside.as_ref().unwrap_or(&path));
            let edit = self.edits.iter().find(|edit| edit.path == file);
            let Some((_, id)) = edit.and_then(|edit| edit.theirs) else { continue };
            let content = self.tracker.content(self.stored(id)?, MAX_KEPT_BYTES);
            let content = content.filter(|_| beside.is_none());
            let hunks = conflict::hunks(&content.unwrap_or_default(), &self.tracker.contents.keys);
            let is_known = |known: &Conflict| known.path == path && known.beside == beside;
            if (beside.is_some() || !hunks.is_empty()) && !self.plan.conflicts.iter().any(is_known)
            {
                self.plan.conflicts.push(Conflict {
                    path,
                    cause: Cause::Unresolved,
                    hunks,
                    beside,
                });
            }
        }
        Ok(())
    }
}

/// Parses pairs of `:MODE MODE ID ID STATUS` and a path. They may come from another machine.
fn parse(raw: &[u8]) -> Result<Vec<Edit>> {
    let side = |mode: &str, id: &str| match ["100644", "100755", "120000"]
        .into_iter()
        .find(|known| *known == mode)
    {
        Some(mode) => Ok(Some((mode, Id::parse(id)?))),
        None if mode == "000000" => Ok(None),
        None => Err(Error::invalid(mode, "the mode of a file or link")),
    };
    let mut fields = raw.split(|&byte| byte == 0);
    let mut edits = Vec::new();
    while let (Some(header), Some(path)) = (fields.next(), fields.next()) {
        let (header, path) =
            (String::from_utf8_lossy(header), PathBuf::from(OsStr::from_bytes(path)));
        let [old_mode, new_mode, old, new, _] =
            header.trim_start_matches(':').split(' ').collect::<Vec<_>>()[..]
        else {
            return Err(Error::invalid(header, "a line of git's raw diff"));
        };
        if path.is_absolute() || path.iter().any(|name| name.eq_ignore_ascii_case(".git")) {
            return Err(Error::invalid(quote::to_text(&path), "a path that a child may change"));
        }
        edits.push(Edit { path, base: side(old_mode, old)?, theirs: side(new_mode, new)? });
    }
    Ok(edits)
}
