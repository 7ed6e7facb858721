//! What the user has typed before, in this session and earlier ones.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

/// Only this much of the file's end is read, and a longer message is not kept in it.
const RECALLED_BYTES: u64 = 256 << 10;

#[derive(Default)]
pub struct History {
    entries: Vec<String>,
    /// While the user browses the history, this holds the index of the entry shown and their unsent draft.
    browsing: Option<(usize, String)>,
}

impl History {
    /// A history that cannot be read is empty.
    pub fn load(file: &Path) -> Self {
        let mut tail = Vec::new();
        let _ = File::open(file).and_then(|mut file| {
            file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(RECALLED_BYTES)))?;
            file.read_to_end(&mut tail)
        });
        let lines = tail.split(|byte| *byte == b'\n');
        let mut entries: Vec<_> =
            lines.filter_map(|line| serde_json::from_slice(line).ok()).collect();
        entries.dedup();
        Self { entries, browsing: None }
    }

    pub fn save(file: &Path, text: &str) -> io::Result<()> {
        let line = serde_json::to_string(text)? + "\n";
        if line.len() as u64 > RECALLED_BYTES / 8 {
            return Ok(());
        }
        File::options().create(true).append(true).mode(0o600).open(file)?.write_all(line.as_bytes())
    }

    pub(super) fn add(&mut self, text: &str) {
        self.browsing = None;
        if !text.is_empty() && self.entries.last().is_none_or(|last| last != text) {
            self.entries.push(text.to_owned());
        }
    }

    pub(super) fn older(&mut self, draft: String) -> Option<String> {
        let (at, _) = self.browsing.get_or_insert((self.entries.len(), draft));
        *at = at.checked_sub(1)?;
        self.entries.get(*at).cloned()
    }

    pub(super) fn newer(&mut self) -> Option<String> {
        let (at, _) = self.browsing.as_mut()?;
        *at += 1;
        self.entries.get(*at).cloned().or_else(|| self.browsing.take().map(|(_, draft)| draft))
    }
}
