//! Looks up each line that a report cites.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::path::Path;

use depute_audit::{Checked, Citation, Fit, named_files};
use depute_display::head_of;
use depute_files::read_lines;
use depute_log::{CitedLine, Verdict};
use depute_syntax::line_kinds;
use indexmap::IndexSet;

use crate::diff::{DiffLine, lines_after};
use crate::evidence::Evidence;
use crate::files::Files;

const MAX_PARSED_BYTES: usize = 2 << 20;
const MAX_OTHER_FILES: usize = 100;
const LINE_BYTES: usize = 200;
/// A line this long is unlikely to be in a tool's output by chance.
const DISTINCTIVE_BYTES: usize = 16;

/// How well a citation matches one file, ordered from best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Grade {
    Confirmed,
    Shown,
    PartlyShown,
    Contradicted,
    Unseen,
    Missing,
}

pub(crate) fn check(
    report: &str,
    citations: &[Citation],
    files: &Files<'_>,
    evidence: &Evidence,
) -> Vec<Checked> {
    let grader = Grader { files, evidence };
    let others = LazyCell::new(|| {
        let named = named_files(report)
            .into_iter()
            .take(MAX_OTHER_FILES)
            .flat_map(|name| files.candidates(&name));
        named.chain(files.known.iter().cloned()).collect::<IndexSet<_>>()
    });
    let check = |citation: &Citation| {
        let likeliest = grader
            .grades(citation, &files.candidates(&citation.path))
            .min_by_key(|(grade, _)| *grade);
        let fault = likeliest.as_ref().map_or(Grade::Missing, |(grade, _)| *grade);
        // A bare line number may belong to any file. Prefer another file that has the cited code, or that matches
        // better when the line is missing or unseen in the likeliest file.
        let is_better = |(grade, _): &(Grade, String)| {
            *grade == Grade::Confirmed || fault > Grade::Contradicted && *grade < fault
        };
        let other = (citation.is_implied && fault > Grade::Confirmed).then(|| {
            let others = grader.grades(citation, others.iter().take(MAX_OTHER_FILES));
            // The code's absence from some other file is no evidence against the citation.
            let others = others.map(|(grade, path)| {
                (if grade == Grade::Contradicted { Grade::Unseen } else { grade }, path)
            });
            others.filter(is_better).min_by_key(|(grade, _)| *grade)
        });
        let (grade, path) = match other.flatten().or(likeliest) {
            Some(found) => found,
            None if citation.is_implied => return None,
            None => return Some(grader.without_file(citation)),
        };
        let verdict = match grade {
            Grade::Confirmed | Grade::Shown => Verdict::Ok,
            Grade::PartlyShown | Grade::Unseen => Verdict::Unseen,
            Grade::Contradicted => Verdict::Misquoted,
            Grade::Missing => Verdict::Missing,
        };
        let is_wrong = match grade {
            Grade::Unseen => !citation.is_implied,
            // A number that is not far past the end may belong to a file that the report leaves unnamed.
            Grade::Missing if citation.is_implied => {
                others.len() == 1
                    || files
                        .text(&path)
                        .is_none_or(|text| citation.line as usize > 2 * text.lines().count())
            }
            grade => grade >= Grade::Contradicted,
        };
        Some(Checked { line: cited_line(citation, path, verdict), is_wrong })
    };
    let mut checked: Vec<_> = citations.iter().filter_map(check).collect();
    let diffs = LazyCell::new(|| evidence.first_hand().flat_map(lines_after).collect::<Vec<_>>());
    for Checked { line, is_wrong } in &mut checked {
        *is_wrong = *is_wrong && !is_of_other_version(line, &diffs, files);
    }
    add_texts(files, &mut checked);
    checked
}

struct Grader<'a> {
    files: &'a Files<'a>,
    evidence: &'a Evidence,
}

impl Grader<'_> {
    fn grades<'a>(
        &'a self,
        citation: &'a Citation,
        paths: impl IntoIterator<Item = &'a String>,
    ) -> impl Iterator<Item = (Grade, String)> {
        paths.into_iter().map(|path| (self.grade(citation, path), path.clone()))
    }

    fn grade(&self, citation: &Citation, path: &str) -> Grade {
        let (first, last) =
            (citation.line as usize, citation.end.unwrap_or(citation.line) as usize);
        let shown = self.files.shown(path);
        if !self.files.may_read(path) {
            return if shown.overlaps(first, last) { Grade::Shown } else { Grade::Unseen };
        }
        let text = self.files.text(path);
        let lines: Vec<_> = text.iter().flat_map(|text| text.lines()).collect();
        let fit = match text {
            None if line_of(self.files, path, first).is_some() => Fit::Possible,
            _ => citation.fit(&lines),
        };
        // The agent's own edits may have moved or removed the lines since it saw them.
        let earlier = self
            .files
            .other_texts(path)
            .map(|text| citation.fit(&text.lines().collect::<Vec<_>>()));
        let fit = if fit > Fit::Possible { earlier.fold(fit, Fit::min) } else { fit };
        // A range is judged by its first and last non-blank lines.
        let written =
            || (first..=last.min(lines.len())).filter(|line| !lines[line - 1].trim().is_empty());
        let was_printed = |line: usize| {
            let text = lines.get(line - 1).map_or("", |line| line.trim());
            let escaped = depute_agent::frame::escape(text);
            let is_in = |input: &str| input.contains(text) || input.contains(&*escaped);
            text.len() >= DISTINCTIVE_BYTES && self.evidence.first_hand().any(is_in)
        };
        let is_seen = |line: usize| shown.contains(line) || was_printed(line);
        match fit {
            Fit::PastTheEnd => Grade::Missing,
            Fit::Contradicted => Grade::Contradicted,
            _ => match [written().next().unwrap_or(first), written().next_back().unwrap_or(first)]
                .map(is_seen)
            {
                seen if fit == Fit::Confirmed
                    && (seen.contains(&true) || self.files.known.contains(path)) =>
                {
                    Grade::Confirmed
                }
                seen if seen == [true; 2] || self.files.is_changed(path) => Grade::Shown,
                seen if seen.contains(&true) || shown.overlaps(first, last) => Grade::PartlyShown,
                _ => Grade::Unseen,
            },
        }
    }

    /// Checks a citation of a missing file. A file that the agent's input named may be on another branch or machine.
    fn without_file(&self, citation: &Citation) -> Checked {
        let names_it = |line: &str| line.contains(&citation.path) && !line.contains("No such file");
        let is_wrong = !self.evidence.first_hand().flat_map(str::lines).any(names_it);
        Checked { line: cited_line(citation, citation.path.clone(), Verdict::Missing), is_wrong }
    }
}

/// Whether a diff showed the cited line as it is in another version of the file, such as a pull request's.
fn is_of_other_version(cited: &CitedLine, diffs: &[DiffLine], files: &Files<'_>) -> bool {
    let number = cited.line as usize;
    // The answer must not depend on the text of a file that the agent may not read.
    let present = LazyCell::new(|| {
        files.may_read(&cited.path).then(|| line_of(files, &cited.path, number)).flatten()
    });
    diffs.iter().any(|line| {
        line.number == number
            && Path::new(line.path).ends_with(&cited.path)
            && present.as_deref().map(str::trim) != Some(line.text.trim())
    })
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

/// Adds the text and the kind of each cited line. Each file is parsed once.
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
