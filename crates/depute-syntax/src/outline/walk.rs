//! Walks a tree once, with an explicit stack so that deep nesting cannot overflow the thread's.

use std::collections::HashMap;

use tree_sitter::{Node, Tree};

use super::grammar::{self, Role};
use super::lines::Mark;
use super::{
    Binding, BindingId, EXPORTS, Name, Origin, Outline, Scope, ScopeId, ScopeKind, TOP, Value,
};
use crate::Kind;
use crate::aliases::{self, Alias, Site, text};
use crate::language::Family;

/// What a node hands down to its children.
#[derive(Clone, Copy)]
struct Frame<'t> {
    node: Node<'t>,
    kind: &'t str,
    role: Role,
    /// The scope that the node stands in.
    outer: ScopeId,
    /// The scope of the node's children.
    inner: ScopeId,
    /// The offset from which a variable that is bound below this node applies.
    bound_from: usize,
    conditional: bool,
    in_import: bool,
    in_string: bool,
}

struct Walk<'t> {
    source: &'t str,
    family: Family,
    outline: Outline,
    /// The offsets of names further on that belong to an alias which is already recorded.
    aliased: HashMap<usize, BindingId>,
    /// The last two tokens, newest first.
    recent: [&'t str; 2],
}

pub fn outline(tree: &Tree, source: &str, family: Family) -> Outline {
    let scopes = [None, Some(TOP)].map(|parent| Scope::new(ScopeKind::Module, parent, Vec::new()));
    let outline = Outline {
        scopes: scopes.into(),
        has_errors: tree.root_node().has_error(),
        ..Outline::default()
    };
    let mut walk = Walk { source, family, outline, aliased: HashMap::new(), recent: [""; 2] };
    let mut cursor = tree.walk();
    let mut stack = vec![Frame {
        node: cursor.node(),
        kind: "",
        role: Role::Plain,
        outer: TOP,
        inner: TOP,
        bound_from: 0,
        conditional: false,
        in_import: false,
        in_string: false,
    }];
    while let Some(parent) = stack.last() {
        let frame = walk.enter(cursor.node(), cursor.field_name().unwrap_or_default(), parent);
        let is_atom = frame.kind.ends_with("comment") || frame.kind == "string_content";
        if !is_atom && cursor.goto_first_child() {
            stack.push(frame);
            continue;
        }
        walk.token(&frame, parent);
        while !cursor.goto_next_sibling() && stack.pop().is_some() {
            cursor.goto_parent();
        }
    }
    walk.outline
}

impl<'t> Walk<'t> {
    fn enter(&mut self, node: Node<'t>, field: &str, parent: &Frame<'t>) -> Frame<'t> {
        let kind = node.kind();
        let mut frame = Frame { node, kind, role: Role::Plain, outer: parent.inner, ..*parent };
        if !node.is_named() {
            return frame;
        }
        if let Some(role) = self.role_given(parent, field) {
            frame.role = role;
            // In `let f = f()`, the call still means the earlier `f`.
            let value =
                || ["value", "right"].iter().find_map(|f| parent.node.child_by_field_name(f));
            let follows_value = role == Role::Bound
                && !field.is_empty()
                && !matches!(parent.kind, "for_in_clause" | "match_arm");
            frame.bound_from = follows_value.then(value).flatten().map_or(0, |v| v.end_byte());
        } else if grammar::passes_on(parent.role, parent.kind, field)
            // Java's `new a.B()` has no field to tell the last name by.
            || (parent.kind == "scoped_type_identifier" && node.end_byte() == parent.node.end_byte())
        {
            frame.role = parent.role;
        }

        let is_namespace_body = parent.kind == "internal_module";
        if let Some(scope) = grammar::scope_opened(self.family, kind).filter(|_| !is_namespace_body)
        {
            frame.inner = self.outline.scopes.len();
            frame.conditional = false;
            let titles = self.titles(node, scope, parent);
            self.outline.scopes.push(Scope::new(scope, Some(frame.outer), titles));
        }
        frame.conditional |= grammar::is_branch(kind);

