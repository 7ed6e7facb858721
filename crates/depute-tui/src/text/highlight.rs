//! Colours code. The grammars are loaded when the first code is shown.

use std::cell::RefCell;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

use ratatui::style::{Color, Style};
use syntect::easy::ScopeRegionIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use super::{Row, span, wrap};
use crate::theme::{ACCENT, AGENT, BAD, CAUTION, FAINT, GOOD, PLAIN};

/// Past either limit, the rest of a block is shown without colour.
const MAX_LINES: usize = 1_000;
const MAX_LINE_BYTES: usize = 1_000;
const MAX_REMEMBERED_LINES: usize = 10_000;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);
static STYLES: LazyLock<Vec<(Scope, Style)>> = LazyLock::new(|| {
    let styles = [
        ("comment", FAINT),
        ("string", GOOD),
        ("constant", CAUTION),
        ("keyword.operator", PLAIN),
        ("keyword", AGENT),
        ("storage", AGENT),
        ("entity.name", PLAIN.fg(Color::LightBlue)),
        ("variable.function", PLAIN.fg(Color::LightBlue)),
        ("support", ACCENT),
        ("markup.inserted", GOOD),
        ("markup.deleted", BAD),
    ];
    styles.into_iter().filter_map(|(name, style)| Some((Scope::new(name).ok()?, style))).collect()
});

type Parser = (ParseState, ScopeStack);

thread_local! {
    /// Caches each line by the hash of its block so far, since a streaming block is drawn many times.
    static REMEMBERED: RefCell<HashMap<u64, (Row, Parser)>> = RefCell::default();
}

pub fn code(text: &str, language: &str, width: usize) -> Vec<Row> {
    let syntax = (!language.is_empty()).then(|| SYNTAXES.find_syntax_by_token(language)).flatten();
    let mut parser = syntax.map(|syntax| (ParseState::new(syntax), ScopeStack::new()));
    let mut so_far = DefaultHasher::new();
    language.hash(&mut so_far);
    let mut rows = Vec::new();
    for (number, line) in text.lines().enumerate() {
        line.hash(&mut so_far);
        let coloured = parser
            .take()
            .filter(|_| number < MAX_LINES && line.len() <= MAX_LINE_BYTES)
            .and_then(|parser| remembered(so_far.finish(), || colour(line, parser)));
        let row;
        (row, parser) = coloured.unzip();
        rows.extend(wrap(&row.unwrap_or_else(|| span(line, PLAIN).into()), width));
    }
    rows
}

fn remembered(key: u64, make: impl FnOnce() -> Option<(Row, Parser)>) -> Option<(Row, Parser)> {
    REMEMBERED.with_borrow_mut(|known| {
        if !known.contains_key(&key) {
            if known.len() >= MAX_REMEMBERED_LINES {
                known.clear();
            }
            known.insert(key, make()?);
        }
        known.get(&key).cloned()
    })
}

fn colour(line: &str, (mut state, mut scopes): Parser) -> Option<(Row, Parser)> {
    let line = format!("{line}\n");
    let operations = state.parse_line(&line, &SYNTAXES).ok()?;
    let mut row = Row::default();
    for (text, operation) in ScopeRegionIterator::new(&operations, &line) {
        scopes.apply(operation).ok()?;
        let style = scopes.as_slice().iter().rev().find_map(|scope| {
            STYLES.iter().find(|(kind, _)| kind.is_prefix_of(*scope)).map(|(_, style)| *style)
        });
        row.push_span(span(text.trim_end_matches('\n'), style.unwrap_or(PLAIN)));
    }
    Some((row, (state, scopes)))
}
