//! The tools that the agents have in common, under much the same names. Each format reads its own shell.

use serde_json::Value;

use crate::pages::Page;
use crate::pattern;
use crate::step::Step;
use crate::timeline::Timeline;

/// These tools run nothing and change no file. Their names are in lower case, without underscores.
const INERT: &str = "todowrite todoread todo updateplan taskcreate taskupdate tasklist taskget taskstop killshell killbash \
    webfetch websearch codesearch toolsearch skill askuserquestion question requestuserinput enterplanmode exitplanmode \
    planenter planexit glob find ls list listdir viewimage listagents schedulewakeup notebookread invalid \
    structuredoutput reportfindings subagenthandback";

#[derive(Default)]
pub(crate) struct Call {
    pub name: String,
    pub input: Value,
}

impl Call {
    pub fn new(name: &Value, input: &Value) -> Self {
        Self { name: text(name).to_owned(), input: input.clone() }
    }

    /// The first of these arguments that the call has.
    pub fn argument(&self, names: &[&str]) -> Option<&str> {
        names.iter().find_map(|name| self.input[name].as_str())
    }

    pub fn path(&self) -> &str {
        self.argument(&["file_path", "filePath", "path", "notebook_path"]).unwrap_or_default()
    }

    /// The tool's name with its command or its file.
    pub fn summary(&self) -> String {
        format!("{} {}", self.name, self.argument(&["command"]).unwrap_or(self.path()))
    }

    /// Adds what the call did. `length` is the number of lines in the file, if the call read one.
    pub fn finish(
        &self,
        output: &str,
        is_error: bool,
        length: Option<usize>,
        timeline: &mut Timeline,
    ) {
        let name = plain(&self.name);
        match name.as_str() {
            "read" if is_error => {}
            "read" => {
                if let Some(page) = Page::of_numbered(self.path(), output, length) {
                    return timeline.add(Step::Read(page));
                }
            }
            "edit" | "multiedit" | "write" | "notebookedit" if !self.path().is_empty() => {
                let old = self.argument(&["old_string", "oldString", "oldText"]);
                let replaced = old.zip(self.argument(&["new_string", "newString", "newText"]));
                let path = self.path();
                timeline.add(if is_error {
                    Step::NotEdited(path)
                } else {
                    Step::Edited { path, replaced }
                });
            }
            "applypatch" | "patch" => {
                let patch =
                    self.argument(&["input", "patchText", "command"]).or(self.input.as_str());
                add_patch(patch.unwrap_or_default(), !is_error, timeline);
            }
            "grep" | "grepfiles" => timeline.add(Step::Searched(text(&self.input["pattern"]))),
            _ if is_inert(&name) => {}
            _ => timeline.add(Step::Unseen),
        }
        timeline.add(Step::Told(output));
    }
}

pub(crate) fn is_inert(tool: &str) -> bool {
    let tool = plain(tool);
    INERT.split_ascii_whitespace().any(|name| name == tool)
}

fn plain(tool: &str) -> String {
    tool.to_lowercase().replace('_', "")
}

pub(crate) fn add_patch(patch: &str, was_applied: bool, timeline: &mut Timeline) {
    let header = pattern!(r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)");
    for found in header.captures_iter(patch) {
        let path = found[1].trim();
        timeline.add(if was_applied {
            Step::Edited { path, replaced: None }
        } else {
            Step::NotEdited(path)
        });
    }
}

/// The string in a value, which is empty if the value is something else.
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The text of a message's content, which is a string or a list of blocks.
pub(crate) fn joined_text(content: &Value) -> String {
    let blocks = items(content).iter().filter_map(|block| block["text"].as_str());
    content.as_str().into_iter().chain(blocks).collect::<Vec<_>>().join("\n")
}

/// The number in the first group of `pattern`.
pub(crate) fn number_in<T: std::str::FromStr>(pattern: &regex::Regex, text: &str) -> Option<T> {
    pattern.captures(text)?.get(1)?.as_str().parse().ok()
}

pub(crate) fn number<T: TryFrom<i64>>(value: &Value) -> Option<T> {
    value.as_i64()?.try_into().ok()
}
