//! JavaScript and TypeScript, with ES modules and CommonJS.

use tree_sitter::Node;

use super::{Alias, DEFAULT_EXPORT, Route, Site, assignment, children, last_name, text, unquoted};

pub fn aliases(node: Node, parent: Node, source: &str) -> Option<Vec<Alias>> {
    let field = |name| node.child_by_field_name(name);
    let (target, value, site) = match node.kind() {
        "import_statement" => return imports(node, source),
        "export_statement" => return exports(node, source),
        "variable_declarator" => {
            let is_var = parent.kind() == "variable_declaration";
            (field("name")?, field("value")?, if is_var { Site::Function } else { Site::Here })
        }
        "type_alias_declaration" | "public_field_definition" => {
            (field("name")?, field("value")?, Site::Here)
        }
        "field_definition" => (field("property")?, field("value")?, Site::Here),
        "assignment_expression" => (field("left")?, field("right")?, Site::Declared),
        _ => return None,
    };
    if target.kind() == "object_pattern" {
        return Some(destructured(target, &Route::of(value, source)?, site, source));
    }
    let target_names = Route::of(target, source)?.names;
    match target_names.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["module", "exports"] => default_export(value, source),
        ["module", "exports", _] | ["exports", _] => {
            let route = value_route(value, source)?;
            Some(vec![Alias::new(last_name(target), route, Site::Exports, source)])
        }
        _ => Some(vec![assignment(target, value, site, source)?]),
    }
}

/// Export lists and declarations that only `require` count as imports.
pub fn is_import(node: Node, source: &str) -> bool {
    let parts = children(node);
    if node.kind() == "export_statement" {
        return node.child_by_field_name("source").is_some()
            || parts.iter().any(|part| part.kind() == "export_clause");
    }
    let loaded = |part: &Node| Route::of(part.child_by_field_name("value")?, source)?.module;
    !parts.is_empty() && parts.iter().all(|part| loaded(part).is_some())
}

/// The value of `require("m")` or `import("m")`.
pub fn loaded_module(call: Node, source: &str) -> Option<Route> {
    let specifier = call.child_by_field_name("arguments")?.named_child(0)?;
    let module = || Route::module(unquoted(specifier, source));
    match (text(call.child_by_field_name("function")?, source), specifier.kind()) {
        ("require", "string") => Some(module().then(DEFAULT_EXPORT)),
        ("import", "string") => Some(module()),
        _ => None,
    }
}

fn imports(statement: Node, source: &str) -> Option<Vec<Alias>> {
    let clause = children(statement).into_iter().next()?;
    let specifier = [statement, clause].iter().find_map(|n| n.child_by_field_name("source"))?;
    let module = Route::module(unquoted(specifier, source));
    let mut found = Vec::new();
    for part in children(clause) {
        let bind = |name, route| Alias::new(name, route, Site::Here, source);
        match part.kind() {
            "identifier" => found.push(bind(part, module.then(DEFAULT_EXPORT))),
            "namespace_import" => found.push(bind(last_name(part), module.clone())),
            "named_imports" => found.extend(specifiers(part, &module, Site::Here, source)),
            _ => {}
        }
    }
    Some(found)
}

fn exports(statement: Node, source: &str) -> Option<Vec<Alias>> {
    let specifier = statement.child_by_field_name("source");
    let from = specifier.map(|module| Route::module(unquoted(module, source))).unwrap_or_default();
    let last = children(statement).into_iter().rfind(|part| Some(*part) != specifier);
    let Some(exported) = last else { return Some(vec![Alias::glob(from)]) };
    match exported.kind() {
        "export_clause" => Some(specifiers(exported, &from, Site::Exports, source)),
        "namespace_export" => {
            Some(vec![Alias::new(last_name(exported), from, Site::Exports, source)])
        }
        _ if statement
            .children(&mut statement.walk())
            .any(|t| matches!(t.kind(), "default" | "=")) =>
        {
            default_export(exported, source)
        }
        _ => None,
    }
}

/// Reads a list such as `{ a, b as c }`.
fn specifiers(list: Node, from: &Route, site: Site, source: &str) -> Vec<Alias> {
    let alias = |item: Node| {
        let name = item.child_by_field_name("name")?;
        let route = from.then(unquoted(name, source));
        Some(Alias::import(name, item.child_by_field_name("alias"), route, site, source))
    };
    children(list).into_iter().filter_map(alias).collect()
}

/// Reads a pattern such as `{ a, b: c } = object`.
fn destructured(pattern: Node, object: &Route, site: Site, source: &str) -> Vec<Alias> {
    let alias = |part: Node| {
        let (key, renamed) = match part.kind() {
            "shorthand_property_identifier_pattern" => (part, None),
            "pair_pattern" => (part.child_by_field_name("key")?, part.child_by_field_name("value")),
            _ => return None,
        };
        let route = object.then(unquoted(key, source));
        let is_flat = renamed.is_none_or(|name| name.kind() == "identifier");
        is_flat.then(|| Alias::import(key, renamed, route, site, source))
    };
    children(pattern).into_iter().filter_map(alias).collect()
}

/// An exported object literal exports each of its members.
fn default_export(value: Node, source: &str) -> Option<Vec<Alias>> {
    if value.kind() != "object" {
        let route = value_route(value, source)?;
        return Some(vec![Alias::unspelled(DEFAULT_EXPORT, route, Site::Exports)]);
    }
    let member = |part: Node| {
        let (key, value) = match part.kind() {
            "shorthand_property_identifier" => (part, part),
            "pair" => (part.child_by_field_name("key")?, part.child_by_field_name("value")?),
            "spread_element" => return Some(Alias::glob(Route::of(last_name(part), source)?)),
            _ => return None,
        };
        Some(Alias::new(key, Route::of(value, source)?, Site::Exports, source))
    };
    Some(children(value).into_iter().filter_map(member).collect())
}

/// A path, or the name of a function or class that is defined on the spot.
fn value_route(value: Node, source: &str) -> Option<Route> {
    Route::of(value.child_by_field_name("name").unwrap_or(value), source)
}
