//! The lines of files that a transcript shows, and what they say about a citation.

use std::collections::BTreeMap;
use std::path::Path;

use depute_audit::{Checked, Citation, Fit, Record};
use depute_display::head_of;
use depute_log::{CitedLine, Coverage, LineSet, Verdict};

use crate::Keys;

const LINE_BYTES: usize = 200;
const MAX_LINE_NUMBER: usize = 200_000;
/// A statement may go on for this many lines after the one that is cited.
const LINES_AFTER: usize = 8;

/// Consecutive lines of a file.
#[derive(Clone)]
pub(crate) struct Page {
    pub path: String,
    pub first: usize,
    pub last: usize,
    pub text: String,
    /// The length of the file, if the tool gave it.
    pub of: Option<usize>,
}

impl Page {
    pub fn new(path: &str, first: usize, text: String, of: Option<usize>) -> Option<Self> {
        let last = first.checked_add(text.lines().count().checked_sub(1)?)?;
        (first > 0).then(|| Self { path: path.to_owned(), first, last, text, of })
    }

    /// Reads rows such as `12→code`, as far as their numbers follow each other.
    pub fn of_numbered(path: &str, output: &str, of: Option<usize>) -> Option<Self> {
        let mut rows = output.lines().map(row).skip_while(Option::is_none).peekable();
        let (first, _) = (*rows.peek()?)?;
        let mut text = String::new();
        for (offset, found) in rows.enumerate() {
            let is_next = |(number, _): &(usize, &str)| number.checked_sub(first) == Some(offset);
            let Some((_, line)) = found.filter(is_next) else { break };
            text.extend([line, "\n"]);
        }
        Self::new(path, first, text, of)
    }
}

fn row(line: &str) -> Option<(usize, &str)> {
    let line = line.trim_start_matches(' ');
    let (number, rest) = line.split_at(line.bytes().take_while(u8::is_ascii_digit).count());
    let code = ["→", "\t", ": ", "| ", "|", ":"].iter().find_map(|mark| rest.strip_prefix(mark));
    Some((number.parse().ok()?, code?))
}

/// The pages that an agent was shown, each with the number of its fact.
#[derive(Default)]
pub(crate) struct Pages<'a>(BTreeMap<&'a str, Vec<(u64, &'a Page)>>);

impl<'a> Pages<'a> {
    pub fn add(&mut self, seq: u64, page: &'a Page) {
        self.0.entry(&page.path).or_default().push((seq, page));
    }

    /// The files that `name` may mean.
    fn named(&self, name: &str) -> impl Iterator<Item = (&'a str, &[(u64, &'a Page)])> {
        let is_meant = move |path: &str| {
            path.ends_with(name) && Path::new(path).ends_with(name)
                || name.starts_with('/') && Path::new(name).ends_with(path)
        };
        self.0
            .iter()
            .filter(move |(path, _)| is_meant(path))
            .map(|(path, pages)| (*path, &pages[..]))
    }

    /// How much of the file was shown, if that is known to be less than all.
    pub fn shown_in_part(&self, name: &str) -> Option<Coverage> {
        let part = |(path, pages): (&str, &[(u64, &Page)])| {
            let mut shown = LineSet::default();
            pages.iter().for_each(|(_, page)| shown.add(page.first, page.last));
            let of = pages.iter().map(|(_, page)| page.of).min()??;
            // Some tools count the nothing after the last newline as a line.
            (shown.count().saturating_add(1) < of).then(|| Coverage {
                path: path.to_owned(),
                lines: shown.count(),
                of: Some(of),
            })
        };
        let parts: Option<Vec<_>> = self.named(name).map(part).collect();
        parts?.into_iter().max_by_key(|part| part.lines)
    }

    /// Looks up a citation in the report of the turn that began with fact `since`.
    pub fn check(
        &self,
        citation: &Citation,
        record: &Record<'_>,
        since: u64,
        keys: &Keys,
    ) -> Checked {
        let views = self.named(&citation.path).map(|(path, pages)| {
            let lines = lines_of(pages);
            let is_edited = record.changes(0).any(|change| change.path == path);
            // The user may have changed the file between turns.
            let is_current =
                |(seq, _): &(u64, &Page)| *seq > since && !record.may_hide_changes(*seq);
            let is_stable = !is_edited && pages.iter().all(is_current);
            let verdict =
                match verdict(citation, &lines, pages.last().and_then(|(_, page)| page.of)) {
                    Verdict::Ok if is_edited => Verdict::Unknown,
                    Verdict::Missing | Verdict::Misquoted if !is_stable || citation.is_implied => {
                        Verdict::Unknown
                    }
                    verdict => verdict,
                };
            let text = (citation.line as usize).checked_sub(1).and_then(|at| *lines.get(at)?);
            (verdict, path, text.filter(|_| verdict != Verdict::Unknown))
        });
        let best =
            views.min_by_key(|(verdict, ..)| (verdict.fault().is_some(), *verdict != Verdict::Ok));
        let (mut verdict, path, text) = best.unwrap_or((Verdict::Unknown, &citation.path, None));
        // A search or a compiler may have named the line, in this file or in another of the same name.
        let name = citation.path.rsplit('/').next().unwrap_or_default();
        if verdict.fault().is_some() && record.was_shown(&format!("{name}:{}:", citation.line)) {
            verdict = Verdict::Unknown;
        }
        let text = text.map(|text| head_of(&keys.hide(text.trim()), LINE_BYTES).to_owned());
        let (line, end) = (citation.line, citation.end);
        let line = CitedLine { path: keys.hide(path), line, end, verdict, kind: None, text };
        Checked { line, is_wrong: verdict.fault().is_some() }
    }
}

/// The file's lines as they were last shown, up to the last that was.
fn lines_of<'a>(pages: &[(u64, &'a Page)]) -> Vec<Option<&'a str>> {
    let mut lines = Vec::new();
    for (_, page) in pages.iter().filter(|(_, page)| page.last <= MAX_LINE_NUMBER) {
        lines.resize(lines.len().max(page.last), None);
        let slots = lines[page.first - 1..].iter_mut();
        slots.zip(page.text.lines()).for_each(|(slot, line)| *slot = Some(line));
    }
    lines
}

fn verdict(citation: &Citation, lines: &[Option<&str>], of: Option<usize>) -> Verdict {
    let (first, last) = (citation.line as usize, citation.end.unwrap_or(citation.line) as usize);
    if of.is_some_and(|of| first > of.saturating_add(1)) {
        return Verdict::Missing;
    }
    if first == 0 || lines.get(first - 1).is_none_or(Option::is_none) {
        return Verdict::Unknown;
    }
    // The report may name the definition that the line is in, so all from that definition's head must be known.
    let is_outermost = |line: &&str| line.starts_with(|c: char| c.is_alphabetic());
    let above = lines[..first].iter().rev().map_while(|line| *line);
    let has_head =
        above.clone().count() == first || above.into_iter().any(|line| is_outermost(&line));
    let end = last.saturating_add(LINES_AFTER).min(of.unwrap_or(usize::MAX)).max(first);
    let has_rest = lines.get(first..end).is_some_and(|rest| rest.iter().all(Option::is_some));
    let file: Vec<_> = lines.iter().map(|line| line.unwrap_or_default()).collect();
    match citation.fit(&file) {
        Fit::Confirmed | Fit::Possible => Verdict::Ok,
        Fit::Contradicted if has_head && has_rest => Verdict::Misquoted,
        Fit::Contradicted | Fit::PastTheEnd => Verdict::Unknown,
    }
}
