//! Lets a command commit, but not change what git would later run outside the sandbox.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use depute_files::is_repository;

use super::plan::{Access, Plan};
use super::settings::Watched;

/// The entries of a git folder that name programs to run, or point to files that do.
const SENSITIVE: [&str; 5] = ["hooks", "config", "config.worktree", "commondir", "gitdir"];
const MAX_SUBMODULE_DEPTH: usize = 8;
const MAX_FILE_BYTES: u64 = 64 * 1024;

/// Lets a command commit in the repository that holds `folder`, which may be one package of many.
pub fn add_rules(plan: &mut Plan, folder: &Path, home: Option<&Path>) {
    // A command may create a repository here.
    watch(plan, &folder.join(".git"));
    plan.watched.push(Watched::entry(folder, ".git"));
    // A home folder kept in git does not make all that it holds a part of that repository.
    let mut tops = folder.ancestors().take_while(|top| *top == folder || Some(*top) != home);
    // The folder's own `.git` is protected even without a `HEAD`, which a command could remove and put back.
    let is_top = |top: &&Path| is_repository(top) || (*top == folder && top.join(".git").exists());
    let Some(top) = tops.find(is_top) else { return };
    let dot_git = top.join(".git");
    if dot_git.is_dir() {
        if top != folder && !dot_git.is_symlink() {
            plan.add(&dot_git, Access::Write);
        }
        return protect(plan, &dot_git, 0);
    }
    plan.add(&dot_git, Access::Read);
    // A command may have written the `.git` file, so it counts only if its target points back here.
    let Some(target) = read(&dot_git).and_then(|text| resolve(top, text.strip_prefix("gitdir:")?))
    else {
        return;
    };
    let repository = repository_of_worktree(&target, &dot_git);
    if repository.is_some() || is_submodule_at(&target, top) {
        for git_dir in repository.into_iter().chain([target.as_path()]) {
            plan.add(git_dir, Access::Write);
            protect(plan, git_dir, 0);
        }
    }
}

fn protect(plan: &mut Plan, git_dir: &Path, depth: usize) {
    if git_dir.join("objects").is_dir() {
        // Only what exists can be made read-only, and git itself normally makes this folder.
        let _ = fs::create_dir(git_dir.join("hooks"));
    }
    SENSITIVE.iter().for_each(|name| plan.add(&git_dir.join(name), Access::Read));
    plan.add(&git_dir.join("worktrees"), Access::Read);
    if let Ok(git_dir) = git_dir.canonicalize() {
        watch(plan, &git_dir);
    }
    for other in fs::read_dir(git_dir.join("worktrees")).into_iter().flatten().flatten() {
        watch(plan, &other.path());
    }
    protect_submodules(plan, &git_dir.join("modules"), depth);
}

fn watch(plan: &mut Plan, git_dir: &Path) {
    plan.watched.extend(SENSITIVE.map(|name| Watched::whole(git_dir, name)));
}

/// A submodule's name may hold slashes, so its git folder may lie at any depth.
fn protect_submodules(plan: &mut Plan, folder: &Path, depth: usize) {
    if depth == MAX_SUBMODULE_DEPTH {
        return;
    }
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    for path in entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .map(|entry| entry.path())
    {
        if path.join("config").is_file() {
            protect(plan, &path, depth + 1);
        } else {
            protect_submodules(plan, &path, depth + 1);
        }
    }
}

fn repository_of_worktree<'a>(git_dir: &'a Path, dot_git: &Path) -> Option<&'a Path> {
    let repository = git_dir.parent().filter(|parent| parent.ends_with("worktrees"))?.parent()?;
    let back = resolve(git_dir, &read(&git_dir.join("gitdir"))?)?;
    (back == dot_git && repository.join("HEAD").is_file()).then_some(repository)
}

fn is_submodule_at(git_dir: &Path, folder: &Path) -> bool {
    let config = read(&git_dir.join("config")).unwrap_or_default();
    let mut worktrees =
        config.lines().filter_map(|line| resolve(git_dir, line.trim().strip_prefix("worktree =")?));
    worktrees.any(|worktree| worktree == folder)
}

fn resolve(base: &Path, path: &str) -> Option<PathBuf> {
    base.join(path.trim()).canonicalize().ok()
}

fn read(path: &Path) -> Option<String> {
    // Opening a named pipe would block.
    let file = path.is_file().then(|| File::open(path))?.ok()?;
    std::io::read_to_string(file.take(MAX_FILE_BYTES)).ok()
}
