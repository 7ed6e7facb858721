//! A watcher with one inotify watch for each folder.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, Reader, WatchFlags};
use rustix::io::Errno;

use crate::record::stale::Stale;

/// The file systems that only this kernel writes to: ext4, XFS, Btrfs, F2FS, ZFS, bcachefs, tmpfs and overlayfs.
const LOCAL: [u32; 8] = [
    0xef53,
    0x5846_5342,
    0x9123_683e,
    0xf2f5_2010,
    0x2fc1_2fc1,
    0xca45_1a4e,
    0x0102_1994,
    0x794c_7630,
];

const NAMES: WatchFlags = WatchFlags::CREATE.union(WatchFlags::DELETE).union(WatchFlags::MOVE);
/// A write through a memory mapping shows only when the file is closed.
const FILES: WatchFlags =
    NAMES.union(WatchFlags::MODIFY).union(WatchFlags::ATTRIB).union(WatchFlags::CLOSE_WRITE);

static INSTANCES: LazyLock<Allowance> = LazyLock::new(|| Allowance::of("max_user_instances"));
static WATCHES: LazyLock<Allowance> = LazyLock::new(|| Allowance::of("max_user_watches"));

/// What this process may still take of a limit that the user's editor and dev servers share.
struct Allowance(AtomicUsize);

impl Allowance {
    fn of(limit: &str) -> Self {
        let text = std::fs::read_to_string(format!("/proc/sys/fs/inotify/{limit}"));
        let limit = text.ok().and_then(|text| text.trim().parse::<usize>().ok());
        Self((limit.unwrap_or(0) / 4).into())
    }

    fn take_one(&self) -> bool {
        self.0.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok()
    }

    fn give_back(&self, count: usize) {
        self.0.fetch_add(count, Relaxed);
    }
}

pub struct Watcher {
    root: PathBuf,
    /// It is `None` only while the watcher is dropped.
    inotify: Option<OwnedFd>,
    /// The path from the root at which each watched folder was last seen.
    folders: Mutex<HashMap<i32, PathBuf>>,
    stale: Mutex<Stale>,
    is_complete: AtomicBool,
}

impl Watcher {
    pub fn start(root: &Path) -> Option<Self> {
        let inotify = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
        INSTANCES.take_one().then(|| Self {
            root: root.to_owned(),
            inotify: Some(inotify),
            folders: Mutex::default(),
            stale: Mutex::new(Stale::Whole),
            is_complete: true.into(),
        })
    }

    /// Watches a folder's entries and their contents. Call this before the folder is read.
    pub fn watch_files(&self, folder: &Path) {
        // The width of this field differs between platforms.
        if rustix::fs::statfs(folder).is_ok_and(|disk| !LOCAL.contains(&(disk.f_type as u32))) {
            self.is_complete.store(false, Relaxed);
        }
        self.watch(folder, FILES | WatchFlags::MOVE_SELF);
    }

    /// Watches an ignored folder for entries that come and go, since a followed file may be moved into it.
    pub fn watch_names(&self, folder: &Path) {
        self.watch(folder, NAMES);
    }

    fn watch(&self, folder: &Path, events: WatchFlags) {
        let Some(inotify) = self.inotify.as_ref().filter(|_| self.is_complete()) else { return };
        let flags = events | WatchFlags::ONLYDIR | WatchFlags::DONT_FOLLOW;
        let is_watched = match inotify::add_watch(inotify, folder, flags) {
            Ok(number) => self.remember(number, folder),
            // The watch on the folder above tells when that changes.
            Err(Errno::NOENT | Errno::NOTDIR | Errno::ACCESS) => true,
            Err(_) => false,
        };
        self.is_complete.fetch_and(is_watched, Relaxed);
    }

    /// Returns false if the allowance is used up. A folder that was moved keeps its number.
    fn remember(&self, number: i32, folder: &Path) -> bool {
        let mut folders = self.folders.lock();
        let fits = folders.contains_key(&number) || WATCHES.take_one();
        if fits {
            folders.insert(number, folder.strip_prefix(&self.root).unwrap_or(folder).to_owned());
        }
        fits
    }

    /// Has the next walk look at `path`, whatever the kernel says.
    pub fn mark(&self, path: &Path) {
        path.strip_prefix(&self.root).into_iter().for_each(|path| self.stale.lock().mark(path));
    }

    /// Whether every folder could be watched. If not, the watcher is of no use.
    pub fn is_complete(&self) -> bool {
        self.is_complete.load(Relaxed)
    }

    /// Returns what has changed since the last call. Any doubt makes the whole tree stale.
    pub fn take_stale(&mut self) -> Stale {
        let mut stale = std::mem::take(self.stale.get_mut());
        let Some(inotify) = &self.inotify else { return Stale::Whole };
        let (folders, mut buffer) = (self.folders.get_mut(), [MaybeUninit::uninit(); 16 << 10]);
        let mut events = Reader::new(inotify, &mut buffer);
        loop {
            let event = match events.next() {
                Ok(event) => event,
                Err(Errno::AGAIN) => return stale,
                Err(_) => return Stale::Whole,
            };
            // The event that tells of a full queue belongs to no folder.
            let Some(folder) = folders.get(&event.wd()) else {
                stale = Stale::Whole;
                continue;
            };
            let name = event.file_name().map(|name| OsStr::from_bytes(name.to_bytes()));
            stale.mark(&folder.join(name.unwrap_or_default()));
            if event.events().contains(ReadFlags::IGNORED) {
                folders.remove(&event.wd());
                WATCHES.give_back(1);
            }
        }
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        INSTANCES.give_back(1);
        WATCHES.give_back(self.folders.get_mut().len());
        // Closing waits until the kernel has removed every watch.
        let inotify = self.inotify.take();
        let _ = std::thread::Builder::new().spawn(move || drop(inotify));
    }
}
