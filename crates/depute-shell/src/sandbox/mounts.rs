//! The file system that a command sees under bubblewrap.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use super::plan::{Access, Plan};
use crate::ShellConfig;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Mount {
    Writable,
    ReadOnly,
    Devices,
    PrivateTemp,
    EmptyFolder,
    EmptyFile,
}

/// Sorted by path, so that each mount comes after those above it.
struct Mounts(BTreeMap<PathBuf, Mount>);

/// A file system for bubblewrap to build. One that was built for an equal layout is still right.
#[derive(PartialEq, Eq, Hash)]
pub struct Layout {
    pub arguments: Vec<OsString>,
    /// Replacing a file from outside, as `git config` does, removes the mount that protected it.
    mount_points: Vec<Option<Identity>>,
    /// What the system mounts later would appear inside as writable.
    system_mounts: Vec<u8>,
}

/// An inode's number and birth, as numbers are reused.
type Identity = (u64, SystemTime);

impl Layout {
    pub fn new(plan: &Plan, config: &ShellConfig) -> io::Result<Self> {
        let mounts = Mounts::new(plan, config).0;
        Ok(Self {
            arguments: arguments(&mounts, plan),
            mount_points: mounts.keys().map(|path| identity(path).ok()).collect(),
            system_mounts: fs::read("/proc/self/mountinfo")?,
        })
    }
}

fn identity(path: &Path) -> io::Result<Identity> {
    let file = path.metadata()?;
    Ok((file.ino(), file.created().or_else(|_| file.modified())?))
}

fn arguments(mounts: &BTreeMap<PathBuf, Mount>, plan: &Plan) -> Vec<OsString> {
    let mut arguments = Vec::new();
    for (path, mount) in mounts {
        let (option, source) = match mount {
            Mount::Writable => ("--bind", Some(path.as_path())),
            Mount::ReadOnly => ("--ro-bind", Some(path.as_path())),
            Mount::Devices => ("--dev", None),
            Mount::PrivateTemp => ("--bind", Some(plan.temp.as_path())),
            Mount::EmptyFolder => ("--tmpfs", None),
            // Tools put up with an empty `.npmrc` more readily than with an unreadable one.
            Mount::EmptyFile => ("--ro-bind", Some(plan.empty_file.as_path())),
        };
        arguments.push(option.into());
        arguments.extend(source.into_iter().chain([path.as_path()]).map(OsString::from));
    }
    for (path, _) in mounts.iter().filter(|(_, mount)| **mount == Mount::EmptyFolder) {
        arguments.extend(["--remount-ro".into(), path.into()]);
    }
    arguments
}

impl Mounts {
    fn new(plan: &Plan, config: &ShellConfig) -> Self {
        let base = [
            ("/", Mount::ReadOnly),
            ("/dev", Mount::Devices),
            ("/run", Mount::EmptyFolder),
            ("/tmp", Mount::PrivateTemp),
        ];
        let base = base.map(|(path, mount)| (PathBuf::from(path), mount));
        let mut mounts = Self(base.into_iter().filter(|(path, _)| path.is_dir()).collect());

        let resolver = fs::canonicalize("/etc/resolv.conf").ok().filter(|_| plan.network);
        let named = config.env.values().map(Path::new).filter(|path| path.starts_with("/tmp"));
        let needed = plan.rules.keys().chain([&plan.cwd]).chain(&resolver).map(PathBuf::as_path);
        needed.chain(config.search_path()).chain(named).for_each(|path| mounts.reveal(path, plan));

        plan.rules.iter().for_each(|(path, access)| mounts.apply(path, *access));
        for socket in host_sockets() {
            mounts.apply(&socket, Access::Hidden);
        }
        mounts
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
            self.0.insert(entry.to_owned(), Mount::ReadOnly);
        }
    }

    fn apply(&mut self, path: &Path, access: Access) {
        let Some((above, &around)) = path.ancestors().find_map(|above| self.0.get_key_value(above))
        else {
            return;
        };
        let mount = match (access, around) {
            (Access::Write, _) => Mount::Writable,
            // Every mount costs time, and these would change nothing.
            (Access::Read, Mount::ReadOnly) => return,
            (Access::Read, _) => Mount::ReadOnly,
            (Access::Hidden, Mount::EmptyFolder | Mount::PrivateTemp | Mount::Devices) => return,
            (Access::Hidden, _) if path.is_dir() => Mount::EmptyFolder,
            (Access::Hidden, _) => Mount::EmptyFile,
        };
        if around == Mount::Writable {
            // A mount point cannot be renamed, so no folder on the way can be swapped for another.
            let between = path
                .ancestors()
                .skip(1)
                .take_while(|folder| folder.starts_with(above) && folder != above);
            let pins: Vec<_> = between.map(|folder| (folder.to_owned(), Mount::Writable)).collect();
            self.0.extend(pins);
        }
        self.0.insert(path.to_owned(), mount);
    }
}

/// A read-only mount does not stop `connect`, so the sockets of programs outside are covered up.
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
            let mounts = Mounts::new(plan, &ShellConfig::default()).0;
            folder.path().ancestors().find_map(|above| mounts.get(above).copied())
        };
        assert_eq!(mount(&plan), Some(Mount::ReadOnly));
        plan.rules.insert("/tmp".into(), Access::Write);
        assert_eq!(mount(&plan), Some(Mount::Writable));
    }
}
