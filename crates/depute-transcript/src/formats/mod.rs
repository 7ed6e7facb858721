//! One reader for each format. A reader ignores the kinds of entry that it does not know.

mod claude;
mod codex;
mod codex_exec;
mod opencode;
mod pi;

use std::path::Path;

use serde_json::Value;

use crate::timeline::Timeline;

pub(crate) trait Reader {
    fn read(&mut self, entry: &Value, timeline: &mut Timeline);

    /// Adds what is left after the last entry.
    fn finish(&mut self, _: &mut Timeline) {}
}

/// Returns the reader for the format that has such an entry. `is_document` says that the file is not JSON lines.
pub(crate) fn reader_for(entry: &Value, is_document: bool, path: &Path) -> Option<Box<dyn Reader>> {
    Some(if opencode::has(entry, is_document) {
        Box::new(opencode::OpenCode)
    } else if pi::has(entry) {
        Box::new(pi::Pi::default())
    } else if codex_exec::has(entry) {
        Box::new(codex_exec::CodexExec::default())
    } else if codex::has(entry) {
        Box::new(codex::Codex::default())
    } else if claude::has(entry) {
        Box::new(claude::Claude::new(path))
    } else {
        return None;
    })
}
