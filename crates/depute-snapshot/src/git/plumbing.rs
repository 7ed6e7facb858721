//! A throw-away git folder over a repository's objects.
//!
//! It has its own index, refs and configuration and converts nothing, so git handles bytes as they are,
//! runs no filter, and leaves no lock that anybody else would meet.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::{Git, Tree};
use crate::change::{Id, Version};
use crate::disk;
use crate::error::{Result, WithPath};
use crate::quote;
use crate::record::ListedFile;

const BUNDLED_REF: &str = "refs/heads/depute";
/// The attributes under which git stores and checks out bytes as they are.
pub const VERBATIM: &str = "* -text -filter -ident -working-tree-encoding\n";
const COPIES_AT_ONCE: usize = 2_000;

pub struct Plumbing {
    folder: TempDir,
    objects: PathBuf,
}

/// Lays out an empty repository.
pub fn create_git_dir(git_dir: &Path, branch: &str) -> Result<()> {
    for folder in ["refs/heads", "objects/info", "info"].map(|name| git_dir.join(name)) {
        fs::create_dir_all(&folder).at(&folder)?;
    }
    fs::write(git_dir.join("HEAD"), format!("ref: refs/heads/{branch}\n")).at(git_dir)
}

impl Plumbing {
    pub fn new(common_dir: &Path, scratch: &Path) -> Result<Self> {
        disk::create_private_folder(scratch)?;
        let folder = TempDir::new_in(scratch).at(scratch)?;
        create_git_dir(folder.path(), "unborn")?;
        fs::write(folder.path().join("info/attributes"), VERBATIM).at(folder.path())?;
        Ok(Self { folder, objects: common_dir.join("objects") })
    }

    /// Creates a git folder with its own objects, for work that must leave none in the user's repository.
    pub fn standalone(scratch: &Path) -> Result<Self> {
        let plumbing = Self::new(scratch, scratch)?;
        Ok(Self { objects: plumbing.path("objects"), ..plumbing })
    }

    /// Returns a temporary path that is deleted with `self`.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn git(&self, words: &str) -> Git {
        Git::new(self.folder.path(), words)
            .env("GIT_OBJECT_DIRECTORY", &self.objects)
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("HOME", self.folder.path())
            .env("XDG_CONFIG_HOME", self.folder.path())
    }

    /// Writes `content` to a temporary file for git to read.
    pub fn file(&self, content: &[u8]) -> Result<PathBuf> {
        let path = self.path(&Id::of(content).to_string());
        fs::write(&path, content).at(&path)?;
        Ok(path)
    }

    /// The sizes of those of `ids` that the repository has.
    pub fn sizes(&self, ids: impl Iterator<Item = Id>) -> Result<HashMap<Id, u64>> {
        let request: String = ids.map(|id| format!("{id}\n")).collect();
        let answer = self.git("cat-file --buffer --batch-check").feed(request.as_bytes())?;
        let entry = |line: &str| {
            let (id, size) = line.split_once(" blob ")?;
            Id::parse(id).ok().zip(size.parse().ok())
        };
        Ok(String::from_utf8_lossy(&answer).lines().filter_map(entry).collect())
    }

    /// Returns the parent of `commit`, if the commit's text ends with `message`.
    pub fn parent_if(&self, commit: Id, message: &str) -> Result<Option<Id>> {
        let text = self.git(&format!("cat-file commit {commit}")).text()?;
        Ok(self.parents(commit)?.first().copied().filter(|_| text.trim_end().ends_with(message)))
    }

    pub fn write_blob(&self, content: &[u8]) -> Result<()> {
        self.write_blobs(&[self.file(content)?]).map(drop)
    }

    fn write_blobs(&self, files: &[PathBuf]) -> Result<Vec<Id>> {
        let paths: String = files.iter().map(|path| quote::quoted(path) + "\n").collect();
        let ids = self.git("hash-object -w --no-filters --stdin-paths").feed(paths.as_bytes())?;
        String::from_utf8_lossy(&ids).lines().map(|id| Ok(Id::parse(id)?)).collect()
    }

    /// Stores the listed files under `top` as they are now, and returns those that are still there.
    ///
    /// Git is given copies, because it fails on a file that vanishes or shrinks while it reads.
    pub fn store(&self, top: &Path, files: Vec<ListedFile>) -> Result<Vec<ListedFile>> {
        let (mut stored, new): (Vec<_>, Vec<_>) =
            files.into_iter().partition(|file| file.version.kept);
        for batch in new.chunks(COPIES_AT_ONCE) {
            let folder = TempDir::new_in(self.folder.path()).at(self.folder.path())?;
            let (mut copies, mut found) = (Vec::new(), Vec::new());
            for ListedFile { path, .. } in batch {
                let (original, copy) =
                    (top.join(path), folder.path().join(copies.len().to_string()));
                if let Some((kind, size)) = disk::copy_content(&original, &copy).at(&original)? {
                    copies.push(copy);
                    found.push((path.clone(), kind, size));
                }
            }
            for ((path, kind, size), id) in found.into_iter().zip(self.write_blobs(&copies)?) {
                stored.push(ListedFile { path, version: Version { kind, size, id, kept: true } });
            }
        }
        Ok(stored)
    }

    /// Writes the listed files under `top` as a tree.
    pub fn write_tree(&self, top: &Path, files: Vec<ListedFile>) -> Result<Tree> {
        let tree = Tree::of(self.store(top, files)?);
        tree.write(self).map(|()| tree)
    }

    /// The author and date are fixed, so that the id depends on the arguments alone.
    pub fn commit(&self, tree: Id, parent: Option<Id>, message: &str) -> Result<Id> {
        let parent = parent.map(|id| format!("parent {id}\n")).unwrap_or_default();
        let author = "depute <depute@localhost> 946684800 +0000";
        let commit =
            format!("tree {tree}\n{parent}author {author}\ncommitter {author}\n\n{message}\n");
        self.git("hash-object -w -t commit --no-filters").arg(self.file(commit.as_bytes())?).id()
    }

    /// Bundles `commit`, without what the receiver has from `known`.
    pub fn bundle(&self, commit: Id, known: Option<Id>, out: &Path) -> Result<()> {
        fs::write(self.path(BUNDLED_REF), format!("{commit}\n")).at(self.folder.path())?;
        let known = known.map(|id| format!(" ^{id}")).unwrap_or_default();
        let bundle = self.path("bundle");
        self.git(&format!("bundle create bundle {BUNDLED_REF}{known}")).run()?;
        fs::rename(&bundle, out).or_else(|_| fs::copy(&bundle, out).map(drop)).at(out)
    }

    /// Takes in a bundle's objects and returns its commit.
    pub fn unbundle(&self, bundle: &Path) -> Result<Id> {
        let heads = self.git("bundle unbundle").arg(bundle.canonicalize().at(bundle)?).text()?;
        Ok(Id::parse(heads.split(' ').next().unwrap_or_default())?)
    }

    pub fn parents(&self, commit: Id) -> Result<Vec<Id>> {
        let text = self.git(&format!("cat-file commit {commit}")).text()?;
        let header = text.lines().take_while(|line| !line.is_empty());
        header
            .filter_map(|line| line.strip_prefix("parent "))
            .map(|id| Ok(Id::parse(id)?))
            .collect()
    }
}
