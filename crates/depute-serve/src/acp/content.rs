//! What goes inside a tool call's card: plain text and diffs.

use std::path::{Path, PathBuf};

use agent_client_protocol::v1::schema::{Diff, ToolCallContent};
use depute_display::{clip, printable};
use depute_files::decode;
use depute_snapshot::{Change, Tracker, Version};

const MAX_TEXT_BYTES: usize = 200_000;
const MAX_FILE_BYTES: u64 = 1 << 20;

/// Editors render Markdown, so text from a file or a command goes inside a fence that it cannot close.
pub(super) fn plain(text: &str) -> ToolCallContent {
    let text = clip(text, MAX_TEXT_BYTES);
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}\n{}\n{fence}", printable(&text).trim_end()).into()
}

/// Returns the whole file before and after, or `None` if the file is binary, large, or no longer kept.
pub(super) fn change(tracker: &Tracker, root: &Path, change: &Change) -> Option<Diff> {
    let text = |version: Option<Version>| match version {
        Some(version) => Some(Some(decode(&tracker.content(version, MAX_FILE_BYTES)?)?)),
        None => Some(None),
    };
    let after = text(change.after)?.unwrap_or_default();
    Some(Diff::new(root.join(&change.path), after).old_text(text(change.before)?))
}

/// Returns the hunks of a proposed change from its unified diff, or `None` if the diff is incomplete.
pub(super) fn proposal(path: PathBuf, unified: &str) -> Option<Diff> {
    let (_, hunks) = unified.strip_prefix("--- ")?.split_once("\n@@")?;
    let (mut before, mut after) = (String::new(), String::new());
    for line in hunks.split_inclusive('\n').skip(1) {
        let (old, new) = match line.split_at_checked(1)? {
            (" ", text) => (text, text),
            ("-", text) => (text, ""),
            ("+", text) => ("", text),
            ("@", _) => ("…\n", "…\n"),
            ("\\", _) => continue,
            _ => return None,
        };
        before += old;
        after += new;
    }
    Some(Diff::new(path, after).old_text(Some(before).filter(|before| !before.is_empty())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_close_its_fence() {
        assert_eq!(plain("```\n![](x)\x1b"), "````\n```\n![](x)␛\n````".into());
    }

    #[test]
    fn a_proposal_holds_both_sides_of_every_hunk() {
        let middle = "same\n".repeat(10);
        let unified =
            depute_files::diff("a", &format!("-- 旧\n{middle}x\n"), &format!("@@ 新\n{middle}"));
        let diff = proposal("/a".into(), &unified).unwrap();
        let context = "same\nsame\nsame\n…\nsame\nsame\nsame\n";
        assert_eq!(diff.old_text.unwrap(), format!("-- 旧\n{context}x\n"));
        assert_eq!(diff.new_text, format!("@@ 新\n{context}"));
        assert_eq!(proposal("/a".into(), "rm -r build"), None);
    }
}
