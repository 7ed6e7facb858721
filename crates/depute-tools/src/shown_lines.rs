//! Finds the lines of files that a command's output shows, whichever program printed them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use depute_agent::Scope;
use depute_files::read_text;
use depute_log::{LineSet, Span};
use depute_shell::Outcome;
use regex::Regex;

const MAX_NAMES: usize = 500;
const MAX_COMPARED_FILES: usize = 40;
const MAX_COMPARED_BYTES: u64 = 2 << 20;

/// Matches a file and line number as searches, compilers and stack traces print them.
#[expect(clippy::expect_used, reason = "the pattern is a constant")]
static LOCATION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"([^ \t\n:"'`(<\[]+\.[A-Za-z0-9]+)(?:[:(]|", line )([0-9]+)|^([^ \t:]+?\.[A-Za-z0-9]+)-([0-9]+)-"#).expect("a valid pattern")
});

pub(crate) fn shown_lines(scope: &Scope, cwd: &Path, outcome: &Outcome) -> Vec<Span> {
    let workspace = scope.workspace();
    let mut known = HashMap::new();
    let mut locate = |name: &str| -> Option<PathBuf> {
        if known.len() < MAX_NAMES && !known.contains_key(name) {
            let from = [&outcome.cwd, cwd, workspace.root()].into_iter();
            let file = from
                .map(|folder| workspace.locate_from(folder, name).real)
                .find(|file| file.is_file());
            known.insert(name.to_owned(), file);
        }
        known.get(name)?.clone()
    };
    let mut shown = BTreeMap::<PathBuf, (LineSet, Option<usize>)>::new();
    for found in outcome.output.lines().flat_map(|line| LOCATION.captures_iter(line)) {
        let (_, [name, line]) = found.extract();
        if let (Some(file), Ok(line)) = (locate(name), line.parse()) {
            shown.entry(file).or_default().0.add(line, line);
        }
    }
    let arguments = outcome.stages.iter().flat_map(|stage| stage.words.iter().skip(1));
    // `git show HEAD:a.py` names a file too.
    let arguments = arguments.filter_map(|word| word.rsplit(':').next());
    let in_diff = outcome.output.lines().filter_map(|line| line.strip_prefix("+++ b/"));
    let files: Vec<_> =
        arguments.chain(in_diff).filter_map(&mut locate).take(MAX_COMPARED_FILES).collect();
    let printed: HashSet<_> =
        outcome.output.lines().filter(|_| !files.is_empty()).flat_map(without_margin).collect();
    for file in files {
        let Ok(text) = read_text(&file, MAX_COMPARED_BYTES) else { continue };
        let lines: Vec<_> = text.lines().map(str::trim).collect();
        let matching = matching(&lines, &printed);
        if matching.count() > 0 {
            let (so_far, of) = shown.entry(file).or_default();
            so_far.extend(&matching);
            *of = Some(lines.len());
        }
    }
    let span = |(file, (lines, of)): (PathBuf, _)| Span {
        path: scope.workdir.tracker.path_of(&file),
        lines,
        of,
    };
    shown.into_iter().map(span).collect()
}

/// Returns the line as printed, without a diff's sign, and without a leading line number.
fn without_margin(line: &str) -> [&str; 3] {
    let line = line.trim();
    let unnumbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let unnumbered = unnumbered.strip_prefix([':', '-', '|']).unwrap_or(unnumbered);
    [line, line.strip_prefix('+').unwrap_or(line).trim(), unnumbered.trim()]
}

/// Returns the runs of a file's lines that were all printed. A line such as `}` could be from anywhere, so a run counts
/// only if it is the whole file or has a line that is unique in the file.
fn matching(lines: &[&str], printed: &HashSet<&str>) -> LineSet {
    let is_printed = |line: &str| line.is_empty() || printed.contains(line);
    let mut counts = HashMap::<&str, usize>::new();
    lines.iter().for_each(|line| *counts.entry(line).or_default() += 1);
    let (mut found, mut start) = (LineSet::default(), 0);
    for run in lines.split(|line| !is_printed(line)) {
        let is_written = |line: &&str| !line.is_empty();
        if run.len() == lines.len() && run.iter().any(is_written) {
            found.add(1, lines.len());
        } else if run.iter().any(|line| is_written(line) && counts[line] == 1)
            && let Some((first, last)) =
                run.iter().position(is_written).zip(run.iter().rposition(is_written))
        {
            found.add(start + first + 1, start + last + 1);
        }
        start += run.len() + 1;
    }
    found
}
