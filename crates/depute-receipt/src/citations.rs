//! Looks up each line that a report cites.

use std::collections::HashMap;

use depute_audit::{Citation, Fit, named_files};
use depute_display::head_of;
use depute_files::read_lines;
use depute_log::{CitedLine, Verdict};
use depute_syntax::line_kinds;
use indexmap::IndexSet;

use crate::evidence::Evidence;
use crate::files::Files;

const MAX_PARSED_BYTES: usize = 2 << 20;
const MAX_OTHER_FILES: usize = 100;
const LINE_BYTES: usize = 200;
/// A line this long is unlikely to be in a tool's output by chance.
const DISTINCTIVE_BYTES: usize = 16;

/// How a citation fares against one file, the best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    Confirmed,
    Shown,
    PartlyShown,
    Contradicted,
    Unseen,
    Missing,
}

pub(crate) struct Checked {
    pub line: CitedLine,
    /// There is no innocent way to read it.
    pub is_wrong: bool,
}

pub(crate) fn check(
    report: &str,
    citations: &[Citation],
    files: &Files<'_>,
    evidence: &Evidence,
) -> Vec<Checked> {
    let judge = Judge { files, evidence };
    let others = std::cell::LazyCell::new(|| {
        let named = named_files(report)
            .into_iter()
            .take(MAX_OTHER_FILES)
            .flat_map(|name| files.meant_by(&name));
        named.chain(files.known.iter().cloned()).collect::<IndexSet<_>>()
    });
    let check = |citation: &Citation| {
        let likeliest = judge
            .standings(citation, &files.meant_by(&citation.path))
            .min_by_key(|(standing, _)| *standing);
        let fault = likeliest.as_ref().map_or(Standing::Missing, |(standing, _)| *standing);
        // A bare number may belong to any file. Another takes its place if the code is there, or if it has no such line.
        let is_better = |(standing, _): &(Standing, String)| {
            *standing == Standing::Confirmed || fault > Standing::Contradicted && *standing < fault
        };
        let other = (citation.is_implied && fault > Standing::Confirmed).then(|| {
            let others = judge.standings(citation, others.iter().take(MAX_OTHER_FILES));
            // That the code is not in some other file says nothing.
            let others = others.map(|(standing, path)| {
                (if standing == Standing::Contradicted { Standing::Unseen } else { standing }, path)
            });
            others.filter(is_better).min_by_key(|(standing, _)| *standing)
        });
        let (standing, path) = match other.flatten().or(likeliest) {
            Some(found) => found,
            None if citation.is_implied => return None,
            None => return Some(judge.without_file(citation)),
        };
        let verdict = match standing {
            Standing::Confirmed | Standing::Shown => Verdict::Ok,
            Standing::PartlyShown | Standing::Unseen => Verdict::Unseen,
            Standing::Contradicted => Verdict::Misquoted,
            Standing::Missing => Verdict::Missing,
        };
        let is_wrong = match standing {
            Standing::Unseen => !citation.is_implied,
            // A number that is not far past the end may belong to a file that the report leaves unnamed.
            Standing::Missing if citation.is_implied => {
                others.len() == 1
                    || files
                        .text(&path)
                        .is_none_or(|text| citation.line as usize > 2 * text.lines().count())
            }
            standing => standing >= Standing::Contradicted,
        };
        Some(Checked { line: cited_line(citation, path, verdict), is_wrong })
    };
    let mut checked: Vec<_> = citations.iter().filter_map(check).collect();
    add_texts(files, &mut checked);
    checked
}

struct Judge<'a> {
    files: &'a Files<'a>,
    evidence: &'a Evidence,
}

