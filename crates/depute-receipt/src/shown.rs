//! The lines of files that an agent has been shown.

use std::collections::HashMap;
use std::path::Path;

use depute_agent::Scope;
use depute_log::{Event, LineSet, Receipt, Span, Verdict};

use crate::diff::{DiffLine, lines_after};
use crate::evidence::Evidence;

pub(crate) struct Shown(HashMap<String, LineSet>);

impl Shown {
    pub fn new(evidence: &Evidence) -> Self {
        let mut files = HashMap::<String, LineSet>::new();
        for entry in &evidence.own {
            match &entry.event {
                Event::Read { path, lines, .. } => {
                    let shown = files.entry(path.clone()).or_default();
                    lines.iter().for_each(|(first, last)| shown.add(*first, *last));
                }
                Event::Shown { spans } => {
                    spans.iter().for_each(|span| {
                        files.entry(span.path.clone()).or_default().extend(&span.lines)
                    });
                }
                _ => {}
            }
        }
        Self(files)
    }

    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// Returns the lines shown of `path`, including those logged under a suffix of it that is not itself a file.
    pub fn lines(&self, path: &str, root: &Path) -> LineSet {
        let mut lines = self.0.get(path).cloned().unwrap_or_default();
        for end in path.match_indices('/').map(|(at, _)| &path[at + 1..]) {
            if let Some(more) = self.0.get(end).filter(|_| !root.join(end).exists()) {
                lines.extend(more);
            }
        }
        lines
    }
}

/// Returns the lines that a task or message cites. An agent that repeats such a citation has not invented it.
pub fn named_in(scope: &Scope, text: &str) -> Vec<Span> {
    let named = depute_audit::citations(text).into_iter().map(|cited| {
        let path = scope.workdir.tracker.path_of(&scope.workspace().locate(&cited.path).real);
        (path, cited.line as usize, cited.end.unwrap_or(cited.line) as usize)
    });
    Span::of_rows(named)
}

/// Returns the lines that a report cites correctly. A bad citation does not become good by being passed on.
pub fn vouched_by(receipt: &Receipt) -> Vec<Span> {
    let sound = receipt.citations.iter().filter(|cited| cited.verdict == Verdict::Ok);
    Span::of_rows(sound.map(|cited| {
        (cited.path.clone(), cited.line as usize, cited.end.unwrap_or(cited.line) as usize)
    }))
}

/// The lines that a unified diff shows of the files as they are after it.
pub fn in_diff(diff: &str) -> Vec<Span> {
    let row = |DiffLine { path, number, .. }| {
        Some((str::strip_prefix(path, "b/")?.to_owned(), number, number))
    };
    Span::of_rows(lines_after(diff).filter_map(row))
}
