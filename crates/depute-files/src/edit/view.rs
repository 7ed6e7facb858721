//! A file's text with LF endings, and the way back to its own.

use std::borrow::Cow;
use std::ops::Range;

pub(super) struct View {
    pub text: String,
    /// Where in `text` each line ends.
    newlines: Vec<usize>,
    /// The entries of `newlines` whose line ends in CRLF in the file.
    crlfs: Vec<usize>,
}

impl View {
    pub fn new(content: &str) -> Self {
        let (mut newlines, mut crlfs) = (Vec::new(), Vec::new());
        for at in memchr::memchr_iter(b'\n', content.as_bytes()) {
            if content[..at].ends_with('\r') {
                crlfs.push(at - crlfs.len() - 1);
            }
            newlines.push(at - crlfs.len());
        }
        Self { text: content.replace("\r\n", "\n"), newlines, crlfs }
    }

    /// Returns the line that holds an offset, counted from 1.
    pub fn line_at(&self, offset: usize) -> usize {
        self.newlines.partition_point(|&newline| newline < offset) + 1
    }

    /// Where the line with this index, counted from 0, starts.
    pub fn line_start(&self, index: usize) -> usize {
        index.checked_sub(1).map_or(0, |previous| self.newlines[previous] + 1)
    }

    /// Turns a change to the view into one to the file. New lines end like the line that they are put in.
    pub fn restore<'a>(&self, range: Range<usize>, new: &'a str) -> (Range<usize>, Cow<'a, str>) {
        let original = |offset| offset + self.crlfs.partition_point(|&newline| newline < offset);
        let neighbour = self.newlines.get(self.line_at(range.start) - 1).or(self.newlines.last());
        let is_crlf = neighbour.is_some_and(|newline| self.crlfs.binary_search(newline).is_ok());
        (
            original(range.start)..original(range.end),
            if is_crlf { new.replace('\n', "\r\n").into() } else { new.into() },
        )
    }
}
