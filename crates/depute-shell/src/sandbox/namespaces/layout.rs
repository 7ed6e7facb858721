//! The file system that a command sees in its namespaces.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use crate::sandbox::plan::{Access, Placeholder, Plan};
use crate::{Checkout, ShellConfig};

/// Where a checkout finds the user's git objects, because the checkout's own mount covers their real path.
const BORROWED_OBJECTS: &str = "/dev/git-objects";

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Mount {
    Writable,
    ReadOnly,
    /// Mounts this folder writable.
    PrivateTemp(PathBuf),
    /// Mounts this folder read-only.
    Borrowed(PathBuf),
    EmptyFolder,
    Placeholder(Placeholder),
}

/// A file system to build. A view that was built for an equal layout can be reused.
#[derive(Default, PartialEq, Eq, Hash)]
pub struct Layout {
    /// The mounts, sorted by path so that each comes after its ancestors.
    mounts: BTreeMap<PathBuf, Mount>,
    /// A checkout, and the second path at which it is mounted.
    pub remapping: Option<(PathBuf, PathBuf)>,
    /// The file under each mount. Replacing a file from outside, as `git config` does, removes its mount.
    pub mount_points: Vec<Option<Identity>>,
    /// The system's mount table. A view does not show later mounts, so a change needs a new view.
    system_mounts: Vec<u8>,
}

/// An inode's number and creation time, because numbers are reused.
pub type Identity = (u64, SystemTime);

impl Layout {
    pub fn new(plan: &Plan, config: &ShellConfig) -> io::Result<Self> {
        let base = [
            ("/", Mount::ReadOnly),
            ("/run", Mount::EmptyFolder),
            ("/tmp", Mount::PrivateTemp(plan.temp.clone())),
        ];
        let base = base.into_iter().filter_map(|(path, mount)| Some((real(path)?, mount)));
        let mut layout = Self { mounts: base.collect(), ..Self::default() };

        let resolver = real("/etc/resolv.conf").filter(|_| plan.network);
        let named = config.env.values().map(Path::new).filter(|path| path.starts_with("/tmp"));
        let needed = plan.rules.keys().chain([&plan.cwd]).chain(&resolver).map(PathBuf::as_path);
        needed.chain(config.search_path()).chain(named).for_each(|path| layout.reveal(path, plan));

        plan.rules.iter().for_each(|(path, access)| layout.apply(path, *access));
        host_sockets().for_each(|socket| layout.apply(&socket, Access::Hidden));
        for (path, placeholder) in &plan.placeholders {
            layout.put(path, Mount::Placeholder(placeholder.clone()));
        }
        if let Some(checkout) = &plan.remapped {
            layout.remap(checkout, plan);
        }
        layout.mount_points = layout.identities();
        layout.system_mounts = fs::read("/proc/self/mountinfo")?;
        Ok(layout)
    }

    /// Returns all mounts but the root, each after its ancestors.
    pub fn mounts(&self) -> impl Iterator<Item = (&Path, &Mount)> {
        self.mounts.iter().skip(1).map(|(path, mount)| (path.as_path(), mount))
    }

    /// Identifies the file that is at each mount's path now, the root first.
    pub fn identities(&self) -> Vec<Option<Identity>> {
        self.mounts.keys().map(|path| identity(path).ok()).collect()
    }

    pub fn root_is_writable(&self) -> bool {
        self.mounts.get(Path::new("/")) == Some(&Mount::Writable)
    }

    fn enclosing(&self, path: &Path) -> Option<(&PathBuf, &Mount)> {
        path.ancestors().find_map(|above| self.mounts.get_key_value(above))
    }

    /// Brings back, read-only, the entry of the system's `/tmp` or `/run` that holds `path`.
    fn reveal(&mut self, path: &Path, plan: &Plan) {
        let is_entry = |above: &&Path| {
            above.parent().is_some_and(|parent| parent == "/tmp" || parent == "/run")
        };
        if let Some(entry) = path.ancestors().find(is_entry)
            && entry.file_name().is_some()
            && entry.exists()
            && entry.parent().and_then(|parent| plan.rules.get(parent)) != Some(&Access::Write)
        {
            self.mounts.insert(entry.to_owned(), Mount::ReadOnly);
        }
    }

