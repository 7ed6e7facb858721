//! Shows a change as a unified diff.

use std::collections::HashMap;
use std::time::Duration;

use similar::TextDiff;

use crate::change::{Change, Id, Version};

/// After this long the search stops. The diff is still right, but may not be the shortest.
const TIMEOUT: Duration = Duration::from_millis(200);

/// Contents by id.
pub type Blobs = HashMap<Id, Vec<u8>>;

pub fn unified(change: &Change, blobs: &Blobs) -> String {
    let path = change.path.replace('\n', "\\n");
    let label = |side: &str, version: Option<Version>| match version {
        Some(_) => format!("{side}/{}", path.trim_start_matches('/')),
        None => "/dev/null".to_owned(),
    };
    let mut text = format!("--- {}\n+++ {}\n", label("a", change.before), label("b", change.after));
    if let (Some(before), Some(after)) = (change.before, change.after) {
        let (old, new) = (before.kind.git_mode(), after.kind.git_mode());
        if old != new {
            text.insert_str(0, &format!("old mode {old}\nnew mode {new}\n"));
        }
        if before.id == after.id {
            return text;
        }
    }
    let content = |version: Option<Version>| match version {
        Some(version) => blobs.get(&version.id).map(Vec::as_slice),
        None => Some(&[][..]),
    };
    let [old_size, new_size] =
        [change.before, change.after].map(|version| version.map_or(0, |version| version.size));
    text += &match (content(change.before), content(change.after)) {
        (Some(old), Some(new)) if old.contains(&0) || new.contains(&0) => {
            format!("Binary content, {old_size} -> {new_size} bytes\n")
        }
        (Some(old), Some(new)) => {
            let (old, new) = (escaped(old), escaped(new));
            TextDiff::configure()
                .timeout(TIMEOUT)
                .diff_lines(old.as_str(), new.as_str())
                .unified_diff()
                .to_string()
        }
        _ => format!("Content not kept, {old_size} -> {new_size} bytes\n"),
    };
    text
}

/// Spells out bytes that are not UTF-8, so that different lines in another encoding stay different.
fn escaped(content: &[u8]) -> String {
    content
        .utf8_chunks()
        .map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii()))
        .collect()
}

/// Splits a diff of git's into one part for each file. A file that becomes a link has the same header twice.
pub fn by_file(diff: &str) -> Vec<String> {
    let mut parts: Vec<String> = Vec::new();
    for line in diff.split_inclusive('\n') {
        match parts.last_mut() {
            Some(part) if !line.starts_with("diff --git ") || part.starts_with(line) => {
                part.push_str(line)
            }
            _ => parts.push(line.to_owned()),
        }
    }
    parts
}

/// Cuts `text` to `max_chars`, with a last line that says so if there is room for one.
pub fn cut(text: &str, max_chars: usize, files: usize) -> String {
    let note = format!("\n[diff cut; {files} changed in all]\n");
    match max_chars.checked_sub(note.len()) {
        Some(remaining) => text.chars().take(remaining).chain(note.chars()).collect(),
        None => text.chars().take(max_chars).collect(),
    }
}
