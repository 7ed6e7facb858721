//! Finding lines by content.

use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{Searcher, SearcherBuilder, sinks};
use parking_lot::Mutex;

use super::filter::Filter;
use super::results::Results;
use super::{Search, visit_files};
use crate::open::open_nonblocking;
use crate::stream::{HEAD_BYTES, Lines, fill};
use crate::text::Charset;
use crate::{FileError, Workspace};

/// Most files fit in this, and it is enough to pass over a binary one.
const FIRST_READ_BYTES: usize = 64 << 10;
const MAX_LINE_BYTES: usize = 64 << 20;
const MAX_PATTERN_BYTES: usize = 16 << 10;
const EXCERPT_BYTES: usize = 400;

#[derive(Clone, Debug)]
pub struct Found {
    /// Sorted rows of `path:line:text`, then notes on what was left out.
    pub text: String,
    /// The path, as displayed, and the line of each row.
    pub shown: Vec<(String, usize)>,
}

/// The lines that match the regular expression `search.pattern`, in text files of any encoding.
pub fn grep(workspace: &Workspace, search: &Search) -> Result<Found, FileError> {
    let matcher = compile(search.pattern)?;
    let glob = search.glob.filter(|glob| !glob.is_empty());
    let filter = glob.map(|glob| Filter::new(glob, search.path, workspace.root())).transpose()?;
    let results = Mutex::new(Results::new(search.max_chars));
    let unread = AtomicUsize::new(0);
    visit_files(search.path, || {
        let mut scanner = Scanner::new(matcher.clone());
        let (filter, results, unread) = (&filter, &results, &unread);
        move |entry: &ignore::DirEntry| {
            let path = entry.path();
            if !entry.file_type().is_some_and(|kind| kind.is_file())
                || filter.as_ref().is_some_and(|f| !f.admits(path))
            {
                return;
            }
            let mut hits = Hits { workspace, search, results, path, file: None, left_out: 0 };
            if scanner.scan(&mut hits).is_err() && (search.visible)(path) {
                unread.fetch_add(1, Ordering::Relaxed);
            }
            if hits.left_out > 0 {
                results.lock().left_out += hits.left_out;
            }
        }
    })?;
    let (mut text, shown) = results.into_inner().finish("matches");
    if let unread @ 1.. = unread.into_inner() {
        text += &format!(
            "\n[Files not searched, being unreadable or having a line over 64 MiB: {unread}.]"
        );
    }
    Ok(Found { text, shown })
}

fn compile(pattern: &str) -> Result<RegexMatcher, FileError> {
    if pattern.len() > MAX_PATTERN_BYTES {
        return Err(FileError::BadRegex(format!("it is longer than {MAX_PATTERN_BYTES} bytes.")));
    }
    // `crlf` lets `$` match before CRLF; the terminator set after it keeps the fast search by LF.
    let mut builder = RegexMatcherBuilder::new();
    builder.multi_line(true).crlf(true).line_terminator(Some(b'\n'));
    builder.build(pattern).map_err(|error| FileError::BadRegex(error.to_string()))
}

/// What one thread reuses from file to file.
struct Scanner {
    matcher: RegexMatcher,
    searcher: Searcher,
    head: Vec<u8>,
}

impl Scanner {
    fn new(matcher: RegexMatcher) -> Self {
        let searcher =
            SearcherBuilder::new().bom_sniffing(false).heap_limit(Some(MAX_LINE_BYTES)).build();
        Self { matcher, searcher, head: Vec::new() }
    }

    fn scan(&mut self, hits: &mut Hits) -> io::Result<()> {
        let Self { matcher, searcher, head } = self;
        let file = open_nonblocking(hits.path)?;
        head.clear();
        head.reserve(FIRST_READ_BYTES);
        fill(head, &file, FIRST_READ_BYTES)?;
        if head.len() == FIRST_READ_BYTES {
            if Charset::detect(head, None).is_none() {
                return Ok(());
            }
            fill(head, &file, HEAD_BYTES)?;
        }
        let sink =
            sinks::Bytes(|number, line| Ok(hits.add(number as usize, || excerpt(matcher, line))));
        if head.len() < HEAD_BYTES {
            let text = Charset::detect(head, None).map(|charset| charset.decode(head));
            text.map_or(Ok(()), |text| searcher.search_slice(&*matcher, text.as_bytes(), sink))
        } else {
            let lines = Lines::new(std::mem::take(head), file);
            lines.map_or(Ok(()), |lines| searcher.search_reader(&*matcher, lines.reader, sink))
        }
    }
}

/// The matches of one file, on their way to the shared results.
struct Hits<'a> {
    workspace: &'a Workspace,
    search: &'a Search<'a>,
    results: &'a Mutex<Results>,
    path: &'a Path,
    /// The displayed path, once there is a match.
    file: Option<String>,
    /// Once one match is left out so are the rest, and they are counted here without the lock.
    left_out: usize,
}

impl Hits<'_> {
    /// Whether to go on with this file.
    fn add(&mut self, line: usize, text: impl FnOnce() -> String) -> bool {
        if self.file.is_none() && !(self.search.visible)(self.path) {
            return false;
        }
        let file = self.file.get_or_insert_with(|| self.workspace.display(self.path));
        if self.left_out > 0 || self.results.lock().is_past(file, line) {
            self.left_out += 1;
        } else {
            let row = format!("{file}:{line}:{}", text());
            self.results.lock().add(file, line, || row);
        }
        true
    }
}

/// The line, or the part of a long one around its first match.
fn excerpt(matcher: &RegexMatcher, line: &[u8]) -> String {
    let line = String::from_utf8_lossy(line);
    let line = line.trim_end_matches(['\r', '\n']);
    if line.len() <= EXCERPT_BYTES {
        return line.to_owned();
    }
    let at = matcher.find(line.as_bytes()).ok().flatten().map_or(0, |found| found.start());
    let start = line.floor_char_boundary(at.saturating_sub(EXCERPT_BYTES / 4));
    let end = line.floor_char_boundary(start + EXCERPT_BYTES);
    let mark = |cut| if cut { "…" } else { "" };
    format!("{}{}{}", mark(start > 0), &line[start..end], mark(end < line.len()))
}
