//! Finds the repository around a workspace and decides how far its index can be believed.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::{Git, Index, IndexEntry};
use crate::Result;
use crate::change::Id;
use crate::disk;
use crate::worktree::WorktreeDir;

pub struct Repository {
    /// The top of the working tree.
    pub top: PathBuf,
    /// The git folder. For a child's checkout this is the folder of the repository that it came from, because the child
    /// can write the checkout's own.
    pub git_dir: PathBuf,
    /// The folder that all of git's own worktrees share.
    pub common_dir: PathBuf,
    /// The base commit and the original index, if `top` is a child's checkout.
    pub checkout: Option<(Id, PathBuf)>,
}

/// What git's configuration says about reading the working tree.
#[derive(Default)]
pub struct Settings {
    pub excludes_file: Option<PathBuf>,
    may_convert: bool,
}

/// Returns the top of the working tree around `root`, and a path that is the same for all of the repository's worktrees.
pub fn top_and_identity(root: &Path) -> Option<(PathBuf, PathBuf)> {
    let Repository { top, git_dir, common_dir, .. } = Repository::around(root)?;
    let own = top.join(".git");
    // Any folder can claim to be a worktree, so the repository must point back to it.
    let is_linked = git_dir.starts_with(common_dir.join("worktrees"))
        && pointer(&git_dir, "gitdir", "").is_some_and(|back| back == own);
    Some((top, if is_linked { common_dir } else { own }))
}

impl Repository {
    pub fn around(root: &Path) -> Option<Self> {
        root.ancestors().find_map(|top| {
            let (git_dir, checkout) = match WorktreeDir::holding(top) {
                Some((dir, record)) => {
                    (record.git_dir(), Some((Id::parse(&record.base).ok()?, dir.index())))
                }
                None => (git_dir_of(top)?, None),
            };
            let common_dir = pointer(&git_dir, "commondir", "").unwrap_or_else(|| git_dir.clone());
            Some(Self { top: top.to_owned(), git_dir, common_dir, checkout })
        })
    }

    pub fn uses_sha256(&self) -> bool {
        let config = disk::read_optional(&self.common_dir.join("config")).unwrap_or_default();
        String::from_utf8_lossy(&config).lines().any(|line| line.trim() == "objectformat = sha256")
    }

    pub fn settings(&self) -> Result<Settings> {
        let mut settings = Settings {
            may_convert: self.common_dir.join("info/attributes").exists(),
            ..<_>::default()
        };
        for (name, value) in Git::new(&self.git_dir, "var -l")
            .text()?
            .lines()
            .filter_map(|line| line.split_once('='))
        {
            match name {
                "core.autocrlf" => settings.may_convert |= value != "false",
                "core.attributesfile" => settings.may_convert = true,
                "GIT_ATTR_GLOBAL" | "GIT_ATTR_SYSTEM" => {
                    settings.may_convert |= Path::new(value).exists()
                }
                "core.excludesfile" => {
                    let path =
                        Git::new(&self.git_dir, "config --type=path core.excludesfile").text()?;
                    settings.excludes_file = Some(self.top.join(path.trim_end_matches('\n')));
                }
                _ => {}
            }
        }
        Ok(settings)
    }

    /// Reads the index, and marks every entry whose blob may differ from the file's bytes.
    pub fn index(&self, settings: Option<&Settings>) -> Index {
        if let Some((_, index)) = &self.checkout {
            return Index::read(index);
        }
        if self.uses_sha256() {
            return Index::default();
        }
        let mut index = Index::read(&self.git_dir.join("index"));
        let has_attributes = self.top.join(".gitattributes").exists()
            || index.entries.iter().any(|entry| entry.path.ends_with(b".gitattributes"));
        let checked = settings.is_some_and(|settings| {
            !(settings.may_convert || has_attributes) || self.mark_converted(&mut index).is_ok()
        });
        if !checked {
            index.entries.iter_mut().for_each(|entry| entry.verbatim = false);
        }
        index
    }

