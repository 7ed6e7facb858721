//! Whether an agent was ever shown a line, by any tool.

use std::collections::HashMap;
use std::sync::Arc;

use depute_agent::Scope;
use depute_log::{Entry, Event, LogError, Origin};

/// A line this long is unlikely to be in a command's output by chance.
const DISTINCTIVE_BYTES: usize = 16;

pub(super) struct Shown {
    entries: Vec<Arc<Entry>>,
}

impl Shown {
    pub fn load(scope: &Scope) -> Result<Self, LogError> {
        let mut entries = scope.log().entries(Some(scope.id))?;
        let mut searched = 0;
        while let Some(fork) = entries[searched..].iter().find_map(|entry| match entry.event {
            Event::Opened { fork, .. } => fork.filter(|fork| fork.agent < entry.agent),
            _ => None,
        }) {
            searched = entries.len();
            entries.extend(
                scope
                    .log()
                    .entries(Some(fork.agent))?
                    .into_iter()
                    .filter(|entry| entry.seq <= fork.seq),
            );
        }
        Ok(Self { entries })
    }

    /// Whether it read a line that is gone now, and then changed the file itself.
    pub fn has_removed(&self, path: &str, line: usize) -> bool {
        let mut events = self.entries.iter().map(|entry| &entry.event);
        events.any(|event| matches!(event, Event::Read { path: read, lines: Some((first, last)), .. } if read == path && (*first..=*last).contains(&line)))
            && events.any(|event| matches!(event, Event::Changed { changes, .. } if changes.iter().any(|change| change.path == path)))
    }

    /// Whether a command's output names the line as a stack trace does.
    pub fn traces(&self, path: &str, line: u32) -> bool {
        let forms = [format!("{path}\", line {line},"), format!("{path}:{line}:")];
        self.entries.iter().any(|entry| {
            matches!(&entry.event, Event::CallFinished { tool, result, .. } if tool == "bash" && forms.iter().any(|form| result.content.text.contains(form)))
        })
    }

    /// `text` is what stands on the line now.
    pub fn includes(&self, path: &str, line: usize, text: &str) -> bool {
        let name = path.rsplit('/').next().unwrap_or(path);
        let (row, text) = (format!("{path}:{line}"), text.trim());
        let lists_row = |output: &str| {
            output
                .match_indices(&row)
                .any(|(at, _)| !output[at + row.len()..].starts_with(|c: char| c.is_ascii_digit()))
        };
        // A child's bad citation does not become good by being repeated.
        let flagged = format!("WARNING {row}:");
        let mut has_opened = false;
        let mut subjects = HashMap::new();
        self.entries.iter().any(|entry| match &entry.event {
            Event::Read { path: read, lines: Some((first, last)), .. } if read == path => {
                has_opened = true;
                (*first..=*last).contains(&line)
            }
            // It made the file, or its own edits have moved the lines that it had seen.
            Event::Changed { changes, fingerprint, .. } => changes.iter().any(|change| {
                change.path == path
                    && (has_opened || fingerprint.is_some() || change.before.is_none())
            }),
            Event::Input {
                origin: Origin::Parent | Origin::Agent | Origin::User, content, ..
            } => {
                content.text.contains(name)
                    && content.text.contains(text)
                    && !content.text.contains(&flagged)
            }
            Event::CallStarted { call, summary, .. } => {
                subjects.insert(*call, summary.as_str());
                false
            }
            Event::CallFinished { call, tool, result, .. } => {
                let (output, subject) =
                    (&result.content.text, subjects.get(call).copied().unwrap_or_default());
                let is_raw = tool == "bash"
                    || tool.starts_with("mcp__")
                    || (tool == "read_file" && subject.starts_with('/'));
                let is_of_file = text.len() >= DISTINCTIVE_BYTES
                    || subject.contains(name)
                    || output.contains(name);
                let is_listing = matches!(tool.as_str(), "grep" | "refs" | "task" | "agents");
                (is_listing && lists_row(output) && !output.contains(&flagged))
                    || (is_raw && is_of_file && !text.is_empty() && output.contains(text))
            }
            _ => false,
        })
    }
}
