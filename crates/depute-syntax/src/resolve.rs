//! Follows a name through scopes, aliases and modules, to see whether it passes the symbol.

use std::path::Path;
use std::ptr;

use crate::aliases::{DEFAULT_EXPORT, MAX_ROUTE, Route};
use crate::language::Family;
use crate::modules::{Modules, import_name, module_of};
use crate::outline::{Binding, EXPORTS, Origin, Outline, ScopeId, ScopeKind, TOP, Value};
use crate::project::File;
use crate::symbol::{Symbol, holds_word};

/// The longest chain of aliases and glob imports.
const MAX_DEPTH: usize = 64;
/// The most steps spent on one name, since branches and globs multiply.
const MAX_STEPS: usize = 2000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    No,
    /// It has the name, on an object whose type is unknown.
    Maybe,
    Yes,
    /// The name's chain of aliases was too long to follow to the end.
    GaveUp,
}

/// A parsed file.
#[derive(Clone, Copy)]
pub struct Unit<'p> {
    pub file: &'p File,
    pub outline: &'p Outline,
}

/// Something that may have members.
#[derive(Clone, Copy)]
enum Place<'p> {
    Module(&'p Path),
    Scope(Unit<'p>, ScopeId),
    /// Known by name alone, like a module from outside the workspace.
    Named(&'p str),
    Unknown,
}

/// One question about one name.
pub struct Resolver<'p> {
    modules: &'p Modules<'p>,
    root: &'p Path,
    symbol: &'p Symbol<'p>,
    family: Family,
    verdict: Verdict,
    /// False while the `a` of `a.b` is being followed: `a` may be the symbol, but `a.b` is not.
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
    pub fn judge_name(mut self, unit: Unit<'p>, index: usize) -> Verdict {
        self.name(unit, index, 0);
        self.conclude()
    }

    pub fn judge_binding(mut self, unit: Unit<'p>, binding: &'p Binding) -> Verdict {
        self.binding(unit, binding);
        self.conclude()
    }

    fn conclude(self) -> Verdict {
        if self.gave_up && self.verdict == Verdict::No { Verdict::GaveUp } else { self.verdict }
    }

    fn name(&mut self, unit: Unit<'p>, index: usize, depth: usize) -> Place<'p> {
        let name = &unit.outline.names[index];
        let spelling = unit.file.text().get(name.bytes.clone()).unwrap_or_default();
        let owner = match name.origin {
            Origin::Lexical => return self.lexical(unit, name.scope, name.bytes.start, spelling),
            Origin::Binding(id) => return self.binding(unit, &unit.outline.bindings[id]),
            Origin::Member => index.checked_sub(1),
            Origin::Method(receiver) => Some(receiver),
            Origin::Unknown => None,
        };
        let owner = owner.filter(|_| depth < MAX_ROUTE);
        let owner = owner.map(|owner| self.as_owner(|this| this.name(unit, owner, depth + 1)));
        self.member_or_unknown(owner.unwrap_or(Place::Unknown), spelling)
    }

    fn as_owner<T>(&mut self, follow: impl FnOnce(&mut Self) -> T) -> T {
        let judging = std::mem::replace(&mut self.judging, false);
        let place = follow(self);
        self.judging = judging;
        place
    }

    /// Notes that the way leads through `name`, a member of `owner`.
    fn pass(&mut self, name: &str, owner: Place) {
        if !self.judging || name != self.symbol.name {
            return;
        }
        self.verdict = self.verdict.max(match (self.symbol.owner, owner) {
            (None, _) => Verdict::Yes,
            (_, Place::Unknown) => Verdict::Maybe,
            (Some(wanted), _) if self.is_called(owner, wanted) => Verdict::Yes,
            _ => Verdict::No,
        });
    }

    fn is_called(&self, place: Place, wanted: &str) -> bool {
        match place {
            // A package also answers for the modules inside it.
            Place::Module(path) => {
                let mut modules = path.ancestors().take_while(|above| *above != self.root);
                import_name(path).replace('-', "_") == wanted
                    || modules.any(|module| import_name(module).replace('-', "_") == wanted)
            }
            Place::Scope(unit, TOP | EXPORTS) => {
                self.is_called(Place::Module(module_of(unit.file)), wanted)
            }
            Place::Scope(unit, id) => unit.outline.scopes[id].titles.iter().any(|t| t == wanted),
            Place::Named(name) => name == wanted,
            Place::Unknown => false,
        }
    }

    fn binding(&mut self, unit: Unit<'p>, binding: &'p Binding) -> Place<'p> {
        self.pass(&binding.name, Place::Scope(unit, binding.scope));
        match &binding.value {
            Value::Alias(route) => {
                let at = if binding.from == 0 { usize::MAX } else { binding.from };
                self.guarded(route, |this| Some(this.route(unit, binding.written_in, at, route)))
                    .unwrap_or(Place::Unknown)
            }
            Value::Container(scope) => Place::Scope(unit, *scope),
            Value::Type => Place::Named(&binding.name),
            Value::Opaque => Place::Unknown,
        }
    }

    fn is_active(&self, route: &Route) -> bool {
        self.active.iter().any(|active| ptr::eq(*active, route))
    }

    fn guarded(
        &mut self,
        route: &'p Route,
        follow: impl FnOnce(&mut Self) -> Option<Place<'p>>,
    ) -> Option<Place<'p>> {
        self.steps += 1;
        if self.active.len() >= MAX_DEPTH || self.steps > MAX_STEPS {
            self.gave_up = true;
            return None;
        }
        self.active.push(route);
        let place = follow(self);
        self.active.pop();
        place
    }

    fn route(&mut self, unit: Unit<'p>, scope: ScopeId, at: usize, route: &'p Route) -> Place<'p> {
        let judging = self.judging;
        let mut place = route.module.as_deref().map(|specifier| {
            let mut parts = specifier.rsplit(if self.family == Family::Python { '.' } else { '/' });
            let name = parts.next().unwrap_or_default();
            if route.names.is_empty() {
                self.pass(name, Place::Named(parts.next().unwrap_or_default()));
            }
            self.modules.find(unit.file, specifier).map_or(Place::Named(name), Place::Module)
        });
        for (index, name) in route.names.iter().enumerate() {
            self.judging = judging && index + 1 == route.names.len();
            place = Some(match place {
                Some(owner) => self.member_or_unknown(owner, name),
                None => self.lexical(unit, scope, at, name),
            });
        }
        self.judging = judging;
        place.unwrap_or(Place::Unknown)
    }

    /// What `name` means at offset `at` of `scope`.
    fn lexical(
        &mut self,
        unit: Unit<'p>,
        scope: ScopeId,
        mut at: usize,
        name: &'p str,
    ) -> Place<'p> {
        if let Some(place) = self.keyword(unit, scope, name) {
            return place;
        }
        for id in unit.outline.enclosing(scope) {
            let kind = unit.outline.scopes[id].kind;
            let sees_class =
                self.family == Family::ByName || (self.family == Family::Python && id == scope);
            if (kind != ScopeKind::Class || sees_class)
                && let Some(place) = self.in_scope(unit, id, at, name)
            {
                return place;
            }
            // A function may run after everything around it.
            if kind == ScopeKind::Function {
                at = usize::MAX;
            }
        }
        let module = module_of(unit.file);
        let elsewhere = match self.family {
            Family::Go => self.member(Place::Module(module), name),
            Family::Rust => (self.modules.child(Family::Rust, module, name))
                .or_else(|| self.modules.find(unit.file, name))
                .map(Place::Module),
            Family::ByName
                if !name.starts_with(char::is_uppercase) || !name.contains(char::is_lowercase) =>
            {
                Some(self.member_or_unknown(Place::Unknown, name))
            }
            _ => None,
        };
        elsewhere.unwrap_or_else(|| {
            let may_be_inherited = self.family == Family::ByName;
            self.pass(name, if may_be_inherited { Place::Unknown } else { Place::Named("") });
            Place::Named(name)
        })
    }

    fn keyword(&self, unit: Unit<'p>, scope: ScopeId, name: &str) -> Option<Place<'p>> {
        let module = || unit.outline.nearest(scope, ScopeKind::Module);
        let class = || unit.outline.nearest(scope, ScopeKind::Class);
        let found = |id: Option<ScopeId>| match id {
            Some(TOP) => Place::Module(module_of(unit.file)),
            Some(id) => Place::Scope(unit, id),
            None => Place::Unknown,
        };
        Some(match (self.family, name) {
            (Family::Rust, "crate") => Place::Module(self.modules.crate_root(unit.file)),
            (Family::Rust, "super") => parent_module(found(module())),
            (Family::Rust, "self" | "Self") => found(class().or_else(module)),
            (Family::Python, "self" | "cls") | (Family::Script | Family::ByName, "this") => {
                found(class())
            }
            (Family::Script | Family::ByName, "super") => Place::Unknown,
            _ => return None,
        })
    }

    /// Follows each binding of `name` in `scope` that may hold at `at`, or else its glob imports.
    fn in_scope(
        &mut self,
        unit: Unit<'p>,
        id: ScopeId,
        at: usize,
        name: &'p str,
    ) -> Option<Place<'p>> {
        let scope = &unit.outline.scopes[id];
        // Outside Python, the order of a module's items does not matter.
        let at = if scope.is_local() || self.family == Family::Python { at } else { usize::MAX };
        let mut found = None;
        for &binding in scope.bound.get(name).into_iter().flatten().rev() {
            let binding = &unit.outline.bindings[binding];
            if binding.from > at || matches!(&binding.value, Value::Alias(r) if self.is_active(r)) {
                continue;
            }
            let place = self.binding(unit, binding);
            if matches!(found, None | Some(Place::Unknown)) {
                found = Some(place);
            }
            if !binding.conditional || self.gave_up {
                break;
            }
        }
        if self.family == Family::Rust && matches!(found, Some(Place::Unknown)) && id == TOP {
            // `mod name;`
            let child = self.modules.child(Family::Rust, module_of(unit.file), name);
            return child.map(Place::Module).or(found);
        }
        found.or_else(|| {
            scope.globs.iter().rev().find_map(|glob| self.in_glob(unit, id, glob, name))
        })
    }

    fn in_glob(
        &mut self,
        unit: Unit<'p>,
        scope: ScopeId,
        glob: &'p Route,
        name: &'p str,
    ) -> Option<Place<'p>> {
        // A Rust glob's own path is not looked up through the globs beside it.
        let mut siblings = unit.outline.scopes[scope].globs.iter();
        if name == DEFAULT_EXPORT || siblings.any(|sibling| self.is_active(sibling)) {
            return None;
        }
        self.guarded(glob, |this| {
            match this.as_owner(|this| this.route(unit, scope, usize::MAX, glob)) {
                Place::Named(_) | Place::Unknown => None,
                module => this.member(module, name),
            }
        })
    }

    fn member_or_unknown(&mut self, owner: Place<'p>, name: &'p str) -> Place<'p> {
        let found = self.member(owner, name);
        if self.family == Family::Script && name == DEFAULT_EXPORT {
            // With CommonJS, the default export is the module.
            return found.filter(|place| !matches!(place, Place::Unknown)).unwrap_or(owner);
        }
        found.unwrap_or_else(|| {
            self.pass(name, owner);
            match owner {
                // It may be inherited.
                Place::Scope(..) => self.pass(name, Place::Unknown),
                Place::Named(_) => return Place::Named(name),
                Place::Module(_) | Place::Unknown => {}
            }
            Place::Unknown
        })
    }

    fn member(&mut self, owner: Place<'p>, name: &'p str) -> Option<Place<'p>> {
        match owner {
            _ if self.family == Family::Rust && name == "super" => Some(parent_module(owner)),
            Place::Scope(unit, scope) => self.in_scope(unit, scope, usize::MAX, name),
            Place::Module(module) => self.in_module(module, name),
            Place::Named(_) | Place::Unknown => None,
        }
    }

    fn in_module(&mut self, module: &'p Path, name: &'p str) -> Option<Place<'p>> {
        let passes_names_on: &[&str] = match self.family {
            Family::Python => &["import *"],
            Family::Script => &["export *", "export =", "module.exports"],
            Family::Rust => &["::*", " *,", " *}"],
            Family::Go | Family::ByName => &[],
        };
        for &file in self.modules.files(self.family, module) {
            let may_bind = file.is_parsed()
                || holds_word(file.text(), name)
                || passes_names_on.iter().any(|sign| file.text().contains(sign));
            if may_bind && let Some(outline) = file.outline() {
                let mut find =
                    |scope| self.in_scope(Unit { file, outline }, scope, usize::MAX, name);
                if let Some(place) = find(EXPORTS).or_else(|| find(TOP)) {
                    return Some(place);
                }
            }
        }
        let nests = matches!(self.family, Family::Python | Family::Rust);
        let child = self.modules.child(self.family, module, name).filter(|_| nests)?;
        self.pass(name, Place::Module(module));
        Some(Place::Module(child))
    }
}

/// What Rust's `super` means in `module`.
fn parent_module(module: Place) -> Place {
    match module {
        Place::Module(path) => path.parent().map_or(Place::Unknown, Place::Module),
        Place::Scope(unit, id) => {
            let outer = unit.outline.scopes[id].parent.unwrap_or(TOP);
            match unit.outline.nearest(outer, ScopeKind::Module) {
                Some(TOP) | None => Place::Module(module_of(unit.file)),
                Some(parent) => Place::Scope(unit, parent),
            }
        }
        Place::Named(_) | Place::Unknown => Place::Unknown,
    }
}
