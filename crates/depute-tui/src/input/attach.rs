//! Attaches the files that a message names with `@file`.

use std::fmt::Display;
use std::path::Path;

use depute_files::{Workspace, read_page, walk};
use depute_log::{LineSet, Span};
use depute_tools::load_image;
use depute_tree::UserMessage;

use crate::launch::TuiError;

const MAX_ATTACHED_CHARS: usize = 100_000;
const MAX_LISTED_FILES: usize = 100_000;

/// Returns the message with each file that it names. A word that names no file, such as `@property`, stays a word.
pub fn attach(
    text: &str,
    workspace: &Workspace,
    takes_images: bool,
) -> Result<UserMessage, TuiError> {
    let (mut message, mut seen) = (UserMessage::from(text), Vec::new());
    for mention in mentions(text) {
        let names =
            [mention, mention.trim_end_matches(|c: char| ".,;:!?)，。；：！？".contains(c))];
        let located = names.map(|name| (name, workspace.locate(name).real));
        let found = located.into_iter().find(|(name, path)| !name.is_empty() && path.exists());
        let Some((name, path)) = found.filter(|(_, path)| !seen.contains(path)) else { continue };
        let refuse =
            |cause: &dyn Display| TuiError::Refused(format!("@{name} cannot be attached: {cause}"));
        let image = if path.is_dir() { None } else { load_image(&path).map_err(|e| refuse(&e))? };
        match image {
            Some(image) if takes_images => message.content.images.push(image),
            Some(_) => {
                return Err(refuse(&"this model takes no images. Choose another with /model."));
            }
            None => {
                let page = read_page(&path, 1, Some(MAX_ATTACHED_CHARS), MAX_ATTACHED_CHARS);
                let page = page.map_err(|error| refuse(&error))?;
                let span = |(first, last)| Span {
                    path: name.to_owned(),
                    lines: LineSet::of(first, last),
                    of: page.total,
                };
                message.attach(name, &page.text, page.lines.map(span));
            }
        }
        seen.push(path);
    }
    Ok(message)
}

/// Returns a message as it was typed.
pub fn without_attachments(text: &str) -> &str {
    text.split_once("\n\n<attached_file ").map_or(text, |(typed, _)| typed)
}

/// Finds `@name` and `@"name with spaces"`, but no e-mail address.
fn mentions(text: &str) -> impl Iterator<Item = &str> {
    let starts = text.match_indices('@').map(|(at, _)| at);
    let starts = starts.filter(|at| !text[..*at].ends_with(|c: char| c.is_ascii_alphanumeric()));
    starts.filter_map(|at| match text[at + 1..].strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => text[at + 1..].split(char::is_whitespace).next(),
    })
}

/// Lists the project's files for completion.
pub fn list_files(root: &Path) -> Vec<String> {
    let entries = walk(root).build().flatten();
    let files = entries.filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
    let names =
        files.filter_map(|file| Some(file.path().strip_prefix(root).ok()?.to_str()?.into()));
    names.take(MAX_LISTED_FILES).collect()
}
