use tree_sitter::Node;

use super::{Alias, MAX_ROUTE, Route, Site, assignment, children, last_name, text};

pub fn aliases(node: Node, source: &str) -> Option<Vec<Alias>> {
    let (target, value, site) = match node.kind() {
        "use_declaration" => return Some(uses(node.child_by_field_name("argument")?, source)),
        "extern_crate_declaration" => ("alias", "name", Site::Here),
        "let_declaration" => ("pattern", "value", Site::Here),
        "const_item" | "static_item" => ("name", "value", Site::Here),
        "type_item" => ("name", "type", Site::Here),
        "assignment_expression" => ("left", "right", Site::Declared),
        _ => return None,
    };
    let (target, value) = (node.child_by_field_name(target)?, node.child_by_field_name(value)?);
    Some(vec![assignment(target, value, site, source)?])
}

fn uses(tree: Node, source: &str) -> Vec<Alias> {
    let mut found = Vec::new();
    let mut pending = vec![(tree, Route::default())];
    while let Some((node, prefix)) = pending.pop() {
        let path = match node.kind() {
            "use_list" => None,
            "scoped_use_list" | "use_as_clause" => node.child_by_field_name("path"),
            "use_wildcard" => node.named_child(0),
            _ => Some(node),
        };
        let mut route = prefix;
        // `a::{self}` is `a` itself.
        let is_prefix = path.is_some_and(|p| text(p, source) == "self") && !route.names.is_empty();
        if let Some(rest) = path.filter(|_| !is_prefix).and_then(|path| Route::of(path, source)) {
            route.names.extend(rest.names);
        }
        match (node.kind(), path, node.child_by_field_name("alias")) {
            _ if route.names.len() > MAX_ROUTE => {}
            ("use_list", ..) => {
                pending.extend(children(node).into_iter().map(|n| (n, route.clone())))
            }
            ("scoped_use_list", ..) => {
                pending.extend(node.child_by_field_name("list").map(|list| (list, route)));
            }
            ("use_wildcard", ..) => found.push(Alias::glob(route)),
            (_, _, None) if is_prefix => {
                let name = route.names.last().cloned().unwrap_or_default();
                found.push(Alias::unspelled(&name, route, Site::Here));
            }
            (_, Some(path), renamed) => {
                found.push(Alias::import(last_name(path), renamed, route, Site::Here, source));
            }
            (_, None, _) => {}
        }
    }
    found
}
