use tree_sitter::Node;

use super::{Alias, Route, Site, assignment, children, children_in, unquoted};

pub fn aliases(node: Node, source: &str) -> Option<Vec<Alias>> {
    let field = |name| node.child_by_field_name(name);
    let (targets, values, site) = match node.kind() {
        "import_spec" => return Some(vec![import(node, source)?]),
        "var_spec" | "const_spec" => {
            (children_in(node, "name"), children(field("value")?), Site::Here)
        }
        "type_alias" => (vec![field("name")?], vec![field("type")?], Site::Here),
        "short_var_declaration" => {
            (children(field("left")?), children(field("right")?), Site::Here)
        }
        "assignment_statement" if field("operator")?.kind() == "=" => {
            (children(field("left")?), children(field("right")?), Site::Declared)
        }
        _ => return None,
    };
    let pairs = targets.into_iter().zip(values);
    Some(pairs.filter_map(|(target, value)| assignment(target, value, site, source)).collect())
}

fn import(spec: Node, source: &str) -> Option<Alias> {
    let path = unquoted(spec.child_by_field_name("path")?, source);
    let route = Route::module(path);
    Some(match spec.child_by_field_name("name") {
        Some(name) if name.kind() == "dot" => Alias::glob(route),
        Some(name) => Alias::new(name, route, Site::Here, source),
        None => {
            let is_version =
                |part: &str| part.strip_prefix('v').is_some_and(|n| n.parse::<u8>().is_ok());
            Alias::unspelled(path.rsplit('/').find(|part| !is_version(part))?, route, Site::Here)
        }
    })
}