    fn apply(&mut self, path: &Path, access: Access) {
        let Some((_, enclosing)) = self.enclosing(path) else { return };
        let mount = match (access, enclosing) {
            (Access::Write, _) => Mount::Writable,
            // The sandbox has its own `/dev`.
            (Access::Hidden, Mount::ReadOnly) if path.starts_with("/dev") => return,
            // Every mount costs time, and this one would change nothing.
            (Access::Read, Mount::ReadOnly) if !path.starts_with("/dev") => return,
            (Access::Read, _) => Mount::ReadOnly,
            (Access::Hidden, Mount::EmptyFolder | Mount::PrivateTemp(_)) => return,
            (Access::Hidden, _) if path.is_dir() => Mount::EmptyFolder,
            // Tools put up with an empty `.npmrc` more readily than with an unreadable one.
            (Access::Hidden, _) => Mount::Placeholder(Placeholder::Text(Vec::new())),
        };
        self.put(path, mount);
    }

    fn put(&mut self, path: &Path, mount: Mount) {
        if let Some((above, Mount::Writable)) = self.enclosing(path) {
            // A mount point cannot be renamed, so no folder on the way can be swapped for another.
            let between = path
                .ancestors()
                .skip(1)
                .take_while(|folder| folder.starts_with(above) && folder != above);
            let pins: Vec<_> = between.map(|folder| (folder.to_owned(), Mount::Writable)).collect();
            self.mounts.extend(pins);
        }
        self.mounts.insert(path.to_owned(), mount);
    }

    fn remap(&mut self, checkout: &Checkout, plan: &Plan) {
        self.reveal(&checkout.original, plan);
        self.remapping = Some((checkout.top.clone(), checkout.original.clone()));
        let alternates = checkout.top.join(".git/objects/info/alternates");
        if real(&alternates).as_ref() == Some(&alternates) {
            self.put(&alternates, Mount::Placeholder(Placeholder::Text(BORROWED_OBJECTS.into())));
            self.put(Path::new(BORROWED_OBJECTS), Mount::Borrowed(checkout.objects.clone()));
        }
    }
}

fn real(path: impl AsRef<Path>) -> Option<PathBuf> {
    fs::canonicalize(path).ok()
}

fn identity(path: &Path) -> io::Result<Identity> {
    let file = path.metadata()?;
    Ok((file.ino(), file.created().or_else(|_| file.modified())?))
}

/// Lists the sockets of outside programs. They must be covered, as a read-only mount does not stop `connect`.
fn host_sockets() -> impl Iterator<Item = PathBuf> {
    let table = fs::read("/proc/net/unix").unwrap_or_default();
    let table = String::from_utf8_lossy(&table);
    let paths: BTreeSet<PathBuf> =
        table.lines().filter_map(|line| Some(line[line.find(" /")? + 1..].into())).collect();
    let paths = paths.into_iter().filter_map(|path| path.canonicalize().ok());
    paths.filter(|path| path.metadata().is_ok_and(|file| file.file_type().is_socket()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_in_tmp_is_read_only_unless_tmp_is_the_workspace() {
        let folder = tempfile::tempdir_in("/tmp").unwrap();
        let mut plan = Plan { cwd: folder.path().to_owned(), ..Plan::default() };
        let mount = |plan: &Plan| {
            let layout = Layout::new(plan, &ShellConfig::default()).unwrap();
            layout.enclosing(folder.path()).map(|(_, mount)| mount.clone())
        };
        assert_eq!(mount(&plan), Some(Mount::ReadOnly));
        plan.rules.insert("/tmp".into(), Access::Write);
        assert_eq!(mount(&plan), Some(Mount::Writable));
    }
}