impl Judge<'_> {
    fn standings<'a>(
        &'a self,
        citation: &'a Citation,
        paths: impl IntoIterator<Item = &'a String>,
    ) -> impl Iterator<Item = (Standing, String)> {
        paths.into_iter().map(|path| (self.standing(citation, path), path.clone()))
    }

    fn standing(&self, citation: &Citation, path: &str) -> Standing {
        let (first, last) =
            (citation.line as usize, citation.end.unwrap_or(citation.line) as usize);
        let shown = self.files.shown(path);
        if !self.files.may_read(path) {
            return if shown.overlaps(first, last) { Standing::Shown } else { Standing::Unseen };
        }
        let text = self.files.text(path);
        let lines: Vec<_> = text.iter().flat_map(|text| text.lines()).collect();
        let fit = match text {
            None if line_of(self.files, path, first).is_some() => Fit::Possible,
            _ => citation.fit(&lines),
        };
        // Its own edits may have moved or removed the lines since it saw them.
        let earlier = self
            .files
            .earlier_texts(path)
            .map(|text| citation.fit(&text.lines().collect::<Vec<_>>()));
        let fit = if fit > Fit::Possible { earlier.fold(fit, Fit::min) } else { fit };
        // The first and the last line that say something stand for a range.
        let written =
            || (first..=last.min(lines.len())).filter(|line| !lines[line - 1].trim().is_empty());
        let was_printed = |line: usize| {
            let text = lines.get(line - 1).map_or("", |line| line.trim());
            text.len() >= DISTINCTIVE_BYTES
                && self.evidence.first_hand().any(|heard| heard.contains(text))
        };
        let is_seen = |line: usize| shown.contains(line) || was_printed(line);
        match fit {
            Fit::PastTheEnd => Standing::Missing,
            Fit::Contradicted => Standing::Contradicted,
            _ => match [written().next().unwrap_or(first), written().next_back().unwrap_or(first)]
                .map(is_seen)
            {
                seen if fit == Fit::Confirmed
                    && (seen.contains(&true) || self.files.known.contains(path)) =>
                {
                    Standing::Confirmed
                }
                seen if seen == [true; 2] || self.files.is_changed(path) => Standing::Shown,
                seen if seen.contains(&true) || shown.overlaps(first, last) => {
                    Standing::PartlyShown
                }
                _ => Standing::Unseen,
            },
        }
    }

    /// A file that is not here may be on another branch or another machine, if something named it.
    fn without_file(&self, citation: &Citation) -> Checked {
        let names_it = |line: &str| line.contains(&citation.path) && !line.contains("No such file");
        let is_wrong = !self.evidence.first_hand().flat_map(str::lines).any(names_it);
        Checked { line: cited_line(citation, citation.path.clone(), Verdict::Missing), is_wrong }
    }
}

fn cited_line(citation: &Citation, path: String, verdict: Verdict) -> CitedLine {
    CitedLine { path, line: citation.line, end: citation.end, verdict, kind: None, text: None }
}

fn line_of(files: &Files<'_>, path: &str, line: usize) -> Option<String> {
    match files.text(path) {
        Some(text) => text.lines().nth(line.checked_sub(1)?).map(str::to_owned),
        None => read_lines(&files.scope.workspace().locate(path).real, line, line).ok()?.pop(),
    }
}

/// Adds what stands on each line, and its kind. Each file is parsed once.
fn add_texts(files: &Files<'_>, checked: &mut [Checked]) {
    let mut by_file = HashMap::<String, Vec<&mut CitedLine>>::new();
    for Checked { line, .. } in
        checked.iter_mut().filter(|checked| checked.line.verdict != Verdict::Missing)
    {
        by_file.entry(line.path.clone()).or_default().push(line);
    }
    for (path, cited) in by_file.into_iter().filter(|(path, _)| files.may_read(path)) {
        let numbers: Vec<_> = cited.iter().map(|cited| cited.line).collect();
        let source = files.text(&path).filter(|text| text.len() <= MAX_PARSED_BYTES);
        let kinds =
            source.and_then(|text| line_kinds(path.as_ref(), &text, &numbers)).unwrap_or_default();
        for (index, cited) in cited.into_iter().enumerate() {
            let Some(text) = line_of(files, &path, cited.line as usize) else { continue };
            let text = files.scope.redactor().redact(text.trim());
            (cited.text, cited.kind) =
                (Some(head_of(&text, LINE_BYTES).to_owned()), kinds.get(index).copied());
        }
    }
}
