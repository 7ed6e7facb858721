//! What one parse tells about a file: its names, scopes and bindings, and the kind of each line.

mod grammar;
mod lines;
mod walk;

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use crate::Kind;
use crate::aliases::Route;
use crate::language::Language;

/// The kind of each of `lines`, counted from 1. A line that does not exist is [`Kind::Other`].
///
/// Returns `None` if the language has no grammar, or the file is too large or too slow to parse.
pub fn line_kinds(path: &Path, source: &str, lines: &[u32]) -> Option<Vec<Kind>> {
    let outline = Outline::of(Language::of(path)?, source)?;
    Some(lines.iter().map(|&line| outline.lines.kind(line)).collect())
}

pub type ScopeId = usize;
pub type BindingId = usize;

/// The file's top level.
pub const TOP: ScopeId = 0;
/// Names that JavaScript exports without binding them in the file.
pub const EXPORTS: ScopeId = 1;

#[derive(Default)]
pub struct Outline {
    /// Every identifier, in source order.
    pub names: Vec<Name>,
    pub scopes: Vec<Scope>,
    pub bindings: Vec<Binding>,
    pub has_errors: bool,
    /// The comments, strings and imports, in source order, outer before inner.
    regions: Vec<(Range<usize>, Kind)>,
    lines: lines::Lines,
}

pub struct Name {
    pub bytes: Range<usize>,
    pub kind: Kind,
    pub scope: ScopeId,
    pub origin: Origin,
}

/// Where the meaning of a name comes from.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// The name is looked up in the enclosing scopes.
    Lexical,
    /// The name is a member of the name before it, like `b` in `a.b`.
    Member,
    /// The name makes this binding.
    Binding(BindingId),
    /// The name is a member of the type with this index among the names: a Go receiver, or `T` in `T::<U>::b`.
    MemberOf(usize),
    /// Syntax does not tell the meaning, as for `b` in `a().b` or a keyword argument.
    Unknown,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ScopeKind {
    Module,
    Class,
    Function,
    Block,
}

pub struct Scope {
    pub kind: ScopeKind,
    pub parent: Option<ScopeId>,
    /// The name of a class or an inline module. For a Rust `impl`, these are the type and the trait.
    pub titles: Vec<String>,
    pub bound: HashMap<String, Vec<BindingId>>,
    /// Modules whose names are all imported.
    pub globs: Vec<Route>,
}

pub struct Binding {
    pub name: String,
    pub value: Value,
    pub scope: ScopeId,
    /// The scope in which the value is written.
    pub written_in: ScopeId,
    /// The offset from which the binding applies.
    pub from: usize,
    /// Whether an earlier binding of the name may still apply after this one.
    pub conditional: bool,
    /// Whether another file could use the binding.
    pub shared: bool,
}

pub enum Value {
    Alias(Route),
    /// A class or an inline module.
    Container(ScopeId),
    /// A type whose methods are defined apart from it.
    Type,
    Opaque,
}

impl Scope {
    fn new(kind: ScopeKind, parent: Option<ScopeId>, titles: Vec<String>) -> Self {
        Self { kind, parent, titles, bound: HashMap::new(), globs: Vec::new() }
    }

    pub fn is_local(&self) -> bool {
        matches!(self.kind, ScopeKind::Function | ScopeKind::Block)
    }
}

impl Outline {
    pub fn of(language: Language, source: &str) -> Option<Self> {
        Some(walk::outline(&language.parse(source)?, source, language.family))
    }

    /// Returns `scope` and its enclosing scopes, innermost first, up to a depth that no real program reaches.
    pub fn enclosing(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(scope), |&inner| self.scopes[inner].parent).take(256)
    }

    pub fn nearest(&self, scope: ScopeId, kind: ScopeKind) -> Option<ScopeId> {
        self.enclosing(scope).find(|&id| self.scopes[id].kind == kind)
    }

    /// The kind of the text at `offset`, unless it is part of an identifier.
    pub fn text_kind(&self, offset: usize) -> Option<Kind> {
        let names = &self.names[..self.names.partition_point(|name| name.bytes.start <= offset)];
        if names.last().is_some_and(|name| name.bytes.contains(&offset)) {
            return None;
        }
        let begun = self.regions.partition_point(|(bytes, _)| bytes.start <= offset);
        let region = self.regions[..begun].iter().rfind(|(bytes, _)| bytes.contains(&offset));
        Some(region.map_or(Kind::Other, |(_, kind)| *kind))
    }
}
