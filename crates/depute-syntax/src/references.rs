//! The result of a search, and its text form.

use serde::Serialize;

use crate::Kind;

#[derive(Debug, thiserror::Error)]
pub enum RefsError {
    #[error(
        "{0:?} is not a symbol: give one name, such as parse_date, Class.method or module::name; \
         use grep for other text"
    )]
    NotASymbol(String),
    #[error("cannot search {path}: {source}; give a file or folder of the workspace")]
    Unreadable { path: String, source: std::io::Error },
    #[error("{0} is outside the workspace; give a file or folder inside it")]
    Outside(String),
}

/// One line that refers to the symbol.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Reference {
    /// The file's path, relative to the workspace.
    pub path: String,
    /// The line's number, counted from 1.
    pub line: u32,
    pub kind: Kind,
    /// The trimmed line. Of a very long line, only the part around the name is kept.
    pub text: String,
    /// The other name that the symbol goes by on this line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alias: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct References {
    /// The references, sorted by path and line.
    pub found: Vec<Reference>,
    /// A sentence for each thing that this search could not follow.
    pub limits: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rendered {
    pub text: String,
    /// The path and line of each row in `text`.
    pub shown: Vec<(String, u32)>,
}

impl References {
    /// Renders the counts, the rows by kind with calls first, and the limits. Rows are dropped from the end to fit
    /// `max_chars`, but the counts and limits always stay.
    pub fn render(&self, max_chars: usize) -> Rendered {
        let mut rows: Vec<&Reference> = self.found.iter().collect();
        rows.sort_by_key(|row| row.kind);
        let notes: String = self.limits.iter().map(|limit| format!("\nnote: {limit}")).collect();
        let omission = |count: usize| format!("\n{count} more not shown; give a narrower path");

        let mut text = counts(&rows);
        let mut used = text.chars().count() + notes.chars().count();
        let mut shown = Vec::new();
        for Reference { path, line, kind, text: code, alias } in rows.iter().copied() {
            let alias = alias.as_ref().map(|name| format!(" as {name}")).unwrap_or_default();
            let row = format!("{path}:{line} [{kind}{alias}] {code}");
            used += 1 + row.chars().count();
            let rest = rows.len() - shown.len() - 1;
            let reserved = if rest == 0 { 0 } else { omission(rest).len() };
            if used + reserved > max_chars {
                text += &omission(rest + 1);
                break;
            }
            text.push('\n');
            // A file must not be able to drive the terminal, or to forge a row.
            text.extend(row.chars().map(|c| if c.is_control() { ' ' } else { c }));
            shown.push((path.clone(), *line));
        }
        Rendered { text: text + &notes, shown }
    }
}

fn counts(by_kind: &[&Reference]) -> String {
    if by_kind.is_empty() {
        return "no references".into();
    }
    let groups = by_kind.chunk_by(|a, b| a.kind == b.kind).map(|group| {
        let (count, kind) = (group.len(), group[0].kind);
        format!("{count} {kind}{}", if count == 1 || kind == Kind::Other { "" } else { "s" })
    });
    groups.collect::<Vec<_>>().join(", ")
}