        if !frame.in_import && aliases::is_import(node, self.source) {
            frame.in_import = true;
            self.outline.regions.push((node.byte_range(), Kind::Import));
            self.outline.lines.mark(node, Mark::WithinImport);
        }
        if kind.ends_with("comment") {
            self.outline.regions.push((node.byte_range(), Kind::Comment));
        } else if grammar::is_string(kind) && !frame.in_import {
            frame.in_string = true;
            self.outline.regions.push((node.byte_range(), Kind::String));
        } else if grammar::is_interpolation(kind) {
            frame.in_string = false;
        }
        for alias in aliases::made_by(self.family, node, parent.node, self.source) {
            self.record_alias(alias, &frame);
        }
        frame
    }

    fn role_given(&self, parent: &Frame, field: &str) -> Option<Role> {
        if field == "name" && grammar::is_specifier(parent.kind) {
            return parent.node.child_by_field_name("body").map(|_| Role::Defined);
        }
        grammar::role_given(self.family, parent.kind, field)
    }

    fn titles(&self, node: Node, scope: ScopeKind, parent: &Frame) -> Vec<String> {
        if !matches!(scope, ScopeKind::Class | ScopeKind::Module) {
            return Vec::new();
        }
        // An object literal goes by the name of its variable.
        let named = if parent.kind == "variable_declarator" { parent.node } else { node };
        let fields: &[&str] =
            if node.kind() == "impl_item" { &["type", "trait"] } else { &["name"] };
        let names = fields.iter().filter_map(|field| named.child_by_field_name(field));
        names.filter_map(|name| aliases::Route::of(name, self.source)?.names.pop()).collect()
    }

    fn record_alias(&mut self, alias: Alias, frame: &Frame) {
        let (outline, here) = (&self.outline, frame.inner);
        let scope = match alias.site {
            Site::Here => Some(here),
            Site::Function => outline.nearest(here, ScopeKind::Function).or(Some(TOP)),
            Site::Class => outline.nearest(here, ScopeKind::Class),
            Site::Exports => Some(EXPORTS),
            Site::Declared => outline
                .enclosing(here)
                .find(|&id| outline.scopes[id].bound.contains_key(&alias.name))
                .or(Some(TOP)),
            Site::Glob => return self.outline.scopes[here].globs.push(alias.route),
        };
        let Some(scope) = scope else { return };
        let imports_are_private = matches!(self.family, Family::Script | Family::Go);
        let is_private = frame.in_import && imports_are_private && scope != EXPORTS;
        let id = self.bind(Binding {
            name: alias.name,
            value: Value::Alias(alias.route),
            scope,
            written_in: here,
            from: if frame.in_import && self.family == Family::Rust {
                0
            } else {
                frame.node.end_byte()
            },
            conditional: frame.conditional || scope != here,
            shared: !is_private && !outline.scopes[scope].is_local(),
        });
        self.aliased.extend(alias.spelled_at.into_iter().map(|offset| (offset, id)));
    }

    fn bind(&mut self, binding: Binding) -> BindingId {
        let id = self.outline.bindings.len();
        self.outline.scopes[binding.scope].bound.entry(binding.name.clone()).or_default().push(id);
        self.outline.bindings.push(binding);
        id
    }

    fn token(&mut self, frame: &Frame<'t>, parent: &Frame<'t>) {
        let spelling = text(frame.node, self.source);
        if frame.kind.ends_with("comment") {
            return self.outline.lines.mark(frame.node, Mark::Comment);
        }
        let is_name = frame.node.is_named() && grammar::is_name(frame.kind);
        let mark = if frame.in_string {
            Mark::String
        } else if is_name && !spelling.is_empty() {
            self.name(frame, parent)
        } else if frame.in_import && !spelling.trim().is_empty() {
            Mark::Import
        } else if spelling.contains(char::is_alphanumeric) {
            Mark::Code
        } else {
            Mark::Punctuation
        };
        self.outline.lines.mark(frame.node, mark);
        self.recent = [if is_name { "identifier" } else { frame.kind }, self.recent[0]];
    }

    fn name(&mut self, frame: &Frame, parent: &Frame) -> Mark {
        let spelling = text(frame.node, self.source);
        let role = match frame.role {
            _ if matches!(parent.kind, "token_tree" | "ERROR") => self.role_by_tokens(frame.node),
            // In a Rust pattern, a capital letter means a constant or a variant.
            Role::Bound
                if self.family == Family::Rust && spelling.starts_with(char::is_uppercase) =>
            {
                Role::Plain
            }
            role => role,
        };
        let mark = match role {
            _ if frame.in_import => Mark::Import,
            Role::Callee => Mark::Call,
            Role::Defined => Mark::Definition,
            Role::Bound if !self.outline.scopes[frame.outer].is_local() => Mark::Variable,
            _ => Mark::Code,
        };
        let origin = self.origin(frame, parent, role);
        let bytes = frame.node.byte_range();
        self.outline.names.push(Name { bytes, kind: mark.kind(), scope: frame.outer, origin });
        mark
    }

    /// Guesses a name's role in macro arguments and broken code, which have tokens but no syntax.
    fn role_by_tokens(&self, name: Node) -> Role {
        let rest = self.source.get(name.end_byte()..).unwrap_or_default().trim_start();
        let after_turbofish = rest.strip_prefix("::<").and_then(|types| {
            let mut depth = 1;
            let close = types.bytes().take(500).position(|byte| {
                depth += i32::from(byte == b'<') - i32::from(byte == b'>');
                depth == 0
            })?;
            types.get(close + 1..)
        });
        let rest = after_turbofish.or(rest.strip_prefix('!')).unwrap_or(rest);
        match self.recent[0] {
            "fn" | "def" | "func" | "function" | "class" | "struct" | "enum" | "trait" => {
                Role::Defined
            }
            _ if rest.starts_with('(') => Role::Callee,
            _ => Role::Plain,
        }
    }

    fn origin(&mut self, frame: &Frame, parent: &Frame, role: Role) -> Origin {
        if let Some(id) = self.aliased.remove(&frame.node.start_byte()) {
            return Origin::Binding(id);
        }
        let follows_dot = matches!(self.recent[0], "." | "::" | "?.")
            || (self.recent[0] == "->" && self.family == Family::ByName);
        if frame.in_import || role == Role::Label {
            return Origin::Unknown;
        }
        if follows_dot {
            return match self.recent[1] {
                "identifier" => Origin::Member,
                _ => self.generic_owner(parent.node).map_or(Origin::Unknown, Origin::MemberOf),
            };
        }
        let (scope, from, value) = match role {
            Role::Defined if self.family == Family::Go && parent.kind == "method_declaration" => {
                return self.go_receiver(parent.node).map_or(Origin::Unknown, Origin::MemberOf);
            }
            Role::Defined => (parent.outer, 0, self.defined_value(parent)),
            Role::Bound => (frame.outer, frame.bound_from, Value::Opaque),
            _ if grammar::is_field_name(frame.kind) => return Origin::Unknown,
            _ => return Origin::Lexical,
        };
        Origin::Binding(self.bind(Binding {
            name: text(frame.node, self.source).into(),
            value,
            scope,
            written_in: scope,
            from,
            // Rust keeps `mod f;` and `fn f` apart, so neither hides the other.
            conditional: frame.conditional
                || (role == Role::Defined && self.family != Family::Python),
            shared: false,
        }))
    }

    fn defined_value(&self, definition: &Frame) -> Value {
        let has_members = definition.inner != definition.outer
            && !self.outline.scopes[definition.inner].is_local()
            && definition.node.child_by_field_name("body").is_some();
        match definition.kind {
            kind if grammar::is_type_definition(kind) => Value::Type,
            _ if has_members => Value::Container(definition.inner),
            _ => Value::Opaque,
        }
    }

    /// Finds the `T` of `T::<U>::name`.
    fn generic_owner(&self, path: Node) -> Option<usize> {
        let end = path.child_by_field_name("path")?.child_by_field_name("type")?.end_byte();
        self.outline.names.binary_search_by_key(&end, |name| name.bytes.end).ok()
    }

    /// Finds the `T` of `func (t *T[K]) name()`.
    fn go_receiver(&self, method: Node) -> Option<usize> {
        let receiver = method.child_by_field_name("receiver")?.named_child(0)?;
        let start = receiver.child_by_field_name("type")?.start_byte();
        let index = self.outline.names.partition_point(|name| name.bytes.start < start);
        (index < self.outline.names.len()).then_some(index)
    }
}
