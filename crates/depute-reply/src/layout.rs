//! Where a position lies in a text's Markdown.
//!
//! A Markdown parser does not serve here, since it takes a line that starts with a tag for a block of HTML, and then
//! sees no code in it.

use std::ops::Range;

pub(crate) struct Layout<'a> {
    text: &'a str,
    fences: Vec<Fence<'a>>,
}

#[derive(Clone)]
pub(crate) struct Fence<'a> {
    /// The block with its marks.
    pub whole: Range<usize>,
    /// Where the first line of code starts.
    pub body: usize,
    pub language: &'a str,
}

pub(crate) enum Place<'a> {
    /// At the start of a line of prose.
    Line,
    /// After other words on its line.
    Inline,
    Indented,
    /// In a code span.
    Span,
    /// In a block quote or a table.
    Quote,
    Fenced(Fence<'a>),
}

impl<'a> Layout<'a> {
    pub fn of(text: &'a str) -> Self {
        let (mut fences, mut open, mut start) = (Vec::<Fence<'a>>::new(), None::<&str>, 0);
        for line in text.split_inclusive('\n') {
            let end = start + line.len();
            match (open, fences.last_mut()) {
                (Some(marks), Some(fence)) if line.trim_end().ends_with(marks) => {
                    (fence.whole.end, open) = (end, None);
                }
                // A model's special token needs no line of its own.
                (Some(marks), Some(fence))
                    if line.strip_prefix(marks).is_some_and(|rest| rest.starts_with('<')) =>
                {
                    (fence.whole.end, open) = (start + marks.len(), None);
                }
                (Some(_), _) => {}
                (None, _) => {
                    if let Some((at, marks, language)) = opening(line) {
                        fences.push(Fence { whole: start + at..text.len(), body: end, language });
                        open = Some(marks);
                    }
                }
            }
            start = end;
        }
        Self { text, fences }
    }

    pub fn place(&self, at: usize) -> Place<'a> {
        let next = self.fences.partition_point(|fence| fence.whole.end <= at);
        let prose = self.fences[..next].last().map_or(0, |fence| fence.whole.end);
        let line = line_before(&self.text[prose..], at - prose);
        match self.fences.get(next).filter(|fence| fence.whole.contains(&at)) {
            Some(fence) => Place::Fenced(fence.clone()),
            None if line.trim_start().starts_with(['>', '|']) => Place::Quote,
            None if ends_in_span(line) => Place::Span,
            None if !line.trim().is_empty() => Place::Inline,
            None if line.starts_with("    ") || line.starts_with('\t') => Place::Indented,
            None => Place::Line,
        }
    }
}

/// The part of a position's line that comes before it.
pub(crate) fn line_before(text: &str, at: usize) -> &str {
    text[..at].rsplit('\n').next().unwrap_or_default()
}

/// Returns the position, the marks and the language of a fence that opens on this line. Models also open one after
/// the words that lead to it.
fn opening(line: &str) -> Option<(usize, &str, &str)> {
    let at = line.find("```").or_else(|| line.find("~~~"))?;
    let info = line[at..].trim_start_matches(['`', '~']);
    let is_opening = !info.contains('`')
        && (line[..at].trim().is_empty() || info.trim().chars().all(char::is_alphanumeric));
    let language = info.split_whitespace().next().unwrap_or_default();
    is_opening.then(|| (at, &line[at..line.len() - info.len()], language))
}

fn ends_in_span(line: &str) -> bool {
    let runs = line.split(|c| c != '`').map(str::len).filter(|length| *length > 0);
    let still_open = |open: Option<usize>, run: usize| match open {
        None => Some(run),
        Some(length) => open.filter(|_| length != run),
    };
    runs.fold(None, still_open).is_some()
}
