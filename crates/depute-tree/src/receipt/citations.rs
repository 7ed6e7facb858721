//! Looks up each line that a report cites.

use std::path::Path;
use std::sync::Arc;

use depute_agent::Scope;
use depute_agent::text::head_of;
use depute_audit::{Citation, quote_matches};
use depute_files::{Located, read_lines, read_text};
use depute_log::{CitedLine, LogError, Verdict};
use depute_policy::{Access, Decision};
use depute_syntax::line_kinds;
use indexmap::IndexMap;

use super::shown::Shown;

const MAX_CITATIONS: usize = 1_000;
const MAX_RANGE_LINES: usize = 2_000;
const MAX_PARSED_BYTES: u64 = 2 << 20;
const LINE_BYTES: usize = 200;

pub(super) async fn resolve(
    scope: &Arc<Scope>,
    mut citations: Vec<Citation>,
) -> Result<Vec<CitedLine>, LogError> {
    if citations.is_empty() {
        return Ok(Vec::new());
    }
    citations.truncate(MAX_CITATIONS);
    let scope = scope.clone();
    let resolved = tokio::task::spawn_blocking(move || resolve_all(&scope, &citations)).await;
    resolved.map_err(|error| LogError::Storage(error.to_string()))?
}

fn resolve_all(scope: &Scope, citations: &[Citation]) -> Result<Vec<CitedLine>, LogError> {
    let shown = Shown::load(scope)?;
    let mut by_file: IndexMap<&str, Vec<(usize, &Citation)>> = IndexMap::new();
    for (place, citation) in citations.iter().enumerate() {
        by_file.entry(&citation.path).or_default().push((place, citation));
    }
    let mut resolved = Vec::new();
    for (spelled, cited) in by_file {
        let file = find(scope, spelled);
        let path = file
            .as_ref()
            .map_or_else(|| spelled.to_owned(), |file| scope.place.tracker.path_of(&file.real));
        // A citation must not be a way to read what the agent may not.
        let access = file.clone().map(Access::Read);
        let allowed = access.is_some_and(|access| {
            matches!(
                scope.services.policy.decide(&scope.rights(), scope.workspace(), &access),
                Decision::Allow(_)
            )
        });
        let readable = allowed || scope.about(|agent| agent.ledger.read.contains(&path));
        let real = file.as_ref().map(|file| file.real.as_path()).filter(|_| readable);
        let lines: Vec<_> = cited.iter().map(|(_, citation)| citation.line).collect();
        let kinds = real
            .and_then(|real| line_kinds(real, &read_text(real, MAX_PARSED_BYTES).ok()?, &lines))
            .unwrap_or_default();
        for (index, (place, citation)) in cited.into_iter().enumerate() {
            let (verdict, text) = match real {
                Some(real) => judge(real, &path, citation, &shown),
                None if file.is_some() && shown.traces(&path, citation.line) => (Verdict::Ok, None),
                None if file.is_some() => (Verdict::Unseen, None),
                None => (Verdict::Missing, None),
            };
            let text = text.map(|text| {
                head_of(&scope.log().redactor().redact(text.trim()), LINE_BYTES).to_owned()
            });
            let kind = kinds.get(index).copied().filter(|_| text.is_some());
            resolved.push((
                place,
                CitedLine { path: path.clone(), line: citation.line, verdict, kind, text },
            ));
        }
    }
    resolved.sort_by_key(|(place, _)| *place);
    Ok(resolved.into_iter().map(|(_, cited)| cited).collect())
}

fn judge(file: &Path, path: &str, citation: &Citation, shown: &Shown) -> (Verdict, Option<String>) {
    let first = citation.line as usize;
    let last =
        citation.end.map_or(first, |end| (end as usize).clamp(first, first + MAX_RANGE_LINES));
    let lines =
        if first == 0 { Vec::new() } else { read_lines(file, first, last).unwrap_or_default() };
    // Editors count an empty line after a final newline, so a range may run one past the end.
    let Some(text) = lines.first().filter(|_| first + lines.len() >= last) else {
        let verdict = if shown.has_removed(path, last) { Verdict::Ok } else { Verdict::Missing };
        return (verdict, None);
    };
    // The first and the last line that say something stand for a range.
    let written = || lines.iter().enumerate().filter(|(_, line)| !line.trim().is_empty());
    let ends = [written().next().or(Some((0, text))), written().next_back()];
    let verdict =
        if citation.quote.as_ref().is_some_and(|quote| !quote_matches(quote, &lines.join("\n"))) {
            Verdict::Misquoted
        } else if ends
            .into_iter()
            .flatten()
            .all(|(offset, text)| shown.includes(path, first + offset, text))
        {
            Verdict::Ok
        } else {
            Verdict::Unseen
        };
    (verdict, Some(text.clone()))
}

/// The file that a report means: by its path, by a path from the shell's folder, or by the end of a path.
fn find(scope: &Scope, spelled: &str) -> Option<Located> {
    let workspace = scope.workspace();
    let ending_in_it = |mut paths: Vec<String>| {
        paths.retain(|path| {
            Path::new(path).ends_with(spelled) || path.ends_with(&format!(" {spelled}"))
        });
        paths.dedup();
        paths.pop().filter(|_| paths.is_empty()).map(|path| workspace.locate(&path))
    };
    let touched = || {
        scope.about(|agent| {
            agent
                .ledger
                .read
                .iter()
                .chain(
                    agent.ledger.changed.keys().filter(|path| !agent.ledger.read.contains(*path)),
                )
                .cloned()
                .collect()
        })
    };
    let exact = [workspace.locate(spelled), workspace.locate_from(&scope.cwd(), spelled)];
    (exact.into_iter().find(|file| file.real.is_file()))
        .or_else(|| ending_in_it(touched()))
        .or_else(|| ending_in_it(workspace.nearest(&workspace.root().join(spelled))))
}
