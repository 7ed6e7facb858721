//! Hands a script to bash, and learns where it ended.
//!
//! Both go through one nameless file. So a script may be of any length, `pkill -f` does not match
//! its own shell, and no sandbox needs a rule for it.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Seek};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

/// Runs the script that is on standard input, then appends the working folder to that file: from a
/// trap in case the script calls `exit`, and directly in case it sets a trap of its own.
pub const BASH_ARGUMENTS: [&str; 3] = [
    "-c",
    concat!(
        r#"IFS= read -rd '' __script; exec 219<&0 </dev/null; "#,
        r#"__leave() { local status=$?; set +ex; printf '%s\0' "${PWD-}" >&219; return $status; }; "#,
        r#"trap '{ __leave; } 2>/dev/null' EXIT; eval "$__script"; { __leave; } 2>/dev/null"#,
    ),
    "bash",
];

const LONGEST_PATH: usize = 4096;

pub struct Script {
    file: File,
    length: u64,
}

impl Script {
    pub fn store(text: &str, folder: &Path) -> io::Result<Self> {
        let file = tempfile::tempfile_in(folder)?;
        file.write_all_at(text.as_bytes(), 0)?;
        file.write_all_at(b"\0", text.len() as u64)?;
        Ok(Self { file, length: text.len() as u64 + 1 })
    }

    pub fn as_stdin(&self) -> io::Result<File> {
        self.file.try_clone()
    }

    /// Bash shares the file's offset with us, which shows whether it ever started.
    pub fn was_read(&self) -> bool {
        (&self.file).stream_position().is_ok_and(|offset| offset > 0)
    }

    pub fn final_folder(&self) -> Option<PathBuf> {
        let mut bytes = [0; LONGEST_PATH];
        self.file.read_at(&mut bytes, self.length).ok()?;
        let path = Path::new(OsStr::from_bytes(bytes.split(|&byte| byte == 0).next()?));
        path.is_absolute().then(|| path.to_owned())
    }
}
