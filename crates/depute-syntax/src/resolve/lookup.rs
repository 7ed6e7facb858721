//! Each language's rules for finding a name in a scope, a class or a module.

use std::path::Path;

use super::{Entity, ParsedFile, Resolver};
use crate::aliases::{DEFAULT_EXPORT, Route};
use crate::language::Family;
use crate::modules::module_of;
use crate::outline::{EXPORTS, ScopeId, ScopeKind, TOP, Value};
use crate::symbol::holds_word;

impl<'p> Resolver<'p> {
    /// Resolves `name` at offset `at` of `scope`.
    pub(super) fn lexical(
        &mut self,
        unit: ParsedFile<'p>,
        scope: ScopeId,
        mut at: usize,
        name: &'p str,
    ) -> Entity<'p> {
        if let Some(entity) = self.keyword(unit, scope, name) {
            return entity;
        }
        for id in unit.outline.enclosing(scope) {
            let kind = unit.outline.scopes[id].kind;
            let sees_class =
                self.family == Family::ByName || (self.family == Family::Python && id == scope);
            if (kind != ScopeKind::Class || sees_class)
                && let Some(entity) = self.in_scope(unit, id, at, name)
            {
                return entity;
            }
            // A function may run after all the code around it, so later outer bindings count too.
            if kind == ScopeKind::Function {
                at = usize::MAX;
            }
        }
        let module = module_of(unit.file);
        let elsewhere = match self.family {
            Family::Go => self.member(Entity::Module(module), name),
            Family::Rust => (self.modules.child(Family::Rust, module, name))
                .or_else(|| self.modules.find(unit.file, name))
                .map(Entity::Module),
            Family::ByName
                if !name.starts_with(char::is_uppercase) || !name.contains(char::is_lowercase) =>
            {
                Some(self.member_or_unknown(Entity::Unknown, name))
            }
            _ => None,
        };
        elsewhere.unwrap_or_else(|| {
            let may_be_inherited = self.family == Family::ByName;
            self.visit(name, if may_be_inherited { Entity::Unknown } else { Entity::Named("") });
            Entity::Named(name)
        })
    }

    fn keyword(&self, unit: ParsedFile<'p>, scope: ScopeId, name: &str) -> Option<Entity<'p>> {
        let module = || unit.outline.nearest(scope, ScopeKind::Module);
        let class = || unit.outline.nearest(scope, ScopeKind::Class);
        let found = |id: Option<ScopeId>| match id {
            Some(TOP) => Entity::Module(module_of(unit.file)),
            Some(id) => Entity::Scope(unit, id),
            None => Entity::Unknown,
        };
        Some(match (self.family, name) {
            (Family::Rust, "crate") => Entity::Module(self.modules.crate_root(unit.file)),
            (Family::Rust, "super") => parent_module(found(module())),
            (Family::Rust, "self" | "Self") => found(class().or_else(module)),
            (Family::Python, "self" | "cls") | (Family::Script | Family::ByName, "this") => {
                found(class())
            }
            (Family::Script | Family::ByName, "super") => Entity::Unknown,
            _ => return None,
        })
    }

    /// Follows each binding of `name` in `scope` that may hold at `at`, or else its glob imports.
    fn in_scope(
        &mut self,
        unit: ParsedFile<'p>,
        id: ScopeId,
        at: usize,
        name: &'p str,
    ) -> Option<Entity<'p>> {
        let scope = &unit.outline.scopes[id];
        // Outside Python, the order of a module's items does not matter.
        let at = if scope.is_local() || self.family == Family::Python { at } else { usize::MAX };
        let mut found = None;
        for &binding in scope.bound.get(name).into_iter().flatten().rev() {
            let binding = &unit.outline.bindings[binding];
            if binding.from > at || matches!(&binding.value, Value::Alias(r) if self.is_active(r)) {
                continue;
            }
            let entity = self.binding(unit, binding);
            if matches!(found, None | Some(Entity::Unknown)) {
                found = Some(entity);
            }
            if !binding.conditional || self.gave_up {
                break;
            }
        }
        if self.family == Family::Rust && matches!(found, Some(Entity::Unknown)) && id == TOP {
            // The binding may be a `mod name;`, whose items are in another file.
            let child = self.modules.child(Family::Rust, module_of(unit.file), name);
            return child.map(Entity::Module).or(found);
        }
        found.or_else(|| {
            scope.globs.iter().rev().find_map(|glob| self.in_glob(unit, id, glob, name))
        })
    }

    fn in_glob(
        &mut self,
        unit: ParsedFile<'p>,
        scope: ScopeId,
        glob: &'p Route,
        name: &'p str,
    ) -> Option<Entity<'p>> {
        // A Rust glob's own path is not looked up through the globs beside it.
        let mut siblings = unit.outline.scopes[scope].globs.iter();
        if name == DEFAULT_EXPORT || siblings.any(|sibling| self.is_active(sibling)) {
            return None;
        }
        self.guarded(glob, |this| {
            match this.as_owner(|this| this.route(unit, scope, usize::MAX, glob)) {
                Entity::Named(_) | Entity::Unknown => None,
                module => this.member(module, name),
            }
        })
    }

    pub(super) fn member_or_unknown(&mut self, owner: Entity<'p>, name: &'p str) -> Entity<'p> {
        let found = self.member(owner, name);
        if self.family == Family::Script && name == DEFAULT_EXPORT {
            // With CommonJS, the default export is the module.
            return found.filter(|entity| !matches!(entity, Entity::Unknown)).unwrap_or(owner);
        }
        found.unwrap_or_else(|| {
            self.visit(name, owner);
            match owner {
                // The member may be inherited.
                Entity::Scope(..) => self.visit(name, Entity::Unknown),
                Entity::Named(_) => return Entity::Named(name),
                Entity::Module(_) | Entity::Unknown => {}
            }
            Entity::Unknown
        })
    }

    fn member(&mut self, owner: Entity<'p>, name: &'p str) -> Option<Entity<'p>> {
        match owner {
            _ if self.family == Family::Rust && name == "super" => Some(parent_module(owner)),
            Entity::Scope(unit, scope) => self.in_scope(unit, scope, usize::MAX, name),
            Entity::Module(module) => self.in_module(module, name),
            Entity::Named(_) | Entity::Unknown => None,
        }
    }

    fn in_module(&mut self, module: &'p Path, name: &'p str) -> Option<Entity<'p>> {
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
                    |scope| self.in_scope(ParsedFile { file, outline }, scope, usize::MAX, name);
                if let Some(entity) = find(EXPORTS).or_else(|| find(TOP)) {
                    return Some(entity);
                }
            }
        }
        let nests = matches!(self.family, Family::Python | Family::Rust);
        let child = self.modules.child(self.family, module, name).filter(|_| nests)?;
        self.visit(name, Entity::Module(module));
        Some(Entity::Module(child))
    }
}

/// What Rust's `super` means in `module`.
fn parent_module(module: Entity) -> Entity {
    match module {
        Entity::Module(path) => path.parent().map_or(Entity::Unknown, Entity::Module),
        Entity::Scope(unit, id) => {
            let outer = unit.outline.scopes[id].parent.unwrap_or(TOP);
            match unit.outline.nearest(outer, ScopeKind::Module) {
                Some(TOP) | None => Entity::Module(module_of(unit.file)),
                Some(parent) => Entity::Scope(unit, parent),
            }
        }
        Entity::Named(_) | Entity::Unknown => Entity::Unknown,
    }
}
