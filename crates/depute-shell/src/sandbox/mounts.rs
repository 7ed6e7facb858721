//! The file system that a command sees under bubblewrap.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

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

pub fn arguments(plan: &Plan, config: &ShellConfig) -> Vec<OsString> {
    let mounts = Mounts::new(plan, config).0;
    let mut arguments = Vec::new();
    for (path, mount) in &mounts {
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
        needed.chain(config.search_path()).chain(named).for_each(|path| mounts.reveal(path));

        plan.rules.iter().for_each(|(path, access)| mounts.apply(path, *access));
        for socket in host_sockets() {
            mounts.apply(&socket, Access::Hidden);
        }
        mounts
    }

    /// Brings back, read-only, the entry of the system's `/tmp` or `/run` that holds `path`.
    fn reveal(&mut self, path: &Path) {
        let is_entry = |above: &&Path| {
            above.parent().is_some_and(|parent| parent == "/tmp" || parent == "/run")
        };
        if let Some(entry) = path.ancestors().find(is_entry)
            && entry.file_name().is_some()
            && entry.exists()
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
