//! Merges a child's work into a working tree, file by file. Only the files that the child changed are read.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::shelf::{Held, Work};
use crate::apply::{self, Blobs, Step, Target};
use crate::change::{Change, Id, Kind, Version};
use crate::error::{At, Error, Result};
use crate::git::{Git, Plumbing};
use crate::{disk, quote};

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

/// Returns the changes, with paths from `top`.
pub fn merge(held: &Held, work: &Work, origin: &Path, top: &Path) -> Result<Vec<Change>> {
    let edits = parse(&held.diff(work, "-z --raw --no-abbrev")?)?;
    let mut blobs = Git::blobs(
        origin,
        edits.iter().flat_map(|edit| [edit.base, edit.theirs]).flatten().map(|s| s.1),
    )?;
    let journal = disk::read_optional(&held.slot.journal())
        .and_then(|bytes| serde_json::from_slice(&bytes).ok());
    let begun = journal
        .filter(|journal: &Journal| journal.tip == work.tip.to_string())
        .map(|journal| journal.changes);
    let mut begun: HashMap<_, _> =
        begun.into_iter().flatten().map(|change| (change.path.clone(), change)).collect();

    let (mut steps, mut changes, mut conflicts) = (Vec::new(), Vec::new(), Vec::new());
    for edit in &edits {
        let (target, path) = (Target::new(top, &edit.path)?, quote::to_text(&edit.path));
        let ours = target.present(&mut blobs, |_| true)?;
        if let Some(done) = begun.remove(&path).filter(|change| change.after == ours) {
            changes.push(done);
            continue;
        }
        match merge_file(&held.plumbing, edit, ours, &mut blobs)? {
            Outcome::Conflict => conflicts.push(path),
            Outcome::Merged(merged) if merged == ours => {}
            Outcome::Merged(merged) => {
                changes.push(Change { path, before: ours, after: merged });
                steps.push(Step { target, from: ours, to: merged });
            }
        }
    }
    conflicts.extend(apply::blocked(&steps));
    if !conflicts.is_empty() {
        return Err(Error::Conflict(conflicts));
    }

    // Undo finds both sides of every change among the repository's objects.
    let in_git: HashSet<_> = edits
        .iter()
        .flat_map(|edit| [edit.base, edit.theirs])
        .flatten()
        .map(|(_, id)| id)
        .collect();
    let new = blobs
        .iter()
        .filter(|(id, _)| !in_git.contains(id))
        .map(|(_, content)| held.plumbing.file(content));
    held.plumbing.write_blobs(&new.collect::<Result<Vec<_>>>()?)?;

    let (journal, path) = (Journal { tip: work.tip.to_string(), changes }, held.slot.journal());
    disk::write_whole(&path, &serde_json::to_vec(&journal).at(&path)?)?;
    apply::apply(&steps, &blobs)?;
    Ok(journal.changes)
}

/// The side that changed, unless both did and differ.
fn pick<T: PartialEq>(base: T, ours: T, theirs: T) -> Option<T> {
    if ours == base || ours == theirs { Some(theirs) } else { (theirs == base).then_some(ours) }
}

fn merge_file(
    plumbing: &Plumbing,
    edit: &Edit,
    present: Option<Version>,
    blobs: &mut Blobs,
) -> Result<Outcome> {
    let ours = present.map(|version| (version.kind.git_mode(), version.id));
    let (mode, id) = match (pick(edit.base, ours, edit.theirs), [edit.base, ours, edit.theirs]) {
        (Some(None), _) => return Ok(Outcome::Merged(None)),
        (Some(Some(side)), _) => side,
        (None, [Some(base), Some(ours), Some(theirs)])
            if [base, ours, theirs].iter().all(|s| s.0 != "120000") =>
        {
            let id = match pick(base.1, ours.1, theirs.1) {
                Some(id) => Some(id),
                None => merge_lines(plumbing, [ours.1, base.1, theirs.1], blobs)?,
            };
            let Some(side) = pick(base.0, ours.0, theirs.0).zip(id) else {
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
    Ok(Outcome::Merged(Some(Version {
        kind,
        size: content(blobs, id)?.len() as u64,
        id,
        kept: true,
    })))
}

/// `None` if the edits overlap or the file is binary.
fn merge_lines(
    plumbing: &Plumbing,
    ours_base_theirs: [Id; 3],
    blobs: &mut Blobs,
) -> Result<Option<Id>> {
    let mut git = plumbing.git("merge-file --stdout --quiet");
    for id in ours_base_theirs {
        git = git.arg(plumbing.file(content(blobs, id)?)?);
    }
    let output = git.output(&[])?;
    Ok(output.status.success().then(|| {
        let id = Id::of(&output.stdout);
        blobs.insert(id, output.stdout);
        id
    }))
}

fn content(blobs: &Blobs, id: Id) -> Result<&[u8]> {
    blobs
        .get(&id)
        .map(Vec::as_slice)
        .ok_or_else(|| Error::invalid(id.to_string(), "in the repository"))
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
