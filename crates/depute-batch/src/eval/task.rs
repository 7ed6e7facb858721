//! A task on disk: `prompt.md`, `repo/` and `verify`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use depute_display::list;

use crate::BatchError;
use crate::digest::digest;

pub(super) const REPO: &str = "repo";
pub(super) const VERIFY: &str = "verify";
const PROMPT: &str = "prompt.md";
const MAX_PROMPT_BYTES: u64 = 1 << 20;
/// A path with one of these is a pattern to a deny rule, and the sandbox hides only literal paths.
const PATTERN_CHARACTERS: [char; 5] = ['*', '?', '[', '{', '\\'];

pub(super) struct EvalTask {
    pub name: String,
    pub prompt: String,
    /// A hash of every file in the task, so that a changed task is run again.
    pub digest: String,
    folder: PathBuf,
    /// The task's paths relative to `folder`, with each folder before its content.
    entries: Vec<PathBuf>,
}

/// Loads the tasks in `dir`, or `dir` itself if it is a task. Any `names` select and order them.
pub(super) fn load(dir: &Path, names: &[String]) -> Result<Vec<EvalTask>, BatchError> {
    let unusable = |error| BatchError::Input(format!("{}: {error}", dir.display()));
    let dir = dir.canonicalize().map_err(unusable)?;
    let is_task =
        |folder: &PathBuf| [PROMPT, VERIFY].iter().any(|part| folder.join(part).is_file());
    let mut folders = vec![dir.clone()];
    if !is_task(&dir) {
        let entries = fs::read_dir(&dir).map_err(unusable)?.flatten();
        folders = entries.map(|entry| entry.path()).filter(is_task).collect();
        folders.sort();
    }
    if folders.is_empty() {
        return Err(BatchError::Input(format!(
            "{} holds no task. A task is a folder with {PROMPT}, {REPO}/ and {VERIFY}",
            dir.display()
        )));
    }
    if names.is_empty() {
        return folders.iter().map(|folder| EvalTask::read(folder)).collect();
    }
    let firsts = names.iter().enumerate().filter(|(place, name)| !names[..*place].contains(name));
    let picked = firsts.map(|(_, name)| {
        let folder = folders.iter().find(|folder| name_of(folder) == *name).ok_or_else(|| {
            let known: Vec<_> = folders.iter().map(|folder| name_of(folder)).collect();
            BatchError::Input(format!(
                "there is no task `{name}`. There are: {}",
                list(&known, 600)
            ))
        })?;
        EvalTask::read(folder)
    });
    picked.collect()
}

fn name_of(folder: &Path) -> String {
    folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

impl EvalTask {
    fn read(folder: &Path) -> Result<Self, BatchError> {
        let name = name_of(folder);
        let folder = folder.canonicalize().map_err(BatchError::at(folder))?;
        if let Some(part) = [PROMPT, REPO, VERIFY].iter().find(|part| !folder.join(part).exists()) {
            return Err(BatchError::Input(format!("the task {} has no {part}", folder.display())));
        }
        let prompt = depute_files::read_text(&folder.join(PROMPT), MAX_PROMPT_BYTES)
            .map_err(BatchError::input)?;
        if prompt.trim().is_empty() {
            return Err(BatchError::Input(format!("the task {name} has an empty {PROMPT}")));
        }
        let mut entries = Vec::new();
        list_entries(&folder, Path::new(""), &mut entries).map_err(BatchError::at(&folder))?;
        let mut content = String::new();
        for entry in &entries {
            let path = folder.join(entry);
            let bytes = if path.is_file() { fs::read(&path) } else { Ok(Vec::new()) };
            let bytes = bytes.map_err(BatchError::at(&path))?;
            content += &format!("{} {}\n", digest(bytes), entry.display());
        }
        Ok(Self {
            name,
            prompt: prompt.trim().to_owned(),
            digest: digest(content),
            folder,
            entries,
        })
    }

    /// Returns the rules that hide the verifier from an agent. They cover its folder, the history of
    /// any repository that holds it, and `scores`, where its output is stored.
    pub fn deny_rules(&self, scores: &Path) -> Result<Vec<String>, BatchError> {
        let verifier = self.folder.join(VERIFY).canonicalize().ok();
        let linked = verifier.filter(|verifier| !verifier.starts_with(&self.folder));
        let histories = self.folder.ancestors().skip(1).map(|folder| folder.join(".git"));
        let rule = |path: PathBuf| match path.to_str() {
            Some(path) if !path.contains(PATTERN_CHARACTERS) => Ok(format!("Read(/{path})")),
            _ => Err(BatchError::Input(format!(
                "{} cannot be hidden from the agent. Use a UTF-8 path without * ? [ {{ or \\",
                path.display()
            ))),
        };
        let own = [self.folder.clone(), scores.to_owned()].into_iter().chain(linked);
        own.chain(histories.filter(|git| git.exists())).map(rule).collect()
    }

    /// Copies `repo` into the folder `to`.
    pub fn copy_repo(&self, to: &Path) -> Result<(), BatchError> {
        self.copy(to, |entry| entry.starts_with(REPO))
    }

    /// Copies the verifier, and the files beside it, into the folder `to`.
    pub fn copy_verifier(&self, to: &Path) -> Result<(), BatchError> {
        self.copy(to, |entry| !entry.starts_with(REPO))?;
        // An archive or a Windows checkout loses the execute bit.
        let verifier = to.join(VERIFY);
        fs::set_permissions(&verifier, fs::Permissions::from_mode(0o700))
            .map_err(BatchError::at(&verifier))
    }

    fn copy(&self, to: &Path, wanted: impl Fn(&Path) -> bool) -> Result<(), BatchError> {
        self.entries.iter().filter(|entry| wanted(entry)).try_for_each(|entry| {
            let (from, to) = (self.folder.join(entry), to.join(entry));
            let copied = if is_kept_as_link(&self.folder, entry) {
                fs::read_link(&from).and_then(|target| symlink(target, to))
            } else if from.is_dir() {
                fs::create_dir(to)
            } else {
                copy_writable(&from, &to)
            };
            copied.map_err(BatchError::at(&from))
        })
    }
}

/// The task's own parts may be links, to share a repository or a verifier. Deeper links are copied as links.
fn is_kept_as_link(folder: &Path, entry: &Path) -> bool {
    entry.components().count() > 1 && folder.join(entry).is_symlink()
}

fn list_entries(folder: &Path, below: &Path, found: &mut Vec<PathBuf>) -> std::io::Result<()> {
    let names = fs::read_dir(folder.join(below))?.map(|entry| Ok(entry?.file_name()));
    let mut names = names.collect::<std::io::Result<Vec<_>>>()?;
    names.sort();
    for entry in names.iter().filter(|name| *name != ".git").map(|name| below.join(name)) {
        let (path, is_link) = (folder.join(&entry), is_kept_as_link(folder, &entry));
        if is_link || path.is_file() {
            found.push(entry);
        } else if path.is_dir() {
            found.push(entry.clone());
            list_entries(folder, &entry, found)?;
        }
    }
    Ok(())
}

fn copy_writable(from: &Path, to: &Path) -> std::io::Result<()> {
    fs::copy(from, to)?;
    fs::set_permissions(
        to,
        fs::Permissions::from_mode(fs::metadata(to)?.permissions().mode() | 0o200),
    )
}
