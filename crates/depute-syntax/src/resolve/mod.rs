//! Follows a name through scopes, aliases and modules, to see whether it leads to the symbol.

mod lookup;

use std::path::Path;
use std::ptr;

use crate::aliases::{MAX_ROUTE, Route};
use crate::language::Family;
use crate::modules::{Modules, import_name, module_of};
use crate::outline::{Binding, EXPORTS, Origin, Outline, ScopeId, TOP, Value};
use crate::project::File;
use crate::symbol::Symbol;

/// The longest chain of aliases and glob imports.
const MAX_DEPTH: usize = 64;
/// The most steps spent on one name, since branches and globs multiply.
const MAX_STEPS: usize = 2000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    No,
    /// The name matches, but on an object whose type is unknown.
    Maybe,
    Yes,
    /// The name's chain of aliases was too long to follow to the end.
    GaveUp,
}

/// A parsed file.
#[derive(Clone, Copy)]
pub struct ParsedFile<'p> {
    pub file: &'p File,
    pub outline: &'p Outline,
}

/// Something that may have members.
#[derive(Clone, Copy)]
enum Namespace<'p> {
    Module(&'p Path),
    Scope(ParsedFile<'p>, ScopeId),
    /// Something known by name alone, like a module from outside the workspace.
    Named(&'p str),
    Unknown,
}

/// Resolves one name, and decides whether it means the symbol.
pub struct Resolver<'p> {
    modules: &'p Modules<'p>,
    root: &'p Path,
    symbol: &'p Symbol<'p>,
    family: Family,
    verdict: Verdict,
    /// This is false while the `a` of `a.b` is being followed: `a` may be the symbol, but `a.b` is not.
    judging: bool,
    /// The routes being followed, so that a cycle ends.
    active: Vec<&'p Route>,
    steps: usize,
    gave_up: bool,
}

impl<'p> Resolver<'p> {
    pub fn new(
        modules: &'p Modules<'p>,
        root: &'p Path,
        symbol: &'p Symbol,
        family: Family,
    ) -> Self {
        let (verdict, active) = (Verdict::No, Vec::new());
        Self {
            modules,
            root,
            symbol,
            family,
            verdict,
            judging: true,
            active,
            steps: 0,
            gave_up: false,
        }
    }

    /// Whether the name with this index means the symbol.
    pub fn judge_name(mut self, unit: ParsedFile<'p>, index: usize) -> Verdict {
        self.name(unit, index, 0);
        self.conclude()
    }

    pub fn judge_binding(mut self, unit: ParsedFile<'p>, binding: &'p Binding) -> Verdict {
        self.binding(unit, binding);
        self.conclude()
    }

    fn conclude(self) -> Verdict {
        if self.gave_up && self.verdict == Verdict::No { Verdict::GaveUp } else { self.verdict }
    }

    fn name(&mut self, unit: ParsedFile<'p>, index: usize, depth: usize) -> Namespace<'p> {
        let name = &unit.outline.names[index];
        let spelling = unit.file.text().get(name.bytes.clone()).unwrap_or_default();
        let owner = match name.origin {
            Origin::Lexical => return self.lexical(unit, name.scope, name.bytes.start, spelling),
            Origin::Binding(id) => return self.binding(unit, &unit.outline.bindings[id]),
            Origin::Member => index.checked_sub(1),
            Origin::MemberOf(owner) => Some(owner),
            Origin::Unknown => None,
        };
        let owner = owner.filter(|_| depth < MAX_ROUTE);
        let owner = owner.map(|owner| self.as_owner(|this| this.name(unit, owner, depth + 1)));
        self.member_or_unknown(owner.unwrap_or(Namespace::Unknown), spelling)
    }

    fn as_owner<T>(&mut self, follow: impl FnOnce(&mut Self) -> T) -> T {
        let judging = std::mem::replace(&mut self.judging, false);
        let namespace = follow(self);
        self.judging = judging;
        namespace
    }

    /// Notes that resolution has passed through `name`, a member of `owner`.
    fn visit(&mut self, name: &str, owner: Namespace) {
        if !self.judging || name != self.symbol.name {
            return;
        }
        self.verdict = self.verdict.max(match (self.symbol.owner, owner) {
            (None, _) => Verdict::Yes,
            (_, Namespace::Unknown) => Verdict::Maybe,
            (Some(wanted), _) if self.is_called(owner, wanted) => Verdict::Yes,
            _ => Verdict::No,
        });
    }

    fn is_called(&self, namespace: Namespace, wanted: &str) -> bool {
        match namespace {
            // A package's name also matches the modules inside it.
            Namespace::Module(path) => {
                let mut modules = path.ancestors().take_while(|above| *above != self.root);
                import_name(path).replace('-', "_") == wanted
                    || modules.any(|module| import_name(module).replace('-', "_") == wanted)
            }
            Namespace::Scope(unit, TOP | EXPORTS) => {
                self.is_called(Namespace::Module(module_of(unit.file)), wanted)
            }
            Namespace::Scope(unit, id) => {
                unit.outline.scopes[id].titles.iter().any(|t| t == wanted)
            }
            Namespace::Named(name) => name == wanted,
            Namespace::Unknown => false,
        }
    }

    fn binding(&mut self, unit: ParsedFile<'p>, binding: &'p Binding) -> Namespace<'p> {
        self.visit(&binding.name, Namespace::Scope(unit, binding.scope));
        match &binding.value {
            Value::Alias(route) => {
                let at = if binding.from == 0 { usize::MAX } else { binding.from };
                self.guarded(route, |this| Some(this.route(unit, binding.written_in, at, route)))
                    .unwrap_or(Namespace::Unknown)
            }
            Value::Container(scope) => Namespace::Scope(unit, *scope),
            Value::Type => Namespace::Named(&binding.name),
            Value::Opaque => Namespace::Unknown,
        }
    }

    fn is_active(&self, route: &Route) -> bool {
        self.active.iter().any(|active| ptr::eq(*active, route))
    }

    fn guarded(
        &mut self,
        route: &'p Route,
        follow: impl FnOnce(&mut Self) -> Option<Namespace<'p>>,
    ) -> Option<Namespace<'p>> {
        self.steps += 1;
        if self.active.len() >= MAX_DEPTH || self.steps > MAX_STEPS {
            self.gave_up = true;
            return None;
        }
        self.active.push(route);
        let namespace = follow(self);
        self.active.pop();
        namespace
    }

    fn route(
        &mut self,
        unit: ParsedFile<'p>,
        scope: ScopeId,
        at: usize,
        route: &'p Route,
    ) -> Namespace<'p> {
        let judging = self.judging;
        let mut namespace = route.module.as_deref().map(|specifier| {
            let mut parts = specifier.rsplit(if self.family == Family::Python { '.' } else { '/' });
            let name = parts.next().unwrap_or_default();
            if route.names.is_empty() {
                self.visit(name, Namespace::Named(parts.next().unwrap_or_default()));
            }
            self.modules
                .find(unit.file, specifier)
                .map_or(Namespace::Named(name), Namespace::Module)
        });
        for (index, name) in route.names.iter().enumerate() {
            self.judging = judging && index + 1 == route.names.len();
            namespace = Some(match namespace {
                Some(owner) => self.member_or_unknown(owner, name),
                None => self.lexical(unit, scope, at, name),
            });
        }
        self.judging = judging;
        namespace.unwrap_or(Namespace::Unknown)
    }
}
