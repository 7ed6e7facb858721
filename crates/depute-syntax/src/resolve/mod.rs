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
enum Entity<'p> {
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
        let (verdict, judging, active) = (Verdict::No, true, Vec::new());
        Self { modules, root, symbol, family, verdict, judging, active, steps: 0, gave_up: false }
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

    fn name(&mut self, unit: ParsedFile<'p>, index: usize, depth: usize) -> Entity<'p> {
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
        self.member_or_unknown(owner.unwrap_or(Entity::Unknown), spelling)
    }

    fn as_owner<T>(&mut self, follow: impl FnOnce(&mut Self) -> T) -> T {
        let judging = std::mem::replace(&mut self.judging, false);
        let entity = follow(self);
        self.judging = judging;
        entity
    }

    /// Notes that resolution has passed through `name`, a member of `owner`.
    fn visit(&mut self, name: &str, owner: Entity) {
        if !self.judging || name != self.symbol.name {
            return;
        }
        self.verdict = self.verdict.max(match (self.symbol.owner, owner) {
            (None, _) => Verdict::Yes,
            (_, Entity::Unknown) => Verdict::Maybe,
            (Some(wanted), _) if self.is_called(owner, wanted) => Verdict::Yes,
            _ => Verdict::No,
        });
    }

    fn is_called(&self, entity: Entity, wanted: &str) -> bool {
        match entity {
            // A package's name also matches the modules inside it.
            Entity::Module(path) => {
                let mut modules = path.ancestors().take_while(|above| *above != self.root);
                import_name(path).replace('-', "_") == wanted
                    || modules.any(|module| import_name(module).replace('-', "_") == wanted)
            }
            Entity::Scope(unit, TOP | EXPORTS) => {
                self.is_called(Entity::Module(module_of(unit.file)), wanted)
            }
            Entity::Scope(unit, id) => unit.outline.scopes[id].titles.iter().any(|t| t == wanted),
            Entity::Named(name) => name == wanted,
            Entity::Unknown => false,
        }
    }

    fn binding(&mut self, unit: ParsedFile<'p>, binding: &'p Binding) -> Entity<'p> {
        self.visit(&binding.name, Entity::Scope(unit, binding.scope));
        match &binding.value {
            Value::Alias(route) => {
                let at = if binding.from == 0 { usize::MAX } else { binding.from };
                self.guarded(route, |this| Some(this.route(unit, binding.written_in, at, route)))
                    .unwrap_or(Entity::Unknown)
            }
            Value::Container(scope) => Entity::Scope(unit, *scope),
            Value::Type => Entity::Named(&binding.name),
            Value::Opaque => Entity::Unknown,
        }
    }

    fn is_active(&self, route: &Route) -> bool {
        self.active.iter().any(|active| ptr::eq(*active, route))
    }

    fn guarded(
        &mut self,
        route: &'p Route,
        follow: impl FnOnce(&mut Self) -> Option<Entity<'p>>,
    ) -> Option<Entity<'p>> {
        self.steps += 1;
        if self.active.len() >= MAX_DEPTH || self.steps > MAX_STEPS {
            self.gave_up = true;
            return None;
        }
        self.active.push(route);
        let entity = follow(self);
        self.active.pop();
        entity
    }

    fn route(
        &mut self,
        unit: ParsedFile<'p>,
        scope: ScopeId,
        at: usize,
        route: &'p Route,
    ) -> Entity<'p> {
        let judging = self.judging;
        let mut entity = route.module.as_deref().map(|specifier| {
            let mut parts = specifier.rsplit(if self.family == Family::Python { '.' } else { '/' });
            let name = parts.next().unwrap_or_default();
            if route.names.is_empty() {
                self.visit(name, Entity::Named(parts.next().unwrap_or_default()));
            }
            self.modules.find(unit.file, specifier).map_or(Entity::Named(name), Entity::Module)
        });
        for (index, name) in route.names.iter().enumerate() {
            self.judging = judging && index + 1 == route.names.len();
            entity = Some(match entity {
                Some(owner) => self.member_or_unknown(owner, name),
                None => self.lexical(unit, scope, at, name),
            });
        }
        self.judging = judging;
        entity.unwrap_or(Entity::Unknown)
    }
}
