//! Starts commands inside namespaces that exist already.

use std::ffi::CString;
use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use rustix::thread::{
    CapabilitySet, CapabilitySets, move_into_link_name_space, set_capabilities, set_no_new_privs,
};
use tokio::process::Command;

/// Namespaces to enter in order. The open files keep them alive.
#[derive(Clone, Default)]
pub struct Namespaces(Vec<Arc<File>>);

impl Namespaces {
    /// These, and then some of those of `process`, a folder in `/proc`.
    pub fn followed_by(
        &self,
        process: &Path,
        kinds: impl IntoIterator<Item = &'static str>,
    ) -> io::Result<Self> {
        let more =
            kinds.into_iter().map(|kind| File::open(process.join("ns").join(kind)).map(Arc::new));
        self.0.iter().cloned().map(Ok).chain(more).collect::<io::Result<_>>().map(Self)
    }

    #[expect(unsafe_code)]
    pub fn enter(&self, command: &mut Command) {
        let files = self.0.clone();
        let enter = move || {
            Ok(files.iter().try_for_each(|file| move_into_link_name_space(file.as_fd(), None))?)
        };
        // SAFETY: between fork and exec this only makes system calls and does not allocate.
        unsafe { command.pre_exec(enter) };
    }

    /// Enters, then gives up for good the capabilities that entering a user namespace brings.
    #[expect(unsafe_code)]
    pub fn confine(&self, command: &mut Command, cwd: &Path) -> io::Result<()> {
        self.enter(command);
        let cwd = CString::new(cwd.as_os_str().as_bytes())?;
        let none = CapabilitySet::empty();
        let settle = move || {
            set_no_new_privs(true)?;
            set_capabilities(
                None,
                CapabilitySets { effective: none, permitted: none, inheritable: none },
            )?;
            Ok(rustix::process::chdir(cwd.as_c_str())?)
        };
        // SAFETY: between fork and exec this only makes system calls and does not allocate.
        unsafe { command.pre_exec(settle) };
        Ok(())
    }
}