    /// Converting line ends always changes the size. Any other conversion is named by an attribute.
    fn mark_converted(&self, index: &mut Index) -> Result<()> {
        let ids: String = index.entries.iter().map(|entry| format!("{}\n", entry.id)).collect();
        let (sizes, converted) = rayon::join(
            || {
                Git::new(&self.git_dir, "cat-file --buffer --batch-check=%(objectsize)")
                    .feed(ids.as_bytes())
            },
            || {
                let plain = ":(exclude,attr:!filter !ident !working-tree-encoding)";
                Git::new(&self.git_dir, "ls-files -z -- .").arg(plain).work_tree(&self.top).run()
            },
        );
        let (sizes, converted) = (sizes?, converted?);
        let converted: HashSet<_> = converted.split(|&byte| byte == 0).collect();
        for (entry, size) in index.entries.iter_mut().zip(String::from_utf8_lossy(&sizes).lines()) {
            entry.verbatim = size.parse() == Ok(entry.size) && !converted.contains(&*entry.path);
        }
        Ok(())
    }
}

fn git_dir_of(top: &Path) -> Option<PathBuf> {
    let git_dir = pointer(top, ".git", "gitdir: ").unwrap_or_else(|| top.join(".git"));
    git_dir.join("HEAD").exists().then_some(git_dir)
}

/// Follows a file that holds a path.
fn pointer(folder: &Path, name: &str, label: &str) -> Option<PathBuf> {
    let text = disk::read_optional(&folder.join(name))?;
    folder
        .join(OsStr::from_bytes(text.strip_prefix(label.as_bytes())?.trim_ascii_end()))
        .canonicalize()
        .ok()
}

/// The files at and below the absolute `paths` that the repository around `root` tracks.
pub fn tracked(root: &Path, paths: &[PathBuf]) -> Vec<PathBuf> {
    let Some(repository) = paths.first().and_then(|_| Repository::around(root)) else {
        return Vec::new();
    };
    let inside: HashSet<_> =
        paths.iter().filter_map(|it| it.strip_prefix(&repository.top).ok()).collect();
    if inside.is_empty() {
        return Vec::new();
    }
    let own = repository.checkout.as_ref().map(|(_, index)| index.clone());
    let index = Index::read(&own.unwrap_or_else(|| repository.git_dir.join("index")));
    let at_or_below = |path: &Path| {
        let entries = IndexEntry::under(&index.entries, path.as_os_str().as_bytes()).iter();
        let files = entries.map(|entry| Path::new(OsStr::from_bytes(&entry.path)));
        files.filter(|file| file.starts_with(path)).collect::<Vec<_>>()
    };
    let files: BTreeSet<_> = inside.into_iter().flat_map(at_or_below).collect();
    files.into_iter().map(|file| repository.top.join(file)).collect()
}

/// The user's global ignore rules, followed by a rule for each of `paths` in the repository around `root`. Returns
/// `None` if none of the paths exists there.
pub fn excludes_with(root: &Path, paths: &[PathBuf]) -> Option<String> {
    let repository = paths.first().and_then(|_| Repository::around(root))?;
    let present = paths.iter().filter(|path| path.exists());
    let inside = present.filter_map(|path| path.strip_prefix(&repository.top).ok()?.to_str());
    let literal = |c: char| "\\*?[ ".contains(c).then_some('\\').into_iter().chain([c]);
    let rule = |path: &str| format!("\n/{}", path.chars().flat_map(literal).collect::<String>());
    let ours: String = inside.map(rule).collect();
    if ours.is_empty() {
        return None;
    }
    let configured = repository.settings().ok().and_then(|settings| settings.excludes_file);
    let file = configured.or_else(ignore::gitignore::gitconfig_excludes_path);
    let theirs = file.and_then(|file| disk::read_optional(&file)).unwrap_or_default();
    Some(format!("{}{ours}\n", String::from_utf8_lossy(&theirs)))
}
