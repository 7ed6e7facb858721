//! Works out the merge of a child's work into a working tree, file by file. Only the files that the child changed are read.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::shelf::{Held, Work};
use crate::change::{Change, Id, Kind, Version};
use crate::contents::MAX_KEPT_BYTES;
use crate::error::{At, Error, Result};
use crate::git::Plumbing;
use crate::target::Target;
use crate::{Tracker, apply, disk, quote};

const PLAIN: Kind = Kind::File { permissions: 0o644 };

/// A file as git sees it: its mode and content.
type Side = Option<(&'static str, Id)>;

struct Edit {
    path: PathBuf,
    base: Side,
    theirs: Side,
}

/// Written before the first file, so that a second attempt knows its own work from the parent's.
#[derive(Serialize, Deserialize)]
struct Journal {
    tip: String,
    changes: Vec<Change>,
}

enum Outcome {
    Merged(Option<Version>),
    Conflict,
}

/// Paths are from the top of the repository.
pub struct Plan {
    /// All that the merge changes.
    pub changes: Vec<Change>,
    /// Those that an earlier attempt has not made yet.
    pub remaining: Vec<Change>,
}

struct Merger<'a> {
    plumbing: &'a Plumbing,
    tracker: &'a Tracker,
    /// Of the blobs that the edits name.
    sizes: HashMap<Id, u64>,
}

pub fn plan(held: &Held, work: &Work, top: &Path, tracker: &Tracker) -> Result<Plan> {
    let edits = parse(&held.diff(work, "-z --raw --no-abbrev")?)?;
    let blobs = edits.iter().flat_map(|edit| [edit.base, edit.theirs]).flatten();
    let sizes = held.plumbing.sizes(blobs.map(|(_, id)| id))?;
    let merger = Merger { plumbing: &held.plumbing, tracker, sizes };
    let journal = disk::read_optional(&held.slot.journal())
        .and_then(|bytes| serde_json::from_slice(&bytes).ok());
    let begun = journal
        .filter(|journal: &Journal| journal.tip == work.tip.to_string())
        .map(|journal| journal.changes);
    let mut begun: HashMap<_, _> =
        begun.into_iter().flatten().map(|change| (change.path.clone(), change)).collect();

    let (mut remaining, mut changes, mut conflicts) = (Vec::new(), Vec::new(), Vec::new());
    for edit in &edits {
        let (target, path) = (Target::new(top, &edit.path)?, quote::to_text(&edit.path));
        let ours = target.present()?;
        if let Some(done) = begun.remove(&path).filter(|change| change.after == ours) {
            changes.push(done);
            continue;
        }
        // Git may not have this content, and both merging lines and showing the change need it.
        if ours.is_some_and(|ours| !merger.sizes.contains_key(&ours.id)) {
            tracker.keep(&target.path())?;
        }
        match merger.merge_file(edit, ours)? {
            Outcome::Conflict => conflicts.push(path),
            Outcome::Merged(merged) if merged == ours => {}
            Outcome::Merged(merged) => {
                let change = Change { path, before: ours, after: merged };
                changes.push(change.clone());
                remaining.push(change);
            }
        }
    }
    conflicts.extend(apply::blocked(&apply::steps(top, &remaining)?));
    if !conflicts.is_empty() {
        return Err(Error::Conflict(conflicts));
    }
    let (journal, path) = (Journal { tip: work.tip.to_string(), changes }, held.slot.journal());
    disk::write_whole(&path, &serde_json::to_vec(&journal).at(&path)?)?;
    Ok(Plan { changes: journal.changes, remaining })
}

/// The side that changed, unless both did and differ.
fn pick<T: PartialEq>(base: T, ours: T, theirs: T) -> Option<T> {
    if ours == base || ours == theirs { Some(theirs) } else { (theirs == base).then_some(ours) }
}

impl Merger<'_> {
    fn merge_file(&self, edit: &Edit, present: Option<Version>) -> Result<Outcome> {
        let ours = present.map(|version| (version.kind.git_mode(), version.id));
        let sized = |id: Id| match present.filter(|present| present.id == id) {
            Some(present) => Ok(present),
            None => self.stored(id),
        };
        let (mode, content) =
            match (pick(edit.base, ours, edit.theirs), [edit.base, ours, edit.theirs]) {
                (Some(None), _) => return Ok(Outcome::Merged(None)),
                (Some(Some((mode, id))), _) => (mode, sized(id)?),
                (None, [Some(base), Some(ours), Some(theirs)])
                    if [base, ours, theirs].iter().all(|s| s.0 != "120000") =>
                {
                    let content = match pick(base.1, ours.1, theirs.1) {
                        Some(id) => Some(sized(id)?),
                        None => {
                            self.merge_lines([sized(ours.1)?, sized(base.1)?, sized(theirs.1)?])?
                        }
                    };
                    let Some(side) = pick(base.0, ours.0, theirs.0).zip(content) else {
                        return Ok(Outcome::Conflict);
                    };
                    side
                }
                (None, _) => return Ok(Outcome::Conflict),
            };
        let permissions = match present.map(|version| version.kind) {
            Some(Kind::File { permissions }) => permissions,
            _ => 0o644,
        };
        let kind = match mode {
            "120000" => Kind::Link,
            _ if (Kind::File { permissions }).git_mode() == mode => Kind::File { permissions },
            "100755" => Kind::File { permissions: permissions | (permissions & 0o444) >> 2 },
            _ => Kind::File { permissions: permissions & !0o111 },
        };
        Ok(Outcome::Merged(Some(Version { kind, ..content })))
    }

    fn stored(&self, id: Id) -> Result<Version> {
        let size = self.sizes.get(&id);
        let size = *size.ok_or_else(|| Error::invalid(id.to_string(), "in the repository"))?;
        Ok(Version { kind: PLAIN, size, id, kept: true })
    }

    /// `None` if the edits overlap, or the file is binary or very large.
    fn merge_lines(&self, ours_base_theirs: [Version; 3]) -> Result<Option<Version>> {
        let mut git = self.plumbing.git("merge-file --stdout --quiet");
        for version in ours_base_theirs {
            let Some(content) = self.tracker.content(version, MAX_KEPT_BYTES) else {
                return Ok(None);
            };
            git = git.arg(self.plumbing.file(&content)?);
        }
        let output = git.output(&[])?;
        if !output.status.success() || output.stdout.len() as u64 > MAX_KEPT_BYTES {
            return Ok(None);
        }
        let merged = Version::of(PLAIN, &output.stdout);
        self.tracker.contents.put(merged.id, output.stdout)?;
        Ok(Some(merged))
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
