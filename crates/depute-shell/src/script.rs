//! Hands a script to bash, and learns each command's exit code and the shell's final folder.
//!
//! All of that goes through one unlinked file. So a script may be of any length, `pkill -f` does not match its own
//! shell, and no sandbox needs a rule for the file.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Seek};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use crate::stages::Mark;

/// Runs the script that is on standard input, and appends a [`Trace`] to that file. It is all one line, because
/// the line numbers in bash's messages count from the line of `eval`.
pub const BASH_ARGUMENTS: [&str; 3] = [
    "-c",
    concat!(
        r#"IFS= read -rd '' __script; IFS= read -rd '' __last; IFS= read -rd '' __first; "#,
        r#"exec 219<&0 </dev/null; __marks=0 __left=; [ -z "$__first" ] || builtin eval "$__first" &>/dev/null; "#,
        // This writes a `Mark`. Its last argument is there to give `$_` its value back.
        r#"__mark() { printf '%s ' "${@:2:$#-2}" >&219 && printf '|%s\0' "${1:0:200}" >&219 || :; }; "#,
        // This runs from a trap in case the script calls `exit`, and directly in case it sets a trap of its own.
        r#"__leave() { local status=$?; set +eux; [ -n "$__left" ] || "#,
        r#"{ __left=1; printf '%s\0' "${PWD-}" && /usr/bin/env -0 && printf '\0'; } >&219; return $status; }; "#,
        r#"trap '{ __leave; } 2>/dev/null' EXIT; "#,
        // In the bash of macOS a trap overwrites `PIPESTATUS`, so a script that reads it gets no marks.
        r#"[[ $BASH_VERSION = 3.* && $__script = *PIPESTATUS* ]] || "#,
        // Marks stop after 500, so that a long loop runs at full speed.
        r#"trap '{ __mark "$BASH_COMMAND" "${PIPESTATUS[@]}" "$_"; "#,
        r#"((++__marks < 500)) || { __last=$_; trap - DEBUG; : "$__last"; }; } 2>/dev/null' DEBUG; "#,
        r#"eval "$__script" ${__last:+"$__last"}; { __leave; } 2>/dev/null"#,
    ),
    "bash",
];
pub const MAX_MARKS: usize = 500;

/// `eval` forgets the codes of its last pipeline, unless one more command follows inside it.
const LAST_COMMAND: &str = "\n{ __leave; } 2>/dev/null";
/// This limit exceeds the size of all the marks and variables.
const MAX_RECORD_BYTES: u64 = 1 << 20;

pub struct Script {
    file: File,
    length: u64,
}

/// What bash wrote down while it ran a script.
#[derive(Default)]
pub struct Trace {
    pub marks: Vec<Mark>,
    pub final_folder: Option<PathBuf>,
    pub final_env: Option<BTreeMap<String, String>>,
}

impl Script {
    /// Stores the script in `folder`. `first` is code that prepares the shell, and is not traced.
    pub fn store(
        first: &str,
        text: &str,
        needs_final_mark: bool,
        folder: &Path,
    ) -> io::Result<Self> {
        let file = tempfile::tempfile_in(folder)?;
        let last = if needs_final_mark { LAST_COMMAND } else { "" };
        let stored = format!("{text}\0{last}\0{first}\0");
        file.write_all_at(stored.as_bytes(), 0)?;
        Ok(Self { file, length: stored.len() as u64 })
    }

    pub fn as_stdin(&self) -> io::Result<File> {
        self.file.try_clone()
    }

    /// Whether bash ever started. Bash shares the file's offset with us, so reading moves it.
    pub fn was_read(&self) -> bool {
        (&self.file).stream_position().is_ok_and(|offset| offset > 0)
    }

    pub fn trace(&self) -> io::Result<Trace> {
        let written = self.file.metadata()?.len().saturating_sub(self.length);
        let mut bytes = vec![0; written.min(MAX_RECORD_BYTES) as usize];
        self.file.read_exact_at(&mut bytes, self.length)?;
        let mut trace = Trace::default();
        let mut records = bytes.split(|&byte| byte == 0);
        while let Some(record) = records.next() {
            if record.starts_with(b"/") {
                trace.final_folder = Some(OsStr::from_bytes(record).into());
                let lines = records.by_ref().take_while(|line| !line.is_empty());
                let pairs = lines.filter_map(|line| str::from_utf8(line).ok()?.split_once('='));
                let env = pairs.map(|(name, value)| (name.into(), value.into())).collect();
                // The list of variables is complete only if its terminator follows.
                trace.final_env = records.clone().next().map(|_| env);
            } else if let Some((codes, command)) = String::from_utf8_lossy(record).split_once('|') {
                let codes = codes.split_whitespace().filter_map(|code| code.parse().ok());
                trace.marks.push(Mark { codes_before: codes.collect(), command: command.into() });
            }
        }
        Ok(trace)
    }
}
