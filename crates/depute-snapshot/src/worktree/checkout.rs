//! Makes a checkout, and finds what in it a commit of its files would miss.

use std::cell::LazyCell;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::copy::Source;
use super::included::Included;
use super::{WorktreeDir, git_config};
use crate::change::{Id, Version, is_test_cache};
use crate::disk;
use crate::error::{Result, WithPath};
use crate::git::{Git, Index, IndexEntry, Plumbing, VERBATIM, create_git_dir, new_index};
use crate::record::ListedFile;

/// Ignored files that tools recreate when needed. Folders that are tagged as caches count too.
const DISPOSABLE: [&str; 7] =
    [".git", "__pycache__", "node_modules", ".venv", ".pytest_cache", ".coverage", ".DS_Store"];

/// Checks out `commit` in a temporary folder, and moves it into `dir` when it is complete. `source` is the working tree
/// that the commit was just made from.
pub fn create(
    plumbing: &Plumbing,
    origin: &Path,
    dir: &WorktreeDir,
    name: &str,
    (commit, source): (Id, Option<Source>),
    included: &Included,
) -> Result<()> {
    let draft = plumbing.path("checkout");
    let git_dir = draft.join(".git");
    let branch = format!("depute-{name}");
    create_git_dir(&git_dir, &branch)?;
    write_files(plumbing, commit, source, &draft)?;

    let write = |name: &str, content: &[u8]| fs::write(git_dir.join(name), content).at(&git_dir);
    write(
        "objects/info/alternates",
        &[origin.join("objects").as_os_str().as_bytes(), b"\n"].concat(),
    )?;
    write(&format!("refs/heads/{branch}"), format!("{commit}\n").as_bytes())?;
    let refs = Git::new(origin, "for-each-ref refs/heads refs/remotes refs/tags");
    write("packed-refs", &refs.arg("--format=%(objectname) %(refname)").run()?)?;
    write("config", git_config::for_checkout(origin)?.as_bytes())?;
    // The commit holds the files as they were on disk, so a git that converts would find them all changed.
    write("info/attributes", VERBATIM.as_bytes())?;
    for name in ["shallow", "info/exclude"] {
        disk::read_optional(&origin.join(name)).map_or(Ok(()), |content| write(name, &content))?;
    }
    fs::copy(plumbing.path("index"), git_dir.join("index")).at(&git_dir)?;
    fs::rename(plumbing.path("index"), dir.index()).at(&dir.folder)?;
    dir.mark_new(&included.copy_to(&draft)?)?;
    fs::rename(&draft, dir.checkout()).at(&dir.folder)
}

/// Writes the files of `commit` and their index. Git writes those that cannot be copied.
fn write_files(plumbing: &Plumbing, commit: Id, source: Option<Source>, to: &Path) -> Result<()> {
    if let Some(source) = source.filter(|source| source.is_quick_to_copy(to)) {
        let copies = source.copy_to(to)?;
        fs::write(plumbing.path("index"), new_index(&source.tree, &copies)).at(to)?;
        if copies.iter().all(Option::is_some) {
            return Ok(());
        }
    }
    let workers = [
        ("GIT_CONFIG_COUNT", "1"),
        ("GIT_CONFIG_KEY_0", "checkout.workers"),
        ("GIT_CONFIG_VALUE_0", "0"),
    ];
    let read_tree = plumbing.git(&format!("read-tree -u --reset {commit}")).work_tree(to);
    workers.iter().fold(read_tree, |git, (name, value)| git.env(name, value)).run().map(drop)
}

/// Whether tools would make the ignored `path` under `top` again.
pub fn is_disposable(top: &Path, path: &Path) -> bool {
    DISPOSABLE.iter().any(|name| path.ends_with(name))
        || path.extension().is_some_and(|extension| extension == "pyc")
        || path.ancestors().any(|folder| top.join(folder).join("CACHEDIR.TAG").exists())
}

/// Lists each test cache that is not ignored as it was checked out, or not at all. Every run of the tests rewrites
/// these files, so as changes they would conflict with the parent's and with every other child's.
pub fn reset_test_caches(files: &mut Vec<ListedFile>, dir: &WorktreeDir) {
    let index = LazyCell::new(|| Index::read(&dir.index()));
    files.retain_mut(|ListedFile { path, version }| {
        if !path.to_str().is_some_and(is_test_cache) {
            return true;
        }
        let entry = IndexEntry::find(&index.entries, path.as_os_str().as_bytes());
        entry.inspect(|entry| *version = Version { id: entry.id, kept: true, ..*version }).is_some()
    });
}

/// Returns the `ignored` paths that may hold work, and `.git` if the child committed or stashed.
pub fn leftovers(checkout: &Path, mut ignored: Vec<PathBuf>) -> Vec<PathBuf> {
    ignored.retain(|path| !is_disposable(checkout, path));
    if has_own_objects(checkout) {
        ignored.push(".git".into());
    }
    ignored
}

/// A pack with a `.promisor` file beside it was fetched on demand in a partial clone, so it holds no work.
fn has_own_objects(checkout: &Path) -> bool {
    let is_own_pack = |file: PathBuf| {
        file.extension().is_some_and(|extension| extension == "pack")
            && !file.with_extension("promisor").exists()
    };
    disk::entries(&checkout.join(".git/objects")).any(|folder| {
        let mut files = disk::entries(&folder);
        if folder.ends_with("pack") {
            files.any(is_own_pack)
        } else {
            !folder.ends_with("info") && files.next().is_some()
        }
    })
}

/// Reads the checkout's commit from its reflog, if the child moved it. Git never runs on the child's folder.
pub fn moved_head(checkout: &Path) -> Option<Id> {
    let log = disk::read_optional(&checkout.join(".git/logs/HEAD"))?;
    Id::parse(String::from_utf8_lossy(&log).lines().next_back()?.split(' ').nth(1)?).ok()
}

/// Whether the child has reverted a commit with this message.
pub fn has_reverted(checkout: &Path, message: &str) -> bool {
    let log = disk::read_optional(&checkout.join(".git/logs/HEAD")).unwrap_or_default();
    String::from_utf8_lossy(&log).contains(&format!("Revert \"{message}"))
}

pub fn is_on_first_branch(checkout: &Path, name: &str) -> bool {
    let head = disk::read_optional(&checkout.join(".git/HEAD"));
    head.is_none_or(|head| head.trim_ascii_end().ends_with(format!("/depute-{name}").as_bytes()))
}
