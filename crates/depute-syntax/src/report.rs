//! Turns the names that mean the symbol, and its mentions in text, into one row for each line.

use depute_files::Workspace;

use crate::language::Family;
use crate::limits::{Limit, Limits};
use crate::outline::{Origin, ScopeKind};
use crate::project::File;
use crate::resolve::{ParsedFile, Verdict};
use crate::search::Search;
use crate::symbol::{find_word, holds_word};
use crate::{Kind, Reference};

/// Of a longer line, this many bytes around the name are shown.
const MAX_TEXT: usize = 200;

struct Hit<'p> {
    file: &'p File,
    line: u32,
    kind: Kind,
    text: String,
    alias: Option<&'p str>,
    verdict: Verdict,
    /// Whether the hit defines the symbol in a module, so that no object's method can be meant.
    defines_in_module: bool,
}

pub fn references<'p>(
    search: &Search<'p>,
    files: impl Iterator<Item = &'p File>,
    workspace: &Workspace,
    limits: &mut Limits<'p>,
) -> Vec<Reference> {
    let mut hits = Vec::new();
    for file in files {
        match (file.family(), file.outline()) {
            (Some(family), Some(outline)) => {
                hits.extend(hits_in(search, ParsedFile { file, outline }, family, limits));
            }
            (Some(_), None) => limits.add(Limit::TooSlow, &file.path, None),
            (None, _) => limits.add(Limit::NoGrammar, &file.path, None),
        }
    }
    if hits.iter().any(|hit| hit.defines_in_module) {
        hits.retain(|hit| hit.verdict == Verdict::Yes);
    }
    // A line that calls, defines or imports the symbol is not listed again as a mention.
    hits.dedup_by(|next, kept| {
        let is_repeat = std::ptr::eq(next.file, kept.file)
            && next.line == kept.line
            && (next.kind == kept.kind || next.kind >= Kind::Other);
        if is_repeat && next.kind == kept.kind {
            kept.alias = kept.alias.or(next.alias);
        }
        is_repeat
    });
    let row = |hit: Hit<'p>| {
        let limit = match hit.kind {
            Kind::Call if hit.verdict == Verdict::Maybe => Some(Limit::UnknownType),
            Kind::Other if hit.alias.is_none() => Some(Limit::PassedOn),
            Kind::String if is_quoted(&hit.text, search.symbol.name) => Some(Limit::Quoted),
            _ => None,
        };
        if let Some(limit) = limit {
            limits.add(limit, &hit.file.path, Some(hit.line));
        }
        let path = workspace.display(&hit.file.path);
        Reference {
            path,
            line: hit.line,
            kind: hit.kind,
            text: hit.text,
            alias: hit.alias.map(Into::into),
        }
    };
    hits.into_iter().map(row).collect()
}

/// Returns the hits in one file, sorted by line and then by kind.
fn hits_in<'p>(
    search: &Search<'p>,
    unit: ParsedFile<'p>,
    family: Family,
    limits: &mut Limits<'p>,
) -> Vec<Hit<'p>> {
    let (ParsedFile { file, outline }, symbol) = (unit, search.symbol);
    let source = file.text();
    let newlines: Vec<usize> = memchr::memchr_iter(b'\n', source.as_bytes()).collect();
    let hit = |offset: usize, kind| {
        let row = newlines.partition_point(|&newline| newline < offset);
        let start = row.checked_sub(1).map_or(0, |above| newlines[above] + 1);
        let end = newlines.get(row).copied().unwrap_or(source.len());
        let text = excerpt(&source[start..end], offset - start);
        let (line, verdict) = (row as u32 + 1, Verdict::Yes);
        Hit { file, line, kind, text, alias: None, verdict, defines_in_module: false }
    };

    let mut candidates = search.known_names(family);
    candidates.extend(search.aliases_in(file, limits).iter().map(|(_, alias)| alias.name.as_str()));
    let mut hits = Vec::new();
    for (index, name) in outline.names.iter().enumerate() {
        let spelling = source.get(name.bytes.clone()).unwrap_or_default().trim_start_matches('#');
        let alias = Some(spelling).filter(|&spelling| spelling != symbol.name);
        let verdict = match (alias, symbol.owner) {
            (None, None) => Verdict::Yes,
            _ if candidates.contains(spelling) && !search.is_over_budget() => {
                search.resolver(family).judge_name(unit, index)
            }
            _ => continue,
        };
        match verdict {
            Verdict::No => continue,
            Verdict::GaveUp => limits.add(Limit::LongChain, &file.path, None),
            Verdict::Maybe | Verdict::Yes => {
                let defines = name.kind == Kind::Definition;
                let kind = if defines && alias.is_some() { Kind::Other } else { name.kind };
                let defines_in_module = kind == Kind::Definition
                    && family != Family::ByName
                    && matches!(name.origin, Origin::Binding(id)
                        if outline.scopes[outline.bindings[id].scope].kind == ScopeKind::Module);
                hits.push(Hit { alias, verdict, defines_in_module, ..hit(name.bytes.start, kind) });
            }
        }
    }
    let mentions =
        find_word(source, symbol.name).filter_map(|at| Some(hit(at, outline.text_kind(at)?)));
    hits.extend(
        mentions.filter(|hit| symbol.owner.is_none_or(|owner| holds_word(&hit.text, owner))),
    );

    if !hits.is_empty() && outline.has_errors {
        limits.add(Limit::SyntaxErrors, &file.path, None);
    }
    if !hits.is_empty() && family == Family::ByName {
        limits.add(Limit::ByName, &file.path, None);
    }
    hits.sort_by_key(|hit| (hit.line, hit.kind));
    hits
}

/// Whether a string ends in the name, as one given to `getattr` or `mock.patch` does.
fn is_quoted(line: &str, name: &str) -> bool {
    find_word(line, name).any(|at| {
        line[..at].ends_with(['"', '\'', '.', ':'])
            && line[at + name.len()..].starts_with(['"', '\''])
    })
}

fn excerpt(line: &str, at: usize) -> String {
    if line.len() <= MAX_TEXT {
        return line.trim().into();
    }
    let start = line.floor_char_boundary(at.saturating_sub(MAX_TEXT / 2));
    let end = line.floor_char_boundary(start + MAX_TEXT);
    let ellipsis = |is_cut| if is_cut { "…" } else { "" };
    format!("{}{}{}", ellipsis(start > 0), line[start..end].trim(), ellipsis(end < line.len()))
}
